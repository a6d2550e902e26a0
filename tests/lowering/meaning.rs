//! Rewritten code keeps the types, names, borrows and order that Rust gave it.

use rolling::prelude::*;

use crate::support::{assert_same_bits, device};

/// The last row's results, by the fastest route, once every route has agreed with the function as written.
macro_rules! last {
    ($function:ident($values:expr $(, $other:expr)*)) => {{
        let window = Rolling::rows($values.len());
        let many = $values.repeat(301);
        assert_same_bits(stringify!($function), |device| $function::call(&device.upload(&many).unwrap(), $($other,)* &window));
        $function::apply(&device().upload(&$values).unwrap(), $($other,)* &window).unwrap()
    }};
}

fn newest<T: Element>(column: Column<T>) -> Option<T> {
    column.to_vec().unwrap().pop().unwrap()
}

#[rolling_udf]
fn bits(w: Window<u8>) -> (Masked<u64>, f64, Masked<f32>, f64) {
    let bit = w.map(|x| 1 << x);
    let tenth = w.map(|x| if x > 9 { 0.1 } else { 0.7 });
    (bit.last(), bit.max().unwrap_or(0) as f64, tenth.last(), tenth.min().unwrap_or(0.0) as f64)
}

#[rolling_udf]
fn widths(w: Window<i32>) -> (Masked<i64>, Masked<u8>, Masked<i64>, Masked<i64>) {
    let wide = w.map(|x| x.into());
    let doubled = w.map(|x| 1 << x);
    let _: usize = doubled.map(|x: i64| x).count();
    (wide.sum(), w.map(|_| 1).sum(), w.map(|_| 1).sum(), doubled.map(|x| x >> 33).max().cast())
}

#[test]
fn a_shared_map_has_the_types_that_it_had_in_place() {
    let (_, highest, _, least) = last!(bits([3u8, 31]));
    assert_eq!((newest(highest), newest(least)), (Some(2147483648.0), Some(f64::from(0.1f32))));
    let (sum, narrow, wide, shifted) = last!(widths([35, 5]));
    assert_eq!((newest(sum), newest(narrow), newest(wide), newest(shifted)), (Some(40), Some(2), Some(2), Some(4)));
}

#[rolling_udf]
fn names(w: Window<i32>, k: i32) -> (Masked<i32>, Masked<i32>, Masked<i32>, Masked<i32>) {
    fn twice(x: i32) -> i32 {
        2 * x
    }
    let halted = {
        const HALT: i32 = 7;
        w.map(|x| match x {
            HALT => 1i32,
            _ => 0,
        })
        .sum()
    };
    let twice = w.map(twice);
    let k = twice.map(|x| x + k);
    let r#w = w.slice(1..);
    (halted, w.sum(), twice.sum(), k.sum())
}

#[test]
fn names_mean_what_they_did_in_place() {
    let (halted, tail, twice, shifted) = last!(names([1, 2, 3], 10));
    assert_eq!([halted, tail, twice, shifted].map(newest), [0, 5, 12, 42].map(Some));
}

#[rolling_udf]
fn awkward_places(w: Window<f64>) -> f64 {
    let mut bins = [Masked::new(1.0); 4];
    bins[w.valid().count() % 4] += w.valid().fold(0.0, |total, x| total * 0.5 + x);
    #[cfg(any())]
    for x in w.valid() {
        bins[0] += x;
    }
    let Some(first) = w.valid().find(|&x| x > 5.0) else { return w.valid().sum() };
    match w.len() {
        1 | 3 if w.valid().any(|x| x > 5.8) => return -first,
        _ => {}
    }
    #[expect(unreachable_code)]
    if first > 5.95 {
        return 0.0;
        w.valid().for_each(|x| bins[1] += x);
    }
    w.valid().fold(bins[3].unwrap_or(0.0), |total, x| total * 0.25 + x)
}

#[rolling_udf]
fn borrowed(w: Window<f64>) -> f64 {
    let (a, b) = (w.first().unwrap_or(0.0), 2.0);
    let found = w.iter().zip([a, b].iter()).find(|(x, _)| *x > 3.0).map_or(0.0, |(_, factor)| *factor);
    w.iter().zip([a, b].iter()).map(|(x, factor)| x.unwrap_or(found) * factor).sum()
}

#[rolling_udf]
#[allow(clippy::manual_inspect)]
fn held(w: Window<f64>) -> i64 {
    struct Guard<'a>(&'a core::cell::Cell<i64>);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() + 1);
        }
    }
    let drops = core::cell::Cell::new(0);
    let guard = Guard(&drops);
    let count = w
        .valid()
        .map(move |x| {
            let _held = &guard;
            x
        })
        .count();
    100 * drops.get() + count as i64
}

#[rolling_udf]
fn own_position(w: Window<f64>) -> Option<usize> {
    trait FromTheEnd: DoubleEndedIterator + Sized {
        fn position(self, test: impl Fn(Self::Item) -> bool) -> Option<usize> {
            Iterator::position(&mut self.rev(), test)
        }
    }
    impl<I: DoubleEndedIterator> FromTheEnd for I {}
    w.valid().position(|x| x > 5.0)
}

crate::lowered!(awkward_places: 3, borrowed: 2);

#[test]
fn destructors_and_the_users_traits_are_respected() {
    assert_eq!(newest(last!(held([1.0, 2.0]))), Some(102));
    assert_eq!(newest(last!(own_position([6.0, 1.0, 2.0]))), Some(2));
}

#[rolling_udf]
fn chosen(w: Window<f64>, low: f64, high: f64, k: f64) -> f64 {
    let mut best = &low;
    let scaled = {
        for x in w.valid() {
            if x > 3.0 {
                best = &high;
            }
        }
        |x: f64| x * k + w.max().unwrap_or(0.0)
    };
    scaled(*best)
}

#[test]
fn a_reference_to_a_parameter_outlives_a_loop() {
    assert_eq!(newest(last!(chosen([1.0, 4.0], 10.0, 20.0, 2.0))), Some(44.0));
}

/// The compiler drops the first loop's pauses, and so numbers the second's in a way that the macro cannot foresee.
#[rolling_udf]
fn after_a_call_that_never_returns(w: Window<f64>) -> f64 {
    fn stop() -> ! {
        panic!()
    }
    let mut total = 0.0;
    #[expect(unreachable_code)]
    if w.is_empty() {
        stop();
        w.valid().for_each(|x| total -= x);
    }
    w.valid().for_each(|x| total += x);
    total
}

#[test]
fn a_row_whose_pauses_are_numbered_otherwise_runs_as_written() {
    fn reruns<U: rolling::generated::Udf>(_: &rolling::Call<U>) -> u64 {
        U::reruns().count()
    }
    let call = || after_a_call_that_never_returns::call(&device().upload(&[2.0; 9000]).unwrap(), &Rolling::rows(5));
    let sums = rolling::internal::with_walk(call().into(), rolling::internal::Walk::Staggered).run().unwrap();
    assert_eq!(sums[0].typed().unwrap().to_values(10.0).unwrap(), [10.0; 9000]);
    assert!(reruns(&call()) > 0);
}

#[rolling_udf]
mod aliases {
    use rolling::prelude::*;

    type Price = f64;
    type Rows<'a, T> = Window<'a, T>;
    type Prices<'a> = Rows<'a, Price>;
    type Ends = (Masked<Price>, Masked<Price>);

    #[rolling_udf]
    pub fn ends(prices: Prices, shift: Price) -> Ends {
        (prices.min() + shift, prices.map(|price: Price| price * 2.0).max())
    }
}

#[test]
fn a_modules_aliases_are_followed() {
    let call = aliases::ends::call(&device().upload(&[1.0, 3.0]).unwrap(), 0.5, &Rolling::rows(2));
    assert_eq!(call.explain().unwrap().shared_reductions, 2);
    let (least, most) = call.run().unwrap();
    assert_eq!((newest(least), newest(most)), (Some(1.5), Some(6.0)));
}
