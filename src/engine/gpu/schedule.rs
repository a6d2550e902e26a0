//! Turns a strategy into a *schedule*: the kernels to launch, in order, and the shape of each. It needs no GPU.
//!
//! Each launch in a schedule is a *pass*. A pass computes those outputs that it can and that no earlier pass has, and
//! the last pass can compute any. A tile's *halo* is the rows around it that its windows reach.

use rolling_gpu::{Limits, Shape};
use rolling_kernels::{
    ANNOUNCEMENT_BYTES, Entry, Footprint, GRANULE, KernelTraits, Launch, MAX_THREAD_ROWS, Memory, Reach, SCANNED_ROWS,
};

use super::Backend;
use crate::Strategy;
use crate::engine::strategy::{Choice, Reason};

/// The threads of a tiled block. The larger block spreads the cost of a long halo over twice the outputs.
const THREADS: [usize; 2] = [128, 256];

pub(super) const MAX_BLOCK_OUTPUTS: usize = THREADS[1] * MAX_THREAD_ROWS;

/// Where rows do not run in crews, a thread takes extra rows only up to this width. With longer windows, more threads
/// to hide the loads are worth more than the setup that is saved.
const MAX_BRIEF_WIDTH: usize = 16;

/// A thread that runs the function as written takes up to this many rows, with about this many values in their windows.
/// Starting a block costs as much as a short window does.
const MAX_DIRECT_ROWS: usize = 8;
const DIRECT_READS: usize = 1024;

/// A reduction costs as much for a row of the halo as for one of the tile. Past this width the whole-column tables,
/// which have no halo, are faster.
const MAX_REDUCED_WIDTH: usize = 3072;

/// Where windows vary and some are longer than `MAX_SINGLE_PASS_WIDTH`, a first pass with this halo computes most
/// tiles. A burst of long windows then slows only the tiles that it is in.
const FIRST_HALO: usize = 256;
const MAX_SINGLE_PASS_WIDTH: usize = 4 * FIRST_HALO;

/// Where the longest windows fit no tile, loops get one more tiled pass, with the longest of these halos that fits.
const LONG_HALOS: [usize; 3] = [16_384, 8192, 4096];

/// Extra halo where windows vary. A window that ends at the tile's edge looks like one that was cut off there, and a
/// crew reads a few rows past its own.
const MARGIN: usize = 4;

/// Tiles number their rows in 16 bits, and may be aligned by up to 64 rows.
const MAX_TILE_ROWS: usize = u16::MAX as usize - 64;

#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub entry: Entry,
    pub shape: Shape,
    pub reach: Reach,
    pub rows_per_thread: usize,
}

/// Knows which passes a GPU has room for, for one launch of one function.
pub(in crate::engine) struct Scheduler<'a> {
    function: &'a Footprint,
    launch: &'a Launch,
    traits: KernelTraits,
    limits: Limits,
}

impl<'a> Scheduler<'a> {
    pub fn new(backend: &dyn Backend, function: &'a Footprint, launch: &'a Launch) -> Self {
        Self { function, launch, traits: backend.traits(), limits: backend.limits() }
    }

    /// Whether the plan's types have the same sizes on the GPU as on the host, which allocates the plan's tables.
    pub fn agrees_on_layout(&self) -> bool {
        self.traits.table_sizes == (self.function.traits)().table_sizes
    }

    /// Whether there are outputs enough for two small blocks on each of the GPU's processors.
    pub fn has_work_for_all(&self) -> bool {
        self.launch.outputs >= 2 * GRANULE * self.limits.processors
    }

    pub fn fits_in_tiles(&self) -> bool {
        self.tiled(self.launch.reach).is_some()
    }

    /// Whether some kernel can gain from the plan's whole-column tables, when tiles are ruled out for this reason.
    pub fn can_use_tables(&self, reason: Reason) -> bool {
        reason == Reason::TooLong && self.scan().is_some() || self.summarised().is_some()
    }

    pub(super) fn schedule(&self, choice: Choice) -> Vec<Pass> {
        let Self { function, launch, .. } = *self;
        let is_too_long = choice.reason == Some(Reason::TooLong);
        if is_too_long && let Some(scan) = self.scan() {
            return vec![scan];
        }
        let last = match choice.strategy {
            Strategy::Tiles => self.tiled(launch.reach),
            Strategy::WholeColumn => self.summarised(),
            Strategy::PerRow => Some(self.direct()),
        };
        let with_halo = |halo: usize| {
            self.tiled(Reach { before: launch.reach.before.min(halo), after: launch.reach.after.min(halo) })
        };
        let mut passes = Vec::new();
        if !launch.fixed && (choice.strategy == Strategy::Tiles || is_too_long) {
            if launch.reach.width() > MAX_SINGLE_PASS_WIDTH {
                passes.extend(with_halo(FIRST_HALO));
            }
            if is_too_long && function.loops > 0 {
                passes.extend(LONG_HALOS.into_iter().find_map(with_halo));
            }
        }
        passes.push(last.expect("a strategy is chosen only if its kernel fits"));
        passes
    }

    fn shared_bytes(&self, launch: &Launch, memory: Memory) -> usize {
        ANNOUNCEMENT_BYTES + (self.function.bytes)(launch, memory)
    }

    fn pass(&self, entry: Entry, threads: usize, rows_per_thread: usize, shared_bytes: usize) -> Pass {
        let Launch { first, outputs, job_count, reach, .. } = *self.launch;
        let blocks = (outputs - first).div_ceil(threads * rows_per_thread) * job_count;
        Pass { entry, shape: Shape { blocks, threads, shared_bytes, is_cooperative: false }, reach, rows_per_thread }
    }

    fn direct(&self) -> Pass {
        let outputs = self.launch.outputs - self.launch.first;
        let rows = (DIRECT_READS / self.launch.reach.width()).clamp(1, MAX_DIRECT_ROWS);
        // The outputs of a block that has failed are so few that each gets a thread, which finds the row to blame.
        let fills_gpu = outputs > MAX_BLOCK_OUTPUTS.max(16 * self.limits.processors * GRANULE * rows);
        self.pass(Entry::Direct, GRANULE, if fills_gpu { rows } else { 1 }, ANNOUNCEMENT_BYTES)
    }

    fn summarised(&self) -> Option<Pass> {
        let (function, width) = (self.function, self.launch.reach.width());
        // Lowered loops count their steps in 32 bits.
        let suits =
            function.tables > 0 && width > self.launch.step && (function.loops == 0 || u32::try_from(width).is_ok());
        let rows = self.traits.summarised_rows;
        let bytes = suits.then(|| self.shared_bytes(self.launch, Memory::Summarised { outputs: GRANULE * rows }))?;
        (bytes <= self.limits.shared_bytes).then(|| self.pass(Entry::Summarised, GRANULE, rows, bytes))
    }

    fn scan(&self) -> Option<Pass> {
        let suits = self.traits.only_folds && self.launch.is_expanding();
        let bytes = suits.then(|| self.shared_bytes(self.launch, Memory::Scan { outputs: SCANNED_ROWS }))?;
        self.has_room_for_two(bytes).then(|| self.pass(Entry::Scan, GRANULE, SCANNED_ROWS / GRANULE, bytes))
    }

    fn tiled(&self, mut reach: Reach) -> Option<Pass> {
        let Self { function, launch, traits, limits } = *self;
        let fixed = launch.fixed && launch.step == 1;
        if !fixed {
            reach = Reach { before: reach.before + MARGIN, after: reach.after + MARGIN };
        }
        if function.loops == 0 && !traits.sorts && reach.width() > MAX_REDUCED_WIDTH {
            return None;
        }
        let entry = match (fixed, launch.nulls) {
            (true, false) => Entry::Fixed,
            (true, true) => Entry::FixedNulls,
            (false, _) => Entry::General,
        };
        // A thread runs several crews only if that still leaves four blocks for each processor.
        let crews = if fixed { traits.fixed[usize::from(launch.nulls)] } else { traits.general };
        let fills_gpu = launch.outputs >= 4 * limits.processors * THREADS[0] * crews.size * crews.most;
        let takes_most = fills_gpu && launch.step == 1 && (traits.runs_crews || reach.width() <= MAX_BRIEF_WIDTH);
        let rows_per_thread = crews.size * if takes_most { crews.most } else { 1 };

        // A halo that is only loaded costs little. One that is also sorted or mapped calls for the larger block sooner.
        let halo_cost = reach.width() * if traits.sorts || traits.maps { 4 } else { 1 };
        let sizes = if halo_cost <= THREADS[0] * rows_per_thread { &THREADS[..1] } else { &THREADS[..] };
        let mut passes = sizes.iter().rev().filter_map(|&threads| {
            let outputs = threads * rows_per_thread;
            let memory = Memory::Tiled { fixed: fixed.then_some(crews), outputs };
            let can_number_rows = outputs * launch.step + reach.width() <= MAX_TILE_ROWS;
            let bytes = can_number_rows.then(|| self.shared_bytes(&Launch { reach, ..*launch }, memory))?;
            (bytes <= limits.shared_bytes).then(|| Pass { reach, ..self.pass(entry, threads, rows_per_thread, bytes) })
        });
        passes.clone().find(|pass| self.has_room_for_two(pass.shape.shared_bytes)).or_else(|| passes.next())
    }

    /// With two blocks on a processor, one can compute while the other loads.
    fn has_room_for_two(&self, shared_bytes: usize) -> bool {
        2 * shared_bytes <= self.limits.shared_bytes
    }
}
