//! All that the code written by `#[rolling_udf]` names. None of it is stable.

use rolling_kernels::KernelTraits;
pub use rolling_kernels::generated::*;

use crate::Location;
pub use crate::call::call;
pub use crate::{Argument, Program};

#[derive(Clone, Copy)]
pub struct Place {
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
}

impl From<Place> for Location {
    fn from(Place { file, line, column }: Place) -> Self {
        Self { file: file.into(), line, column }
    }
}

/// What the macro knows of a function.
pub struct Code {
    pub name: &'static str,
    pub params: &'static [&'static str],
    pub place: Place,
    /// Where the macro was called, which differs from `place.file` under `macro_rules!`.
    pub file: &'static str,
    pub notes: &'static [(Place, &'static str)],
    /// The entries of the plan that are parts of loops.
    pub hoisted: usize,
    pub device: DeviceCode,
}

pub struct DeviceCode {
    pub id: u64,
    pub deflated_ptx: &'static [u8],
    /// What the GPU's build stated, for `KernelTraits::unpack`.
    pub traits: [u8; KernelTraits::PACKED_BYTES],
    /// The stack that a thread needs if the function can recurse, or else 0.
    pub recursive_stack_bytes: usize,
    pub files: &'static [&'static str],
    /// For each line of the device crate from the second: a file's index and a column as `u16`s, and a line as `u32`.
    pub places: &'static [u8],
}

impl DeviceCode {
    pub const NONE: Self =
        Self { id: 0, deflated_ptx: &[], traits: [0; _], recursive_stack_bytes: 0, files: &[], places: &[] };

    /// The user's token on a line of the device crate.
    pub fn place(&self, line: u32) -> Option<Place> {
        let &[a, b, c, d, line @ ..] = self.places.as_chunks::<8>().0.get(line.checked_sub(2)? as usize)?;
        let file = self.files.get(usize::from(u16::from_le_bytes([a, b])))?;
        Some(Place { file, line: u32::from_le_bytes(line), column: u16::from_le_bytes([c, d]).into() })
    }
}

/// # Safety
/// The device code was built from this very function, for these types.
#[diagnostic::on_unimplemented(
    message = "this function was not built for these types",
    label = "add them to its `#[rolling_udf(types(..))]`, or use a listed type"
)]
pub unsafe trait Compiled {
    /// The instance whose kernels run this one: itself, or one that stands in for it.
    type OnGpu: Udf + Compiled;

    const CODE: &'static Code;
}

/// Makes a constant depend on a function's hidden return type, and so on its body having no errors.
pub const fn depend_on<T>(_: fn() -> T) -> usize {
    size_of::<T>()
}

/// A value for the macro's check that a name in a pattern is not a constant from outside the marked item. If it is a
/// variable, `is_variable` makes the value a `Variable`; if it is a constant, the value has the constant's type.
pub fn anything<T>() -> T {
    unreachable!("the check is compiled, and never run")
}

pub struct Pattern<T>(pub T);

impl<T> Pattern<T> {
    /// As a method, it has a constant's type before its bound can choose one, and so gives the bound's message.
    pub fn is_variable(self)
    where
        Variable: NotConstant<T>,
    {
    }
}

pub struct Variable;

#[diagnostic::on_unimplemented(
    message = "this pattern names a constant that is out of reach of the GPU's build",
    label = "define it inside the function, or declare it in a module and mark it `#[rolling_helper]`"
)]
pub trait NotConstant<T> {}

impl NotConstant<Self> for Variable {}

/// For the macro's check that a helper has no `Drop` that the GPU's build lacks. If `T` has none, `check` is the
/// trait's function. Otherwise it is this type's own, which cannot be called.
pub struct Destructor<T: ?Sized>(std::marker::PhantomData<T>);

pub trait NoDestructor {
    fn check() {}
}

impl<T: ?Sized> NoDestructor for Destructor<T> {}

#[expect(drop_bounds, reason = "only the type's own `Drop` is in question")]
impl<T: ?Sized + Drop> Destructor<T> {
    pub fn check()
    where
        T: DropWithinReach,
    {
    }
}

#[diagnostic::on_unimplemented(
    message = "the `Drop` of `{Self}` is out of reach of the GPU's build",
    label = "write its `impl` directly in a module, and mark it `#[rolling_helper]`"
)]
pub trait DropWithinReach {}
