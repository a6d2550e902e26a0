//! A GPU made of the host's memory and one thread. It steps through the real kernels, one GPU thread after another,
//! so that tests without a GPU run the engine's own scheduling, the kernels' indexing, and the rerun after a panic.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rolling::generated::Compiled;
use rolling::internal::{Backend, Buffer, Kernel, with_backend};
use rolling::{AnyCall, Call, Result};
use rolling_core::internal::Fault;
use rolling_gpu::{Limits, Shape};
use rolling_kernels::{
    ANNOUNCEMENT_BYTES, Block, Entry, Failure, Fixed, General, KernelTraits, Launch, Prepare, Report, Scan, Summarised,
    Team, Udf, direct,
};

/// Makes a call whose columns are on the CPU run on the simulator.
pub fn simulated<U: Compiled>(call: Call<U>) -> AnyCall {
    // SAFETY: the simulator is given the kernels of the call's own function, and allocates on the host.
    unsafe {
        with_backend(call.into(), |rows| Simulator::boxed(rows, KernelTraits::of::<U::OnGpu>(), run_block::<U::OnGpu>))
    }
}

type RunBlock = unsafe fn(Entry, SimulatedBlock, &Launch, bool);

/// # Safety
/// The launch is sound for this kernel of `U`, and the block has the threads and the shared memory that it needs.
unsafe fn run_block<U: Udf>(entry: Entry, block: SimulatedBlock, launch: &Launch, with_plan: bool) {
    // SAFETY: the launch and the block suit whichever kernel `entry` names.
    unsafe {
        match entry {
            Entry::Fixed => Fixed::<_, false>::run::<U>(block, launch),
            Entry::FixedNulls => Fixed::<_, true>::run::<U>(block, launch),
            Entry::General => General::run::<U>(block, launch),
            Entry::Prepare => Prepare::run::<U>(block, launch, with_plan),
            Entry::Summarised => Summarised::run::<U>(block, launch),
            Entry::Scan => Scan::run::<U>(block, launch),
            Entry::Direct => direct::<U>(block, launch),
        }
    }
}

struct Simulator {
    limits: Limits,
    traits: KernelTraits,
    run_block: RunBlock,
    failed: AtomicU32,
    lowest: AtomicU64,
}

impl Simulator {
    /// It has an H100's limits, except that a column of odd length counts as filling it, and one whose length ends in 7
    /// gets the shared memory of the oldest supported card. Short columns thus meet every shape of launch.
    fn boxed(rows: usize, traits: &[u8; KernelTraits::PACKED_BYTES], run_block: RunBlock) -> Box<dyn Backend> {
        let shared_bytes = if rows % 10 == 7 { 64 << 10 } else { 227 << 10 };
        let limits = Limits { shared_bytes, processors: if rows % 2 == 1 { 0 } else { 132 } };
        let traits = KernelTraits::unpack(*traits);
        Box::new(Self { limits, traits, run_block, failed: 0.into(), lowest: Failure::NONE.into() })
    }
}

// SAFETY: each method does its work before it returns. The traits are those of the kernels as the host compiled them.
unsafe impl Backend for Simulator {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn traits(&self) -> KernelTraits {
        self.traits
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        let mut memory = vec![POISON; bytes.div_ceil(16) + GUARD_UNITS];
        Ok(Buffer { pointer: memory.as_mut_ptr().cast(), owner: Arc::new(Guarded(memory)) })
    }

    unsafe fn clear(&self, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: `to` is that many bytes of host memory, which nothing else is using.
        unsafe { to.write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn upload(&self, from: &[MaybeUninit<u8>], to: *mut u8) -> Result<()> {
        // SAFETY: `to` is host memory as long as `from`, which nothing else is using.
        unsafe { to.copy_from_nonoverlapping(from.as_ptr().cast(), from.len()) };
        Ok(())
    }

    unsafe fn launch(&self, kernel: Kernel, shape: Shape, params: &mut [*mut c_void]) -> Result<()> {
        assert!(shape.shared_bytes <= self.limits.shared_bytes, "a block needs too much shared memory");
        let entry = Entry::ALL.into_iter().find(|entry| entry.name() == kernel.name).unwrap();
        // SAFETY: every kernel's first parameter is a launch. Only `prepare` has a third, which is a `u32`.
        let (launch, with_plan) =
            unsafe { (&*params[0].cast::<Launch>(), params.get(2).is_some_and(|flag| *flag.cast::<u32>() != 0)) };
        assert_eq!(kernel.variant, launch.variant().for_kernel(entry, &self.traits));
        // The blocks of a cooperative kernel are one team, for which one block can stand.
        for index in 0..if shape.is_cooperative { 1 } else { shape.blocks as u32 } {
            let shared = self.allocate(shape.shared_bytes - ANNOUNCEMENT_BYTES)?;
            let (threads, announced) = (shape.threads as u32, Cell::new((0, false)));
            let state = BlockState { index, threads, shared: shared.pointer, announced, lowest: &self.lowest };
            // SAFETY: the launch is sound for this kernel with this shape, and the block has that shape.
            state.survives(0, &|| unsafe { (self.run_block)(entry, SimulatedBlock(&state), launch, with_plan) });
        }
        Ok(())
    }

    fn report(&mut self) -> Result<Report> {
        Ok(Report { failed: &self.failed, lowest: &self.lowest })
    }

    fn wait(&mut self) -> Result<Option<Failure>> {
        let lowest = self.lowest.swap(Failure::NONE, Relaxed);
        Ok((lowest != Failure::NONE).then(|| Failure::unpack(lowest)))
    }
}

/// What memory holds before it is written, and for `GUARD_UNITS` past its end.
const POISON: u128 = u128::from_ne_bytes([0xa5; 16]);
const GUARD_UNITS: usize = 256;

struct Guarded(Vec<u128>);

impl Drop for Guarded {
    fn drop(&mut self) {
        let is_intact = self.0.iter().rev().take(GUARD_UNITS).all(|unit| *unit == POISON);
        assert!(is_intact || std::thread::panicking(), "a kernel wrote past its memory");
    }
}

struct BlockState<'a> {
    index: u32,
    threads: u32,
    shared: *mut u8,
    /// The output to blame for a panic, and whether the thread's index is added to it.
    announced: Cell<(usize, bool)>,
    lowest: &'a AtomicU64,
}

/// Unwinds out of a block whose panic has been reported already.
struct Abandoned;

impl BlockState<'_> {
    /// Runs one thread's work. If that panics, it reports the failure as the GPU's panic handler does.
    fn survives(&self, thread: u32, work: &dyn Fn()) -> bool {
        let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else { return true };
        if !payload.is::<Abandoned>() {
            let (first, per_thread) = self.announced.get();
            let output = first + if per_thread { thread as usize } else { 0 };
            self.lowest.fetch_min(Failure { output, line: 0, fault: fault_of(&*payload) }.pack(), Relaxed);
        }
        false
    }

    /// Runs every thread, even after one has panicked. It goes backwards, so that work which relies on an order fails.
    #[inline(never)]
    fn each_thread(&self, work: &dyn Work<u32>) {
        if (0..self.threads).rev().filter(|&thread| !self.survives(thread, &|| work.run(thread))).count() > 0 {
            resume_unwind(Box::new(Abandoned));
        }
    }
}

fn fault_of(payload: &dyn Any) -> Fault {
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Fault::ALL.into_iter().find(|fault| fault.message() == message).unwrap_or(Fault::Panic)
}

/// A part of a kernel, behind a pointer so that it is compiled just once for each tested function. The optimiser would
/// copy it into loops otherwise, and so would `dyn Fn`, into each of its three methods.
trait Work<I> {
    fn run(&self, index: I);
}

impl<I, F: Fn(I)> Work<I> for F {
    fn run(&self, index: I) {
        self(index);
    }
}

#[inline(never)]
fn backwards(count: usize, work: &dyn Work<usize>) {
    (0..count).rev().for_each(|index| work.run(index));
}

#[derive(Clone, Copy)]
struct SimulatedBlock<'a>(&'a BlockState<'a>);

impl Team for SimulatedBlock<'_> {
    unsafe fn spread(self, count: usize, work: impl Fn(usize)) {
        backwards(count, &work);
    }

    fn sync(self) {}
}

impl Block for SimulatedBlock<'_> {
    fn index(self) -> u32 {
        self.0.index
    }

    fn threads(self) -> u32 {
        self.0.threads
    }

    fn shared(self) -> *mut u8 {
        self.0.shared
    }

    fn announce(self, _: Report, first: usize, per_thread: bool) {
        self.0.announced.set((first, per_thread));
    }

    fn each_thread(self, work: impl Fn(u32)) {
        self.0.each_thread(&work);
    }

    fn every_thread(self, test: impl Fn(u32) -> bool) -> bool {
        let all_pass = Cell::new(true);
        self.0.each_thread(&|thread| all_pass.set(test(thread) & all_pass.get()));
        all_pass.get()
    }

    unsafe fn pack_warp(self, words: *mut u32, index: usize, bit: bool) {
        // SAFETY: the word exists. The warp's last thread runs first, so the word is written before it is read.
        unsafe {
            let word = words.add(index / 32);
            *word = if index % 32 == 31 { 0 } else { *word } | u32::from(bit) << (index % 32);
        }
    }

    fn agree(self, condition: bool) -> bool {
        condition
    }
}
