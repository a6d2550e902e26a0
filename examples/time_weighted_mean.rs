//! The mean of a sensor that reports at uneven times: each reading counts for as long as it stood.

use std::time::Duration;

use rolling::prelude::*;

#[rolling_udf]
fn time_weighted_mean(time: Window<Timestamp<Milliseconds>>, reading: Window<f32>) -> Option<f64> {
    let (mut standing, mut area, mut seconds) = (None, 0.0, 0.0);
    for (now, reading) in time.zip(reading).valid() {
        if let Some((since, level)) = standing {
            area += f64::from(level) * now.seconds_since(since);
            seconds += now.seconds_since(since);
        }
        standing = Some((now, reading));
    }
    (seconds > 0.0).then(|| area / seconds)
}

fn main() -> rolling::Result<()> {
    const START: i64 = 1_700_000_000_000;
    let millis: Vec<i64> = (0..2000).map(|i| 40 * i + i * i % 37).collect();
    let readings: Vec<_> = (0..2000).map(|i| (i % 11 != 3).then_some(20.0 + (i % 7) as f32)).collect();

    let device = Device::auto()?;
    let times = device.upload(&millis.iter().map(|millis| Timestamp::new(START + millis)).collect::<Vec<_>>())?;
    let last_second = Rolling::time(&Order::ascending(&times)?, Duration::from_secs(1));
    let means = time_weighted_mean::apply(&times, &device.upload(&readings)?, &last_second)?.to_vec()?;
    println!("over the last second: {:.3?}", means[1999]);

    // The check samples the standing reading at every millisecond.
    for (row, got) in means.into_iter().enumerate() {
        let known: Vec<_> = (0..=row)
            .filter(|&i| millis[i] > millis[row] - 1000)
            .filter_map(|i| Some((millis[i], readings[i]?)))
            .collect();
        let level = |at: i64| known.iter().rfind(|(since, _)| *since <= at).map_or(0.0, |(_, level)| f64::from(*level));
        let (from, to) = (known[0].0, known[known.len() - 1].0);
        let expected = (from < to).then(|| (from..to).map(level).sum::<f64>() / (to - from) as f64);
        assert!(got.zip(expected).map_or(got == expected, |(a, b)| (a - b).abs() < 1e-9), "row {row}");
    }
    Ok(())
}

#[test]
fn agrees_with_sampling() {
    main().unwrap();
}
