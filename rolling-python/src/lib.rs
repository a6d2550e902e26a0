//! Exports `#[rolling_udf]` functions to Python. See [`export!`].
//!
//! The Python package `rolling_udf` knows the containers, and this crate knows the engine. Every extension module has
//! its own copy of the engine, so only buffers and capsules pass between them, never a Rust type.

mod arrow_device;
mod column;
mod dlpack;
mod engines;
mod error;
mod function;
mod input;
mod keys;
mod place;
mod signals;
mod types;
mod window;

pub use pyo3;
#[doc(hidden)]
pub use {column::Column, function::add_function, function::run_on_column, keys::PreparedGroups, place::Place};

/// Defines a Python module of rolling functions: `export!(module_name: first_function, second_function);`.
///
/// The module's name must be that of the crate's library.
#[macro_export]
macro_rules! export {
    ($module:ident: $($function:ty),+ $(,)?) => {
        #[$crate::pyo3::pymodule]
        #[pyo3(crate = "::rolling_python::pyo3")]
        fn $module(module: &$crate::pyo3::Bound<'_, $crate::pyo3::types::PyModule>) -> $crate::pyo3::PyResult<()> {
            $crate::add_functions!(module: $($function),+)
        }
    };
}

/// Adds rolling functions to a `#[pymodule]` of your own: `add_functions!(module: first_function, second_function)?`.
#[macro_export]
macro_rules! add_functions {
    ($module:ident: $($function:ty),+ $(,)?) => {
        [$(<$function>::programs()),+].into_iter().try_for_each(|programs| $crate::add_function($module, programs))
    };
}
