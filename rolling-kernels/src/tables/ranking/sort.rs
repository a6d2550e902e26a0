//! A parallel merge sort. In every pass each thread writes one *share*: a fixed number of consecutive pairs of the
//! output. It is stable: rows with equal keys stay in their order.

use crate::arena::Arena;
use crate::hint::keep_rolled;
use crate::routine::routine;
use crate::team::Team;

/// Keys, and the rows that they came from.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pairs {
    pub keys: *mut u64,
    pub rows: *mut u32,
}

/// The pairs that one thread writes. It is odd, to spread a warp over the banks of shared memory.
pub const SHARE: usize = 7;

/// Rows to be sorted, `run` at a time. A run is all of them, or `SHARE` times a power of two.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sorting {
    pub count: usize,
    pub run: usize,
    pub sorted: Pairs,
    /// A second buffer, which the sort overwrites.
    pub spare: Pairs,
}

/// Sorts each run of the rows `0..count` by `key`, and synchronises.
///
/// # Safety
/// Both buffers have room for `count`, which fits in `u32`, and are this team's alone. For a team of one they are from
/// `Pairs::layout`.
#[inline(always)]
pub unsafe fn sort(team: impl Team, Sorting { count, run, sorted, spare }: Sorting, key: impl Fn(usize) -> u64) {
    #[cfg(not(target_arch = "nvptx64"))]
    if team.is_serial() && run == count {
        // SAFETY: both buffers are from `Pairs::layout`, with room for `count`, and only this thread uses them.
        return unsafe {
            team.spread(count, |row| *spare.keys.add(row) = key(row));
            super::serial::sort(spare.keys, count, sorted);
        };
    }
    let first = if passes(run).is_multiple_of(2) { sorted } else { spare };
    // SAFETY: each call writes its own share, and a sync separates that from the merging.
    unsafe {
        team.spread(count.div_ceil(SHARE), |share| sort_share(share * SHARE, count, &key, first));
        team.sync();
        merge_shares(team, Sorting { count, run, sorted, spare });
    }
}

/// The number of merge passes that turn sorted shares into a sorted run.
#[inline(always)]
fn passes(run: usize) -> u32 {
    run.div_ceil(SHARE).next_power_of_two().trailing_zeros()
}

/// The pairs that a thread merges. In a GPU's global memory it is one, since a warp is far quicker there when its
/// threads touch neighbouring places.
#[inline(always)]
fn merged_at_once(_team: impl Team) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    if matches!(_team.on_gpu(), crate::nvptx::GpuTeam::Grid(_)) {
        return 1;
    }
    SHARE as u32
}

routine! {
    /// Merges sorted shares into sorted runs, and synchronises.
    ///
    /// # Safety
    /// As for `sort`. The sorted shares are in `sorted` if the number of passes is even, and otherwise in `spare`.
    unsafe fn merge_shares(team, sorting: Sorting) {
        let Sorting { count, run, sorted, spare } = sorting;
        let (sorted, spare) = (sorted.owned_by(team), spare.owned_by(team));
        let (mut from, mut to) = if passes(run).is_multiple_of(2) { (sorted, spare) } else { (spare, sorted) };
        let size = merged_at_once(team);
        // SAFETY: each call writes its own pairs, and syncs separate the passes.
        unsafe {
            for pass in 0..passes(run) {
                team.spread(
                    count.div_ceil(size as usize),
                    #[inline(always)]
                    |part| merge(part as u32 * size, size, pass, count as u32, from, to),
                );
                team.sync();
                (from, to) = (to, from);
            }
        }
    }
}

impl Pairs {
    pub const NONE: Self = Self { keys: core::ptr::null_mut(), rows: core::ptr::null_mut() };

    /// One core's sort works on whole blocks of this many keys.
    pub const BLOCK: usize = 16;

    #[inline(always)]
    pub fn layout(arena: &mut Arena, capacity: usize) -> Self {
        Self { keys: arena.take(capacity.next_multiple_of(Self::BLOCK)), rows: arena.take(capacity) }
    }

    /// `Team::own`, for both tables.
    #[inline(always)]
    pub fn owned_by(self, team: impl Team) -> Self {
        Self { keys: team.own(self.keys), rows: team.own(self.rows) }
    }

    /// # Safety
    /// Both tables have room at `place`, which is this thread's alone.
    #[inline(always)]
    pub unsafe fn put(self, place: usize, (key, row): (u64, u32)) {
        // SAFETY: both tables have room at `place`, and no other thread touches it.
        unsafe { (*self.keys.add(place), *self.rows.add(place)) = (key, row) }
    }
}

/// Sorts the share that starts at `first`. It places each key by counting those before it, which needs no branch.
///
/// # Safety
/// `out` has room for `count` pairs, and this share of it is this thread's alone.
#[inline(always)]
unsafe fn sort_share(first: usize, count: usize, key: impl Fn(usize) -> u64, out: Pairs) {
    let (mut keys, mut places) = ([u64::MAX; SHARE], [0u32; SHARE]);
    for i in 0..SHARE {
        if first + i < count {
            keys[i] = key(first + i);
        }
        for j in 0..i {
            let before = keys[j] <= keys[i];
            places[i] += u32::from(before);
            places[j] += u32::from(!before);
        }
    }
    for i in 0..SHARE {
        if first + i < count {
            // SAFETY: the padding sorts last, so real keys stay below `count`.
            unsafe { out.put(first + places[i] as usize, (keys[i], (first + i) as u32)) };
        }
    }
}

/// Writes `size` pairs, from `first`, of the merge of two runs of `SHARE << pass` pairs.
///
/// # Safety
/// Both buffers have room for `count` pairs, and `first` is below that. `size` divides both `first` and `SHARE`. The runs
/// in `from` are written, and these pairs of `to` are this thread's alone.
#[inline(always)]
unsafe fn merge(first: u32, size: u32, pass: u32, count: u32, from: Pairs, to: Pairs) {
    let run = (SHARE as u32) << pass;
    let base = ((first / SHARE as u32) >> pass & !1) * run;
    let middle = base + run.min(count - base);
    let end = middle + run.min(count - middle);
    // SAFETY: reads are kept below `end`, and writes to these pairs.
    unsafe {
        let key = |place: u32| *from.keys.add(place as usize);
        // Bisect for how many of the pairs before `first` come from the left run.
        let before = first - base;
        let (mut low, mut high) = (before.saturating_sub(end - middle), before.min(middle - base));
        while low < high {
            keep_rolled();
            let taken = low + (high - low) / 2;
            if key(base + taken) <= key(middle + before - 1 - taken) { low = taken + 1 } else { high = taken }
        }
        let (mut left, mut right) = (base + low, middle + before - low);
        let (mut left_key, mut right_key) = (key(left.min(end - 1)), key(right.min(end - 1)));
        for i in 0..size {
            let take_left = (right >= end) | ((left < middle) & (left_key <= right_key));
            let (place, taken) = if take_left { (left, left_key) } else { (right, right_key) };
            if first + i < end {
                to.put((first + i) as usize, (taken, *from.rows.add(place as usize)));
            }
            let next = key((place + 1).min(end - 1));
            (left, left_key) = if take_left { (left + 1, next) } else { (left, left_key) };
            (right, right_key) = if take_left { (right, right_key) } else { (right + 1, next) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    /// Only a GPU merges a pair at a time, so the simulator never does.
    #[test]
    fn merging_a_pair_at_a_time_is_a_stable_sort() {
        for count in [1, 7, 8, 14, 15, 100, 449] {
            let key = |row: usize| (row * row % 23) as u64;
            let mut buffers = [(); 2].map(|()| (std::vec![0; count], std::vec![0; count]));
            let [mut from, mut to] =
                buffers.each_mut().map(|(keys, rows)| Pairs { keys: keys.as_mut_ptr(), rows: rows.as_mut_ptr() });
            // SAFETY: both buffers have room for `count`, and each pass reads what the one before it wrote.
            let sorted = unsafe {
                (0..count).step_by(SHARE).for_each(|first| sort_share(first, count, key, from));
                for pass in 0..passes(count) {
                    (0..count as u32).for_each(|first| merge(first, 1, pass, count as u32, from, to));
                    (from, to) = (to, from);
                }
                Vec::from_iter((0..count).map(|place| (*from.keys.add(place), *from.rows.add(place))))
            };
            let mut expected = Vec::from_iter((0..count).map(|row| (key(row), row as u32)));
            expected.sort();
            assert_eq!(sorted, expected);
        }
    }
}
