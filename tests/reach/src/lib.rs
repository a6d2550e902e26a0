//! Functions that use code from outside their marked item. Each must give what plain Rust gives.
#![cfg(test)]

mod geometry;

use std::cell::Cell;
use std::f64::consts::PI;
use std::path::{self, MAIN_SEPARATOR};

use dsp::{Complex, accumulate};
use geometry::{Point, Wrap, parity};
use rolling::prelude::*;

#[rolling_helper]
const SCALE: f64 = 2.0;

#[rolling_helper]
const HALT: i32 = 7;

#[rolling_helper]
type Price = f64;

#[rolling_helper]
type Prices<'a> = Window<'a, Price>;

#[rolling_helper]
fn halved(x: f64) -> f64 {
    x / SCALE
}

#[rolling_helper]
fn quotient(n: i32) -> i32 {
    1000 / n
}

/// Counts how often it has been dropped.
#[rolling_helper]
struct Tally<'a>(&'a Cell<u32>);

#[rolling_helper]
impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

const VALUES: [f64; 7] = [3.0, -4.0, 1e17, 12.0, 0.25, 6.0, 5.0];

/// Checks a function over three rows against the same function called from plain Rust, and gives its explanation.
macro_rules! check {
    ($($function:ident)::+, $values:expr) => {{
        let call = $($function)::+::call(&Device::auto().unwrap().upload(&$values).unwrap(), &Rolling::rows(3));
        let expected = Vec::from_iter($values.windows(3).map(|rows| Some($($function)::+(Window::from(rows)))));
        let explanation = call.explain().unwrap();
        assert_eq!(call.run().unwrap().to_vec().unwrap()[2..], expected);
        explanation
    }};
}

#[rolling_udf]
fn walked(w: Prices) -> Price {
    let end = w.valid().fold(Point::ORIGIN, |at, x| at + Point { x, y: x.wrapped() });
    if parity::is_even(w.count() as u32) {
        PI
    } else {
        (end + w.valid().collect() + Point::try_from(2.0).unwrap_or(end)).length()
    }
}

#[test]
fn types_traits_and_modules_come_from_another_file() {
    assert_eq!(check!(walked, VALUES).lockstep_loops, 1);
    assert_eq!(Point::from("1,2").to_string(), "[1.0, 2.0]");
    assert_eq!(path::Path::new(&format!("src{MAIN_SEPARATOR}geometry.rs")).components().count(), 2);
}

#[rolling_udf]
mod inner {
    use super::*;

    #[rolling_udf]
    pub fn highest_half(w: Window<f64>) -> f64 {
        let halved = w.map(|x| halved(x) + crate::SCALE).max();
        halved.unwrap_or(0.0)
    }
}

#[test]
fn a_harmless_helper_runs_once_for_each_row() {
    assert_eq!(check!(inner::highest_half, VALUES).shared_reductions, 1);
}

#[rolling_udf]
fn guarded(w: Window<i32>) -> i32 {
    match w.min().get() {
        Some(HALT) => -1,
        Some(0) => 0,
        _ => w.map(quotient).max().unwrap_or(0),
    }
}

#[test]
fn a_helper_that_could_panic_runs_only_where_it_is_called() {
    assert_eq!(check!(guarded, [9, 8, 7, 0, 1, 2, 5, -1]).shared_reductions, 1);
    let failed = guarded::apply(&Device::auto().unwrap().upload(&[-1, 0, 1]).unwrap(), &Rolling::rows(3));
    let Err(rolling::Error::Panic { row: 2, location, .. }) = failed else { panic!("it did not fail at row 2") };
    assert_eq!(include_str!("lib.rs").lines().nth(location.line as usize - 1), Some("    1000 / n"));
}

#[rolling_udf]
fn drops(w: Window<f64>) -> u32 {
    let count = Cell::new(0);
    let _last = w.valid().map(|_| Tally(&count)).last();
    count.get()
}

#[test]
fn a_helpers_destructor_comes_with_it() {
    assert_eq!(check!(drops, VALUES).lockstep_loops, 0);
}

#[rolling_udf]
fn spectral_power(w: Window<f64>) -> f64 {
    let mut total = Complex::new(0.0, 0.0);
    for (index, x) in w.valid().enumerate() {
        total = accumulate(total, index, x);
    }
    // Neither `tempfile` nor `std::path` builds for the GPU, and neither is used here.
    #[cfg(any())]
    tempfile::trace!(MAIN_SEPARATOR, VALUES);
    assert!(matches!(w.last().get(), Some(tempfile) if tempfile != 0.0) && matches!(Some(1), Some(path) if path > 0));
    dsp::power(total) + w.map(|x| dsp::power(x.into())).max().unwrap_or(0.0)
}

#[test]
fn a_dependency_is_called_but_never_run_early() {
    let explanation = check!(spectral_power, VALUES);
    assert_eq!((explanation.lockstep_loops, explanation.shared_reductions), (1, 0));
    assert_eq!(spectral_power(Window::from(&[3.0, 4.0])), 82.0);
}

#[rolling_helper]
type Ticks = i32;

#[rolling_helper]
static LIMITS: [f64; 2] = [0.0, 10.0];

#[rolling_udf]
mod listed {
    use super::*;

    #[rolling_udf(types(Ticks))]
    pub fn is_loud<T: Cast<f64>>(x: Masked<T>) -> bool {
        matches!(x.cast::<f64>().get(), Some(x) if dsp::power(x.into()) > LIMITS[1])
    }
}

#[test]
fn names_are_found_in_a_list_of_types_and_in_a_macro() {
    let x = Device::auto().unwrap().upload(&[2, 3]).unwrap();
    assert_eq!(listed::is_loud::apply(&x).unwrap().to_vec().unwrap(), [Some(false), Some(true)]);
}

#[test]
fn a_closure_reaches_helpers_and_other_rolling_functions() {
    let both = rolling_closure!(|w: Window<f64>| -> f64 { halved(inner::highest_half(w)) });
    let x = Device::auto().unwrap().upload(&[8.0, 4.0]).unwrap();
    assert_eq!(both.apply(&x, &Rolling::rows(1)).unwrap().to_vec().unwrap(), [Some(3.0), Some(2.0)]);
}
