//! The speed suite's functions, written with the window's own reductions.

use rolling::prelude::*;

#[rolling_udf]
pub fn mean(w: Window<f64>) -> Masked<f64> {
    w.mean()
}

#[rolling_udf]
pub fn rootlog(w: Window<f64>) -> Masked<f64> {
    w.map(|x| x.sqrt() * (x + 1.0).ln()).mean()
}

#[rolling_udf]
pub fn zscore(w: Window<f64>) -> Masked<f64> {
    (w.last() - w.mean()) / w.std()
}

#[rolling_udf]
pub fn drawdown(w: Window<f64>) -> Masked<f64> {
    #[derive(Clone, Copy)]
    struct Drawdown;

    impl Reduction<f64> for Drawdown {
        /// The highest value, the lowest, and the deepest fall.
        type State = (f64, f64, f64);
        type Output = f64;

        fn empty(self) -> Self::State {
            (f64::NEG_INFINITY, f64::INFINITY, 0.0)
        }

        fn lift(self, x: f64) -> Self::State {
            (x, x, 0.0)
        }

        fn combine(self, a: Self::State, b: Self::State) -> Self::State {
            (a.0.max(b.0), a.1.min(b.1), a.2.max(b.2).max(a.0 - b.1))
        }

        fn finish(self, (_, _, fall): Self::State) -> Masked<f64> {
            fall.into()
        }
    }

    w.reduce(Drawdown)
}

#[rolling_udf]
pub fn corr(x: Window<f64>, y: Window<f64>) -> Masked<f64> {
    x.zip(y).corr()
}

#[rolling_udf]
pub fn median(w: Window<f64>) -> Masked<f64> {
    w.median()
}

#[rolling_udf]
pub fn sum(w: Window<f64>) -> Masked<f64> {
    w.sum()
}
