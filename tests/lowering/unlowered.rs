//! What the pass must leave alone, and say so.

use rolling::prelude::*;

#[rolling_udf]
fn by_hand(w: Window<f64>) -> f64 {
    let (mut values, mut total) = (w.valid().peekable(), 0.0);
    while let Some(x) = values.next() {
        total += x * values.peek().unwrap_or(&1.0);
    }
    total
}

/// The closure counts in its own copy, from one call to the next.
#[rolling_udf]
fn closure_with_state(w: Window<f64>) -> f64 {
    let mut weight = 0.0;
    let total = w.valid().fold(0.0, move |total, x| {
        weight += 1.0;
        total + weight * x
    });
    total + weight
}

#[rolling_udf]
fn handed_on(w: Window<f64>) -> f64 {
    fn total(values: Window<f64>) -> f64 {
        values.valid().sum()
    }
    let by_another_name = total;
    by_another_name(w)
}

crate::lowered!(by_hand: 0, closure_with_state: 0);

#[rolling_udf]
mod ends {
    use rolling::prelude::*;

    /// Takes from the front and the back in turn, and then folds what is left.
    pub fn weave(mut values: impl DoubleEndedIterator<Item = f64>) -> f64 {
        let add = |total: f64, x: f64| 0.9 * total + x;
        let total =
            (0..45).filter_map(|turn| if turn % 9 == 8 { values.next_back() } else { values.next() }).fold(0.0, add);
        values.fold(total, add)
    }

    #[rolling_udf]
    pub fn woven(w: Window<f64>) -> f64 {
        weave(w.valid())
    }
}

#[test]
fn valid_values_come_once_from_either_end() {
    for (size, null_share) in [(20, 0.1), (100, 0.3), (150, 0.97)] {
        let values = crate::support::floats(7, 400, null_share);
        let x = crate::support::device().upload(&values).unwrap();
        let window = |row: usize| values[(row + 1).saturating_sub(size)..=row].iter().flatten().copied();
        let expected: Vec<f64> = (0..400).map(|row| ends::weave(window(row))).collect();
        assert_eq!(
            ends::woven::apply(&x, &Rolling::rows(size).min_periods(0)).unwrap().to_values(0.0).unwrap(),
            expected
        );
    }
}

#[test]
fn an_explanation_names_a_window_handed_to_a_helper() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    let missed = handed_on::call(&x, &Rolling::rows(1)).explain().unwrap().missed;
    assert!(matches!(&missed[..], [(_, reason)] if reason.contains("another function")), "{missed:?}");
}

#[test]
fn an_explanation_places_each_missed_loop() {
    let x = Device::cpu().upload(&[1.0]).unwrap();
    let missed = closure_with_state::call(&x, &Rolling::rows(1)).explain().unwrap().missed;
    let [(place, reason)] = &missed[..] else { panic!("{missed:?}") };
    let line = include_str!("unlowered.rs").lines().nth(place.line as usize - 1).unwrap();
    assert!(
        place.file.ends_with("unlowered.rs") && line.contains("w.valid().fold") && reason.contains("`move` closure")
    );
}
