//! Locals that are computed from scalars alone.

use rolling::prelude::*;

#[rolling_udf]
fn from_scalars(w: Window<f64>, span: f64) -> (Masked<f64>, Masked<f32>, f64) {
    let alpha = 2.0 / (span + 1.0);
    let (span, tenth) = (span * alpha, 0.1);
    let later = {
        let _unrelated = 3.0 * span;
        || w.map(|x| -x).max()
    };
    let roots = w.valid().map(|x| (x * alpha).sqrt()).sum();
    (w.map(|x| x * alpha + span).max() + later(), w.map(|_| tenth).min(), roots)
}

#[rolling_udf]
fn from_more_than_scalars(w: Window<f64>, k: i32) -> (Masked<f64>, Masked<f64>, Masked<f64>) {
    let (mut changed, last) = (1.0, w.last().unwrap_or(0.0));
    changed += last;
    let of_the_row = last * 2.0;
    let guarded = if w.len() > 99 {
        let quotient = 100 / k;
        w.map(|x| x + f64::from(quotient)).max()
    } else {
        Masked::null()
    };
    (w.map(|x| x * changed).max(), w.map(|x| x * of_the_row).max(), guarded)
}

#[rolling_udf]
mod own {
    use rolling::prelude::*;

    #[derive(Clone, Copy)]
    struct Above {
        limit: f64,
    }

    impl Reduction<f64> for Above {
        type State = bool;
        type Output = bool;

        fn empty(self) -> bool {
            false
        }

        fn lift(self, x: f64) -> bool {
            x > self.limit
        }

        fn combine(self, earlier: bool, later: bool) -> bool {
            earlier | later
        }

        fn finish(self, any: bool) -> Masked<bool> {
            any.into()
        }
    }

    #[rolling_udf]
    pub fn any_above(w: Window<f64>, limit: f64) -> Masked<bool> {
        let reduction = Above { limit };
        w.reduce(reduction)
    }
}
use own::any_above;

super::checked!(from_scalars(7.0): [1, 3, 1, 0], from_more_than_scalars(0): [3, 0, 0, 3], any_above(5.5): [0, 1, 0, 0]);
