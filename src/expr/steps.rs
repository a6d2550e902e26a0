//! An expression without its type: the steps that compute it, and the columns that they read.

use std::mem::MaybeUninit;

use rolling_kernels::Findings;
use rolling_kernels::arithmetic::{Binary, Evaluate, Kind, MAX_DEPTH, Step, Unary};

use crate::buffer::bytes_of;
use crate::column::Nulls;
use crate::{AnyColumn, Element, ElementType, Error, Result};

/// An operand with more steps is computed as a column first. Otherwise one that is used twice, again and again, would
/// double in size each time.
const MAX_OPERAND_STEPS: usize = 48;

/// It is public only so that `Operand` can name it.
#[derive(Clone)]
pub struct Steps {
    /// They leave one batch on the stack.
    steps: Vec<Step>,
    /// The most batches that are on the stack at once.
    depth: usize,
    columns: Vec<AnyColumn>,
    element: ElementType,
    is_nullable: bool,
    /// Whether the result is the first column as it is.
    is_bare: bool,
}

// SAFETY: the only pointers lead into the columns, which move with the steps.
unsafe impl Send for Steps {}
// SAFETY: nothing is written through those pointers.
unsafe impl Sync for Steps {}

fn kind_of(element: ElementType) -> Kind {
    use ElementType::*;
    match element {
        F32 | F64 => Kind::Float,
        Bool | U8 | U16 | U32 | U64 | U128 => Kind::Unsigned,
        _ => Kind::Signed,
    }
}

/// The bits of a batch's value that a column of this type does not have.
fn spare_bits(element: ElementType) -> u8 {
    64 - 8 * element.size() as u8
}

fn check_size(element: ElementType) -> Result<()> {
    let (what, expected) = (|| "an operand".into(), || "a type of up to 64 bits".into());
    if element.size() <= 8 {
        Ok(())
    } else {
        Err(Error::WrongType { what: what(), expected: expected(), found: element })
    }
}

impl Steps {
    pub fn column(column: &AnyColumn) -> Result<Self> {
        let element = column.element;
        let load = Step::Load { values: column.values.pointer, size: element.size(), validity: column.bitmap() };
        let mut loaded = Self::pushing(load, element, !matches!(column.nulls, Nulls::None))?;
        loaded.columns.push(column.clone());
        Ok(Self { is_bare: true, ..if let Nulls::Nan = column.nulls { loaded.then(Unary::NanAsNull) } else { loaded } })
    }

    pub fn constant<T: Element>(value: Option<T>) -> Result<Self> {
        let (own, mut bytes) = ([value.unwrap_or_default()], [0; 8]);
        bytes.iter_mut().zip(bytes_of(&own)).for_each(|(byte, own)| *byte = *own);
        let constant = Step::Constant { bits: u64::from_le_bytes(bytes), is_valid: value.is_some() };
        Self::pushing(constant, T::TYPE, value.is_none())
    }

    /// `step` pushes values with their own bits, which are then widened.
    fn pushing(step: Step, element: ElementType, is_nullable: bool) -> Result<Self> {
        check_size(element)?;
        let pushed = Self { steps: vec![step], depth: 1, columns: Vec::new(), element, is_nullable, is_bare: false };
        Ok(match kind_of(element) {
            Kind::Float if element == ElementType::F32 => pushed.then(Unary::FromF32Bits),
            Kind::Signed => pushed.wrapped(),
            _ => pushed,
        })
    }

    fn then(mut self, operation: Unary) -> Self {
        self.steps.push(Step::Unary(operation));
        Self { is_bare: false, ..self }
    }

    fn wrapped(self) -> Self {
        let (kind, spare) = (kind_of(self.element), spare_bits(self.element));
        if spare > 0 { self.then(Unary::Wrap(kind, spare)) } else { self }
    }

    /// Brings a result of 64 bits back to its own type. For `f32`, this rounds as its own arithmetic would have.
    fn fitted(self) -> Self {
        match (kind_of(self.element), spare_bits(self.element)) {
            (_, 0) => self,
            (Kind::Float, _) => self.then(Unary::ToF32(Kind::Float)),
            (kind, spare) => self.then(Unary::Check(kind, spare)),
        }
    }

    pub fn math(self, operation: fn(Kind) -> Unary) -> Self {
        let kind = kind_of(self.element);
        self.then(operation(kind)).fitted()
    }

    pub fn nan_as_null(self) -> Result<Self> {
        if self.is_bare && !matches!(self.columns[0].nulls, Nulls::Bitmap(..)) {
            return Self::column(&self.columns[0].nan_as_null()?);
        }
        Ok(Self { is_nullable: true, ..self.then(Unary::NanAsNull) })
    }

    pub fn null_flags(self) -> Self {
        Self { element: ElementType::Bool, is_nullable: false, ..self.then(Unary::IsNull) }
    }

    /// Converts a number or a `bool` to a number, as `as` does.
    pub fn cast(self, element: ElementType) -> Result<Self> {
        let (from, to, spare) = (kind_of(self.element), kind_of(element), spare_bits(element));
        let cast = match (from, to) {
            (_, Kind::Float) => self.then(if spare > 0 { Unary::ToF32(from) } else { Unary::ToF64(from) }),
            (Kind::Float, Kind::Signed) => self.saturated(to, i64::MIN >> spare, i64::MAX >> spare)?,
            (Kind::Float, _) => self.saturated(to, 0, u64::MAX >> spare)?,
            _ => Self { element, ..self }.wrapped(),
        };
        Ok(Self { element, is_bare: false, ..cast })
    }

    /// Converts a float to the nearest `T`, towards zero, from `least` to `greatest`.
    fn saturated<T: Element>(self, kind: Kind, least: T, greatest: T) -> Result<Self> {
        let whole = Self { element: T::TYPE, ..self.then(Unary::ToInteger(kind)) };
        whole.binary(Binary::Max, Self::constant(Some(least))?)?.binary(Binary::Min, Self::constant(Some(greatest))?)
    }

    pub fn binary(self, operation: Binary, right: Self) -> Result<Self> {
        use Binary::*;
        let (element, is_nullable) = (self.element, self.is_nullable && right.is_nullable);
        let joined = Self::join([self, right], Step::Binary(operation, kind_of(element)), element)?;
        Ok(match operation {
            Add | Subtract | Multiply | Divide | Power => joined.fitted(),
            Less | LessEqual | Greater | GreaterEqual | Equal => Self { element: ElementType::Bool, ..joined },
            UnwrapOr => Self { is_nullable, ..joined },
            Remainder | Min | Max | BitAnd | BitOr | BitXor | And => joined,
        })
    }

    pub fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        let element = if_true.element;
        Self::join([self, if_true, if_false], Step::Select, element)
    }

    /// Pushes the operands in order, and then runs a step that takes them all.
    fn join<const N: usize>(operands: [Self; N], step: Step, element: ElementType) -> Result<Self> {
        let mut joined =
            Self { steps: Vec::new(), depth: 0, columns: Vec::new(), element, is_nullable: false, is_bare: false };
        for (below, mut operand) in operands.into_iter().enumerate() {
            if operand.steps.len() > MAX_OPERAND_STEPS || below + operand.depth > MAX_DEPTH {
                operand = Self::column(&operand.run()?)?;
            }
            joined.steps.extend(operand.steps);
            joined.columns.extend(operand.columns);
            joined.depth = joined.depth.max(below + operand.depth);
            joined.is_nullable |= operand.is_nullable;
        }
        joined.steps.push(step);
        Ok(joined)
    }

    /// The steps must read a column.
    pub fn run(&self) -> Result<AnyColumn> {
        let (first, element) = (&self.columns[0], self.element);
        if self.is_bare {
            return Ok(first.clone());
        }
        for column in &self.columns[1..] {
            first.admit(&column.device, column.len, || "an operand".into())?;
        }
        let (mut steps, as_nan) =
            (self.steps.clone(), matches!(self.steps.last(), Some(Step::Unary(Unary::NanAsNull))));
        let mut out = AnyColumn::uninitialised(&first.device, element, first.len, self.is_nullable && !as_nan)?;
        if as_nan {
            let nan = Step::Constant { bits: f64::NAN.to_bits(), is_valid: true };
            steps.splice(steps.len() - 1.., [nan, Step::Binary(Binary::UnwrapOr, Kind::Float)]);
            out.nulls = Nulls::Nan;
        }
        out.zone = self.columns.iter().find(|column| column.element == element).and_then(|times| times.zone.clone());
        steps.extend((element == ElementType::F32).then_some(Step::Unary(Unary::ToF32Bits)));
        let (bytes, device) = (size_of_val(&steps[..]), &first.device);
        let stored = device.stream().map(|stream| device.allocate(bytes).map(|buffer| (stream, buffer))).transpose()?;
        let task = Evaluate {
            steps: stored.as_ref().map_or(steps.as_ptr(), |(_, buffer)| buffer.pointer.cast()),
            step_count: steps.len(),
            rows: first.len,
            size: element.size(),
            out_values: out.values.pointer,
            out_validity: out.bitmap().bytes.cast_mut().cast(),
        };
        // SAFETY: the buffer is new and as long as the steps, which `join` has kept within the stack. They read only
        // the columns, which have the result's rows and device. The steps for a `bool` give only 0 and 1.
        let found = unsafe {
            if let Some((stream, buffer)) = &stored {
                stream.upload(
                    std::slice::from_raw_parts(steps.as_ptr().cast::<MaybeUninit<u8>>(), bytes),
                    buffer.pointer,
                )?;
            }
            device.run_task(task)?
        };
        Findings::row(found[0]).map_or(Ok(out), |row| Err(Error::Arithmetic { row }))
    }
}
