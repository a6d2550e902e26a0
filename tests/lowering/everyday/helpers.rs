//! Windows that are handed to the user's own functions.

use rolling::prelude::*;

#[rolling_udf]
mod own {
    use rolling::prelude::*;
    use rolling::window::Source;

    const DECAY: f64 = 0.5;

    fn decayed<S: Source<Value = f64>>(values: Window<f64, S>) -> f64 {
        values.valid().fold(0.0, |total, x| DECAY * total + x)
    }

    fn until(values: Window<f64>, limit: f64, visits: &mut u32) -> Option<f64> {
        let mut total = values.max().get()?;
        for x in values {
            *visits += 1;
            if x.get()? > limit {
                return Some(-total);
            }
            total += x.get()?;
        }
        Some(total + decayed(values))
    }

    fn roots<T: Float>(w: Window<T>, scale: T) -> T {
        w.valid().fold(T::ZERO, |total, x| total + (x * scale).sqrt())
    }

    #[rolling_udf]
    pub fn followed(w: Window<f64>, limit: f64) -> (f64, u32) {
        let (mut visits, total) = (0, 1.0);
        let shifted = w.map(|x| x - w.len() as f64);
        let found = until(w, limit, &mut visits).unwrap_or(0.0);
        (total + found + decayed(w.slice(1..)) + decayed(shifted), visits)
    }

    #[rolling_udf(types(f64))]
    pub fn generic<T: Float>(w: Window<T>, a: T, b: T) -> T {
        roots(w, a) - roots(w, b)
    }

    fn twice(x: f64) -> f64 {
        2.0 * x
    }

    fn doubled(w: Window<f64>) -> f64 {
        w.valid().map(twice).sum()
    }

    #[rolling_udf]
    pub fn with_other_names(w: Window<f64>) -> f64 {
        const DECAY: f64 = 0.25;
        let twice = |x: f64| 3.0 * x;
        twice(DECAY) + decayed(w) + doubled(w)
    }
}
use own::{followed, generic, with_other_names};

mod elsewhere {
    use rolling::prelude::*;

    #[rolling_helper]
    pub fn highest(w: Window<f64>) -> Masked<f64> {
        w.valid().reduce(f64::max).into()
    }
}

#[rolling_udf]
fn through_a_mark(w: Window<f64>) -> Masked<f64> {
    elsewhere::highest(w)
}

super::checked!(
    followed(5.5): [4, 1, 0, 0],
    generic(2.0, 3.0): [2, 0, 2, 0],
    with_other_names(): [0, 0, 0, 2],
    // Only the GPU's build confirms which helper a name means.
    through_a_mark(): if cfg!(feature = "gpu") { [1, 0, 0, 0] } else { [0, 0, 0, 1] },
);
