//! The operators that the 101 Formulaic Alphas are written in. One over time needs a value on each day of its window.

use rolling::prelude::*;
use rolling::stats::{self, Ranking};
use rolling::{Call, Expr, Function, Result};

use crate::bars::Bars;

type Values = Expr<f64>;

/// A column in which NaN is null, so that an undefined result such as 0 / 0 is left out of later windows and ranks.
pub fn computed(values: impl Into<Values>) -> Result<Column<f64>> {
    values.into().nan_as_null().run()
}

/// -1, 0 or 1.
pub fn sign(values: impl Into<Values>) -> Values {
    let values = values.into();
    values.clone().equal(0.0).select(0.0, values.signum())
}

/// 1 for true, and 0 for false.
pub fn number(condition: Expr<bool>) -> Values {
    condition.select(1.0, 0.0)
}

#[rolling_udf]
fn linear_mean(w: Window<f64>) -> Masked<f64> {
    w.linear_mean()
}

#[rolling_udf]
fn share_of_total_size(w: Window<f64>) -> Masked<f64> {
    w.current() / w.map(|x| x.abs()).sum()
}

fn run<F: Function<Output = Masked<f64>>>(call: impl FnOnce() -> Result<Call<F>>) -> Values {
    call().and_then(|call| call.null_as_nan().run()).into()
}

macro_rules! over_time {
    ($($(#[$doc:meta])* $name:ident: $($function:ident)::+ $(, $ddof:literal)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, x: impl Into<Values>, days: usize) -> Values {
            run(|| Ok($($function)::+::call(&computed(x)?, $($ddof,)? &self.last(days))))
        }
    )*};
}

impl Bars {
    over_time! {
        sum: stats::sum;
        mean: stats::mean;
        product: stats::product;
        stddev: stats::std, 1;
        ts_min: stats::min;
        ts_max: stats::max;
        /// Today's rank among the window's values, from 1.
        ts_rank: stats::rank;
        /// The mean with weights 1, 2, 3 and so on, from the oldest day.
        decay_linear: linear_mean;
    }

    /// The day of the window's greatest value, from 1 for the oldest.
    pub fn ts_argmax(&self, x: impl Into<Values>, days: usize) -> Values {
        Expr::from(computed(x).and_then(|x| stats::argmax::apply(&x, &self.last(days)))).cast() + 1.0
    }

    pub fn ts_argmin(&self, x: impl Into<Values>, days: usize) -> Values {
        self.ts_argmax(-x.into(), days)
    }

    /// It is 0 where either side is constant, which is common among ranks.
    pub fn correlation(&self, x: impl Into<Values>, y: impl Into<Values>, days: usize) -> Values {
        let r = Expr::from(computed(x).and_then(|x| stats::corr::apply(&x, &computed(y)?, &self.last(days))));
        r.clone().equal(&r).select(r, 0.0)
    }

    pub fn covariance(&self, x: impl Into<Values>, y: impl Into<Values>, days: usize) -> Values {
        run(|| Ok(stats::cov::call(&computed(x)?, &computed(y)?, 1, &self.last(days))))
    }

    pub fn delay(&self, x: impl Into<Values>, days: usize) -> Values {
        computed(x).and_then(|x| stats::lag(&x, days, Some(&self.stocks))).into()
    }

    pub fn delta(&self, x: impl Into<Values>, days: usize) -> Values {
        let x = Expr::from(computed(x));
        &x - self.delay(&x, days)
    }

    /// The rank among the day's stocks, as a fraction of their number.
    pub fn rank(&self, x: impl Into<Values>) -> Values {
        let ranking = Ranking { as_fraction: true, ..Ranking::default() };
        computed(x).and_then(|x| stats::rank_within(&x, ranking, Some(&self.days))).into()
    }

    /// Scales the day's values so that their sizes add up to 1.
    pub fn scale(&self, x: impl Into<Values>) -> Values {
        run(|| Ok(share_of_total_size::call(&computed(x)?, &Rolling::all().groups(&self.days))))
    }
}
