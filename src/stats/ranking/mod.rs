//! Ranks each row within its whole group, with pandas' rules for ties.
//!
//! The CPU sorts each group. So does a GPU, for the usual rules and groups that fit in a block; it uses windows otherwise.

mod sorting;
mod windows;

use rolling_kernels::RankGroups;

use self::windows::{RankAmong, rank_among};
use crate::column::Nulls;
use crate::{AnyColumn, Column, ElementType, Error, Expr, Groups, Number, Result};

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

/// The rank of each row among the values of its group, or of the column. Nulls have none, and NaN sorts last.
pub fn rank_within(column: &AnyColumn, ranking: Ranking, groups: Option<&Groups>) -> Result<Column<f64>> {
    rank_by_route(column, ranking, groups, false)
}

/// [`rank_within`], in the GPU's way if `as_on_gpu`, so that tests can run that without one.
pub fn rank_by_route(
    column: &AnyColumn,
    ranking: Ranking,
    groups: Option<&Groups>,
    as_on_gpu: bool,
) -> Result<Column<f64>> {
    let request = Request { ranking, groups, as_on_gpu: as_on_gpu || column.device.ordinal().is_some() };
    let integers = || Expr::<i64>::converted(column);
    match column.element {
        ElementType::F64 => request.run(rank_among::apply, column.typed::<f64>()?),
        ElementType::F32 => request.run(rank_among::apply, Expr::<f64>::converted(column).run()?),
        ElementType::I64 => request.run(rank_among::apply, column.typed::<i64>()?),
        ElementType::U64 => request.run(rank_among::apply, (integers() ^ i64::MIN).run()?),
        found @ (ElementType::I128 | ElementType::U128) => {
            Err(Error::WrongType { what: "the column".into(), expected: "a type of up to 64 bits".into(), found })
        }
        _ => request.run(rank_among::apply, integers().run()?),
    }
}

struct Request<'a> {
    ranking: Ranking,
    groups: Option<&'a Groups>,
    as_on_gpu: bool,
}

impl Request<'_> {
    fn run<T: Number>(self, rank_among: RankAmong<T>, x: Column<T>) -> Result<Column<f64>> {
        let Self { ranking, groups, as_on_gpu } = self;
        let tied_share = match ranking.ties {
            Ties::Average => 0.5,
            Ties::Max => 1.0,
            Ties::First | Ties::Dense if as_on_gpu => return windows::rank(rank_among, &x, ranking, groups),
            _ => 0.0,
        };
        let ranks = AnyColumn::uninitialised(x.device(), ElementType::F64, x.len(), false)?;
        let arranged = Groups::arrange(groups, &x)?.typed::<T>()?;
        let task = RankGroups {
            values: arranged.values.pointer.cast(),
            is_float: T::TYPE.is_float(),
            validity: arranged.bitmap(),
            nan_is_null: matches!(arranged.nulls, Nulls::Nan),
            groups: Groups::starts(groups),
            rows: x.len(),
            tied_share,
            descending: ranking.descending,
            as_fraction: ranking.as_fraction,
            out: ranks.values.pointer.cast(),
        };
        // SAFETY: `arrange` has checked the groups against the column, which holds `f64` or `i64`. The ranks are new, with
        // its rows and on its device. That is the CPU unless `as_on_gpu`.
        unsafe {
            if !as_on_gpu {
                sorting::rank(&arranged, ranking, groups, &ranks)?;
            } else if x.device().run_task(task)?[0] > 0 {
                return windows::rank(rank_among, &x, ranking, groups);
            }
        }
        let ranks = groups.map_or(Ok(ranks.clone()), |groups| ranks.to_row_order(groups))?;
        let ranks = AnyColumn { nulls: if let Nulls::None = x.nulls { Nulls::None } else { Nulls::Nan }, ..ranks };
        // An expression's result marks its nulls in a bitmap, as the column does.
        if let Nulls::Bitmap(..) = x.nulls { (ranks.typed()? * 1.0).run() } else { ranks.typed() }
    }
}
