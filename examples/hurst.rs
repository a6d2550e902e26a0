//! The Hurst exponent of a price: how fast its changes grow with the lag. A random walk has 0.5, and a trend has more.

use rolling::prelude::*;

#[rolling_udf]
fn hurst(price: Window<f64>, lags: &[usize]) -> f64 {
    let (mut sx, mut sy, mut sxx, mut sxy) = (0.0, 0.0, 0.0, 0.0);
    for &lag in lags {
        let (mut squares, mut count) = (0.0, 0.0);
        for i in lag..price.len() {
            if let Some(change) = (price.at(i) - price.at(i - lag)).get() {
                squares += change * change;
                count += 1.0;
            }
        }
        let (x, y) = ((lag as f64).ln(), f64::ln(squares / count) / 2.0);
        (sx, sy, sxx, sxy) = (sx + x, sy + y, sxx + x * x, sxy + x * y);
    }
    let n = lags.len() as f64;
    (n * sxy - sx * sy) / (n * sxx - sx * sx)
}

fn main() -> rolling::Result<()> {
    use rand::{Rng, SeedableRng};
    // A random walk that starts to trend halfway.
    let (mut random, mut price) = (rand::rngs::SmallRng::seed_from_u64(7), 100.0);
    let step = |i: usize| {
        price += random.random_range(-1.0..1.0) + if i < 2000 { 0.0 } else { 0.5 };
        price
    };
    let (prices, lags): (Vec<f64>, _) = ((0..4000).map(step).collect(), [1, 2, 4, 8, 16]);

    let exponents =
        hurst::apply(&Device::auto()?.upload(&prices)?, &lags, &Rolling::rows(1000))?.to_values(f64::NAN)?;
    println!("walking: {:.3}; trending: {:.3}", exponents[1999], exponents[3999]);
    assert!((exponents[1999] - 0.5).abs() < 0.08 && exponents[3999] > 0.75);

    // The check fits the slope about the means, in base 2.
    for end in (1000..=4000).step_by(100) {
        let window = &prices[end - 1000..end];
        let spread = |lag: usize| {
            (window.windows(lag + 1).map(|run| (run[lag] - run[0]).powi(2)).sum::<f64>() / (1000 - lag) as f64).sqrt()
        };
        let slope = lags.iter().map(|&lag| ((lag as f64).log2() - 2.0) * spread(lag).log2()).sum::<f64>() / 10.0;
        assert!((exponents[end - 1] - slope).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn agrees_with_a_direct_fit() {
    main().unwrap();
}
