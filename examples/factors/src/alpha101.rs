//! The 82 of Zura Kakushadze's "101 Formulaic Alphas" (2015) that need neither industries nor capitalisations.
//!
//! As the paper says, a fraction of a day is dropped from a window. `adv` is the mean volume in shares, since the
//! formulas compare it with `volume`.

use rolling::{Expr, Result};

use crate::Factors;
use crate::bars::Bars;
use crate::operators::{computed, number, sign};

/// One line for each formula is the closest to the paper.
#[rustfmt::skip]
pub fn factors(b: &Bars) -> Result<Factors> {
    let Bars { open, high, low, close, volume, vwap, .. } = b;
    let (change, returns) = (&b.delta(close, 1), &computed(close / b.delay(close, 1) - 1.0)?);
    let middle = &((high + low) / 2.0);
    let [adv5, adv10, adv15, adv20, adv30, adv40, adv50, adv60, adv120, adv180] = &[5, 10, 15, 20, 30, 40, 50, 60, 120, 180].map(|days| b.mean(volume, days));
    let [rank_open, rank_high, rank_low, rank_close, rank_volume, rank_vwap] = &[open, high, low, close, volume, vwap].map(|x| b.rank(x));
    let mix = |x: Expr<f64>, y: Expr<f64>, share: f64| x * share + y * (1.0 - share);
    let signed_square = |x: Expr<f64>| sign(&x) * x.abs().powf(2.0);
    let with_the_trend = |days| b.ts_min(change, days).greater(0.0).select(change, b.ts_max(change, days).less(0.0).select(change, -change));
    let slowing = &((b.delay(close, 20) - b.delay(close, 10)) / 10.0 - (b.delay(close, 10) - close) / 10.0);
    let (five_days, spread) = (&(b.sum(open, 5) * b.sum(returns, 5)), &((high - low) / (b.sum(close, 5) / 5.0)));
    let (mean2, mean8, stddev8) = (&(b.sum(close, 2) / 2.0), &(b.sum(close, 8) / 8.0), &b.stddev(close, 8));
    let (lowest5, lowest12, balance) = (&b.ts_min(low, 5), &b.ts_min(low, 12), &((close - low) - (high - close)));

    let mut factors = Factors::new();
    let mut alpha = |index: u32, values: Expr<f64>| computed(values).map(|values| factors.push((format!("alpha{index:03}"), values)));
    alpha(1, b.rank(b.ts_argmax(signed_square(returns.expr().less(0.0).select(b.stddev(returns, 20), close)), 5)) - 0.5)?;
    alpha(2, -b.correlation(b.rank(b.delta(volume.expr().ln(), 2)), b.rank((close - open) / open), 6))?;
    alpha(3, -b.correlation(rank_open, rank_volume, 10))?;
    alpha(4, -b.ts_rank(rank_low, 9))?;
    alpha(5, b.rank(open - b.sum(vwap, 10) / 10.0) * -b.rank(close - vwap).abs())?;
    alpha(6, -b.correlation(open, volume, 10))?;
    alpha(7, adv20.clone().less(volume).select(-b.ts_rank(b.delta(close, 7).abs(), 60) * sign(b.delta(close, 7)), -1.0))?;
    alpha(8, -b.rank(b.delta(five_days, 10)))?;
    alpha(9, with_the_trend(5))?;
    alpha(10, b.rank(with_the_trend(4)))?;
    alpha(11, (b.rank(b.ts_max(vwap - close, 3)) + b.rank(b.ts_min(vwap - close, 3))) * b.rank(b.delta(volume, 3)))?;
    alpha(12, sign(b.delta(volume, 1)) * -change)?;
    alpha(13, -b.rank(b.covariance(rank_close, rank_volume, 5)))?;
    alpha(14, -b.rank(b.delta(returns, 3)) * b.correlation(open, volume, 10))?;
    alpha(15, -b.sum(b.rank(b.correlation(rank_high, rank_volume, 3)), 3))?;
    alpha(16, -b.rank(b.covariance(rank_high, rank_volume, 5)))?;
    alpha(17, -b.rank(b.ts_rank(close, 10)) * b.rank(b.delta(change, 1)) * b.rank(b.ts_rank(volume / adv20, 5)))?;
    alpha(18, -b.rank(b.stddev((close - open).abs(), 5) + (close - open) + b.correlation(close, open, 10)))?;
    alpha(19, -sign(b.delta(close, 7)) * (1.0 + b.rank(1.0 + b.sum(returns, 250))))?;
    alpha(20, -b.rank(open - b.delay(high, 1)) * b.rank(open - b.delay(close, 1)) * b.rank(open - b.delay(low, 1)))?;
    alpha(21, (mean8 + stddev8).less(mean2).select(-1.0, (mean8 - stddev8).greater(mean2).select(1.0, (volume / adv20).greater_equal(1.0).select(1.0, -1.0))))?;
    alpha(22, -(b.delta(b.correlation(high, volume, 5), 5) * b.rank(b.stddev(close, 20))))?;
    alpha(23, (b.sum(high, 20) / 20.0).less(high).select(-b.delta(high, 2), 0.0))?;
    alpha(24, (b.delta(b.sum(close, 100) / 100.0, 100) / b.delay(close, 100)).less_equal(0.05).select(-(close - b.ts_min(close, 100)), -b.delta(close, 3)))?;
    alpha(25, b.rank(-returns * adv20 * vwap * (high - close)))?;
    alpha(26, -b.ts_max(b.correlation(b.ts_rank(volume, 5), b.ts_rank(high, 5), 5), 3))?;
    alpha(27, b.rank(b.sum(b.correlation(rank_volume, rank_vwap, 6), 2) / 2.0).greater(0.5).select(-1.0, 1.0))?;
    alpha(28, b.scale(b.correlation(adv20, low, 5) + middle - close))?;
    alpha(29, b.ts_min(b.rank(b.scale(b.ts_min(b.rank(-b.rank(b.delta(close - 1.0, 5))), 2).ln())), 5) + b.ts_rank(b.delay(-returns, 6), 5))?;
    alpha(30, (1.0 - b.rank(sign(change) + sign(b.delay(change, 1)) + sign(b.delay(change, 2)))) * b.sum(volume, 5) / b.sum(volume, 20))?;
    alpha(31, b.rank(b.decay_linear(-b.rank(b.delta(close, 10)), 10)) + b.rank(-b.delta(close, 3)) + sign(b.scale(b.correlation(adv20, low, 12))))?;
    alpha(32, b.scale(b.sum(close, 7) / 7.0 - close) + 20.0 * b.scale(b.correlation(vwap, b.delay(close, 5), 230)))?;
    alpha(33, b.rank(-(1.0 - open / close)))?;
    alpha(34, b.rank((1.0 - b.rank(b.stddev(returns, 2) / b.stddev(returns, 5))) + (1.0 - b.rank(change))))?;
    alpha(35, b.ts_rank(volume, 32) * (1.0 - b.ts_rank(close + high - low, 16)) * (1.0 - b.ts_rank(returns, 32)))?;
    alpha(36, 2.21 * b.rank(b.correlation(close - open, b.delay(volume, 1), 15)) + 0.7 * b.rank(open - close) + 0.73 * b.rank(b.ts_rank(b.delay(-returns, 6), 5))
        + b.rank(b.correlation(vwap, adv20, 6).abs()) + 0.6 * b.rank((b.sum(close, 200) / 200.0 - open) * (close - open)))?;
    alpha(37, b.rank(b.correlation(b.delay(open - close, 1), close, 200)) + b.rank(open - close))?;
    alpha(38, -b.rank(b.ts_rank(close, 10)) * b.rank(close / open))?;
    alpha(39, -b.rank(b.delta(close, 7) * (1.0 - b.rank(b.decay_linear(volume / adv20, 9)))) * (1.0 + b.rank(b.sum(returns, 250))))?;
    alpha(40, -b.rank(b.stddev(high, 10)) * b.correlation(high, volume, 10))?;
    alpha(41, (high * low).sqrt() - vwap)?;
    alpha(42, b.rank(vwap - close) / b.rank(vwap + close))?;
    alpha(43, b.ts_rank(volume / adv20, 20) * b.ts_rank(-b.delta(close, 7), 8))?;
    alpha(44, -b.correlation(high, rank_volume, 5))?;
    alpha(45, -(b.rank(b.sum(b.delay(close, 5), 20) / 20.0) * b.correlation(close, volume, 2) * b.rank(b.correlation(b.sum(close, 5), b.sum(close, 20), 2))))?;
    alpha(46, slowing.clone().greater(0.25).select(-1.0, slowing.clone().less(0.0).select(1.0, -change)))?;
    alpha(47, b.rank(1.0 / close) * volume / adv20 * (high * b.rank(high - close) / (b.sum(high, 5) / 5.0)) - b.rank(b.delta(vwap, 5)))?;
    alpha(49, slowing.clone().less(-0.1).select(1.0, -change))?;
    alpha(50, -b.ts_max(b.rank(b.correlation(rank_volume, rank_vwap, 5)), 5))?;
    alpha(51, slowing.clone().less(-0.05).select(1.0, -change))?;
    alpha(52, -b.delta(lowest5, 5) * b.rank((b.sum(returns, 240) - b.sum(returns, 20)) / 220.0) * b.ts_rank(volume, 5))?;
    alpha(53, -b.delta(balance / (close - low), 9))?;
    alpha(54, -((low - close) * open.expr().powf(5.0)) / ((low - high) * close.expr().powf(5.0)))?;
    alpha(55, -b.correlation(b.rank((close - lowest12) / (b.ts_max(high, 12) - lowest12)), rank_volume, 6))?;
    alpha(57, -((close - vwap) / b.decay_linear(b.rank(b.ts_argmax(close, 30)), 2)))?;
    alpha(60, -(2.0 * b.scale(b.rank(balance / (high - low) * volume)) - b.scale(b.rank(b.ts_argmax(close, 10)))))?;
    alpha(61, number(b.rank(vwap - b.ts_min(vwap, 16)).less(b.rank(b.correlation(vwap, adv180, 17)))))?;
    alpha(62, -number(b.rank(b.correlation(vwap, b.sum(adv20, 22), 9)).less(b.rank(number((rank_open + rank_open).less(b.rank(middle) + rank_high))))))?;
    alpha(64, -number(b.rank(b.correlation(b.sum(mix(open.into(), low.into(), 0.178404), 12), b.sum(adv120, 12), 16)).less(b.rank(b.delta(mix(middle.into(), vwap.into(), 0.178404), 3)))))?;
    alpha(65, -number(b.rank(b.correlation(mix(open.into(), vwap.into(), 0.00817205), b.sum(adv60, 8), 6)).less(b.rank(open - b.ts_min(open, 13)))))?;
    alpha(66, -(b.rank(b.decay_linear(b.delta(vwap, 3), 7)) + b.ts_rank(b.decay_linear((low - vwap) / (open - middle), 11), 6)))?;
    alpha(68, -number(b.ts_rank(b.correlation(rank_high, b.rank(adv15), 8), 13).less(b.rank(b.delta(mix(close.into(), low.into(), 0.518371), 1)))))?;
    alpha(71, b.ts_rank(b.decay_linear(b.correlation(b.ts_rank(close, 3), b.ts_rank(adv180, 12), 18), 4), 15)
        .max(b.ts_rank(b.decay_linear(b.rank((low + open) - (vwap + vwap)).powf(2.0), 16), 4)))?;
    alpha(72, b.rank(b.decay_linear(b.correlation(middle, adv40, 8), 10)) / b.rank(b.decay_linear(b.correlation(b.ts_rank(vwap, 3), b.ts_rank(volume, 18), 6), 2)))?;
    let blend = &mix(open.into(), low.into(), 0.147155);
    alpha(73, -b.rank(b.decay_linear(b.delta(vwap, 4), 2)).max(b.ts_rank(b.decay_linear(-(b.delta(blend, 2) / blend), 3), 16)))?;
    alpha(74, -number(b.rank(b.correlation(close, b.sum(adv30, 37), 15)).less(b.rank(b.correlation(b.rank(mix(high.into(), vwap.into(), 0.0261661)), rank_volume, 11)))))?;
    alpha(75, number(b.rank(b.correlation(vwap, volume, 4)).less(b.rank(b.correlation(rank_low, b.rank(adv50), 12)))))?;
    alpha(77, b.rank(b.decay_linear((middle + high) - (vwap + high), 20)).min(b.rank(b.decay_linear(b.correlation(middle, adv40, 3), 5))))?;
    alpha(78, b.rank(b.correlation(b.sum(mix(low.into(), vwap.into(), 0.352233), 19), b.sum(adv40, 19), 6)).powf(b.rank(b.correlation(rank_vwap, rank_volume, 5))))?;
    alpha(81, -number(b.rank(b.product(b.rank(b.rank(b.correlation(vwap, b.sum(adv10, 49), 8)).powf(4.0)), 14).ln()).less(b.rank(b.correlation(rank_vwap, rank_volume, 5)))))?;
    alpha(83, b.rank(b.delay(spread, 2)) * rank_volume / (spread / (vwap - close)))?;
    alpha(84, b.ts_rank(vwap - b.ts_max(vwap, 15), 20).powf(b.delta(close, 4)))?;
    alpha(85, b.rank(b.correlation(mix(high.into(), close.into(), 0.876703), adv30, 9)).powf(b.rank(b.correlation(b.ts_rank(middle, 3), b.ts_rank(volume, 10), 7))))?;
    alpha(86, -number(b.ts_rank(b.correlation(close, b.sum(adv20, 14), 6), 20).less(b.rank((open + close) - (vwap + open)))))?;
    alpha(88, b.rank(b.decay_linear((rank_open + rank_low) - (rank_high + rank_close), 8))
        .min(b.ts_rank(b.decay_linear(b.correlation(b.ts_rank(close, 8), b.ts_rank(adv60, 20), 8), 6), 2)))?;
    alpha(92, b.ts_rank(b.decay_linear(number((middle + close).less(low + open)), 14), 18).min(b.ts_rank(b.decay_linear(b.correlation(rank_low, b.rank(adv30), 7), 6), 6)))?;
    alpha(94, -b.rank(vwap - b.ts_min(vwap, 11)).powf(b.ts_rank(b.correlation(b.ts_rank(vwap, 19), b.ts_rank(adv60, 4), 18), 2)))?;
    alpha(95, number(b.rank(open - b.ts_min(open, 12)).less(b.ts_rank(b.rank(b.correlation(b.sum(middle, 19), b.sum(adv40, 19), 12)).powf(5.0), 11))))?;
    alpha(96, -b.ts_rank(b.decay_linear(b.correlation(rank_vwap, rank_volume, 3), 4), 8)
        .max(b.ts_rank(b.decay_linear(b.ts_argmax(b.correlation(b.ts_rank(close, 7), b.ts_rank(adv60, 4), 3), 12), 14), 13)))?;
    alpha(98, b.rank(b.decay_linear(b.correlation(vwap, b.sum(adv5, 26), 4), 7)) - b.rank(b.decay_linear(b.ts_rank(b.ts_argmin(b.correlation(rank_open, b.rank(adv15), 20), 8), 6), 8)))?;
    alpha(99, -number(b.rank(b.correlation(b.sum(middle, 19), b.sum(adv60, 19), 8)).less(b.rank(b.correlation(low, volume, 6)))))?;
    alpha(101, (close - open) / (high - low + 0.001))?;
    Ok(factors)
}
