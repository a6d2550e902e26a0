//! Parameters, results, generics, closures and modules.

use rolling::Error;
use rolling::prelude::*;

use crate::support::device;

#[rolling_udf]
fn count_if_gt_3(window: Window<i64>) -> i64 {
    let mut count = 0;
    for x in window {
        let Some(x) = x.get() else { return -1 };
        if x > 3 {
            count += 1;
        }
    }
    count
}

#[test]
fn a_function_runs_on_a_device_and_stays_callable() -> rolling::Result<()> {
    let x = Device::auto()?.upload(&[Some(5), Some(1), Some(7), None, Some(9)])?;
    let counts = count_if_gt_3::apply(&x, &Rolling::rows(3).min_periods(2))?;
    assert_eq!(counts.to_vec()?, [None, Some(1), Some(2), Some(-1), Some(-1)]);
    assert_eq!((count_if_gt_3(Window::from(&[5, 1, 7])), count_if_gt_3(Window::from(&[Some(5), None]))), (2, -1));
    Ok(())
}

#[rolling_udf(types(bool, i8, i16, i32, i64, i128, u8, u16, u32, u64, u128, f32, f64))]
fn greatest<T: Element>(w: Window<T>, floor: T) -> T {
    w.valid().fold(floor, |best, x| if x > best { x } else { best })
}

#[test]
fn every_element_type_is_kept() {
    macro_rules! check {
        ($($t:ty),*) => {$(
            // The type's extremes, at an odd offset and over more than one tile.
            let rows: Vec<Option<$t>> = (0..2001).map(|row| [Some(<$t>::MIN), None, Some(<$t>::MAX), Some(3 as $t), None][row % 5]).collect();
            let x = device().upload(&rows).unwrap().slice(1..).unwrap();
            let expected = [None, Some(<$t>::MAX), Some(<$t>::MAX), Some(3 as $t), Some(2 as $t)];
            let got = greatest::apply(&x, 2 as $t, &Rolling::rows(2).min_periods(1)).unwrap().to_vec().unwrap();
            assert_eq!((got[0], &got[1..5], got[5], &got[1996..]), (None, &expected[1..], Some(2 as $t), &expected[1..]), stringify!($t));
        )*};
    }
    check!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128, f32, f64);
    let any = greatest::apply(&device().upload(&[true, false, false]).unwrap(), false, &Rolling::rows(2)).unwrap();
    assert_eq!(any.to_vec().unwrap(), [None, Some(true), Some(false)]);
}

#[rolling_udf(types((i32, f64), (u8, f32)))]
fn scaled<A: Number + Cast<B>, B: Float>(count: Masked<A>, unit: Masked<B>, offset: B) -> Masked<B> {
    count.cast::<B>() * unit + offset
}

#[test]
fn a_row_function_mixes_types_and_takes_no_window() {
    let (counts, units) =
        (device().upload(&[Some(2), None, Some(4)]).unwrap(), device().upload(&[Some(0.5), Some(1.0), None]).unwrap());
    assert_eq!(scaled::apply::<i32, f64>(&counts, &units, 10.0).unwrap().to_vec().unwrap(), [Some(11.0), None, None]);
    let error = scaled::apply::<i32, f64>(&counts, &units.slice(1..).unwrap(), 0.0).unwrap_err();
    assert!(matches!(error, Error::UnequalLengths { expected: 3, found: 2, .. }), "{error}");
}

#[rolling_udf]
#[allow(clippy::type_complexity, reason = "the shape of the result is what is tested")]
fn whereabouts(
    own: Masked<i32>,
    w: Window<i32>,
) -> (Masked<bool>, Option<usize>, (Masked<i32>, Masked<i32>), Masked<i32>) {
    (own.equal(w.current()), w.position(), (w.first(), w.last()), w.slice(w.len().min(1)..).first())
}

#[test]
fn a_window_knows_its_ends_and_the_current_row() {
    let x = device().upload(&[Some(1), None, Some(3), Some(4)]).unwrap();
    let (same, position, (first, last), second) =
        whereabouts::apply(&x, &x, &Rolling::rows(3).center().min_periods(0)).unwrap();
    assert_eq!(same.to_vec().unwrap(), [Some(true), None, Some(true), Some(true)]);
    assert_eq!(position.to_values(9).unwrap(), [0, 1, 1, 1]);
    assert_eq!(
        [first, last, second].map(|column| column.to_values(0).unwrap()),
        [[1, 1, 0, 3], [0, 3, 4, 4], [0, 0, 3, 4]]
    );

    let (same, position, ..) =
        whereabouts::apply(&x, &x, &Rolling::rows(2).closed(Closed::Left).min_periods(0)).unwrap();
    assert_eq!(
        (same.to_values(false).unwrap(), position.to_vec().unwrap()),
        (vec![true, false, true, true], vec![None; 4])
    );
}

#[test]
fn a_closure_captures_scalars_and_slices() {
    let x = device().upload(&[1.0, 2.0, 4.0]).unwrap();
    for (weights, offset) in [(vec![1.0, 10.0], 0.5), (vec![-1.0, 1.0], 0.0)] {
        let dot = rolling_closure!([weights: &[f64], offset: f64] |w: Window<f64>| -> f64 {
            offset + w.iter().zip(weights).map(|(x, weight)| x.unwrap_or(0.0) * weight).sum::<f64>()
        });
        let expected =
            [None, Some(offset + weights[0] + 2.0 * weights[1]), Some(offset + 2.0 * weights[0] + 4.0 * weights[1])];
        assert_eq!(dot.apply(&x, &Rolling::rows(2)).unwrap().to_vec().unwrap(), expected);
        assert_eq!(dot.call(&x, &Rolling::rows(2)).explain().unwrap().lockstep_loops, 1);
    }
}

#[rolling_udf]
mod shared {
    use rolling::prelude::*;

    const BANDS: [f64; 2] = [2.0, 5.0];
    type Band = u8;

    trait Banded {
        fn band(self) -> Band;
    }

    impl Banded for f64 {
        fn band(self) -> Band {
            BANDS.iter().filter(|&&edge| self >= edge).count() as Band
        }
    }

    #[rolling_udf]
    pub fn spread(w: Window<f64>) -> f64 {
        (w.max() - w.min()).unwrap_or(0.0)
    }

    #[rolling_udf]
    pub fn band_of_spread(w: Window<f64>) -> Band {
        spread(w).band()
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn a_modules_own_tests_may_allocate() {
            let values: Vec<f64> = (1..4).map(f64::from).collect();
            assert_eq!(super::spread(values[..].into()), 2.0);
        }
    }
}

#[test]
fn a_modules_functions_share_its_code_and_each_other() {
    let x = device().upload(&[1.0, 2.0, 5.0, 11.0]).unwrap();
    assert_eq!(shared::spread::apply(&x, &Rolling::rows(2)).unwrap().to_values(0.0).unwrap(), [0.0, 1.0, 3.0, 6.0]);
    assert_eq!(shared::band_of_spread::apply(&x, &Rolling::rows(2)).unwrap().to_values(9).unwrap(), [9, 0, 1, 2]);
}

#[test]
fn nan_can_stand_for_null_going_in_and_coming_out() {
    let rows = crate::support::floats(1, 40_000, 0.3);
    let (with_bitmap, window) = (device().upload(&rows).unwrap(), Rolling::rows(4).min_periods(3));
    let with_nans = device().upload(&with_bitmap.to_values(f64::NAN).unwrap()).unwrap().nan_as_null().unwrap();
    for window in [window.clone(), window.step(50)] {
        let got = shared::spread::call(&with_nans, &window).null_as_nan().run().unwrap();
        assert!(got.as_raw().validity.is_null());
        assert_eq!(got.to_vec().unwrap(), shared::spread::apply(&with_bitmap, &window).unwrap().to_vec().unwrap());
    }
}

#[test]
fn a_result_goes_into_a_column_that_nothing_else_holds() {
    let x = device().upload(&[1.0, 2.0, 5.0, 11.0]).unwrap();
    let mut target = device().upload(&[0.0; 4]).unwrap();
    let address = target.as_raw().values;
    let interleaved = Rolling::rows(2).groups(&Groups::from_keys(x.device(), [0, 1, 0, 1]).unwrap());
    for (window, expected) in [(Rolling::rows(2), [-1.0, 1.0, 3.0, 6.0]), (interleaved, [-1.0, -1.0, 4.0, 9.0])] {
        shared::spread::call(&x, &window).run_into(&mut target).unwrap();
        assert_eq!((target.as_raw().values, target.to_values(-1.0).unwrap()), (address, expected.to_vec()));
    }
    let in_place = shared::spread::call(&target, &Rolling::rows(2)).run_into(&mut target);
    assert!(matches!(in_place, Err(Error::BadArgument(message)) if message.contains("shares its memory")));
}

#[test]
fn everything_can_cross_threads() {
    fn assert_shareable<T: Send + Sync>(_: &T) {}
    let x = device().upload(&[1]).unwrap();
    assert_shareable(&(device(), &x, Rolling::rows(1), count_if_gt_3::call(&x, &Rolling::rows(1))));
}
