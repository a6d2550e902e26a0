//! A Hampel filter: a reading far from its neighbours' median, by their median absolute deviation, is replaced by it.

use rolling::prelude::*;

#[rolling_udf]
fn hampel(w: Window<f64>, sigmas: f64) -> Option<f64> {
    let (reading, median) = (w.current().get()?, w.median().get()?);
    let limit = sigmas * 1.4826 * w.median_deviation().get()?;
    Some(if (reading - median).abs() > limit { median } else { reading })
}

fn main() -> rolling::Result<()> {
    let signal =
        |i: usize| (i as f64 / 900.0).sin() + (i as f64 * 2.3).sin() / 20.0 + if i % 311 == 7 { 9.0 } else { 0.0 };
    let readings: Vec<_> = (0..4000).map(|i| (i % 97 != 50).then(|| signal(i))).collect();

    let column = Device::auto()?.upload(&readings)?;
    let cleaned = hampel::apply(&column, 3.0, &Rolling::rows(1001).center().min_periods(1))?.to_vec()?;
    println!(
        "replaced {} of {} readings",
        cleaned.iter().zip(&readings).filter(|(a, b)| a != b).count(),
        readings.len()
    );

    // The check sorts every window in full.
    let median_of = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
    };
    for (i, (reading, got)) in readings.iter().zip(cleaned).enumerate() {
        let near = readings[i.saturating_sub(500)..readings.len().min(i + 501)].iter().flatten().copied();
        let median = median_of(near.clone().collect());
        let deviation = median_of(near.map(|x| (x - median).abs()).collect());
        let expected = reading.map(|x| if (x - median).abs() > 3.0 * 1.4826 * deviation { median } else { x });
        assert!(got.zip(expected).map_or(got == expected, |(a, b)| (a - b).abs() < 1e-12 && a < 2.0), "row {i}");
    }
    Ok(())
}

#[test]
fn agrees_with_full_sorts() {
    main().unwrap();
}
