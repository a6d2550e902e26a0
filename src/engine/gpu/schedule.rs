//! Chooses the kernels for a call, and their shapes. It needs no GPU.

use rolling_kernels::{
    ANNOUNCEMENT_BYTES, Entry, Footprint, GRANULE, KernelTraits, Launch, MAX_THREAD_ROWS, Memory, Reach, SCANNED_ROWS,
};

use rolling_gpu::{Limits, Shape};

/// The threads of a tiled block. The larger size halves the share of a long halo.
const THREADS: [usize; 2] = [128, 256];

pub const MAX_BLOCK_OUTPUTS: usize = THREADS[1] * MAX_THREAD_ROWS;

/// A function that shares nothing may read only a few of its rows, and then a halo longer than the tile is wasted.
const MAX_UNSHARED_WIDTH: usize = 2048;

/// Loops over longer windows than this take a thread for each row, unless their tiles fill the GPU.
const MAX_SPARSE_WIDTH: usize = 256;

/// Past this, rows that run one by one gain more from many threads, to hide their loads, than from sharing a setup.
const MAX_BRIEF_WIDTH: usize = 16;

/// Reductions cost the same for every row that is loaded, halo or not, and the whole-column trees have no halo.
const MAX_REDUCED_WIDTH: usize = 3072;

/// Past this step, neighbouring outputs have too little in common for a tile.
const MAX_STEP: usize = 8;

/// Where windows vary, a first pass with this halo takes the ordinary tiles, so that a burst sizes only its own.
const FIRST_HALO: usize = 256;

/// Where windows vary, one that ends at the tile's edge cannot be told from one that was cut off there, and a crew
/// reads a few rows past its own.
const MARGIN: usize = 4;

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
    /// `traits` are those of the kernels that will run, and `launch.reach` is that of the longest windows.
    pub fn new(function: &Footprint, traits: KernelTraits, launch: &Launch, limits: Limits) -> Self {
        // The host sizes the plan's tables from its own types.
        if traits.table_sizes != (function.traits)().table_sizes {
            return Self::per_row(function, launch, "the host's compiler and the GPU's lay out its types differently");
        }
        let (width, shares) = (launch.reach.width(), function.tables > 0);
        let (varies, fills_gpu) = (!launch.fixed, launch.outputs >= 2 * GRANULE * limits.processors);
        let untiled = |mut passes: Vec<Pass>, reason| {
            let gains = shares && width > launch.step && (function.loops == 0 || u32::try_from(width).is_ok());
            let lowered = gains.then(|| Pass::untiled(function, launch, Some(traits)));
            let lowered = lowered.filter(|pass| pass.shape.shared_bytes <= limits.shared_bytes);
            passes.push(lowered.unwrap_or_else(|| Pass::untiled(function, launch, None)));
            Self { passes, untiled_because: Some(reason) }
        };
        if !launch.picks.is_null() || launch.step > MAX_STEP || launch.step > 1 && width < 4 * launch.step {
            return untiled(Vec::new(), "with this step, neighbouring results have too little in common");
        }
        if !shares && function.loops == 0 && !varies && width > MAX_UNSHARED_WIDTH {
            return untiled(Vec::new(), "the function shares no work between rows, and its windows are long");
        }
        if !shares && !fills_gpu && width > MAX_SPARSE_WIDTH {
            return untiled(Vec::new(), "there are too few rows to fill the GPU with tiles of such long windows");
        }
        let fixed = !varies && launch.step == 1;
        let tiled = |reach| Pass::tiled(function, traits, launch, reach, fixed, limits);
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
                let reason = "the longest windows do not fit in a tile";
                return match Pass::scan(function, traits, launch, limits) {
                    Some(scan) => Self { passes: vec![scan], untiled_because: Some(reason) },
                    None => untiled(passes, reason),
                };
            }
        }
        Self { passes, untiled_because: None }
    }

    pub fn as_written(function: &Footprint, launch: &Launch) -> Self {
        Self::per_row(function, launch, "the call asks for the function as written")
    }

    fn per_row(function: &Footprint, launch: &Launch, reason: &'static str) -> Self {
        Self { passes: vec![Pass::untiled(function, launch, None)], untiled_because: Some(reason) }
    }
}

impl Pass {
    /// Without `traits` it runs the function as written, whose results fit the shared memory of any GPU.
    fn untiled(function: &Footprint, launch: &Launch, traits: Option<KernelTraits>) -> Self {
        let (entry, rows_per_thread) =
            traits.map_or((Entry::Direct, 1), |traits| (Entry::Summarised, traits.summarised_rows));
        let (outputs, lowered) = (GRANULE * rows_per_thread, traits.is_some());
        let shared_bytes = ANNOUNCEMENT_BYTES + (function.bytes)(launch, Memory::Untiled { lowered, outputs });
        let blocks = (launch.outputs - launch.first).div_ceil(outputs) * launch.job_count;
        Self {
            entry,
            shape: Shape { blocks, threads: GRANULE, shared_bytes, is_cooperative: false },
            reach: launch.reach,
            rows_per_thread,
        }
    }

    fn scan(function: &Footprint, traits: KernelTraits, launch: &Launch, limits: Limits) -> Option<Self> {
        let outputs = SCANNED_ROWS;
        let shared_bytes = ANNOUNCEMENT_BYTES + (function.bytes)(launch, Memory::Scan { outputs });
        let suits = traits.folds && !traits.sorts && function.loops == 0 && 2 * shared_bytes <= limits.shared_bytes;
        let shape =
            Shape { blocks: launch.outputs.div_ceil(outputs), threads: GRANULE, shared_bytes, is_cooperative: false };
        (suits && launch.is_expanding()).then_some(Self {
            entry: Entry::Scan,
            shape,
            reach: launch.reach,
            rows_per_thread: MAX_THREAD_ROWS,
        })
    }

    fn tiled(
        function: &Footprint,
        traits: KernelTraits,
        launch: &Launch,
        mut reach: Reach,
        fixed: bool,
        limits: Limits,
    ) -> Option<Self> {
        if !fixed {
            reach = Reach { before: reach.before + MARGIN, after: reach.after + MARGIN };
        }
        let entry = match (fixed, launch.nulls) {
            (true, false) => Entry::Fixed,
            (true, true) => Entry::FixedNulls,
            (false, false) => Entry::General,
            (false, true) => Entry::GeneralNulls,
        };
        let crews = if fixed { traits.fixed[usize::from(launch.nulls)] } else { traits.general };
        let fills_gpu = launch.outputs >= 4 * limits.processors * THREADS[0] * crews.size * crews.most;
        let takes_most = fills_gpu && launch.step == 1 && (traits.runs_crews || reach.width() <= MAX_BRIEF_WIDTH);
        let rows_per_thread = crews.size * if takes_most { crews.most } else { 1 };
        let outputs = |threads: usize| threads * rows_per_thread;
        let only_reduces = function.loops == 0 && !traits.sorts;
        if only_reduces && reach.width() > MAX_REDUCED_WIDTH {
            return None;
        }
        // A halo costs little until its memory crowds out other blocks, unless it has to be sorted or mapped.
        let halo_weight = if traits.sorts || traits.maps { 4 } else { 1 };
        let wanted = if halo_weight * reach.width() <= outputs(THREADS[0]) { &THREADS[..1] } else { &THREADS[..] };
        let mut passes = wanted.iter().rev().filter_map(|&threads| {
            let rows = outputs(threads) * launch.step + reach.width() + 64;
            let memory = Memory::Tiled { fixed: fixed.then_some(crews), outputs: outputs(threads) };
            let bytes = || ANNOUNCEMENT_BYTES + (function.bytes)(&Launch { reach, ..*launch }, memory);
            let shared_bytes =
                (rows <= usize::from(u16::MAX)).then(bytes).filter(|&bytes| bytes <= limits.shared_bytes)?;
            Some(Self {
                entry,
                shape: Shape {
                    blocks: launch.outputs.div_ceil(outputs(threads)) * launch.job_count,
                    threads,
                    shared_bytes,
                    is_cooperative: false,
                },
                reach,
                rows_per_thread,
            })
        });
        // A block that is alone on its processor has nothing to overlap its loading with.
        passes.clone().find(|pass| 2 * pass.shape.shared_bytes <= limits.shared_bytes).or_else(|| passes.next())
    }
}
