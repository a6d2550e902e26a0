//! `Masked` against `Option`, an operator at a time.

use rolling::prelude::*;

use crate::support::{Value, device, values};

/// A column with values that would panic or poison under its nulls. A result holds no more than 0 or NaN there, so
/// the hostile values are put in place through the bitmap of one column and the values of another.
fn hostile<T: Element>(rows: &[Option<T>], under_nulls: T) -> Column<T> {
    let device = device();
    let filled = device.upload(&rows.iter().map(|row| row.unwrap_or(under_nulls)).collect::<Vec<_>>()).unwrap();
    let masked = device.upload(rows).unwrap();
    let raw = rolling::RawColumn { values: filled.as_raw().values, ..masked.as_raw() };
    // SAFETY: both columns are on this device, have the same length and type, and are kept alive.
    unsafe { rolling::AnyColumn::from_raw(&device, raw, (filled, masked)) }.unwrap().typed().unwrap()
}

fn pairs<T: Copy>(left: &[T], right: &[T]) -> (Vec<Option<T>>, Vec<Option<T>>) {
    let with_null = |values: &[T]| values.iter().copied().map(Some).chain([None]).collect::<Vec<_>>();
    with_null(left).into_iter().flat_map(|a| with_null(right).into_iter().map(move |b| (a, b))).unzip()
}

/// For each operator: masked with masked, with a plain value on each side, assigning, and with `NULL` on each side.
macro_rules! binary {
    ($name:ident, $t:ty, $left:expr, $right:expr, $hostile:expr, $plain:expr, $($op:tt $assign:tt),*) => {
        #[test]
        fn $name() {
            #[rolling_udf]
            fn forms(a: Masked<$t>, b: Masked<$t>, plain: $t, choice: &[u8]) -> (Masked<$t>, Masked<$t>, Masked<$t>, Masked<$t>, bool) {
                let (mut assigned, mut index) = (a, 0);
                $(
                    if choice[0] == index {
                        assigned $assign b;
                        assigned $assign plain;
                        let all_null = (a $op NULL).is_null() && (NULL $op b).is_null() && (plain $op NULL).is_null();
                        return (a $op b, a $op plain, plain $op b, assigned, all_null);
                    }
                    index += 1;
                )*
                unreachable!("there are {index} operators")
            }

            let (a, b) = pairs::<$t>(&$left, &$right);
            let operators: &[(&str, fn($t, $t) -> $t)] = &[$((stringify!($op), |a, b| a $op b)),*];
            for (choice, (name, op)) in (0..).zip(operators) {
                let got = forms::apply(&hostile(&a, $hostile.0), &hostile(&b, $hostile.1), $plain, &[choice]).unwrap();
                let expect = |rows: Vec<Option<$t>>| values(&Device::cpu().upload(&rows).unwrap());
                let both = || a.iter().zip(&b).map(|(a, b)| Some(op((*a)?, (*b)?)));
                assert_eq!(values(&got.0), expect(both().collect()), "a {name} b");
                assert_eq!(values(&got.1), expect(a.iter().map(|a| Some(op((*a)?, $plain))).collect()), "a {name} plain");
                assert_eq!(values(&got.2), expect(b.iter().map(|b| Some(op($plain, (*b)?))).collect()), "plain {name} b");
                assert_eq!(values(&got.3), expect(both().map(|first| Some(op(first?, $plain))).collect()), "a {name}= b");
                assert!(values(&got.4).iter().all(|row| *row == Some(Value::Integer(1))), "{name} with NULL");
            }
        }
    };
}
binary!(integers, i32, [-77, 0, 5, 1000], [1, 3, 9], (i32::MIN, 0), 4, + +=, - -=, * *=, / /=, % %=, & &=, | |=, ^ ^=, << <<=, >> >>=);
binary!(floats, f64, [-7.5, 0.0, 1e300, f64::NAN], [0.0, 0.1, -3.0, f64::INFINITY], (f64::NAN, f64::NAN), 2.5, + +=, - -=, * *=, / /=, % %=);
binary!(booleans, bool, [false, true], [false, true], (true, true), true, & &=, | |=, ^ ^=);

#[rolling_udf]
fn comparisons(a: Masked<f64>, b: Masked<f64>) -> (u32, u32) {
    let plain = [a == b, a != b, a < b, a <= b, a > b, a >= b, a == 1.0, a != 1.0, a < 2.0, 1.0 < b, 2.0 != b];
    let three =
        [a.equal(b), a.not_equal(b), a.less(b), a.less_equal(b), a.greater(b), a.greater_equal(1.0), a.less(NULL)];
    let digit = |answer: Masked<bool>| answer.cast::<u32>().unwrap_or(2);
    (
        plain.iter().fold(0, |bits, bit| 2 * bits + u32::from(*bit)),
        three.into_iter().fold(0, |digits, answer| 3 * digits + digit(answer)),
    )
}

#[test]
fn a_null_compares_as_nan_or_as_unknown() {
    let (a, b) = pairs(&[1.0, 2.0, f64::NAN], &[1.0, 2.0, f64::NAN]);
    let (plain, three) = comparisons::apply(&hostile(&a, 1.0), &hostile(&b, 1.0)).unwrap();
    for (row, (plain, three)) in plain.to_values(0).unwrap().into_iter().zip(three.to_values(0).unwrap()).enumerate() {
        let (x, y, both) = (a[row].unwrap_or(f64::NAN), b[row].unwrap_or(f64::NAN), a[row].and(b[row]));
        let bits = [x == y, x != y, x < y, x <= y, x > y, x >= y, x == 1.0, x != 1.0, x < 2.0, 1.0 < y, 2.0 != y];
        assert_eq!(plain, bits.iter().fold(0, |bits, bit| 2 * bits + u32::from(*bit)), "row {row}");
        let answers = bits[..5].iter().map(|bit| both.map(|_| *bit)).chain([a[row].map(|x| x >= 1.0), None]);
        assert_eq!(three, answers.fold(0, |digits, answer| 3 * digits + answer.map_or(2, u32::from)), "row {row}");
    }
}

#[rolling_udf]
fn logic(a: Masked<bool>, b: Masked<bool>, n: Masked<i64>) -> (Masked<bool>, Masked<bool>, Masked<bool>, Option<i64>) {
    (a.and(b), a.or(b), !a, Option::from((-n).map(|n| !n) << 1u8))
}

#[test]
fn three_valued_logic_and_unary_operators() {
    let (a, b) = pairs(&[false, true], &[false, true]);
    let numbers: Vec<_> = (0..9).map(|n| (n % 2 == 0).then_some(n)).collect();
    let (and, or, not, unary) =
        logic::apply(&hostile(&a, true), &hostile(&b, false), &hostile(&numbers, i64::MIN)).unwrap();
    let (f, t) = (Some(false), Some(true));
    assert_eq!(and.to_vec().unwrap(), [f, f, f, f, t, None, f, None, None]);
    assert_eq!(or.to_vec().unwrap(), [f, t, None, t, t, t, None, t, None]);
    assert_eq!(not.to_vec().unwrap(), [t, t, t, f, f, f, None, None, None]);
    assert_eq!(unary.to_vec().unwrap(), Vec::from_iter(numbers.iter().map(|n| n.map(|n| 2 * (n - 1)))));
}
