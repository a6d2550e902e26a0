//! Reductions of pairs, of slices and against position, which would otherwise be loops.

use rolling::prelude::*;

#[rolling_udf]
pub fn autocorrelation(w: Window<f64>) -> Masked<f64> {
    w.pairs(1).corr()
}

#[rolling_udf]
pub fn slope(w: Window<f64>) -> Masked<f64> {
    w.trend().map(|line| line.slope)
}

#[rolling_udf]
pub fn linear_mean(w: Window<f64>) -> Masked<f64> {
    w.linear_mean()
}

#[rolling_udf]
pub fn volatility(w: Window<f64>) -> Masked<f64> {
    w.pairs(1).map(|(earlier, later)| later / earlier - 1.0).std()
}

#[rolling_udf]
pub fn crossover(w: Window<f64>) -> Masked<f64> {
    w.slice(w.len().saturating_sub(20)..).mean() - w.mean()
}
