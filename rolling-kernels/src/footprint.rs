//! What the host must know of a function to schedule a launch, with the function's types erased.

use rolling_core::Output;
use rolling_core::internal::Types;

use crate::arena::Arena;
use crate::entries::{BlockOutputs, Crews, ScanLayout, TiledLayout, WholeColumn};
use crate::launch::Launch;
use crate::params::{ParamType, Params};
use crate::tables::Plan;
use crate::traits::KernelTraits;
use crate::udf::{Udf, Visitor};

#[derive(Clone, Copy)]
pub struct Footprint {
    pub params: &'static [ParamType],
    pub results: Types,
    pub nullable: bool,
    pub loops: usize,
    pub tables: usize,
    /// As the host's compiler built the function. The GPU's build states its own.
    pub traits: fn() -> KernelTraits,
    /// How many bytes a launch needs of one kind of memory.
    pub bytes: fn(&Launch, Memory) -> usize,
}

#[derive(Clone, Copy)]
pub enum Memory {
    /// The shared memory of a tiled block with this many outputs, and with these crews if its windows are fixed.
    Tiled { fixed: Option<Crews>, outputs: usize },
    /// The same for the scan.
    Scan { outputs: usize },
    /// The same for the kernel that asks the whole-column tables.
    Summarised { outputs: usize },
    /// The whole-column tables.
    Tables { with_plan: bool },
}

impl Footprint {
    pub const fn of<U: Udf>() -> Self {
        Self {
            params: <U::Params>::LIST,
            results: <U::Output>::COLUMNS,
            nullable: <U::Output>::NULLABLE,
            loops: U::LOOPS.len(),
            tables: U::TABLES,
            traits: || KernelTraits::unpack(*KernelTraits::of::<U>()),
            bytes: |launch, memory| U::lower(Measure(launch, memory)),
        }
    }
}

struct Measure<'a>(&'a Launch, Memory);

impl<U: Udf> Visitor<U> for Measure<'_> {
    type Result = usize;

    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) -> usize {
        let Self(launch, memory) = self;
        match memory {
            Memory::Tiled { fixed, outputs } => Arena::measure(|arena| {
                TiledLayout::<U, P>::new(arena, launch, fixed, launch.nulls, BlockOutputs::of(outputs), 0)
            }),
            Memory::Scan { outputs } => {
                Arena::measure(|arena| ScanLayout::<U, P>::new(arena, launch, BlockOutputs::of(outputs)))
            }
            Memory::Summarised { outputs } => Arena::measure(|arena| WholeColumn::<U, P>::shared(arena, outputs)),
            Memory::Tables { with_plan: true } => Arena::measure(|arena| WholeColumn::<U, P>::new(arena, launch)),
            Memory::Tables { with_plan: false } => Arena::measure(|arena| WholeColumn::<U, ()>::new(arena, launch)),
        }
    }
}
