//! What the host must know of a function to plan a launch, with the function's types erased.

use super::{
    Arena, Crews, Form, Launch, Output, ParamType, Params, Plan, ScanLayout, Share, TiledLayout, Types, Udf, Visitor,
    WholeColumn,
};

#[derive(Clone, Copy)]
pub struct Footprint {
    pub params: &'static [ParamType],
    pub results: Types,
    pub nullable: bool,
    pub loops: usize,
    pub shared: usize,
    pub traits: fn() -> Traits,
    /// The bytes of the memory in question.
    pub bytes: fn(&Launch, Memory) -> usize,
}

/// What only the lowered form's types can tell.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Whether the plan has reductions, whether it sorts, and whether it keeps mapped values.
    pub folds: bool,
    pub sorts: bool,
    pub maps: bool,
    /// Whether rows gain from running together.
    pub shares: bool,
    /// For any windows, and for fixed ones without nulls and with.
    pub general: Crews,
    pub fixed: [Crews; 2],
    pub summarised_rows: usize,
}

#[derive(Clone, Copy)]
pub enum Memory {
    /// The shared memory of a tiled block with this many outputs.
    Tiled { fixed: bool, outputs: usize },
    /// The same for the scan.
    Scan { outputs: usize },
    /// The shared memory of the other kernels.
    Untiled { lowered: bool, outputs: usize },
    /// The whole-column tables.
    Tables { with_plan: bool },
}

impl Footprint {
    pub const fn of<U: Udf>() -> Self {
        Self {
            params: const { &<U::Params>::TYPES }.split_at(<U::Params>::LEN).0,
            results: <U::Output>::COLUMNS,
            nullable: <U::Output>::NULLABLE,
            loops: U::LOOPS.len(),
            shared: U::SHARED,
            traits: || U::lower(Inspect),
            bytes: |launch, memory| U::lower(Measure(launch, memory)),
        }
    }
}

struct Inspect;

impl<U: Udf> Visitor<U> for Inspect {
    type Result = Traits;

    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) -> Traits {
        let crews = Form::<U, P, F>::crews;
        Traits {
            folds: Form::<U, P, F>::FOLDS,
            sorts: P::SORTS,
            maps: P::MAPS,
            summarised_rows: Form::<U, P, F>::SUMMARISED,
            shares: Form::<U, P, F>::SHARES,
            general: crews(false, false),
            fixed: [crews(true, false), crews(true, true)],
        }
    }
}

struct Measure<'a>(&'a Launch, Memory);

impl<U: Udf> Visitor<U> for Measure<'_> {
    type Result = usize;

    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) -> usize {
        let Self(launch, memory) = self;
        match memory {
            Memory::Tiled { fixed, outputs } => {
                let fixed = fixed.then_some(Form::<U, P, F>::crews(true, launch.nulls));
                Arena::measure(|arena| {
                    TiledLayout::<U, P>::new(arena, launch, fixed, launch.nulls, Share::of(outputs), 0)
                })
            }
            Memory::Scan { outputs } => {
                Arena::measure(|arena| ScanLayout::<U, P>::new(arena, launch, Share::of(outputs)))
            }
            Memory::Untiled { lowered, outputs } => {
                Arena::measure(|arena| WholeColumn::<U, P>::shared(arena, outputs, lowered))
            }
            Memory::Tables { with_plan: true } => {
                Arena::measure(|arena| WholeColumn::<U, P>::new(arena, launch, launch.nulls))
            }
            Memory::Tables { with_plan: false } => {
                Arena::measure(|arena| WholeColumn::<U, ()>::new(arena, launch, launch.nulls))
            }
        }
    }
}
