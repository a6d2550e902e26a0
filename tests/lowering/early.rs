//! Shared work runs on rows that the function as written never gives it. It must do no harm there.

use rolling::Call;
use rolling::generated::{Compiled, Udf};
use rolling::prelude::*;

use crate::support::{assert_same_bits, device};

/// Asserts how much the call shares, that every route gives what the function as written does without a rerun, and
/// gives that result.
#[track_caller]
fn check<T: Element, U: Udf + Compiled>(
    shared: usize,
    values: &[T],
    call: impl Fn(&Column<T>, &Rolling) -> Call<U>,
) -> rolling::Columns<<U as Udf>::Output> {
    let many: Vec<T> = values.iter().flat_map(|&value| [value; 25]).cycle().take(2001).collect();
    for window in [Rolling::rows(20), Rolling::expanding()] {
        assert_same_bits(U::CODE.name, |device| call(&device.upload(&many).unwrap(), &window));
    }
    let call = call(&device().upload(values).unwrap(), &Rolling::rows(2));
    let explanation = call.explain().unwrap();
    assert_eq!(explanation.shared_reductions, shared, "{explanation}");
    call.run().unwrap()
}

#[rolling_udf]
fn quotients(w: Window<i32>) -> i32 {
    if w.min() > 0 { w.map(|x| 1000 / x).sum().unwrap_or(0) } else { -1 }
}

#[rolling_udf]
fn odd_parts(w: Window<u32>) -> Masked<u32> {
    let odd_part = w.map(|mut n| {
        while n % 2 == 0 {
            n /= 2
        }
        n
    });
    if w.min() > 0 { odd_part.sum() } else { Masked::null() }
}

#[test]
fn a_guarded_map_is_shared_and_neither_panics_nor_hangs() {
    assert_eq!(check(2, &[5, 0, 4, 8], quotients::call).to_vec().unwrap(), [None, Some(-1), Some(-1), Some(375)]);
    assert_eq!(check(2, &[4, 0, 6, 3], odd_parts::call).to_vec().unwrap(), [None, None, None, Some(6)]);
}

#[rolling_udf]
fn looked_up(w: Window<u32>, table: &[f64]) -> (Masked<f64>, Masked<f64>) {
    if w.max() >= table.len() as u32 {
        return (Masked::null(), Masked::null());
    }
    // SAFETY: no index is past the table.
    (w.map(|i| unsafe { *table.get_unchecked(i as usize) }).sum(), w.map(|i| table[i as usize]).median())
}

#[test]
fn an_index_is_checked_and_unsafe_code_stays_in_place() {
    let (sums, medians) = check(3, &[0, 1, u32::MAX], |x, window| looked_up::call(x, &[2.0, 5.0], window));
    assert_eq!(sums.to_vec().unwrap(), [None, Some(7.0), None]);
    assert_eq!(medians.to_vec().unwrap(), [None, Some(3.5), None]);
}

#[rolling_udf]
mod own {
    use rolling::prelude::*;

    fn steps(mut n: u64) -> u32 {
        let mut steps = 0;
        while n != 1 {
            n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        steps
    }

    #[derive(Clone, Copy)]
    struct Tally(u16);

    impl Tally {
        fn plus(self, other: Self) -> Self {
            Self(self.0.checked_add(other.0).unwrap())
        }
    }

    /// It hangs on a zero, and its sum fits for the windows that are asked about but not for a whole tile.
    #[derive(Clone, Copy)]
    struct Steps;

    impl Reduction<u64> for Steps {
        type State = Tally;
        type Output = u16;

        fn empty(self) -> Tally {
            Tally(0)
        }

        fn lift(self, n: u64) -> Tally {
            Tally(steps(n) as u16)
        }

        fn combine(self, earlier: Tally, later: Tally) -> Tally {
            earlier.plus(later)
        }

        fn finish(self, tally: Tally) -> Masked<u16> {
            tally.0.into()
        }
    }

    #[rolling_udf]
    pub fn total_steps(w: Window<u64>) -> Masked<u16> {
        if w.min() > 0 && w.len() < 100 { w.reduce(Steps) } else { Masked::null() }
    }

    fn depth(n: u64) -> u64 {
        if n == 1 { 0 } else { 1 + depth(n / 2) }
    }

    #[rolling_udf]
    pub fn total_depth(w: Window<u64>) -> Masked<u64> {
        if w.min() > 0 { w.map(depth).sum() } else { Masked::null() }
    }
}

#[test]
fn the_users_own_reductions_and_helpers_are_followed() {
    let values = [27, 871, 0, 6];
    assert_eq!(check(2, &values, own::total_steps::call).to_vec().unwrap(), [None, Some(111 + 178), None, None]);
    assert_eq!(check(1, &values, own::total_depth::call).to_vec().unwrap(), [None, Some(4 + 9), None, None]);
}

#[rolling_udf]
fn countdowns(w: Window<u32>) -> Masked<u32> {
    w.map(|n| {
        let mut total = 0u32;
        for turn in 0..n {
            total = total.wrapping_mul(3).wrapping_add(turn);
        }
        total % 1000
    })
    .max()
}

#[test]
fn a_row_whose_check_failed_is_computed_as_written() {
    let expected = countdowns(Window::from(&[3, 1100])).get();
    assert_eq!(check(1, &[3, 1100], countdowns::call).to_vec().unwrap(), [None, expected]);
}

#[test]
fn a_panic_that_the_function_has_is_still_reported() {
    #[rolling_udf]
    fn unguarded(w: Window<i32>) -> Masked<i32> {
        w.map(|x| 1000 / x).sum()
    }
    let failed = unguarded::apply(&device().upload(&[5, 2, 0, 1]).unwrap(), &Rolling::rows(2));
    assert!(matches!(failed, Err(rolling::Error::Panic { row: 2, .. })), "{failed:?}");
}

/// A row that has returned must not go on to divide by its zero.
#[rolling_udf]
fn until_a_zero(w: Window<i32>) -> i32 {
    let (mut total, mut last) = (0, 1);
    for x in w.valid() {
        total += 100 / last;
        last = x;
        if x == 0 {
            return total;
        }
    }
    total
}

#[rolling_udf]
fn until_a_fall(w: Window<f64>) -> Option<f64> {
    let mut peak = 0.0;
    for x in w {
        if x.get()? < peak {
            return Some(-peak);
        }
        peak = x.get()?;
    }
    Some(peak)
}

#[test]
fn only_a_harmless_loop_goes_on_after_its_return() {
    fn may_overrun<U: Udf>(_: Call<U>) -> bool {
        U::MAY_OVERRUN
    }
    assert_eq!(check(0, &[5, 0, 2], until_a_zero::call).to_vec().unwrap(), [None, Some(120), Some(100)]);
    assert_eq!(check(0, &[1.0, 3.0, 2.0], until_a_fall::call).to_vec().unwrap(), [None, Some(3.0), Some(-3.0)]);
    let (cpu, window) = (Device::cpu(), Rolling::rows(1));
    assert!(!may_overrun(until_a_zero::call(&cpu.upload(&[1]).unwrap(), &window)));
    assert!(may_overrun(until_a_fall::call(&cpu.upload(&[1.0]).unwrap(), &window)));
}
