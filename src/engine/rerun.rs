//! Finds the first row for which a function panics.
//!
//! A launch can seldom tell. It may take the rows in the order of their groups, and the lowered function works on
//! several rows at once. So a launch that fails is run again: first in the caller's order, which narrows the failure
//! down to a few thousand outputs, and then as written over those.

use std::ops::Range;

use rolling_kernels::Launch;

use super::execution::Execution;
use super::executor::{Outcome, Panic};
use crate::call::Selected;
use crate::{Error, Result};

impl Execution {
    /// Waits for the launch. Afterwards either every output is computed, or the error is the first row's panic.
    pub(super) fn wait_and_rerun(&mut self) -> Result<()> {
        let mut outcome = self.executor.wait()?;
        if let Outcome::Done = outcome {
            return Ok(());
        }
        (self.call.program.reruns)().add();
        let end = self.launch.outputs;
        if self.use_callers_order()? {
            outcome = self.rerun(0..end, self.call.as_written)?;
        }
        while let Outcome::Suspect(suspects) = outcome {
            outcome = self.rerun(suspects.clone(), true)?;
            // If none of them panics, the lowered form had given up by itself, so it cannot compute the rest either.
            if matches!(outcome, Outcome::Done) && suspects.end < end {
                outcome = self.rerun(suspects.end..end, true)?;
            }
        }
        if let Outcome::Panicked(panic) = outcome { Err(self.error_for(panic)?) } else { Ok(()) }
    }

    /// `outputs` are all the launch's, or else are run as written and cut at multiples of `GRANULE`.
    fn rerun(&mut self, outputs: Range<usize>, as_written: bool) -> Result<Outcome> {
        let launch = Launch { first: outputs.start, outputs: outputs.end, ..*self.launch };
        self.executor.check_size(&launch, as_written)?;
        // SAFETY: these are some of a sound launch's outputs, from the start of a bitmap's word, and the execution
        // holds the launch's memory.
        unsafe { self.executor.start(&launch, as_written) }?;
        self.executor.wait()
    }

    fn error_for(&self, Panic { output, location, message }: Panic) -> Result<Error> {
        let row = if let Some(Selected::Listed { .. }) = self.call.selected {
            let pick = self.launch.picks.wrapping_add(output);
            // SAFETY: the launch's picks are the listed rows, on this device, and there is one for each output.
            unsafe { self.device.read(pick.cast(), 1) }?[0]
        } else {
            self.launch.unpicked_row_of(output)
        };
        let code = self.call.program.code;
        Ok(Error::Panic { function: code.name, row, location: location.unwrap_or_else(|| code.place.into()), message })
    }
}
