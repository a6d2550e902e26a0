//! The rows that a call computes, where that is not all of them.

use std::ops::Range;

use crate::buffer::{Buffer, bytes_of};
use crate::{AnyColumn, Error, Result};

/// Some of a column's rows. Windows still reach the others, but the function is never called for them.
pub enum Selection<'a> {
    /// Every `step`th of `rows`, from the first. These run as fast as a whole column.
    Range { rows: Range<usize>, step: usize },
    /// Any rows, in any order. Groups must not be interleaved.
    Listed(&'a [usize]),
}

/// A selection that has been checked against a call's first column.
#[derive(Clone)]
pub(crate) enum Selected {
    /// The step is the window's.
    Range(Range<usize>),
    /// The rows on the column's device, and their number.
    Listed(Buffer, usize),
}

impl Selection<'_> {
    /// Also gives the step.
    pub(super) fn check(self, column: &AnyColumn) -> Result<(Selected, usize)> {
        match self {
            Self::Range { rows, step } if rows.start <= rows.end && rows.end <= column.len => {
                Ok((Selected::Range(rows), step))
            }
            Self::Listed(rows) if rows.iter().all(|&row| row < column.len) => {
                Ok((Selected::Listed(column.device.store(bytes_of(rows))?, rows.len()), 1))
            }
            _ => Err(Error::BadArgument(format!("the selected rows are not all in a column of {}", column.len))),
        }
    }
}
