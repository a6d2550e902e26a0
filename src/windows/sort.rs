//! Sorts rows by their group keys, on the keys' device. `rolling_kernels` describes the sort, and has its tasks.
//!
//! Keys that do not fit in an item beside the row's number are sorted in several *rounds*, from the lowest bits up.

use rolling_kernels::{
    AddUpCounts, CountDigits, DealItems, GroupTables, KeyField, ListPlaces, MarkItems, MeasureKeys, PackKeys,
    SortItems, SortPass,
};

use super::labels::label_column;
use crate::buffer::Buffer;
use crate::{AnyColumn, Device, Result};

/// A pass writes to one place for each strand and digit at once, and all those places must stay in the cache.
const MAX_GPU_DIGIT_BITS: u32 = 7;
const MAX_CPU_DIGIT_BITS: u32 = 12;
const MAX_GPU_STRANDS: usize = 4096;

/// Shorter strands would spend more time on their counts than on their items.
const MIN_GPU_STRAND_ROWS: usize = 512;
const CPU_STRAND_ROWS: usize = 1 << 17;

/// The counts are added up in two stages, so that no thread has a long column of them.
const BUNDLE_LINES: usize = 64;

/// Rows in the order of their keys. Each buffer is complete once the device's queued work is done.
pub(super) struct Sorted {
    /// The row at each place.
    pub sources: Buffer,
    /// The place of each row.
    pub places: Buffer,
    /// `GroupTables` in which the first place of each group is marked.
    pub starts: Buffer,
}

/// Sorts by all the columns, which are of up to 64 bits, have one length, and have been admitted to `device`. It gives
/// `None` if each group's rows are together already.
pub(super) fn sort(device: &Device, columns: &[AnyColumn]) -> Result<Option<Sorted>> {
    let rows = columns[0].len;
    let row_bits = usize::BITS - rows.leading_zeros();
    let codes = columns.iter().rev().map(|keys| Codes::of(device, keys)).collect::<Result<Vec<_>>>()?;
    let rounds = rounds(&codes, row_bits);
    if rounds.is_empty() {
        return Ok(None);
    }
    let (mut items, mut spare) = (device.allocate(8 * rows)?, device.allocate(8 * rows)?);
    let starts = device.allocate(GroupTables::bytes(rows))?;
    let view = |items: &Buffer| SortItems { words: items.pointer.cast(), rows, row_bits };
    // SAFETY: the buffers have a word for each row, and are freed in the order of the device's stream. The first field
    // makes an item for each row, which passes only move. The keys are alive until the last marks have been waited for.
    unsafe {
        let pack = |round: &[KeyField], items, is_new: bool| {
            let mut fields = round.iter().enumerate();
            fields.try_for_each(|(index, &field)| {
                device.enqueue_task(PackKeys { field, items, is_first: is_new && index == 0 })
            })
        };
        for (index, round) in rounds.iter().enumerate() {
            pack(round, view(&items), index == 0)?;
            let bits = round.iter().map(|field| field.bits).sum::<u32>();
            let widest = if device.ordinal().is_some() { MAX_GPU_DIGIT_BITS } else { MAX_CPU_DIGIT_BITS };
            let digit_bits = bits.div_ceil(bits.div_ceil(widest.min(row_bits + 1)));
            for shift in (row_bits..row_bits + bits).step_by(digit_bits as usize) {
                run_pass(device, view(&items), shift, digit_bits, &spare)?;
                std::mem::swap(&mut items, &mut spare);
            }
        }
        // A group starts wherever the bits of any round change. The last round's are still in the items.
        let mut is_interleaved = false;
        for (index, round) in rounds.iter().rev().enumerate() {
            if index > 0 {
                pack(round, view(&items), false)?;
            }
            let tables = GroupTables { base: starts.pointer, rows };
            is_interleaved = device.run_task(MarkItems { items: view(&items), tables, adds: index > 0 })?[0] > 0;
        }
        if !is_interleaved {
            return Ok(None);
        }
        device.enqueue_task(ListPlaces { items: view(&items), places: spare.pointer.cast() })?;
    }
    Ok(Some(Sorted { sources: items, places: spare, starts }))
}

/// A column of keys, and what turns each into a small number.
struct Codes {
    keys: AnyColumn,
    least: i64,
    has_nulls: bool,
    bits: u32,
}

impl Codes {
    fn of(device: &Device, keys: &AnyColumn) -> Result<Self> {
        let codes = Self::measure(device, keys.clone())?;
        // On the CPU, hashing keys that lie far apart is quicker than a pass for each of their digits.
        if device.ordinal().is_none() && codes.bits > 2 * MAX_CPU_DIGIT_BITS {
            return Self::measure(device, label_column(keys)?);
        }
        Ok(codes)
    }

    fn measure(device: &Device, keys: AnyColumn) -> Result<Self> {
        // SAFETY: the column is on this device, and has that many rows.
        let found = unsafe { device.run_task(MeasureKeys { keys: keys.as_keys(false), rows: keys.len }) }?;
        let (least, span, has_nulls) = MeasureKeys::read(found);
        let bits = u128::BITS - (u128::from(span) + u128::from(has_nulls)).leading_zeros();
        Ok(Self { keys, least, has_nulls, bits })
    }
}

/// Fills each round with as many of the codes' bits as fit in an item.
fn rounds(codes: &[Codes], row_bits: u32) -> Vec<Vec<KeyField>> {
    let (mut fields, mut shift) = (Vec::new(), row_bits);
    for &Codes { ref keys, least, has_nulls, bits: all_bits } in codes {
        let mut skipped = 0;
        while skipped < all_bits {
            let bits = (all_bits - skipped).min(u64::BITS - shift);
            fields.push(KeyField { keys: keys.as_keys(false), least, has_nulls, skipped, bits, shift });
            (skipped, shift) = (skipped + bits, if shift + bits == u64::BITS { row_bits } else { shift + bits });
        }
    }
    fields.chunk_by(|_, next| next.shift > row_bits).map(Vec::from).collect()
}

/// Queues a copy of the items into `out`, in the order of the digit that is `bits` bits from bit `shift`.
///
/// # Safety
/// The items are initialised, and `out` has room for them. Both are on `device`, and outlive the work.
unsafe fn run_pass(device: &Device, items: SortItems, shift: u32, bits: u32, out: &Buffer) -> Result<()> {
    let strand_rows = match device.ordinal() {
        Some(_) => items.rows.div_ceil(MAX_GPU_STRANDS).next_multiple_of(MIN_GPU_STRAND_ROWS),
        None => CPU_STRAND_ROWS,
    };
    let (strands, digits) = (items.rows.div_ceil(strand_rows), 1 << bits);
    let bundles = strands.div_ceil(BUNDLE_LINES);
    let tables = device.allocate(8 * ((strands + bundles + 1) * digits + 1))?;
    let line = |number: usize| tables.pointer.cast::<usize>().wrapping_add(number * digits);
    let [counts, of_bundles, of_digits, of_all] = [0, strands, strands + bundles, strands + bundles + 1].map(line);
    let pass = SortPass { items, bits, shift, strands, strand_rows, counts };
    // SAFETY: each task writes the table that the next one reads, and the tables are freed after the queued work.
    unsafe {
        let add_up = |counts, lines, columns, bundle_lines, totals| {
            device.enqueue_task(AddUpCounts { counts, lines, columns, bundle_lines, totals })
        };
        device.enqueue_task(CountDigits(pass))?;
        add_up(counts, strands, digits, BUNDLE_LINES, of_bundles)?;
        add_up(of_bundles, bundles, digits, bundles, of_digits)?;
        add_up(of_digits, digits, 1, digits, of_all)?;
        device.enqueue_task(DealItems {
            pass,
            bundle_lines: BUNDLE_LINES,
            in_earlier_bundles: of_bundles,
            with_lower_digits: of_digits,
            out: out.pointer.cast(),
        })
    }
}
