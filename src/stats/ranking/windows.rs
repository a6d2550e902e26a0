//! Ranks on a GPU, through a rolling function whose window is the whole group. It takes groups of any length, and every
//! rule for ties.

use super::{Ranking, Ties};
use crate::prelude::*;
use crate::stats::within;
use crate::{Expr, Result};

/// The rank of `x` among the window's values, where a tie gets `tied_share` of the way from the lowest rank to the highest.
#[rolling_udf(types(f64, i64))]
pub fn rank_among<T: Number>(
    w: Window<T>,
    x: Masked<T>,
    tied_share: f64,
    descending: bool,
    as_fraction: bool,
) -> Option<f64> {
    let x = x.get()?;
    let (below, equal, count) = (w.count_below(x) as f64, w.count_equal(x) as f64, w.count() as f64);
    let before = if descending { count - below - equal } else { below };
    let rank = before + 1.0 + tied_share * (equal - 1.0);
    Some(if as_fraction { rank / count } else { rank })
}

pub(super) type RankAmong<T> = fn(&Column<T>, &Column<T>, f64, bool, bool, &Rolling) -> Result<Column<f64>>;

pub(super) fn rank<T: Number>(
    rank_among: RankAmong<T>,
    x: &Column<T>,
    ranking: Ranking,
    groups: Option<&Groups>,
) -> Result<Column<f64>> {
    let Ranking { ties, descending, as_fraction } = ranking;
    let (whole, so_far) = (within(Rolling::all(), groups), within(Rolling::expanding(), groups));
    let rank = |among: &Column<T>, tied_share: f64, as_fraction: bool, window: &Rolling| {
        rank_among(among, x, tied_share, descending, as_fraction, window)
    };
    let earlier_ties = || Expr::from(rank(x, 1.0, false, &so_far)) - Expr::from(rank(x, 0.0, false, &so_far));
    match ties {
        Ties::Average => rank(x, 0.5, as_fraction, &whole),
        Ties::Min => rank(x, 0.0, as_fraction, &whole),
        Ties::Max => rank(x, 1.0, as_fraction, &whole),
        Ties::Dense => rank(&earlier_ties().equal(0.0).select(x, None).run()?, 0.0, as_fraction, &whole),
        Ties::First => {
            let ranks = rank(x, 0.0, false, &whole)? + earlier_ties();
            let count = || crate::stats::count::apply(&ranks.run()?, &whole);
            if as_fraction { (&ranks / Expr::from(count()).cast()).run() } else { ranks.run() }
        }
    }
}
