//! Generated code trips no lints.
#![forbid(unsafe_code)]
#![deny(warnings, unused, missing_docs, rust_2018_idioms, unreachable_pub, clippy::pedantic, clippy::nursery)]
#![allow(elided_lifetimes_in_paths, reason = "`Window<T>` is written without its lifetime")]

use rolling::prelude::*;

#[rolling_udf(types(f32))]
fn tidy<T: Float>(w: Window<T>, _unused: u8) -> Masked<T> {
    w.max() - w.valid().sum::<T>()
}

#[rolling_helper]
#[derive(Output)]
struct Tidy {
    newest: Masked<f32>,
}

#[rolling_udf]
const fn named(newest: Masked<f32>) -> Tidy {
    Tidy { newest }
}

#[test]
fn a_function_builds_under_strict_lints() {
    let x = crate::support::device().upload(&[1.0f32, 2.0]).unwrap();
    assert_eq!(tidy::apply(&x, 0, &Rolling::rows(2)).unwrap().to_vec().unwrap(), [None, Some(-1.0)]);
    assert_eq!(named::apply(&x).unwrap().newest.to_vec().unwrap(), [Some(1.0), Some(2.0)]);
}
