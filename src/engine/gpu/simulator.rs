//! Steps through the GPU's kernels on the host, one thread after another, so that tests without a GPU run the real
//! planner and the real tile, halo and bitmap indexing.

use std::sync::atomic::{AtomicU32, AtomicU64};

use rolling_gpu::Limits;
use rolling_kernels::{
    ANNOUNCEMENT_BYTES, Block, Entry, Failure, Fixed, GRANULE, General, Launch, Memory, Prepare, Report, Scan,
    Summarised, Team, Udf, direct,
};

use super::{schedule, tables_needed};
use crate::engine::batch::Executor;
use crate::engine::{Compiled, Program};
use crate::{AnyColumn, Call, Error, Result};

/// An H100's, except that a column of odd length counts as filling it, and one whose length ends in 7 has the shared
/// memory of the oldest supported card. Short columns thus meet every shape of launch.
fn limits(launch: &Launch) -> Limits {
    let shared_kibibytes = if launch.rows % 10 == 7 { 64 } else { 227 };
    Limits { shared_bytes: shared_kibibytes << 10, processors: if launch.rows % 2 == 1 { 0 } else { 132 } }
}

/// What memory holds before it is written, and past its end.
const POISON: u128 = u128::from_ne_bytes([0xa5; 16]);
const GUARD_UNITS: usize = 256;

/// Runs a call whose columns are on the CPU as a GPU would. A panic unwinds.
pub fn simulate<U: Udf + Compiled>(call: Call<U>) -> Result<Vec<Vec<AnyColumn>>> {
    if call.request.columns().any(|(_, column)| column.device.ordinal().is_some()) {
        return Err(Error::BadArgument("the simulator takes columns on the CPU".into()));
    }
    call.request.start_with(Executor::Simulator(run::<U>), None)?.finish()
}

/// Lends poisoned memory, and checks that nothing was written past it.
fn with_memory(bytes: usize, work: impl FnOnce(*mut u8)) {
    let mut memory = vec![POISON; bytes.div_ceil(16) + GUARD_UNITS];
    work(memory.as_mut_ptr().cast());
    assert!(memory[bytes.div_ceil(16)..].iter().all(|unit| *unit == POISON), "a kernel wrote past its memory");
}

unsafe fn run<U: Udf>(program: &Program, launch: &Launch, as_written: bool) -> Result<()> {
    let schedule = schedule(program, (program.footprint.traits)(), launch, as_written, limits(launch));
    let (failed, lowest, with_plan) = (AtomicU32::new(0), AtomicU64::new(Failure::NONE), tables_needed(&schedule));
    let mut done = vec![false; launch.outputs.div_ceil(GRANULE) * launch.job_count];
    let done = if schedule.passes.len() > 1 { done.as_mut_ptr() } else { std::ptr::null_mut() };
    let table_bytes = with_plan.map_or(0, |with_plan| (program.footprint.bytes)(launch, Memory::Tables { with_plan }));
    // SAFETY: the caller's promise, and the schedule sizes every table and every block's shared memory.
    with_memory(table_bytes, |tables| unsafe {
        let launch = Launch { tables, done, report: Report { failed: &failed, lowest: &lowest }, ..*launch };
        if let Some(with_plan) = with_plan {
            let grid = SimulatedBlock { index: 0, threads: 0, shared: std::ptr::null_mut() };
            Prepare::run::<U>(grid, &launch, with_plan);
        }
        for pass in &schedule.passes {
            assert!(pass.shape.shared_bytes <= limits(&launch).shared_bytes, "a block needs too much shared memory");
            let launch = &Launch { reach: pass.reach, rows_per_thread: pass.rows_per_thread, ..launch };
            for index in 0..pass.shape.blocks as u32 {
                with_memory(pass.shape.shared_bytes - ANNOUNCEMENT_BYTES, |shared| {
                    let block = SimulatedBlock { index, threads: pass.shape.threads as u32, shared };
                    match pass.entry {
                        Entry::Fixed => Fixed::<_, false>::run::<U>(block, launch),
                        Entry::FixedNulls => Fixed::<_, true>::run::<U>(block, launch),
                        Entry::General => General::<_, false>::run::<U>(block, launch),
                        Entry::GeneralNulls => General::<_, true>::run::<U>(block, launch),
                        Entry::Summarised => Summarised::run::<U>(block, launch),
                        Entry::Scan => Scan::run::<U>(block, launch),
                        Entry::Direct | Entry::Prepare => direct::<U>(block, launch),
                    }
                });
            }
        }
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct SimulatedBlock {
    index: u32,
    threads: u32,
    shared: *mut u8,
}

impl Team for SimulatedBlock {
    /// Backwards, so that work which relies on an order fails.
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        (0..count).rev().for_each(work);
    }

    fn sync(self) {}
}

impl Block for SimulatedBlock {
    fn index(self) -> u32 {
        self.index
    }

    fn threads(self) -> u32 {
        self.threads
    }

    fn shared(self) -> *mut u8 {
        self.shared
    }

    fn announce(self, _: Report, _: usize, _: bool) {}

    fn each_thread(self, work: impl Fn(u32)) {
        (0..self.threads).rev().for_each(work);
    }

    fn every_thread(self, test: impl Fn(u32) -> bool) -> bool {
        (0..self.threads).filter(|&thread| !test(thread)).count() == 0
    }

    fn agree(self, condition: bool) -> bool {
        condition
    }
}
