//! Times the speed suite through `apply`, allocation included, and checks each result. It prints one line for each
//! measurement; `report.py` sets them beside the baselines. Arguments name the sections to run.

mod calls;
mod harness;
mod interfaces;
mod language;
mod loops;
mod order;
mod parts;
mod reductions;
mod sweep;
mod tables;
mod timing;
mod untuned;
mod windows;

use harness::{Case, Data, record};
use loops::unlowered;
use rolling::Result;
use rolling::prelude::*;

macro_rules! loops_of {
    ($module:ident) => {
        [
            case!($module::count),
            case!($module::mean),
            case!($module::rootlog),
            case!($module::mad),
            case!($module::zscore),
            case!($module::drawdown),
            case!($module::rank),
            case!($module::decay),
            case!($module::corr, y),
        ]
    };
}

const LOOPS: [Case; 9] = loops_of!(loops);
const UNLOWERED: [Case; 9] = loops_of!(unlowered);

const REDUCTIONS: [Case; 6] = [
    case!(reductions::mean),
    case!(reductions::rootlog),
    case!(reductions::zscore),
    case!(reductions::drawdown),
    case!(reductions::corr, y),
    case!(reductions::median),
];

const PARTS: [Case; 5] = [
    case!(parts::autocorrelation),
    case!(parts::slope),
    case!(parts::linear_mean),
    case!(parts::volatility),
    case!(parts::crossover),
];

type Section = fn(&Device, usize) -> Result<()>;

const SECTIONS: [(&str, Section); 15] = [
    ("latency", calls::latency),
    ("loops", |device, rows| row_windows("loops", device, rows, &LOOPS, &[5, 30, 100, 500])),
    ("reductions", |device, rows| row_windows("reductions", device, rows, &REDUCTIONS, &[5, 12, 30, 100, 500, 1000])),
    ("unlowered", |device, rows| row_windows("unlowered", device, rows, &UNLOWERED, &[5, 30, 100, 500])),
    ("parts", |device, rows| row_windows("parts", device, rows, &PARTS, &[10, 60, 250])),
    ("order", order::all),
    ("long", windows::long),
    ("groups", windows::groups),
    ("tables", tables::all),
    ("language", language::forms),
    ("several", language::several),
    ("sweep", sweep::all),
    ("interfaces", interfaces::all),
    ("transfer", calls::transfer),
    ("stream", calls::stream),
];

fn main() -> Result<()> {
    let device = Device::auto()?;
    let rows = if device.ordinal().is_some() { 1 << 27 } else { 1 << 22 };
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = asked.iter().find(|word| SECTIONS.iter().all(|(name, _)| name != word)) {
        let names = SECTIONS.map(|(name, _)| name).join(", ");
        return Err(rolling::Error::BadArgument(format!("`{unknown}` is not one of the sections: {names}")));
    }
    println!("# {device}, {rows} rows");
    let wanted = |name: &str| asked.is_empty() || asked.iter().any(|word| word == name);
    SECTIONS.iter().filter(|(name, _)| wanted(name)).try_for_each(|(_, section)| section(&device, rows))
}

fn row_windows(section: &str, device: &Device, rows: usize, cases: &[Case], sizes: &[usize]) -> Result<()> {
    for (nulls, share) in [("dense", 0.0), ("nulls", 0.01)] {
        let data = Data::new(device, rows, share)?;
        for case in cases {
            for &size in sizes {
                record(section, &format!("{} {nulls}", case.name), size, data.time_rows(case, size)?);
            }
        }
    }
    Ok(())
}
