//! Ranks each row within its whole group, with pandas' rules for ties.

use super::within;
use crate::prelude::*;
use crate::{AnyColumn, ElementType, Error, Expr, Result};

/// The rank that equal values get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ties {
    /// The mean of the ranks that they span.
    #[default]
    Average,
    /// The lowest of those.
    Min,
    /// The highest of those.
    Max,
    /// Those ranks in turn, in the order of the rows.
    First,
    /// One more than the rank of the value before them, so that no rank is skipped.
    Dense,
}

/// How [`rank_within`] ranks. By default the least value has rank 1, and ties share their mean rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ranking {
    /// The rank that equal values get.
    pub ties: Ties,
    /// Whether the greatest value has rank 1.
    pub descending: bool,
    /// Whether ranks are divided by the group's number of values, or of distinct ones for [`Ties::Dense`].
    pub as_fraction: bool,
}

/// The rank of `x` among the window's values, where a tie gets `tied_share` of the way from the lowest rank to the highest.
#[rolling_udf(types(f64, i64))]
fn rank_among<T: Number>(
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

/// The rank of each row among the values of its group, or of the column. Nulls have none, and NaN sorts last.
pub fn rank_within(column: &AnyColumn, ranking: Ranking, groups: Option<&Groups>) -> Result<Column<f64>> {
    let values = || Expr::<i64>::converted(column);
    match column.element {
        ElementType::F64 => rank_as(rank_among::apply, &column.typed::<f64>()?, ranking, groups),
        ElementType::F32 => rank_as(rank_among::apply, &Expr::<f64>::converted(column).run()?, ranking, groups),
        ElementType::I64 => rank_as(rank_among::apply, &column.typed::<i64>()?, ranking, groups),
        ElementType::U64 => rank_as(rank_among::apply, &(values() ^ i64::MIN).run()?, ranking, groups),
        found @ (ElementType::I128 | ElementType::U128) => {
            Err(Error::WrongType { what: "the column".into(), expected: "a type of up to 64 bits".into(), found })
        }
        _ => rank_as(rank_among::apply, &values().run()?, ranking, groups),
    }
}

type RankAmong<T> = fn(&Column<T>, &Column<T>, f64, bool, bool, &Rolling) -> Result<Column<f64>>;

fn rank_as<T: Number>(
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
            let count = || super::count::apply(&ranks.run()?, &whole);
            if as_fraction { (&ranks / Expr::from(count()).cast()).run() } else { ranks.run() }
        }
    }
}
