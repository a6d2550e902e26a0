//! A compiled function, with its types erased, so that most of a call's code exists once and not once per function.

use rolling_kernels::{Footprint, Launch, Prepare, Reruns, Udf};

use super::cpu::{TileJob, run_tile};
use super::team::HostTeam;
use crate::generated::{Code, Compiled};

pub struct Program {
    pub code: &'static Code,
    pub footprint: Footprint,
    pub(crate) reruns: fn() -> &'static Reruns,
    /// Builds the whole-column tables, with the plan's or without.
    pub(crate) prepare: unsafe fn(HostTeam, &Launch, bool),
    pub(crate) run_tile: unsafe fn(&TileJob),
}

impl Program {
    pub(crate) const fn of<U: Udf + Compiled>() -> Self {
        unsafe fn prepare<U: Udf>(team: HostTeam, launch: &Launch, with_plan: bool) {
            // SAFETY: the caller's promise.
            unsafe { Prepare::run::<U>(team, launch, with_plan) }
        }
        Self {
            code: U::CODE,
            footprint: Footprint::of::<U>(),
            reruns: U::reruns,
            prepare: prepare::<U>,
            run_tile: run_tile::<U>,
        }
    }
}
