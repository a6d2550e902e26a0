//! Names, borrows and macros.

use rolling::prelude::*;

#[rolling_udf]
fn shadowing(w: Window<f64>) -> f64 {
    let total = 1.0;
    let mut total = total * 2.0;
    for w in w.valid() {
        let total = &mut total;
        *total = *total * 0.5 + w;
    }
    for i in 0..w.len() {
        let i = i / 2;
        total += w.at(i).unwrap_or(0.0);
    }
    if let Some(w) = w.first().get().map(|first| [first, 2.0]) {
        for x in w {
            total *= x;
        }
    }
    let w = [total, 1.0];
    w.iter().sum()
}

#[rolling_udf]
fn borrows_across_loops(w: Window<f64>) -> f64 {
    let (mut low, mut high) = (0.0, 0.0);
    let chosen = if w.first() > 3.0 { &mut low } else { &mut high };
    let offset = w.last().unwrap_or(0.0);
    let shifted = |x: f64| x - offset;
    for x in w.valid() {
        *chosen += shifted(x);
    }
    for x in w.valid() {
        *chosen *= 1.0 + shifted(x) / 100.0;
    }
    low - 2.0 * high
}

#[rolling_udf]
fn macros_and_items(w: Window<f64>) -> f64 {
    const DECAY: f64 = 0.75;
    fn square(x: f64) -> f64 {
        x * x
    }
    let mut total = 0.0;
    macro_rules! add_unless_large {
        ($x:expr) => {
            if $x > 5.9 {
                break;
            }
            total = total * DECAY + square($x);
        };
    }
    for x in w.valid() {
        assert!(x.is_finite() && matches!(x as i32, 1..=5), "{x} is out of range");
        add_unless_large!(x);
    }
    total
}

#[rolling_udf]
fn destructors(w: Window<f64>) -> f64 {
    struct Halver<'a>(&'a core::cell::Cell<f64>);
    impl Drop for Halver<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() / 2.0);
        }
    }
    let total = core::cell::Cell::new(0.0);
    for x in w.valid() {
        let _halver = Halver(&total);
        if x > 5.9 {
            break;
        }
        total.set(total.get() + x);
    }
    total.get()
}

#[rolling_udf]
fn large_state(w: Window<f64>) -> u16 {
    let mut histogram = [0u16; 250];
    for x in w.valid() {
        histogram[(x * 40.0) as usize] += 1;
    }
    histogram.into_iter().max().unwrap_or(0)
}

/// The caller's `total` and the macro's are different variables, and `$factor` keeps its precedence.
macro_rules! define {
    ($name:ident, $value:ident, $factor:expr) => {
        #[rolling_udf]
        fn $name(w: Window<f64>) -> f64 {
            let mut total = 0.0;
            for $value in w.valid() {
                assert!(2.0 * $factor == 6.0);
                total += $value * $factor;
            }
            total
        }
    };
}
define!(from_a_macro, total, 1.0 + 2.0);

#[test]
fn an_expression_from_a_macro_keeps_its_precedence() {
    assert_eq!(from_a_macro([5.0][..].into()), 15.0);
}

include!("included.rs");

crate::lowered!(
    shadowing: 2,
    borrows_across_loops: 2,
    macros_and_items: 1,
    destructors: 1,
    large_state: 1,
    from_a_macro: 1,
    from_an_included_file: 1,
);

#[test]
fn a_function_may_be_declared_inside_another() {
    #[rolling_udf]
    fn total(w: Window<u8>) -> u32 {
        w.valid().map(u32::from).sum()
    }
    let x = crate::support::device().upload(&[200u8, 100, 7]).unwrap();
    assert_eq!(total::apply(&x, &Rolling::rows(2)).unwrap().to_vec().unwrap(), [None, Some(300), Some(107)]);
}
