//! Chooses the kernels for a call, and their shapes. It needs no GPU.

use rolling_core::engine::{ANNOUNCEMENT_BYTES, Entry, Footprint, GRANULE, Launch, MAX_ROWS, Memory, Reach};

use crate::Shape;

/// The threads of a tiled block. The larger size halves the share of a long halo.
const THREADS: [usize; 2] = [128, 256];

pub const MAX_BLOCK_OUTPUTS: usize = THREADS[1] * MAX_ROWS;

/// A function that shares nothing gains from a tile only by having its loads batched, which stops mattering here.
const MAX_UNSHARED_WIDTH: usize = 256;

/// Reductions cost the same for every row that is loaded, halo or not, and the whole-column trees have no halo.
const MAX_REDUCED_WIDTH: usize = 3072;

/// Past this step, neighbouring outputs have too little in common for a tile.
const MAX_STEP: usize = 8;

/// Where windows vary, a first pass with this halo takes the ordinary tiles, so that a burst sizes only its own.
const FIRST_HALO: usize = 256;

/// Where windows vary, one that ends at the tile's edge cannot be told from one that was cut off there, and a crew reads
/// a few rows past its own.
const MARGIN: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most shared memory that a block may have.
    pub shared_bytes: usize,
    pub processors: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub entry: Entry,
    pub shape: Shape,
    pub reach: Reach,
    pub rows_per_thread: usize,
}

/// Each pass computes the outputs that it can and that those before it did not; the last can compute any.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub passes: Vec<Pass>,
    /// Why the last pass uses no tiles, if it does not.
    pub untiled_because: Option<&'static str>,
}

impl Schedule {
    /// `launch.reach` is that of the longest windows.
    pub fn new(function: &Footprint, launch: &Launch, limits: Limits) -> Self {
        let (width, shares) = (launch.reach.width(), function.shared > 0);
        let (varies, fills_gpu) = (!launch.fixed, launch.outputs >= 2 * GRANULE * limits.processors);
        let untiled = |mut passes: Vec<Pass>, reason| {
            passes.push(Pass::untiled(
                function,
                launch,
                shares && width > launch.step && (function.loops == 0 || u32::try_from(width).is_ok()),
            ));
            Self { passes, untiled_because: Some(reason) }
        };
        if !launch.picks.is_null() || launch.step > MAX_STEP || launch.step > 1 && width < 4 * launch.step {
            return untiled(Vec::new(), "with this step, neighbouring results have too little in common");
        }
        if !shares && width > MAX_UNSHARED_WIDTH {
            if function.loops == 0 && !varies {
                return untiled(Vec::new(), "the function shares no work between rows, and its windows are long");
            }
            if !fills_gpu {
                return untiled(Vec::new(), "there are too few rows to fill the GPU with tiles of such long windows");
            }
        }
        // The fixed kernels are slow at a column's ends, which is all that a short column has.
        let fixed = !varies && launch.step == 1 && (fills_gpu || function.loops == 0);
        let tiled = |reach| Pass::tiled(function, launch, reach, fixed, limits);
        let clipped =
            |halo: usize| Reach { before: launch.reach.before.min(halo), after: launch.reach.after.min(halo) };
        let mut passes =
            Vec::from_iter((varies && width > 4 * FIRST_HALO).then(|| tiled(clipped(FIRST_HALO))).flatten());
        match tiled(launch.reach) {
            Some(pass) => passes.push(pass),
            None => {
                let halos = [16, 8, 4].map(|times| times * 4 * FIRST_HALO);
                passes.extend(
                    halos.into_iter().filter(|_| varies && function.loops > 0).find_map(|halo| tiled(clipped(halo))),
                );
                return untiled(passes, "the longest windows do not fit in a tile");
            }
        }
        Self { passes, untiled_because: None }
    }

    pub fn as_written(function: &Footprint, launch: &Launch) -> Self {
        Self {
            passes: vec![Pass::untiled(function, launch, false)],
            untiled_because: Some("the call asks for the function as written"),
        }
    }
}

impl Pass {
    fn untiled(function: &Footprint, launch: &Launch, lowered: bool) -> Self {
        let (entry, rows_per_thread) = if lowered { (Entry::Summarised, (function.traits)().general.size) } else { (Entry::Direct, 1) };
        let outputs = GRANULE * rows_per_thread;
        let shared_bytes = ANNOUNCEMENT_BYTES + (function.bytes)(launch, Memory::Untiled { lowered, outputs });
        let blocks = (launch.outputs - launch.first).div_ceil(outputs) * launch.job_count;
        Self { entry, shape: Shape { blocks, threads: GRANULE, shared_bytes }, reach: launch.reach, rows_per_thread }
    }

    fn tiled(function: &Footprint, launch: &Launch, mut reach: Reach, fixed: bool, limits: Limits) -> Option<Self> {
        if !fixed {
            reach = Reach { before: reach.before + MARGIN, after: reach.after + MARGIN };
        }
        let entry = match (fixed, launch.nulls) {
            (true, false) => Entry::Fixed,
            (true, true) => Entry::FixedNulls,
            (false, false) => Entry::General,
            (false, true) => Entry::GeneralNulls,
        };
        let traits = (function.traits)();
        let crews = if fixed { traits.fixed[usize::from(launch.nulls)] } else { traits.general };
        let fills_gpu = launch.outputs >= 4 * limits.processors * THREADS[0] * crews.size * crews.most;
        let tune: Vec<usize> = std::env::var("TUNE").unwrap_or_default().split('x').filter_map(|n| n.parse().ok()).collect(); // TUNE
        let rows_per_thread = crews.size * if fills_gpu && launch.step == 1 { crews.most } else { 1 };
        let rows_per_thread = tune.get(1).map_or(rows_per_thread, |k| crews.size * crews.most.min(*k)); // TUNE
        let outputs = |threads: usize| threads * rows_per_thread;
        let only_reduces = function.loops == 0 && !traits.sorts;
        if only_reduces && reach.width() > MAX_REDUCED_WIDTH {
            return None;
        }
        // Beside loops, loading a halo costs nothing until its memory crowds out other blocks.
        let halo_weight = if function.shared == 0 { 1 } else { 3 };
        let wanted = if halo_weight * reach.width() <= outputs(THREADS[0]) { &THREADS[..1] } else { &THREADS[..] };
        let forced = tune.get(0).map(|t| [*t]); let wanted = forced.as_ref().map_or(wanted, |t| &t[..]); // TUNE
        wanted.iter().rev().find_map(|&threads| {
            let rows = outputs(threads) * launch.step + reach.width() + 64;
            let memory = Memory::Tiled { fixed, outputs: outputs(threads) };
            let bytes = || ANNOUNCEMENT_BYTES + (function.bytes)(&Launch { reach, ..*launch }, memory);
            let shared_bytes =
                (rows <= usize::from(u16::MAX)).then(bytes).filter(|&bytes| bytes <= limits.shared_bytes)?;
            Some(Self {
                entry,
                shape: Shape {
                    blocks: launch.outputs.div_ceil(outputs(threads)) * launch.job_count,
                    threads,
                    shared_bytes,
                },
                reach,
                rows_per_thread,
            })
        })
    }
}
