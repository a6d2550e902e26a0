//! Alpha158, the feature set of Microsoft's Qlib: 13 features of the day's bar, and 29 over each of five windows. As in
//! Qlib, a window needs only one value.

use rolling::prelude::*;
use rolling::{AnyCall, Call, Function, Result};

use crate::Factors;
use crate::bars::Bars;
use crate::operators::computed;

pub const WINDOWS: [usize; 5] = [5, 10, 20, 30, 60];

#[rolling_udf]
mod formulas {
    use rolling::prelude::*;

    /// Keeps a divisor from being 0.
    pub const TINY: f64 = 1e-12;

    type Value = Masked<f64>;

    #[derive(Output)]
    pub struct Trend {
        ma: Value,
        std: Value,
        beta: Value,
        rsqr: Value,
        resi: Value,
    }

    #[rolling_udf]
    pub fn trend(close: Window<f64>) -> Trend {
        let (today, line, variance) = (close.current(), close.trend(), close.var());
        let fitted = line.map(|line| line.intercept + line.slope * (close.len() - 1) as f64);
        Trend {
            ma: close.mean() / today,
            std: variance.sqrt() / today,
            beta: line.map(|line| line.slope) / today,
            rsqr: line.map(|line| line.explained_variance) / variance,
            resi: (today - fitted) / today,
        }
    }

    #[derive(Output)]
    pub struct Ranks {
        qtlu: Value,
        qtld: Value,
        rank: Value,
    }

    #[rolling_udf]
    pub fn ranks(close: Window<f64>) -> Ranks {
        Ranks {
            qtlu: close.quantile(0.8) / close.current(),
            qtld: close.quantile(0.2) / close.current(),
            rank: close.rank() / close.count() as f64,
        }
    }

    #[derive(Output)]
    pub struct Extremes {
        max: Value,
        min: Value,
        rsv: Value,
        imax: Value,
        imin: Value,
        imxd: Value,
    }

    #[rolling_udf]
    pub fn extremes(high: Window<f64>, low: Window<f64>, close: Masked<f64>) -> Extremes {
        let (max, min, days) = (high.max(), low.min(), high.nominal_len().unwrap_or(high.len()) as f64);
        let (imax, imin) = ((high.argmax() + 1).cast::<f64>() / days, (low.argmin() + 1).cast::<f64>() / days);
        Extremes {
            max: max / close,
            min: min / close,
            rsv: (close - min) / (max - min + TINY),
            imax,
            imin,
            imxd: imax - imin,
        }
    }

    #[derive(Output)]
    pub struct Volumes {
        corr: Value,
        vma: Value,
        vstd: Value,
    }

    #[rolling_udf]
    pub fn volumes(close: Window<f64>, volume: Window<f64>) -> Volumes {
        let today = volume.current() + TINY;
        Volumes {
            corr: close.zip(volume.map(|volume| (volume + 1.0).ln())).corr(),
            vma: volume.mean() / today,
            vstd: volume.std() / today,
        }
    }

    #[derive(Output)]
    pub struct Growth {
        cord: Value,
        wvma: Value,
    }

    #[rolling_udf]
    pub fn growth(of_price: Window<f64>, log_of_volume: Window<f64>, turnover: Window<f64>) -> Growth {
        Growth { cord: of_price.zip(log_of_volume).corr(), wvma: turnover.std() / (turnover.mean() + TINY) }
    }

    #[derive(Output)]
    pub struct Counts {
        cntp: f64,
        cntn: f64,
        cntd: f64,
    }

    /// A day without a change counts as one on which the price neither rose nor fell.
    #[rolling_udf]
    pub fn counts(change: Window<f64>) -> Option<Counts> {
        let rises = change.map(|change| u32::from(change > 0.0) as f64).sum().get()? / change.len() as f64;
        let falls = change.map(|change| u32::from(change < 0.0) as f64).sum().get()? / change.len() as f64;
        Some(Counts { cntp: rises, cntn: falls, cntd: rises - falls })
    }

    #[derive(Output)]
    pub struct Shares {
        sump: Value,
        sumn: Value,
        sumd: Value,
    }

    #[rolling_udf]
    pub fn shares(change: Window<f64>) -> Shares {
        let (gain, loss) = (change.map(|change| change.max(0.0)).sum(), change.map(|change| (-change).max(0.0)).sum());
        let total = gain + loss + TINY;
        Shares { sump: gain / total, sumn: loss / total, sumd: (gain - loss) / total }
    }
}

use formulas::TINY;

pub fn factors(bars: &Bars) -> Result<Factors> {
    let Bars { open, high, low, close, volume, vwap, .. } = bars;
    let (range, body, shift) = (high - low + TINY, close - open, 2.0 * close - high - low);
    let (upper, lower) = (high - open.expr().max(close), open.expr().min(close) - low);
    let of_the_day = [
        ("KMID", &body / open),
        ("KLEN", (high - low) / open),
        ("KMID2", &body / &range),
        ("KUP", &upper / open),
        ("KUP2", &upper / &range),
        ("KLOW", &lower / open),
        ("KLOW2", &lower / &range),
        ("KSFT", &shift / open),
        ("KSFT2", &shift / &range),
        ("OPEN0", open / close),
        ("HIGH0", high / close),
        ("LOW0", low / close),
        ("VWAP0", vwap / close),
    ];
    let mut factors = Factors::new();
    for (name, values) in of_the_day {
        factors.push((name.into(), computed(values)?));
    }
    for days in WINDOWS {
        factors.push((format!("ROC{days}"), computed(bars.delay(close, days) / close)?));
    }

    let (last_close, last_volume) = (bars.delay(close, 1), bars.delay(volume, 1));
    let (change, change_of_volume) = (computed(close - &last_close)?, computed(volume - &last_volume)?);
    let (growth, log_growth) = (computed(close / &last_close)?, computed((volume / &last_volume + 1.0).ln())?);
    let turnover = computed((&growth - 1.0).abs() * volume)?;
    let windows = WINDOWS.map(|days| bars.last(days).min_periods(1));
    let (first, others) = (&windows[0], &windows[1..]);
    factors.extend(over_all("", formulas::trend::call(close, first), others)?);
    factors.extend(over_all("", formulas::ranks::call(close, first), others)?);
    factors.extend(over_all("", formulas::extremes::call(high, low, close, first), others)?);
    factors.extend(over_all("", formulas::volumes::call(close, volume, first), others)?);
    factors.extend(over_all("", formulas::growth::call(&growth, &log_growth, &turnover, first), others)?);
    factors.extend(over_all("", formulas::counts::call(&change, first), others)?);
    factors.extend(over_all("", formulas::shares::call(&change, first), others)?);
    factors.extend(over_all("V", formulas::shares::call(&change_of_volume, first), others)?);
    Ok(factors)
}

/// Runs a call over all the windows at once, and names each result after its field and its window.
fn over_all<F: Function>(prefix: &str, call: Call<F>, others: &[Rolling]) -> Result<Factors> {
    let mut factors = Factors::new();
    for (days, columns) in WINDOWS.into_iter().zip(AnyCall::from(call).null_as_nan().run_also_over(others)?) {
        for (field, column) in F::program().result_names().into_iter().flatten().zip(columns) {
            factors.push((format!("{prefix}{}{days}", field.to_uppercase()), column.typed()?));
        }
    }
    Ok(factors)
}
