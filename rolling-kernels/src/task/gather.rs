//! The task that copies chosen rows of a column into a new one, as when rows are put in the order of their groups.

use super::{Findings, Task};
use crate::bitmap::Bitmap;
use crate::team::Team;

/// Row `i` of the result is row `picks[i]` of the source.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Gather {
    pub values: *const u8,
    pub validity: Bitmap,
    pub size: usize,
    pub picks: *const usize,
    pub count: usize,
    pub out_values: *mut u8,
    /// Null if the source has no bitmap.
    pub out_validity: *mut u32,
}

impl Task for Gather {
    const NAME: &'static str = "gather";

    fn threads(&self) -> usize {
        self.count.next_multiple_of(32)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        // SAFETY: the picks are rows of the source, and each call writes its own row.
        unsafe {
            team.spread(self.count, |row| match self.size {
                1 => self.copy::<u8>(row),
                2 => self.copy::<u16>(row),
                4 => self.copy::<u32>(row),
                8 => self.copy::<u64>(row),
                _ => self.copy::<u128>(row),
            });
            if !self.out_validity.is_null() {
                let is_valid = |row| row < self.count && self.validity.get(*self.picks.add(row));
                team.pack(self.out_validity, self.count.div_ceil(32), is_valid);
            }
        }
    }
}

impl Gather {
    /// # Safety
    /// As for `Task::run`. `T` has `size` bytes, and `row` is below `count` and is this thread's alone.
    #[inline(always)]
    unsafe fn copy<T: Copy>(&self, row: usize) {
        // SAFETY: `row` is below `count`, so it has a pick and a place in the result; a pick is a row of the source.
        unsafe { *self.out_values.cast::<T>().add(row) = *self.values.cast::<T>().add(*self.picks.add(row)) }
    }
}
