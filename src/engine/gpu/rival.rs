//! Times a function's tiles against a simpler form that gives the same bits. Tiles mostly win, but they can lose badly:
//! where rows leave their loops at very different times, or where the compiler has put their locals in memory.

use rolling_kernels::{GRANULE, Launch};

use super::{Backend, enqueue};
use crate::engine::race::{self, Case};
use crate::engine::strategy::{Choice, Reason};
use crate::{Program, Result, Strategy};

/// A launch that reads fewer values than this, or has fewer outputs, is over too soon to be worth a second kernel.
const MIN_READS: usize = 1 << 23;
const MIN_OUTPUTS: usize = 1 << 15;

/// This many outputs fill the largest GPUs with tiles.
const TIMED_OUTPUTS: usize = 1 << 21;

/// The simpler form of a launch that would run in tiles.
pub(in crate::engine) struct Rival {
    pub choice: Choice,
    case: Case,
}

impl Rival {
    /// `None` where tiles need no timing.
    pub fn of(backend: &dyn Backend, program: &Program, launch: &Launch, tiles: Choice) -> Option<Self> {
        let (traits, outputs) = (backend.traits(), launch.outputs - launch.first);
        let is_large = outputs >= MIN_OUTPUTS && outputs.saturating_mul(launch.reach.width()) >= MIN_READS;
        let choice = match traits.needs_plan {
            _ if tiles.strategy != Strategy::Tiles || !is_large => return None,
            false => Choice { strategy: Strategy::PerRow, reason: Some(Reason::TimedSlower), is_alone: false },
            // The function as written would round its reductions differently, so only lockstep is in question.
            true if traits.doubts_lockstep && program.footprint.loops > 0 => Choice { is_alone: true, ..tiles },
            true => return None,
        };
        let size = (backend.limits().processors, outputs.min(TIMED_OUTPUTS).ilog2());
        Some(Self { choice, case: Case::of(program, launch, Some(size)) })
    }

    /// Whether it has been timed in a launch like this one, and has won.
    pub fn has_won(&self) -> bool {
        race::winner(self.case) == Some(1)
    }

    /// Times both forms on some of the launch's outputs, unless that has been done, and gives the faster.
    ///
    /// # Safety
    /// As for `enqueue`, with `tiles` and with this rival of it.
    pub unsafe fn race(
        &self,
        backend: &mut dyn Backend,
        program: &Program,
        launch: &Launch,
        tiles: Choice,
    ) -> Result<Choice> {
        let (choices, mut failure) = ([tiles, self.choice], None);
        if let Some(winner) = race::winner(self.case) {
            return Ok(choices[winner]);
        }
        let first =
            launch.first + (launch.outputs - launch.first).saturating_sub(TIMED_OUTPUTS) / 2 / GRANULE * GRANULE;
        let mut finishes = |choice: Choice, outputs: usize| {
            let sample = Launch { first, outputs: launch.outputs.min(first + outputs), ..*launch };
            // SAFETY: these are whole granules of a sound launch's outputs, or its last ones, and they are waited for.
            let panic = unsafe { enqueue(backend, &program.kernels, &sample, choice) }.and_then(|_| backend.wait());
            panic.inspect_err(|error| failure = Some(error.clone())).is_ok_and(|panic| panic.is_none())
        };
        // The first launch of a kernel compiles it, which must not be timed.
        let is_ready = choices.into_iter().all(|choice| finishes(choice, GRANULE));
        let winner =
            is_ready.then(|| race::run(self.case, choices.len(), |index| finishes(choices[index], TIMED_OUTPUTS)));
        failure.map_or(Ok(choices[winner.unwrap_or(0)]), Err)
    }
}
