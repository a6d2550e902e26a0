//! Maximum drawdown as a reduction of your own. Order matters to it, and it costs the same at any window size.

use rolling::prelude::*;

#[rolling_udf]
fn max_drawdown(price: Window<f64>) -> Masked<f64> {
    #[derive(Clone, Copy)]
    struct Stretch {
        high: f64,
        low: f64,
        fall: f64,
    }

    #[derive(Clone, Copy)]
    struct Drawdown;

    impl Reduction<f64> for Drawdown {
        type State = Stretch;
        type Output = f64;

        fn empty(self) -> Stretch {
            Stretch { high: f64::NEG_INFINITY, low: f64::INFINITY, fall: 0.0 }
        }

        fn lift(self, price: f64) -> Stretch {
            Stretch { high: price, low: price, fall: 0.0 }
        }

        /// The deepest fall is in one stretch or the other, or from the earlier one's high to the later one's low.
        fn combine(self, earlier: Stretch, later: Stretch) -> Stretch {
            let fall = earlier.fall.max(later.fall).max(earlier.high - later.low);
            Stretch { high: earlier.high.max(later.high), low: earlier.low.min(later.low), fall }
        }

        fn finish(self, stretch: Stretch) -> Masked<f64> {
            stretch.fall.into()
        }
    }

    price.reduce(Drawdown)
}

fn main() -> rolling::Result<()> {
    let prices: Vec<f64> =
        (0..20_000).map(f64::from).map(|i| 100.0 + i / 500.0 + 9.0 * (i / 700.0).sin() + (i * 1.3).sin()).collect();
    let column = Device::auto()?.upload(&prices)?;
    for (size, window) in [(20, Rolling::rows(20)), (5000, Rolling::rows(5000)), (20_000, Rolling::expanding())] {
        let falls = max_drawdown::apply(&column, &window.min_periods(1))?.to_values(f64::NAN)?;
        println!("over the last {size} rows: {:.3}", falls[19_999]);

        // The check follows the running peak.
        for end in (1..=20_000usize).step_by(131) {
            let follow = |(peak, fall): (f64, f64), &price: &f64| (peak.max(price), fall.max(peak - price));
            assert_eq!(falls[end - 1], prices[end.saturating_sub(size)..end].iter().fold((0.0, 0.0), follow).1);
        }
    }
    Ok(())
}

#[test]
fn agrees_with_a_running_peak() {
    main().unwrap();
}
