//! Statistics by their definitions, over slices in which NaN is a missing value.

pub fn mean(x: &[f64]) -> f64 {
    x.iter().sum::<f64>() / x.len() as f64
}

pub fn covariance(x: &[f64], y: &[f64]) -> f64 {
    let (mean_x, mean_y) = (mean(x), mean(y));
    x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y)).sum::<f64>() / (x.len() as f64 - 1.0)
}

pub fn stddev(x: &[f64]) -> f64 {
    covariance(x, x).sqrt()
}

pub fn correlation(x: &[f64], y: &[f64]) -> f64 {
    covariance(x, y) / (stddev(x) * stddev(y))
}

pub fn max(x: &[f64]) -> f64 {
    x.iter().copied().fold(f64::MIN, f64::max)
}

pub fn min(x: &[f64]) -> f64 {
    x.iter().copied().fold(f64::MAX, f64::min)
}

/// From 1.
pub fn place_of(value: f64, x: &[f64]) -> f64 {
    x.iter().position(|&other| other == value).map_or(f64::NAN, |index| index as f64 + 1.0)
}

pub fn rank_of(value: f64, x: &[f64]) -> f64 {
    let count = |test: fn(&f64, &f64) -> bool| x.iter().filter(|other| test(other, &value)).count() as f64;
    if value.is_nan() { value } else { (count(f64::lt) + count(f64::le) + 1.0) / 2.0 }
}

#[track_caller]
pub fn assert_close(got: f64, expected: f64, what: impl std::fmt::Debug) {
    let is_close = got == expected || (got - expected).abs() <= 1e-8 * expected.abs().max(1.0);
    assert!(is_close || got.is_nan() && expected.is_nan(), "{what:?} is {got}, not {expected}");
}
