//! Checks that a column of order keys is sorted, once for any number of calls.

use std::fmt;

use rolling_kernels::{CheckOrder, Findings};

use crate::buffer::Buffer;
use crate::{AnyColumn, ElementType, Error, Groups, Result};

/// Keys that are known to be sorted and not null: integers, dates, timestamps, or floats. Ties are allowed.
/// It is cheap to clone.
#[derive(Clone)]
pub struct Order {
    pub(crate) column: AnyColumn,
    pub(crate) descending: bool,
    pub(crate) groups: Option<Groups>,
    /// The keys as ascending `i64`s, with each group's rows together.
    pub(crate) keys: Buffer,
}

impl Order {
    /// Checks that the keys never fall.
    pub fn ascending(keys: &impl AsRef<AnyColumn>) -> Result<Self> {
        Self::new(keys.as_ref(), false, None)
    }

    /// Checks that the keys never rise.
    pub fn descending(keys: &impl AsRef<AnyColumn>) -> Result<Self> {
        Self::new(keys.as_ref(), true, None)
    }

    /// Checks that the keys never fall within a group. Windows over this order keep to these groups.
    pub fn ascending_within(keys: &impl AsRef<AnyColumn>, groups: &Groups) -> Result<Self> {
        Self::new(keys.as_ref(), false, Some(groups))
    }

    /// Checks that the keys never rise within a group. Windows over this order keep to these groups.
    pub fn descending_within(keys: &impl AsRef<AnyColumn>, groups: &Groups) -> Result<Self> {
        Self::new(keys.as_ref(), true, Some(groups))
    }

    pub(crate) fn new(column: &AnyColumn, descending: bool, groups: Option<&Groups>) -> Result<Self> {
        if column.element == ElementType::Bool || column.element.size() > 8 {
            let expected = "a number of up to 64 bits, a date or a timestamp".into();
            return Err(Error::WrongType { what: "the order keys' column".into(), expected, found: column.element });
        }
        let (arranged, sources) = (Groups::arrange(groups, column)?, Groups::sources(groups, &column.device)?);
        // Keys that are ascending `i64`s already need no conversion.
        let is_ready = !descending && matches!(column.element, ElementType::I64 | ElementType::Timestamp(_));
        let keys = if is_ready { arranged.values.clone() } else { column.device.allocate(8 * column.len)? };
        let task = CheckOrder {
            keys: arranged.as_keys(descending),
            rows: column.len,
            groups: Groups::starts(groups),
            source_rows: sources.as_ref().map_or(std::ptr::null(), |sources| sources.pointer.cast()),
            out: if is_ready { std::ptr::null_mut() } else { keys.pointer.cast() },
        };
        // SAFETY: the keys, the groups and `out` each have the column's rows, on its device.
        let found = unsafe { column.device.run_task(task) }?.map(Findings::row);
        match (found[CheckOrder::MISSING], found[CheckOrder::UNSORTED]) {
            (Some(row), unsorted) if unsorted.is_none_or(|other| row < other) => Err(Error::MissingKey { row }),
            (_, Some(row)) => Err(Error::UnsortedKey { row, descending }),
            _ => Ok(Self { column: column.clone(), descending, groups: groups.cloned(), keys }),
        }
    }

    /// The same keys, for windows that keep to `groups` if any are given.
    pub(crate) fn within(&self, groups: Option<&Groups>) -> Result<Self> {
        match (groups, &self.groups) {
            (None, _) => Ok(self.clone()),
            (Some(wanted), Some(own)) if wanted.is(own) => Ok(self.clone()),
            _ => Self::new(&self.column, self.descending, groups),
        }
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Order")
            .field("keys", &self.column)
            .field("descending", &self.descending)
            .finish_non_exhaustive()
    }
}
