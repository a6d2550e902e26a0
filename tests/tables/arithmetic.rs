use std::fmt::Debug;

use rolling::prelude::*;
use rolling::{Element, Error, Expr};

use crate::device;

/// Every pair of the values and null, which is more than a batch of rows. The bitmaps start mid-byte.
struct Pairs<T> {
    rows: Vec<(Option<T>, Option<T>)>,
    a: Column<T>,
    b: Column<T>,
}

impl<T: Element> Pairs<T> {
    fn of(values: &[T], is_wanted: impl Fn(T, T) -> bool) -> Self {
        let options = || values.iter().copied().map(Some).chain([None]);
        let pairs = options().flat_map(|a| options().map(move |b| (a, b)));
        let pairs = pairs.filter(|&(a, b)| a.zip(b).is_none_or(|(a, b)| is_wanted(a, b)));
        let rows = Vec::from_iter(pairs.cycle().take(333));
        let (a, b): (Vec<_>, Vec<_>) = [(None, None); 3].iter().chain(&rows).copied().unzip();
        let [a, b] = [a, b].map(|column| device().upload(&column).unwrap().slice(3..).unwrap());
        Self { rows, a, b }
    }

    /// Their text is compared, so that NaN equals NaN and the two zeros differ.
    #[track_caller]
    fn check<U: Element>(&self, expr: Expr<U>, plain: impl Fn(Masked<T>, Masked<T>) -> Masked<U>) {
        for (got, &(a, b)) in expr.run().unwrap().to_vec().unwrap().into_iter().zip(&self.rows) {
            assert_eq!(text(got), text(plain(a.into(), b.into()).get()), "{a:?}, {b:?}");
        }
    }
}

fn text(value: impl Debug) -> String {
    format!("{value:?}")
}

/// Checks code that means the same for an `Expr` and for a `Masked`.
macro_rules! agree {
    ($pairs:expr, |$a:ident, $b:ident| $($code:expr),+) => {{
        let pairs = &$pairs;
        $(#[allow(unused_variables)]
        pairs.check((|$a: Expr<_>, $b: Expr<_>| $code)(pairs.a.expr(), pairs.b.expr()), |$a, $b| $code);)+
    }};
}

macro_rules! agree_on_order_and_casts {
    ($pairs:expr) => {{
        agree!($pairs, |a, b| a.less(b), a.less_equal(b), a.greater(b), a.greater_equal(b), a.equal(b), a.not_equal(b));
        agree!($pairs, |a, b| a.cast::<i8>(), a.cast::<u16>(), a.cast::<i32>(), a.cast::<i64>(), a.cast::<u64>());
        agree!($pairs, |a, b| a.cast::<f32>(), a.cast::<f64>(), a.cast::<u8>().cast::<f64>());
    }};
}

#[test]
fn floats_follow_masked() {
    macro_rules! check {
        ($($t:ident),*) => {$({
            let pairs = Pairs::<$t>::of(&[0.0, -2.5, 0.1, 3.0, 300.7, 1e19, $t::MAX, $t::NEG_INFINITY, $t::NAN], |_, _| true);
            agree!(pairs, |a, b| a + b, a - b, a * b, a / b, a % b, -a, 1.0 / a * 0.3 + b, a.min(b), a.max(b));
            agree!(pairs, |a, b| a.abs(), a.signum(), a.sqrt(), a.floor(), a.ceil(), a.round());
            agree_on_order_and_casts!(pairs);
        })*};
    }
    check!(f32, f64);
}

#[test]
fn integers_follow_masked_and_fail_where_it_would() {
    macro_rules! check {
        ($($t:ident),*) => {$({
            let values = [0, 1, 2, 7, $t::MAX / 2 + 1, $t::MAX, $t::MIN, $t::MIN / 3];
            check!(@each values; + checked_add, - checked_sub, * checked_mul, / checked_div, % checked_rem);
            let pairs = Pairs::of(&values, |_, _| true);
            agree!(pairs, |a, b| a & b, a | b, a ^ b);
            pairs.check(pairs.a.expr().min(&pairs.b), |a, b| a.zip(b).map(|(a, b)| a.min(b)));
            pairs.check(pairs.a.expr().max(&pairs.b), |a, b| a.zip(b).map(|(a, b)| a.max(b)));
            agree_on_order_and_casts!(pairs);
        })*};
        (@each $values:ident; $($operator:tt $checked:ident),*) => {$(
            agree!(Pairs::of(&$values, |a, b| a.$checked(b).is_some()), |a, b| a $operator b);
            let all = Pairs::of(&$values, |_, _| true);
            let lowest = all.rows.iter().position(|&(a, b)| a.zip(b).is_some_and(|(a, b)| a.$checked(b).is_none()));
            let failure = (&all.a $operator &all.b).run().unwrap_err();
            assert!(matches!(failure, Error::Arithmetic { row } if Some(row) == lowest), "{failure}, not {lowest:?}");
        )*};
    }
    check!(i8, u8, i32, u32, i64, u64);

    let x = device().upload(&[-3i16, 0, 9, i16::MIN]).unwrap();
    assert_eq!(x.expr().signum().run().unwrap().to_values(9).unwrap(), [-1, 0, 1, -1]);
    assert_eq!(x.slice(..3).unwrap().expr().abs().run().unwrap().to_values(1).unwrap(), [3, 0, 9]);
    assert!(matches!(x.expr().abs().run(), Err(Error::Arithmetic { row: 3 })));
    assert!(matches!((-x).run(), Err(Error::Arithmetic { row: 3 })));
}

#[test]
fn logic_and_selection_keep_to_their_rules_for_nulls() {
    let pairs = Pairs::of(&[false, true], |_, _| true);
    agree!(pairs, |a, b| a.and(b), a.or(b), !a, a & b, a | b, a ^ b);
    let (a, b) = (&pairs.a, &pairs.b);
    pairs.check(a.expr().is_null(), |a, _| a.is_null().into());
    pairs.check(a.expr().unwrap_or(b), |a, b| a.get().or(b.get()).into());
    pairs.check(a.expr().select(b, true), |a, b| a.get().and_then(|a| if a { b.get() } else { Some(true) }).into());
    pairs.check(a.expr().select(2.5, None), |a, _| (a == true).then_some(2.5).into());
}

#[test]
fn nan_can_become_null() {
    for rows in [[Some(0.0f32), Some(2.0), Some(f32::NAN), None], [0.0, 2.0, f32::NAN, f32::NAN].map(Some)] {
        let x = device().upload(&rows).unwrap();
        assert_eq!(x.expr().nan_as_null().run().unwrap().to_vec().unwrap(), [Some(0.0), Some(2.0), None, None]);
        let ratio = (&x / &x).nan_as_null();
        assert_eq!(ratio.run().unwrap().to_vec().unwrap(), [None, Some(1.0), None, None]);
        assert_eq!((ratio + 1.0).run().unwrap().to_vec().unwrap(), [None, Some(2.0), None, None]);
    }
}

#[test]
fn math_is_close_to_stds() {
    let values = Vec::from_iter((1..200).map(|row| f64::from(row) / 37.0));
    let x = device().upload(&values).unwrap().expr();
    let check = |expr: Expr<f64>, plain: fn(f64) -> f64| {
        for (got, expected) in
            expr.run().unwrap().to_values(f64::NAN).unwrap().iter().zip(values.iter().map(|&x| plain(x)))
        {
            assert!((got - expected).abs() <= 1e-15 * expected.abs(), "{got}, not {expected}");
        }
    };
    check(x.clone().exp(), f64::exp);
    check(x.clone().ln(), f64::ln);
    check(x.clone().ln_1p(), f64::ln_1p);
    check(x.clone().tanh(), f64::tanh);
    check(x.powf(1.7), |x| x.powf(1.7));
}

#[test]
fn an_expression_may_be_of_any_length_and_depth() {
    let x = device().upload(&[1.0, f64::NAN, 0.5]).unwrap().nan_as_null().unwrap();
    let deep = (0..100).fold(x.expr(), |rest, _| &x + rest);
    assert_eq!(deep.run().unwrap().to_vec().unwrap(), [Some(101.0), None, Some(50.5)]);
    let doubled = (0..100).fold(x.expr(), |half, _| &half + &half);
    assert_eq!(doubled.run().unwrap().to_vec().unwrap(), [Some(2f64.powi(100)), None, Some(2f64.powi(99))]);
    for length in 20..30 {
        let large = (0..length).fold(x.expr(), |sum, _| sum + 100.0);
        assert_eq!(large.cast::<u8>().run().unwrap().to_values(0).unwrap(), [255, 0, 255]);
    }
}

#[test]
fn a_long_column_is_computed_in_parts() {
    let x = device().upload(&Vec::from_iter(0..100_003i64)).unwrap();
    assert!((&x * 3 - 1).run().unwrap().to_values(0).unwrap().into_iter().eq((0..100_003).map(|row| row * 3 - 1)));
    assert!(matches!((1i64 / ((&x - 70_001) * (&x - 90_000))).run(), Err(Error::Arithmetic { row: 70_001 })));
}

#[test]
fn bad_operands_are_named() {
    let (short, long) = (device().upload(&[1.0]).unwrap(), device().upload(&[1.0, 2.0]).unwrap());
    assert!(matches!((&short + &long).run(), Err(Error::UnequalLengths { expected: 1, found: 2, .. })));
    assert!(matches!(device().upload(&[1i128]).unwrap().expr().less(2).run(), Err(Error::WrongType { .. })));
    assert!(matches!((Expr::from(short.slice(..5)) + 1.0).run(), Err(Error::BadArgument(_))));
    assert!((short.slice(..0).unwrap() * 2.0).run().unwrap().is_empty());
}
