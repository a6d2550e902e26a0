//! The task that ranks each row within its whole group, where a group fits in a GPU block's shared memory. The block
//! sorts the group's keys once, and each row then searches them for its own.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rolling_core::internal::Arithmetic;

use super::{BLOCK_THREADS, Findings, Task};
use crate::bitmap::Bitmap;
use crate::frame::GroupStarts;
use crate::team::Team;

const MAX_GROUP_ROWS: usize = 4096;

/// A block takes the groups that start within this many rows.
const PART_ROWS: usize = 1024;

#[repr(C)]
struct Room {
    keys: [u64; MAX_GROUP_ROWS],
    nulls: AtomicU32,
}

/// Its first finding is whether any group is too long, in which case the ranks are incomplete.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RankGroups {
    /// `f64`s if `is_float`, and otherwise `i64`s.
    pub values: *const u64,
    pub is_float: bool,
    pub validity: Bitmap,
    pub nan_is_null: bool,
    pub groups: GroupStarts,
    pub rows: usize,
    /// How far a tie's rank is from the lowest that it spans to the highest.
    pub tied_share: f64,
    pub descending: bool,
    pub as_fraction: bool,
    /// A null row gets NaN.
    pub out: *mut f64,
}

impl Task for RankGroups {
    const NAME: &'static str = "rank_groups";
    const SHARED_BYTES: usize = size_of::<Room>();

    fn threads(&self) -> usize {
        BLOCK_THREADS * self.rows.div_ceil(PART_ROWS)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        const THREADS: usize = if cfg!(target_arch = "nvptx64") { BLOCK_THREADS } else { 1 };
        // SAFETY: all the threads of a block have the same part, and its groups are theirs alone. A block is launched
        // with shared memory for the room.
        unsafe {
            team.spread_long(THREADS * self.rows.div_ceil(PART_ROWS), |thread| {
                #[cfg(target_arch = "nvptx64")]
                let (block, room) =
                    (crate::GpuBlock::current(), crate::Block::shared(crate::GpuBlock::current()).cast());
                #[cfg(not(target_arch = "nvptx64"))]
                let (block, room) = (crate::Alone, &mut core::mem::MaybeUninit::<Room>::uninit());
                #[cfg(not(target_arch = "nvptx64"))]
                let room = room.as_mut_ptr();
                let first = thread / THREADS * PART_ROWS;
                let mut next = first;
                while next < self.rows.min(first + PART_ROWS) {
                    let group = self.groups.around(next, self.rows);
                    if group.len() > MAX_GROUP_ROWS {
                        findings.offer(0, 1);
                    } else if group.start == next {
                        self.rank_group(block, room, group.start, group.len() as u32);
                    }
                    next = group.end;
                }
            });
        }
    }
}

impl RankGroups {
    /// A key that ascends with the rank, or `None` for null.
    ///
    /// # Safety
    /// The column has the row.
    #[inline(always)]
    unsafe fn key(&self, row: usize) -> Option<u64> {
        // SAFETY: the column has the row, so its bitmap does too.
        let (bits, is_valid) = unsafe { (*self.values.add(row), self.validity.get(row)) };
        let key = if self.is_float { f64::from_bits(bits).key() } else { bits.cast_signed().key() };
        let is_null = !is_valid || self.nan_is_null && f64::from_bits(bits).is_nan();
        (!is_null).then_some(if self.descending { !key } else { key })
    }

    /// # Safety
    /// The `len` rows from `first` are one group of at most `MAX_GROUP_ROWS`. They and the room are this team's alone.
    #[inline(always)]
    unsafe fn rank_group(&self, team: impl Team, room: *mut Room, first: usize, len: u32) {
        // SAFETY: the padded group fits in the room. A stage of the sort gives each key to one call, and the team
        // synchronises between stages. A search stays below the padded length.
        unsafe {
            let (keys, nulls, padded) =
                ((&raw mut (*room).keys).cast::<u64>(), &raw mut (*room).nulls, len.next_power_of_two());
            team.spread(1, |_| nulls.write(AtomicU32::new(0)));
            team.sync();
            // Nulls and the padding sort last.
            team.spread(padded as usize, |index| {
                let key = if index < len as usize { self.key(first + index) } else { Some(u64::MAX) };
                if key.is_none() {
                    (*nulls).fetch_add(1, Relaxed);
                }
                *keys.add(index) = key.unwrap_or(u64::MAX);
            });
            team.sync();
            sort(team, keys, padded);
            let count = len - (*nulls).load(Relaxed);
            let passing = |test: &dyn Fn(u64) -> bool| {
                let (mut passed, mut step) = (0, padded);
                while step > 0 {
                    if passed + step <= count && test(*keys.add((passed + step - 1) as usize)) {
                        passed += step;
                    }
                    step /= 2;
                }
                f64::from(passed)
            };
            team.spread(len as usize, |index| {
                *self.out.add(first + index) = self.key(first + index).map_or(f64::NAN, |own| {
                    let (lowest, highest) = (passing(&|key| key < own) + 1.0, passing(&|key| key <= own));
                    let rank = lowest + self.tied_share * (highest - lowest);
                    if self.as_fraction { rank / f64::from(count) } else { rank }
                });
            });
            team.sync();
        }
    }
}

/// A bitonic sort, which ends synchronised.
///
/// # Safety
/// `count` is a power of two, and that many keys are initialised and are this team's alone.
#[inline(always)]
unsafe fn sort(team: impl Team, keys: *mut u64, count: u32) {
    let mut run = 2;
    while run <= count {
        let mut distance = run / 2;
        while distance > 0 {
            // SAFETY: the pairs of a stage cover each key once.
            unsafe {
                team.spread(count as usize / 2, |pair| {
                    let low = 2 * pair as u32 - (pair as u32 & (distance - 1));
                    let (a, b) = (keys.add(low as usize), keys.add((low + distance) as usize));
                    if (*a > *b) == (low & run == 0) {
                        (*a, *b) = (*b, *a);
                    }
                });
            }
            team.sync();
            distance /= 2;
        }
        run *= 2;
    }
}
