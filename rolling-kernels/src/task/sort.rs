//! The tasks of a radix sort, which brings the rows of each group together and keeps them in order.
//!
//! It sorts *items*: words with a row's number in their low bits, and its key above that. Each pass orders the items by
//! one *digit* of the key, starting with the lowest. It counts each strand's digits, adds up the counts, and then has
//! each strand deal out its items.

use super::strand::{LANES, Lane};
use super::{Findings, KeyColumn, Task, with_keys};
use crate::team::Team;

/// Finds the least and the greatest key, and whether any is null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MeasureKeys {
    pub keys: KeyColumn,
    pub rows: usize,
}

impl MeasureKeys {
    const ROWS_PER_THREAD: usize = 32;

    /// The least key, the distance from it to the greatest, and whether there are nulls.
    pub fn read([below_max, above_min, nulls, _]: [u64; 4]) -> (i64, u64, bool) {
        (i64::MAX.wrapping_sub_unsigned(below_max), above_min.saturating_sub(!below_max), nulls > 0)
    }
}

impl Task for MeasureKeys {
    const NAME: &'static str = "measure_keys";

    fn threads(&self) -> usize {
        self.rows.div_ceil(Self::ROWS_PER_THREAD)
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, findings: Findings) {
        // SAFETY: only rows of the column are read.
        unsafe {
            team.spread(self.rows.div_ceil(Self::ROWS_PER_THREAD), |thread| {
                let (mut least, mut greatest, mut has_null) = (i64::MAX, i64::MIN, false);
                let first = thread * Self::ROWS_PER_THREAD;
                with_keys!(self.keys, |key| {
                    for row in first..self.rows.min(first + Self::ROWS_PER_THREAD) {
                        match key(row) {
                            Some(key) => (least, greatest) = (least.min(key), greatest.max(key)),
                            None => has_null = true,
                        }
                    }
                });
                findings.offer(0, least.abs_diff(i64::MAX));
                findings.offer(1, greatest.abs_diff(i64::MIN));
                findings.offer(2, has_null.into());
            });
        }
    }
}

/// An item for each row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortItems {
    pub words: *mut u64,
    pub rows: usize,
    /// The low bits that hold the row's number. There are fewer than 64.
    pub row_bits: u32,
}

impl SortItems {
    #[inline(always)]
    pub fn row(self, item: u64) -> usize {
        (item & low_bits(self.row_bits)) as usize
    }
}

/// `count` is below 64.
#[inline(always)]
fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

/// Some of the bits of a column's *codes*. A code is a key's distance from the least. If there are nulls, theirs is 0
/// and every other is one more.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyField {
    pub keys: KeyColumn,
    pub least: i64,
    pub has_nulls: bool,
    /// The code's low bits that are left out.
    pub skipped: u32,
    pub bits: u32,
    /// Where in an item the field starts. It ends within the item.
    pub shift: u32,
}

/// Writes a field into every item, and clears the bits above it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackKeys {
    pub field: KeyField,
    pub items: SortItems,
    /// If so, the items are not read, and are made in the order of the rows.
    pub is_first: bool,
}

impl Task for PackKeys {
    const NAME: &'static str = "pack_keys";

    fn threads(&self) -> usize {
        self.items.rows
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let Self { field, items, is_first } = *self;
        // SAFETY: each item names a row of the column, and each call writes its own item.
        unsafe {
            with_keys!(field.keys, |key| team.spread(items.rows, move |place| {
                let item = if is_first { place as u64 } else { *items.words.add(place) };
                let code_of = |key: i64| u128::from(key.abs_diff(field.least)) + u128::from(field.has_nulls);
                let bits = (key(items.row(item)).map_or(0, code_of) >> field.skipped) as u64 & low_bits(field.bits);
                *items.words.add(place) = item & low_bits(field.shift) | bits << field.shift;
            }));
        }
    }
}

/// One pass of the sort.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortPass {
    pub items: SortItems,
    /// The digit is this many bits of an item, from bit `shift`.
    pub bits: u32,
    pub shift: u32,
    /// Between them, the strands cover the items.
    pub strands: usize,
    pub strand_rows: usize,
    /// A table with a line for each strand, and a column for each digit.
    pub counts: *mut usize,
}

impl SortPass {
    /// Goes through a strand's items in order. Each takes the count of its digit as its place, and adds one to it.
    ///
    /// # Safety
    /// The items and the strand's counts are initialised, and no other strand touches those counts.
    #[inline(always)]
    unsafe fn deal(self, lane: Lane, put: impl Fn(usize, u64)) {
        let mut first = lane.strand * self.strand_rows;
        let end = self.items.rows.min(first + self.strand_rows);
        // SAFETY: only items below `end` are read, and a digit is a column of the table. Between two meetings, a count
        // is either read, or written by the last of the lanes that have its digit.
        unsafe {
            let counts = self.counts.add(lane.strand << self.bits);
            while first < end {
                let has_item = first + lane.index < end;
                let item = if has_item { *self.items.words.add(first + lane.index) } else { 0 };
                let digit = (item >> self.shift & low_bits(self.bits)) as usize;
                let mut alike = lane.vote(has_item);
                for bit in (0..self.bits).take_while(|_| LANES > 1) {
                    let is_set = digit >> bit & 1 == 1;
                    alike &= lane.vote(is_set) ^ if is_set { 0 } else { u32::MAX };
                }
                let place = *counts.add(digit) + (alike & ((1 << lane.index) - 1)).count_ones() as usize;
                lane.meet();
                if alike >> lane.index == 1 {
                    *counts.add(digit) = place + 1;
                }
                lane.meet();
                if has_item {
                    put(place, item);
                }
                first += LANES;
            }
        }
    }

    /// Replaces each of a strand's counts by what `count` gives for its address and its digit.
    ///
    /// # Safety
    /// No other strand touches those counts.
    #[inline(always)]
    unsafe fn set_counts(self, lane: Lane, count: impl Fn(*mut usize, usize) -> usize) {
        for digit in (lane.index..1 << self.bits).step_by(LANES) {
            // SAFETY: the digit is a column of the table, and no other lane has it.
            unsafe {
                let address = self.counts.add((lane.strand << self.bits) + digit);
                *address = count(address, digit);
            }
        }
        lane.meet();
    }
}

/// Fills in a pass's counts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CountDigits(pub SortPass);

impl Task for CountDigits {
    const NAME: &'static str = "count_digits";

    fn threads(&self) -> usize {
        32 * self.0.strands
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        // SAFETY: each strand has a line of the table to itself, and clears it first.
        unsafe {
            Lane::each(team, self.0.strands, |lane| {
                self.0.set_counts(lane, |_, _| 0);
                self.0.deal(lane, |_, _| ());
            });
        }
    }
}

/// Cuts a table into *bundles* of lines, and replaces each count by the sum of those above it in its bundle.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AddUpCounts {
    pub counts: *mut usize,
    pub lines: usize,
    pub columns: usize,
    pub bundle_lines: usize,
    /// Receives a line for each bundle, with its totals.
    pub totals: *mut usize,
}

impl Task for AddUpCounts {
    const NAME: &'static str = "add_up_counts";

    fn threads(&self) -> usize {
        self.lines.div_ceil(self.bundle_lines) * self.columns
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        // SAFETY: each call has one column of one bundle to itself, and the total of that.
        unsafe {
            team.spread(self.threads(), |index| {
                let (first, mut total) = (index / self.columns * self.bundle_lines, 0);
                for line in first..self.lines.min(first + self.bundle_lines) {
                    total += self.counts.add(line * self.columns + index % self.columns).replace(total);
                }
                *self.totals.add(index) = total;
            });
        }
    }
}

/// Moves each item to its place in the order of a pass's digit, once the counts have been added up.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DealItems {
    pub pass: SortPass,
    pub bundle_lines: usize,
    /// For each bundle and digit, the items with that digit in earlier bundles.
    pub in_earlier_bundles: *const usize,
    /// For each digit, the items with a lower one.
    pub with_lower_digits: *const usize,
    pub out: *mut u64,
}

impl Task for DealItems {
    const NAME: &'static str = "deal_items";

    fn threads(&self) -> usize {
        32 * self.pass.strands
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let Self { pass, out, .. } = *self;
        // SAFETY: the three sums count the items that come before a strand's first with each digit. They were made
        // from these same items, so each item gets a place of its own below `rows`.
        unsafe {
            Lane::each(team, pass.strands, |lane| {
                let earlier = self.in_earlier_bundles.add((lane.strand / self.bundle_lines) << pass.bits);
                pass.set_counts(lane, |own, digit| *own + *earlier.add(digit) + *self.with_lower_digits.add(digit));
                pass.deal(lane, move |place, item| *out.add(place) = item);
            });
        }
    }
}

/// Cuts each sorted item down to its row's number, and lists each row's place.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ListPlaces {
    pub items: SortItems,
    pub places: *mut usize,
}

impl Task for ListPlaces {
    const NAME: &'static str = "list_places";

    fn threads(&self) -> usize {
        self.items.rows
    }

    #[inline(always)]
    unsafe fn run(&self, team: impl Team, _: Findings) {
        let Self { items, places } = *self;
        // SAFETY: each row is named by exactly one item.
        unsafe {
            team.spread(items.rows, move |place| {
                let row = items.row(*items.words.add(place));
                (*items.words.add(place), *places.add(row)) = (row as u64, place);
            });
        }
    }
}
