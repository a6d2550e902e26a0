//! `factors LIBRARY IN.parquet OUT.parquet` computes `alpha158` or `alpha101` for a file of daily bars, with the columns
//! `symbol`, `date`, `open`, `high`, `low`, `close`, `volume` and `vwap`. Each symbol's dates must rise.
//!
//! `factors LIBRARY DAYS STOCKS` times the library on generated bars instead.

mod alpha101;
mod alpha158;
mod bars;
mod files;
mod operators;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::Instant;

use rolling::prelude::*;

use crate::bars::Bars;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each factor's name and values. NaN stands for a value that is not defined.
type Factors = Vec<(String, Column<f64>)>;
type Library = fn(&Bars) -> rolling::Result<Factors>;

const USAGE: &str = "usage: factors alpha158|alpha101 (IN.parquet OUT.parquet | DAYS STOCKS)";

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("factors: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let [name, first, second] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..] else { return Err(USAGE.into()) };
    let library: Library = match name.to_str() {
        Some("alpha158") => alpha158::factors,
        Some("alpha101") => alpha101::factors,
        _ => return Err(USAGE.into()),
    };
    match [first, second].map(|word| word.to_str()?.parse().ok()) {
        [Some(days), Some(stocks)] => time(library, &Bars::generate(&Device::auto()?, days, stocks)?),
        _ => files::convert(library, first.as_ref(), second.as_ref()),
    }
}

/// The first run also loads the kernels.
fn time(library: Library, bars: &Bars) -> Result<()> {
    for run in 1..=4 {
        let start = Instant::now();
        let factors = library(bars)?;
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        println!("run {run} on {}: {} factors in {milliseconds:.1} ms", bars.close.device(), factors.len());
    }
    Ok(())
}
