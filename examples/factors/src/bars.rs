//! Daily bars for many stocks.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rolling::Result;
use rolling::prelude::*;

/// Each stock's rows are together, oldest first, so that no window over time has to move them.
pub struct Bars {
    pub open: Column<f64>,
    pub high: Column<f64>,
    pub low: Column<f64>,
    pub close: Column<f64>,
    pub volume: Column<f64>,
    /// The day's mean price, weighted by volume.
    pub vwap: Column<f64>,
    pub stocks: Groups,
    pub days: Groups,
}

impl Bars {
    /// A random walk for each stock.
    pub fn generate(device: &Device, days: usize, stocks: usize) -> Result<Self> {
        let shape = [stocks, days];
        let (stocks, days) = (Groups::matrix_rows(device, shape)?, Groups::matrix_columns(device, shape)?);
        let mut random = SmallRng::seed_from_u64(1);
        let mut between = |low: f64, high: f64| {
            device.upload(&Vec::from_iter((0..shape[0] * shape[1]).map(|_| random.random_range(low..high))))
        };
        let growth = rolling::stats::sum::apply(&between(-0.02, 0.02)?, &Rolling::expanding().groups(&stocks))?;
        let close = (growth.expr().exp() * 100.0).run()?;
        let open = (&close * between(0.99, 1.01)?).run()?;
        let high = (open.expr().max(&close) * between(1.0, 1.01)?).run()?;
        let low = (open.expr().min(&close) * between(0.99, 1.0)?).run()?;
        let vwap = (&low + (&high - &low) * between(0.2, 0.8)?).run()?;
        Ok(Self { open, high, low, close, volume: between(1e5, 1e6)?, vwap, stocks, days })
    }

    /// A stock's last `days` bars.
    pub fn last(&self, days: usize) -> Rolling {
        Rolling::rows(days).groups(&self.stocks)
    }
}
