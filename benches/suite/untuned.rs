//! Functions that nothing was tuned to.

use rolling::prelude::*;

/// The root mean square of the steps between logarithms.
#[rolling_udf]
pub fn volatility(w: Window<f64>) -> Masked<f64> {
    let (mut previous, mut squares) = (None, 0.0);
    for x in w.valid() {
        let level = x.ln();
        let step = level - previous.unwrap_or(level);
        (previous, squares) = (Some(level), squares + step * step);
    }
    Masked::new(squares / w.count() as f64).sqrt()
}

/// Where the newest value lies between the least and the greatest.
#[rolling_udf]
pub fn oscillator(w: Window<f64>) -> Masked<f64> {
    (w.last() - w.min()) / (w.max() - w.min())
}
