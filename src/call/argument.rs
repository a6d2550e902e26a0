//! The arguments of a call: columns, scalars and slices, with their types known only at run time.

use rolling_kernels::{ParamKind, ParamType};

use crate::buffer::bytes_of;
use crate::column::Nulls;
use crate::{AnyColumn, Column, Device, Element, ElementType, Error, Result};

/// What a [`Program`](crate::Program) is given for one parameter. An [`AnyColumn`] converts into one.
// It is opaque because a function reads the bytes as values, so only valid ones may get in.
#[derive(Clone)]
pub struct Argument(pub(crate) Given);

#[derive(Clone)]
pub(crate) enum Given {
    Column(AnyColumn),
    Scalar(ElementType, [u8; 16]),
    /// A copy on the host. If there was no memory for one, the call reports that when it is run.
    Slice(ElementType, Result<AnyColumn>),
}

impl From<AnyColumn> for Argument {
    fn from(column: AnyColumn) -> Self {
        Self(Given::Column(column))
    }
}

impl Argument {
    /// A column, for a `Window` or `Masked` parameter. Its values are not copied.
    pub fn column<T>(column: &Column<T>) -> Self {
        column.0.clone().into()
    }

    /// One value.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::valid_scalar(T::TYPE, bytes_of(&[value]))
    }

    /// A copy of some values, for a `&[T]` parameter.
    pub fn slice<T: Element>(values: &[T]) -> Self {
        Self::valid_slice(T::TYPE, bytes_of(values))
    }

    /// A scalar from its bytes, in the machine's own order. It is an error unless they are one value of the type.
    pub fn scalar_from_bytes(element: ElementType, bytes: &[u8]) -> Result<Self> {
        match count_values(element, bytes)? {
            1 => Ok(Self::valid_scalar(element, bytes)),
            count => Err(Error::BadArgument(format!("a scalar is one value, not {count}"))),
        }
    }

    /// A slice from its bytes, in the machine's own order. It is an error unless they are values of the type.
    pub fn slice_from_bytes(element: ElementType, bytes: &[u8]) -> Result<Self> {
        count_values(element, bytes).map(|_| Self::valid_slice(element, bytes))
    }

    /// The column, if this argument is one.
    pub fn as_column(&self) -> Option<&AnyColumn> {
        if let Given::Column(column) = &self.0 { Some(column) } else { None }
    }

    /// The column, if this argument is one, so that it can be replaced.
    pub fn as_column_mut(&mut self) -> Option<&mut AnyColumn> {
        if let Given::Column(column) = &mut self.0 { Some(column) } else { None }
    }

    fn valid_scalar(element: ElementType, bytes: &[u8]) -> Self {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        Self(Given::Scalar(element, padded))
    }

    fn valid_slice(element: ElementType, bytes: &[u8]) -> Self {
        let (cpu, len) = (Device::cpu(), bytes.len() / element.size());
        let copy = cpu.store(bytes).map(|values| AnyColumn::new(&cpu, element, len, values, Nulls::None));
        Self(Given::Slice(element, copy))
    }

    /// Whether it has the parameter's kind and type. It is an error if it is a slice that could not be copied.
    pub(super) fn fits(&self, &ParamType { kind, element }: &ParamType) -> Result<bool> {
        Ok(match &self.0 {
            Given::Column(column) => kind.is_column() && column.element == element,
            Given::Scalar(own, _) => kind == ParamKind::Scalar && *own == element,
            Given::Slice(_, Err(error)) => return Err(error.clone()),
            Given::Slice(own, Ok(_)) => kind == ParamKind::Slice && *own == element,
        })
    }

    /// The bytes of a scalar or a slice. A column has none.
    pub(crate) fn constant_bytes(&self) -> &[u8] {
        match &self.0 {
            Given::Scalar(_, bytes) => bytes,
            Given::Slice(_, Ok(copy)) => copy.host_bytes(),
            Given::Column(_) | Given::Slice(_, Err(_)) => &[],
        }
    }
}

fn count_values(element: ElementType, bytes: &[u8]) -> Result<usize> {
    // `bool` is the only element type for which some bit patterns are not values.
    let is_bad_bool = element == ElementType::Bool && bytes.iter().any(|&byte| byte > 1);
    if is_bad_bool || !bytes.len().is_multiple_of(element.size()) {
        return Err(Error::BadArgument(format!("the bytes are not values of {element}")));
    }
    Ok(bytes.len() / element.size())
}
