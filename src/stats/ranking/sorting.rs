//! Ranks on the CPU, where a core sorts each group once. That is several times as fast as windows, whose tiles also sort
//! the rows around them.

use rolling_core::internal::Arithmetic;

use super::{Ranking, Ties};
use crate::host::{cores, memory};
use crate::{AnyColumn, Column, Groups, Number, Result};

/// A core takes the groups that start within this many rows.
const PART_ROWS: usize = 1 << 14;

/// Fills `ranks`, with NaN for each null.
///
/// # Safety
/// All three are on the CPU and have the same rows. Each group's are together, and nothing else is using `ranks`.
pub(super) unsafe fn rank<T: Number>(
    arranged: &Column<T>,
    ranking: Ranking,
    groups: Option<&Groups>,
    ranks: &AnyColumn,
) -> Result<()> {
    let rows = arranged.len();
    let bytes = arranged.host_bytes();
    let validity = arranged.read_validity(bytes)?;
    let flip = if ranking.descending { u64::MAX } else { 0 };
    // SAFETY: the bytes are those of `rows` values of `T`, and the slice checks that the row is one of them.
    let value =
        |row: usize| unsafe { bytes[row * size_of::<T>()..][..size_of::<T>()].as_ptr().cast::<T>().read_unaligned() };
    // SAFETY: the groups have these rows on the CPU, and `place` is one of them.
    let group_at = |place: usize| (place < rows).then(|| unsafe { Groups::starts(groups).around(place, rows) });
    let rank_part = |part: usize| -> Result<()> {
        let (firsts, mut order) = (part * PART_ROWS..(part + 1) * PART_ROWS, Vec::new());
        let met = std::iter::successors(group_at(firsts.start), |group| group_at(group.end));
        for group in met.skip_while(|group| group.start < firsts.start).take_while(|group| group.start < firsts.end) {
            let key = |index: usize| Arithmetic::key(value(group.start + index)) ^ flip;
            order.clear();
            memory::reserve(&mut order, group.len())?;
            order.extend((0..group.len() as u64).filter(|&index| validity.at(group.start + index as usize)));
            sort(&mut order, group.len(), key);
            let out = ranks.as_raw().values.cast::<f64>().wrapping_add(group.start);
            // SAFETY: nothing else uses the ranks, and only this part has the group. Each index is within it.
            unsafe {
                (0..group.len()).for_each(|index| out.add(index).write(f64::NAN));
                assign(&order, key, ranking, |index, rank| out.add(index).write(rank));
            }
        }
        Ok(())
    };
    let parts = rows.div_ceil(PART_ROWS);
    cores::find_first(parts, parts > 1, &|part| rank_part(part).err())?.map_or(Ok(()), Err)
}

/// Sorts indices below `limit` by their keys, and by themselves where those tie.
fn sort(order: &mut [u64], limit: usize, key: impl Fn(usize) -> u64) {
    // Single words sort twice as fast as pairs, so each index takes its key's leading bits above it.
    let keys = order.iter().map(|&index| key(index as usize));
    let (least, greatest) = keys.fold((u64::MAX, 0), |(least, greatest), key| (key.min(least), key.max(greatest)));
    let (shift, low) = ((greatest.saturating_sub(least) | 1).leading_zeros(), limit.next_power_of_two() as u64 - 1);
    order.iter_mut().for_each(|index| *index |= (key(*index as usize) - least) << shift & !low);
    order.sort_unstable();
    for run in order.chunk_by_mut(|a, b| a ^ b <= low) {
        run.iter_mut().for_each(|word| *word &= low);
        if run.len() > 1 {
            run.sort_unstable_by_key(|&index| (key(index as usize), index));
        }
    }
}

/// Gives each of the sorted indices its rank.
fn assign(order: &[u64], key: impl Fn(usize) -> u64, ranking: Ranking, put: impl Fn(usize, f64)) {
    let ties = || order.chunk_by(|&a, &b| key(a as usize) == key(b as usize));
    let divisor = match ranking {
        Ranking { as_fraction: false, .. } => 1,
        Ranking { ties: Ties::Dense, .. } => ties().count(),
        _ => order.len(),
    } as f64;
    let mut places = 0..0;
    for (distinct_before, tied) in ties().enumerate() {
        places = places.end..places.end + tied.len();
        for (place, &index) in places.clone().zip(tied) {
            let twice = match ranking.ties {
                Ties::Average => places.start + places.end + 1,
                Ties::Min => 2 * places.start + 2,
                Ties::Max => 2 * places.end,
                Ties::First => 2 * place + 2,
                Ties::Dense => 2 * distinct_before + 2,
            };
            put(index as usize, twice as f64 * 0.5 / divisor);
        }
    }
}
