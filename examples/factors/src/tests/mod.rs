mod interpreter;
mod plain;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Date32Array, Float64Array, RecordBatch, StringArray};
use rolling::prelude::*;

use self::plain::*;
use crate::bars::Bars;
use crate::{alpha101, alpha158, files};

const DAYS: usize = 270;
const STOCKS: usize = 30;

fn bars() -> Bars {
    Bars::generate(&Device::auto().unwrap(), DAYS, STOCKS).unwrap()
}

fn values_of(column: &Column<f64>) -> Vec<f64> {
    column.to_values(f64::NAN).unwrap()
}

#[test]
fn each_of_the_alphas_is_its_formula() {
    let (bars, formulas) = (bars(), include_str!("alpha101.txt"));
    let factors = alpha101::factors(&bars).unwrap();
    assert_eq!((factors.len(), formulas.lines().count()), (82, 82));
    for ((name, values), (index, formula)) in
        factors.iter().zip(formulas.lines().filter_map(|line| line.split_once(' ')))
    {
        assert_eq!(*name, format!("alpha{index:0>3}"));
        let expected = interpreter::evaluate(formula, &bars);
        assert!(expected.iter().any(|value| !value.is_nan()), "{name} is never defined");
        values_of(values).into_iter().zip(expected).for_each(|(got, expected)| assert_close(got, expected, name));
    }
}

/// The factors over one window, for the last of a stock's days. The bars before the window are given too.
fn over_window([high, low, close, volume]: [&[f64]; 4], days: usize) -> Vec<(&'static str, f64)> {
    let last = |x: &[f64]| x[x.len().saturating_sub(days)..].to_vec();
    let daily =
        |x: &[f64], of: fn(f64, f64) -> f64| last(&Vec::from_iter(x.windows(2).map(|pair| of(pair[0], pair[1]))));
    let (today, traded, size) = (close[close.len() - 1], volume[volume.len() - 1] + 1e-12, days as f64);
    let (h, l, c, v) = (last(high), last(low), last(close), last(volume));
    let times = Vec::from_iter((0..c.len()).map(|day| day as f64));
    let slope = covariance(&c, &times) / covariance(&times, &times);
    let mut sorted = c.clone();
    sorted.sort_by(f64::total_cmp);
    let quantile = |q: f64| {
        let place = q * (c.len() - 1) as f64;
        sorted[place as usize] * (1.0 - place.fract()) + sorted[place.ceil() as usize] * place.fract()
    };
    let (imax, imin) = (place_of(max(&h), &h) / size, place_of(min(&l), &l) / size);
    let (changes, growth) = (daily(close, |a, b| b - a), daily(close, |a, b| b / a));
    let share_of_days =
        |sign: f64| changes.iter().filter(|&change| change * sign > 0.0).count() as f64 / c.len() as f64;
    let share = |x: &[f64], sign: f64| {
        x.iter().map(|x| (x * sign).max(0.0)).sum::<f64>() / (x.iter().map(|x| x.abs()).sum::<f64>() + 1e-12)
    };
    let turnover =
        Vec::from_iter(growth.iter().zip(daily(volume, |_, b| b)).map(|(growth, v)| (growth - 1.0).abs() * v));
    let volume_changes = daily(volume, |a, b| b - a);
    vec![
        ("ROC", close.len().checked_sub(days + 1).map_or(f64::NAN, |day| close[day] / today)),
        ("MA", mean(&c) / today),
        ("STD", stddev(&c) / today),
        ("BETA", slope / today),
        ("RSQR", correlation(&c, &times).powi(2)),
        ("RESI", (today - mean(&c) - slope * mean(&times)) / today),
        ("MAX", max(&h) / today),
        ("MIN", min(&l) / today),
        ("QTLU", quantile(0.8) / today),
        ("QTLD", quantile(0.2) / today),
        ("RANK", rank_of(today, &c) / c.len() as f64),
        ("RSV", (today - min(&l)) / (max(&h) - min(&l) + 1e-12)),
        ("IMAX", imax),
        ("IMIN", imin),
        ("IMXD", imax - imin),
        ("CORR", correlation(&c, &Vec::from_iter(v.iter().map(|v| v.ln_1p())))),
        ("CORD", correlation(&growth, &daily(volume, |a, b| (b / a).ln_1p()))),
        ("CNTP", share_of_days(1.0)),
        ("CNTN", share_of_days(-1.0)),
        ("CNTD", share_of_days(1.0) - share_of_days(-1.0)),
        ("SUMP", share(&changes, 1.0)),
        ("SUMN", share(&changes, -1.0)),
        ("SUMD", share(&changes, 1.0) - share(&changes, -1.0)),
        ("VMA", mean(&v) / traded),
        ("VSTD", stddev(&v) / traded),
        ("WVMA", stddev(&turnover) / (mean(&turnover) + 1e-12)),
        ("VSUMP", share(&volume_changes, 1.0)),
        ("VSUMN", share(&volume_changes, -1.0)),
        ("VSUMD", share(&volume_changes, 1.0) - share(&volume_changes, -1.0)),
    ]
}

#[test]
fn each_of_the_158_is_its_formula() {
    let bars = bars();
    let factors = alpha158::factors(&bars).unwrap();
    let factors: HashMap<_, _> = factors.iter().map(|(name, column)| (name.clone(), values_of(column))).collect();
    let columns = [&bars.open, &bars.high, &bars.low, &bars.close, &bars.volume, &bars.vwap].map(values_of);
    for row in (0..DAYS * STOCKS).step_by(29).filter(|row| row % DAYS > 0) {
        let [open, high, low, close, _, vwap] = columns.each_ref().map(|column| column[row]);
        let range = high - low + 1e-12;
        let lengths = [("KMID", close - open), ("KUP", high - open.max(close)), ("KLOW", open.min(close) - low)];
        let mut expected = vec![("KLEN".to_owned(), (high - low) / open)];
        for (name, length) in lengths.into_iter().chain([("KSFT", 2.0 * close - high - low)]) {
            expected.extend([(name.to_owned(), length / open), (format!("{name}2"), length / range)]);
        }
        for (name, price) in [("OPEN0", open), ("HIGH0", high), ("LOW0", low), ("VWAP0", vwap)] {
            expected.push((name.to_owned(), price / close));
        }
        for days in alpha158::WINDOWS {
            let history = [1, 2, 3, 4].map(|column| &columns[column][row - row % DAYS..=row]);
            expected
                .extend(over_window(history, days).into_iter().map(|(name, value)| (format!("{name}{days}"), value)));
        }
        assert_eq!((expected.len(), factors.len()), (158, 158));
        expected.into_iter().for_each(|(name, value)| assert_close(factors[&name][row], value, (&name, row)));
    }
}

#[test]
fn a_file_in_the_order_of_its_dates_gives_the_same_factors() {
    let bars = bars();
    let rows = || (0..DAYS * STOCKS).map(|place| place % STOCKS * DAYS + place / STOCKS);
    let numbers = |column: &Column<f64>| -> ArrayRef {
        let values = values_of(column);
        Arc::new(Float64Array::from_iter_values(rows().map(|row| values[row])))
    };
    let symbols: ArrayRef = Arc::new(StringArray::from_iter_values(rows().map(|row| format!("S{}", row / DAYS))));
    let dates: ArrayRef = Arc::new(Date32Array::from_iter_values(rows().map(|row| (row % DAYS) as i32)));
    let mut columns = vec![("symbol", symbols), ("date", dates)];
    let Bars { open, high, low, close, volume, vwap, .. } = &bars;
    let named = [("open", open), ("high", high), ("low", low), ("close", close), ("volume", volume), ("vwap", vwap)];
    columns.extend(named.map(|(name, column)| (name, numbers(column))));

    let directory = tempfile::tempdir().unwrap();
    let (input, output) = (directory.path().join("in.parquet"), directory.path().join("out.parquet"));
    let convert = |columns: &[(&str, ArrayRef)]| {
        files::write(&RecordBatch::try_from_iter(columns.to_vec()).unwrap(), &input).unwrap();
        files::convert(alpha101::factors, &input, &output).map_err(|error| error.to_string())
    };
    assert_eq!(convert(&columns[..7]), Err("the input has no column `vwap`".into()));
    assert!(!output.exists());
    convert(&columns).unwrap();
    let table = files::read(&output).unwrap();
    for (name, expected) in alpha101::factors(&bars).unwrap().iter().take(12) {
        let (got, expected) = (table[name.as_str()].as_primitive::<Float64Type>(), values_of(expected));
        got.iter().zip(rows()).for_each(|(got, row)| assert_close(got.unwrap_or(f64::NAN), expected[row], name));
    }
}
