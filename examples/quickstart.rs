//! The deepest fall of CO2 at Mauna Loa within each year of weekly readings, some of which are missing.

use rolling::prelude::*;

#[rolling_udf]
fn drawdown(readings: Window<f64>) -> f64 {
    let (mut peak, mut deepest) = (f64::MIN, 0.0);
    for ppm in readings.valid() {
        peak = peak.max(ppm);
        deepest = f64::max(deepest, peak - ppm);
    }
    deepest
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = csv::Reader::from_reader(&include_bytes!("data/co2.csv")[..]);
    let (dates, ppm): (Vec<String>, Vec<Option<f64>>) =
        reader.deserialize::<(String, Option<f64>)>().collect::<Result<_, _>>()?;

    let device = Device::auto()?;
    let falls = drawdown::apply(&device.upload(&ppm)?, &Rolling::rows(52).min_periods(26))?.to_vec()?;

    // Readings have one decimal, so falls that differ by less are ties.
    let tenths: Vec<(&String, i64)> =
        dates.iter().zip(falls).filter_map(|(date, fall)| Some((date, (fall? * 10.0).round() as i64))).collect();
    let (&(date, largest), &(_, last)) =
        tenths.iter().min_by_key(|(_, fall)| -fall).zip(tenths.last()).ok_or("no results")?;
    let total: i64 = tenths.iter().map(|(_, fall)| fall).sum();
    let ppm = |tenths: i64| tenths as f64 / 10.0;
    println!("Ran on {device}.");
    println!("{} results, summing to {}; the last is {}.", tenths.len(), ppm(total), ppm(last));
    println!("The largest is {} ppm, first reached on {}-{}-{}.", ppm(largest), &date[..4], &date[4..6], &date[6..]);
    // pandas gives these; see data/README.md.
    assert_eq!((tenths.len(), total, largest, date.as_str(), last), (2244, 133_752, 84, "19910928", 65));
    Ok(())
}

#[test]
fn agrees_with_pandas() {
    main().unwrap();
}
