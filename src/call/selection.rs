//! Limits a call to some of its rows.

use std::ops::Range;

use crate::buffer::Buffer;
use crate::{AnyColumn, Error, Result};

/// The rows to compute. Windows still reach the other rows, but the function is never called for those.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Selection<'a> {
    /// Evenly spaced rows. They run as fast as a whole column does.
    Range {
        /// The first of these is computed, and no row outside them is.
        rows: Range<usize>,
        /// The distance from one computed row to the next.
        step: usize,
    },
    /// Any rows, in any order. They run without tiles, and the window's groups must not be interleaved.
    Listed(&'a [usize]),
}

/// A selection whose rows are known to be in the call's columns.
#[derive(Clone)]
pub(crate) enum Selected {
    Range {
        rows: Range<usize>,
        step: usize,
    },
    Listed {
        /// A column of `usize`s on the call's device, in the order in which the rows are computed.
        rows: AnyColumn,
        /// If the results are wanted in another order, the index in `rows` of each of them.
        places: Option<Buffer>,
    },
}

impl Selection<'_> {
    pub(super) fn check(self, column: &AnyColumn) -> Result<Selected> {
        match self {
            Self::Range { rows, step } if rows.start <= rows.end && rows.end <= column.len => {
                Ok(Selected::Range { rows, step })
            }
            Self::Listed(rows) if rows.iter().all(|&row| row < column.len) => {
                Ok(Selected::Listed { rows: column.device.upload(rows)?.into(), places: None })
            }
            _ => Err(Error::BadArgument(format!("the selected rows are not all in a column of {}", column.len))),
        }
    }
}
