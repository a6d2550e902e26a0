//! The speed suite's functions as plain loops. `baselines.py` defines the same ones in CUDA C.

use rolling::prelude::*;

/// Defines each function twice: as it stands, and behind a helper, where the macro cannot rewrite it.
macro_rules! functions {
    ($(fn $name:ident($($window:ident: Window<f64>),*) -> $output:ident $body:block)*) => {
        $(#[rolling_udf]
        pub fn $name($($window: Window<f64>),*) -> $output $body)*

        pub mod unlowered {
            use rolling::prelude::*;

            $(#[rolling_udf]
            pub fn $name($($window: Window<f64>),*) -> $output {
                fn helper($($window: Window<f64>),*) -> $output $body
                // The macro follows a function's name, but not a variable that holds the function.
                let opaque = helper;
                opaque($($window),*)
            })*
        }
    };
}

functions! {
    fn count(w: Window<f64>) -> i64 {
        let mut count = 0i32;
        for x in w {
            let Some(x) = x.get() else { return -1 };
            if x > 3.0 {
                count += 1;
            }
        }
        count.into()
    }

    fn mean(w: Window<f64>) -> f64 {
        let mut total = 0.0;
        for x in w.valid() {
            total += x;
        }
        total / w.count() as f64
    }

    fn rootlog(w: Window<f64>) -> f64 {
        let mut total = 0.0;
        for x in w.valid() {
            total += x.sqrt() * (x + 1.0).ln();
        }
        total / w.count() as f64
    }

    fn mad(w: Window<f64>) -> f64 {
        let n = w.count() as f64;
        let mean = w.valid().sum::<f64>() / n;
        w.valid().map(|x| (x - mean).abs()).sum::<f64>() / n
    }

    fn zscore(w: Window<f64>) -> f64 {
        let n = w.count() as f64;
        let mean = w.valid().sum::<f64>() / n;
        let (mut squares, mut last) = (0.0, 0.0);
        for x in w.valid() {
            last = x;
            squares += (x - mean) * (x - mean);
        }
        (last - mean) / (squares / (n - 1.0)).sqrt()
    }

    fn drawdown(w: Window<f64>) -> f64 {
        let (mut peak, mut deepest) = (f64::MIN, 0.0);
        for x in w.valid() {
            if x > peak {
                peak = x;
            }
            if peak - x > deepest {
                deepest = peak - x;
            }
        }
        deepest
    }

    fn rank(w: Window<f64>) -> i64 {
        let Some(last) = w.last().get() else { return 0 };
        w.valid().filter(|&x| x < last).count() as i64
    }

    fn decay(w: Window<f64>) -> f64 {
        let (mut total, mut weights, mut weight) = (0.0, 0.0, 0.0);
        for x in w {
            weight += 1.0;
            if let Some(x) = x.get() {
                total += weight * x;
                weights += weight;
            }
        }
        total / weights
    }

    fn corr(x: Window<f64>, y: Window<f64>) -> f64 {
        let pairs = x.zip(y);
        let n = pairs.count() as f64;
        let (sum_x, sum_y) = pairs.valid().fold((0.0, 0.0), |(sum_x, sum_y), (x, y)| (sum_x + x, sum_y + y));
        let (mean_x, mean_y) = (sum_x / n, sum_y / n);
        let (mut xy, mut xx, mut yy) = (0.0, 0.0, 0.0);
        for (x, y) in pairs.valid() {
            let (dx, dy) = (x - mean_x, y - mean_y);
            xy += dx * dy;
            xx += dx * dx;
            yy += dy * dy;
        }
        xy / (xx * yy).sqrt()
    }
}
