//! A stock's rolling beta, alpha and r² against its market: once as a loop, and once as a reduction of your own, whose
//! cost does not grow with the window.

use rolling::prelude::*;

#[rolling_udf]
mod fits {
    use rolling::prelude::*;

    /// Means, and sums of products about them.
    #[derive(Clone, Copy, Default)]
    pub struct Cloud {
        n: f64,
        mean: (f64, f64),
        xx: f64,
        xy: f64,
        yy: f64,
    }

    impl Cloud {
        fn line(self) -> Option<(f64, f64, f64)> {
            let beta = self.xy / self.xx;
            (self.xx > 0.0).then(|| (beta, self.mean.1 - beta * self.mean.0, beta * self.xy / self.yy))
        }
    }

    #[rolling_udf]
    pub fn by_loops(market: Window<f64>, stock: Window<f64>) -> Option<(f64, f64, f64)> {
        let pairs = market.zip(stock);
        let n = pairs.count() as f64;
        let sums = pairs.valid().fold((0.0, 0.0), |sums, (x, y)| (sums.0 + x, sums.1 + y));
        let mut cloud = Cloud { n, mean: (sums.0 / n, sums.1 / n), ..Cloud::default() };
        for (x, y) in pairs.valid() {
            let (dx, dy) = (x - cloud.mean.0, y - cloud.mean.1);
            cloud.xx += dx * dx;
            cloud.xy += dx * dy;
            cloud.yy += dy * dy;
        }
        cloud.line()
    }

    #[derive(Clone, Copy)]
    struct LeastSquares;

    impl Reduction<(f64, f64)> for LeastSquares {
        type State = Cloud;
        type Output = (f64, f64, f64);

        fn empty(self) -> Cloud {
            Cloud::default()
        }

        fn lift(self, point: (f64, f64)) -> Cloud {
            Cloud { n: 1.0, mean: point, ..Cloud::default() }
        }

        fn combine(self, a: Cloud, b: Cloud) -> Cloud {
            let (dx, dy, share) = (b.mean.0 - a.mean.0, b.mean.1 - a.mean.1, b.n / (a.n + b.n).max(1.0));
            let weight = a.n * share;
            Cloud {
                n: a.n + b.n,
                mean: (a.mean.0 + dx * share, a.mean.1 + dy * share),
                xx: a.xx + b.xx + weight * dx * dx,
                xy: a.xy + b.xy + weight * dx * dy,
                yy: a.yy + b.yy + weight * dy * dy,
            }
        }

        fn finish(self, cloud: Cloud) -> Masked<(f64, f64, f64)> {
            cloud.line().into()
        }
    }

    #[rolling_udf]
    pub fn by_reduction(market: Window<f64>, stock: Window<f64>) -> Masked<(f64, f64, f64)> {
        market.zip(stock).reduce(LeastSquares)
    }
}

fn main() -> rolling::Result<()> {
    // Daily returns, with a beta that drifts upwards and days on which one side did not trade.
    let swing = |day: usize, rate: f64| (day as f64 * rate).sin() / 100.0;
    let market: Vec<_> = (0..3000).map(|day| (day % 37 != 0).then(|| swing(day, 1.7))).collect();
    let stock: Vec<_> = (0..3000)
        .map(|day| (day % 23 != 0).then(|| swing(day, 1.7) * day as f64 / 2e3 + swing(day, 0.61) / 3.0))
        .collect();

    let (device, year) = (Device::auto()?, Rolling::rows(250).min_periods(200));
    let (x, y) = (device.upload(&market)?, device.upload(&stock)?);
    for (beta, alpha, r2) in [fits::by_loops::apply(&x, &y, &year)?, fits::by_reduction::apply(&x, &y, &year)?] {
        let (beta, alpha, r2) = (beta.to_values(f64::NAN)?, alpha.to_values(f64::NAN)?, r2.to_values(f64::NAN)?);
        println!("last year: beta {:.4}, alpha {:.6}, r² {:.4}", beta[2999], alpha[2999], r2[2999]);

        // The check solves the normal equations from raw sums, and takes r² from the residuals.
        for day in 249..3000 {
            let points: Vec<_> = (day - 249..=day).filter_map(|day| market[day].zip(stock[day])).collect();
            let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
            let (n, sx, sy) = (points.len() as f64, sum(&|x, _| x), sum(&|_, y| y));
            let slope = (n * sum(&|x, y| x * y) - sx * sy) / (n * sum(&|x, _| x * x) - sx * sx);
            let intercept = (sy - slope * sx) / n;
            let explained = 1.0 - sum(&|x, y| (y - slope * x - intercept).powi(2)) / sum(&|_, y| (y - sy / n).powi(2));
            assert!((beta[day] - slope).abs() + (alpha[day] - intercept).abs() + (r2[day] - explained).abs() < 1e-9);
        }
    }
    Ok(())
}

#[test]
fn agrees_with_the_normal_equations() {
    main().unwrap();
}
