//! What the host must know of how a function's kernels were compiled, to shape their launches.
//!
//! Some of it follows from the size of the function's future, and the host's compiler and the GPU's need not agree on
//! that. So the GPU's build exports its traits as data, which the compiler reads from the PTX and hands to the host.

use crate::entries::{Crews, Entry, Form};
use crate::params::Params;
use crate::tables::{Plan, State};
use crate::udf::{Udf, Visitor};
use rolling_core::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelTraits {
    /// Whether the plan has reductions, whether it sorts, and whether it stores mapped values.
    pub folds: bool,
    pub sorts: bool,
    pub maps: bool,
    /// See `Form::ONLY_FOLDS` and `Form::NEEDS_PLAN`.
    pub only_folds: bool,
    pub needs_plan: bool,
    /// Whether rows gain from running together.
    pub runs_crews: bool,
    /// Whether lockstep could well be slower than rows that run alone: loops are entered again, have large bodies, or
    /// keep their rows in local memory.
    pub doubts_lockstep: bool,
    /// For any windows, and for fixed ones without nulls and with.
    pub general: Crews,
    pub fixed: [Crews; 2],
    /// The rows that a thread of `Entry::Summarised` takes.
    pub summarised_rows: usize,
    /// A digest of the sizes of the types in the plan's tables.
    pub table_sizes: u32,
    /// The same for the parameters and the results. It is never 0.
    pub column_sizes: u32,
    /// For each of `Entry::ALL`, the most registers that a thread may have, or 0 for no limit.
    pub registers: [u8; Entry::ALL.len()],
}

type Packed = [u8; KernelTraits::PACKED_BYTES];

impl KernelTraits {
    pub const PACKED_BYTES: usize = 20 + Entry::ALL.len();

    /// As this compiler built the function.
    pub fn of<U: Udf>() -> &'static Packed {
        U::lower(Inspection)
    }

    const fn of_form<U: Udf, P: Plan<U::Params>, F>() -> Self {
        let mut registers = [0; Entry::ALL.len()];
        registers[Entry::Fixed as usize] = Form::<U, P, F>::registers(true, false);
        registers[Entry::FixedNulls as usize] = Form::<U, P, F>::registers(true, true);
        registers[Entry::General as usize] = Form::<U, P, F>::registers(false, true);
        registers[Entry::Summarised as usize] = if Form::<U, P, F>::IS_LIGHT { 80 } else { 0 };
        Self {
            folds: Form::<U, P, F>::FOLDS,
            only_folds: Form::<U, P, F>::ONLY_FOLDS,
            needs_plan: Form::<U, P, F>::NEEDS_PLAN,
            sorts: P::SORTS,
            maps: P::MAPS,
            runs_crews: Form::<U, P, F>::RUNS_CREWS,
            doubts_lockstep: Form::<U, P, F>::LOCKSTEP && (U::REPEATS || U::IS_BULKY),
            general: Form::<U, P, F>::crews(false, false),
            fixed: [Form::<U, P, F>::crews(true, false), Form::<U, P, F>::crews(true, true)],
            summarised_rows: Form::<U, P, F>::SUMMARISED,
            table_sizes: P::VALUE_SIZES.wrapping_mul(8191).wrapping_add(size_of::<State<U::Params, P>>()) as u32,
            column_sizes: column_sizes::<U>(),
            registers,
        }
    }

    pub const fn pack(self) -> Packed {
        let (general, [dense, nulls]) = (self.general, self.fixed);
        let numbers =
            [general.size, general.most, dense.size, dense.most, nulls.size, nulls.most, self.summarised_rows];
        let mut packed = [0; Self::PACKED_BYTES];
        (packed[0], packed[1], packed[2], packed[3]) =
            (self.folds as u8, self.sorts as u8, self.maps as u8, self.runs_crews as u8);
        let mut index = 0;
        while index < numbers.len() {
            packed[4 + index] = numbers[index] as u8;
            index += 1;
        }
        packed[11] = self.doubts_lockstep as u8 | (self.only_folds as u8) << 1 | (self.needs_plan as u8) << 2;
        let (table_sizes, rest) = packed.split_at_mut(12).1.split_at_mut(4);
        let (column_sizes, registers) = rest.split_at_mut(4);
        column_sizes.copy_from_slice(&self.column_sizes.to_le_bytes());
        table_sizes.copy_from_slice(&self.table_sizes.to_le_bytes());
        registers.copy_from_slice(&self.registers);
        packed
    }

    pub fn unpack(packed: Packed) -> Self {
        let crews = |index: usize| Crews { size: packed[index].into(), most: packed[index + 1].into() };
        let [folds, sorts, maps, runs_crews] = [0, 1, 2, 3].map(|index| packed[index] != 0);
        Self {
            folds,
            sorts,
            maps,
            runs_crews,
            doubts_lockstep: packed[11] & 1 != 0,
            only_folds: packed[11] & 2 != 0,
            needs_plan: packed[11] & 4 != 0,
            general: crews(4),
            fixed: [crews(6), crews(8)],
            summarised_rows: packed[10].into(),
            table_sizes: u32::from_le_bytes([12, 13, 14, 15].map(|index| packed[index])),
            column_sizes: u32::from_le_bytes([16, 17, 18, 19].map(|index| packed[index])),
            registers: core::array::from_fn(|index| packed[20 + index]),
        }
    }
}

const fn column_sizes<U: Udf>() -> u32 {
    let (params, results) = (U::Params::LIST, U::Output::COLUMNS);
    let (mut digest, mut index) = (0u32, 0);
    while index < params.len() + results.len {
        let element = if index < params.len() { params[index].element } else { results.list[index - params.len()] };
        digest = digest.wrapping_mul(8191).wrapping_add(element.size() as u32);
        index += 1;
    }
    digest << 1 | 1
}

struct Inspection;

impl<U: Udf> Visitor<U> for Inspection {
    type Result = &'static Packed;

    #[inline(always)]
    fn visit<P: Plan<U::Params>, F, B>(self, _: P, _: B) -> &'static Packed {
        const { &KernelTraits::of_form::<U, P, F>().pack() }
    }
}
