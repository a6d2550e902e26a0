//! Ordinary `core` code that the NVPTX backend would abort on, leave unresolved or get wrong.

use rolling::prelude::*;

use crate::support::device;

#[rolling_udf]
fn traps(x: Masked<f64>, divisor: f64) -> Option<(f64, f32, i128, u128, f64, bool, f64)> {
    fn rest<T: std::ops::Rem<Output = T>>(a: T, b: T) -> T {
        a % b
    }
    let x = x.get()?;
    let mut narrow = x as f32;
    narrow %= divisor as f32;
    assert!(!(x % divisor).abs().ge(&divisor));
    let (bytes, other) = (x.to_le_bytes(), (x * divisor).to_le_bytes());
    let cut = (x.to_bits() % 8) as usize;
    let wide = (x as i128 / 3) as f64 + (Masked::new(x).cast::<u128>().get()? % 7) as f64;
    Some((
        rest(x, divisor),
        narrow,
        x as i128,
        x as f32 as u128,
        wide,
        bytes[..cut] == other[..cut],
        x.powi(-3) * std::f64::consts::PI,
    ))
}

#[test]
fn the_device_means_what_the_host_does() {
    let x = [
        0.0,
        -0.7,
        5.5,
        1e17,
        -1e22,
        2f64.powi(64),
        3.3e37,
        2f64.powi(127),
        -2f64.powi(127),
        2f64.powi(128),
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let got = traps::apply(&device().upload(&x).unwrap(), 0.3).unwrap();
    for (row, x) in x.into_iter().enumerate() {
        let at = |column: &Column<f64>| column.to_values(0.0).unwrap()[row];
        let integers = (got.2.to_values(0).unwrap()[row], got.3.to_values(0).unwrap()[row]);
        let got = (
            at(&got.0),
            got.1.to_values(0.0).unwrap()[row],
            integers.0,
            integers.1,
            at(&got.4),
            got.5.to_values(false).unwrap()[row],
            at(&got.6),
        );
        let expected = traps(Masked::new(x), 0.3).unwrap();
        assert_eq!(format!("{got:?}"), format!("{expected:?}"));
        assert_eq!((expected.2, expected.3), (x.cast(), Cast::<u128>::cast(x as f32)));
    }
}

#[rolling_udf]
fn sorted_middle(w: Window<i32>) -> i32 {
    let mut values: Scratch<i32, 300> = w.valid().collect();
    let mut slice = values;
    values.sort_unstable_by_key(|value| value / 10);
    slice[..].sort_unstable_by_key(|value| value / 10);
    values[values.len() / 2] * 10_000 + slice[slice.len() / 2]
}

#[test]
fn an_unstable_sort_breaks_ties_alike() {
    let values: Vec<i32> = (0..2000).map(|row| row * row % 1009).collect();
    let got =
        sorted_middle::apply(&device().upload(&values).unwrap(), &Rolling::rows(300)).unwrap().to_values(0).unwrap();
    assert_eq!(got[299..], Vec::from_iter(values.windows(300).map(|window| sorted_middle(window.into()))));
}
