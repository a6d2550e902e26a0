//! Checks a [`Rolling`] against a column, and turns it into the two edges that kernels read.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rolling_core::window::NO_NOMINAL_LEN;
use rolling_kernels::{CheckBounds, Edge, Findings, Frame, GRANULE, MeasureReach, Reach};

use super::offset::FAR;
use super::{Closed, Kind};
use crate::buffer::Buffer;
use crate::{AnyColumn, ElementType, Error, Groups, Offset, Result, Rolling};

/// Small groups cut long windows short, so above this many rows the true reach of grouped windows is measured.
const MEASURED_ABOVE: usize = 1024;

/// A window that has been checked against a column, in the form that kernels read.
pub(crate) struct Resolved {
    pub frame: Frame,
    pub groups: Option<Groups>,
    pub keys: Option<Buffer>,
    pub step: usize,
    /// The place of each row, if groups have moved the rows and only some are computed.
    pub places: Option<Buffer>,
    /// How far the windows of a tile extend past its own rows. It holds for any tile that starts at a multiple of
    /// `GRANULE`, and ends at one or with the last output.
    pub reach: Reach,
    /// Whether every window holds its own row.
    pub holds_own_row: bool,
    /// The custom bounds that the frame points to.
    _bounds: Vec<Buffer>,
}

// SAFETY: the frame points only into buffers that the other fields hold, which are `Send`.
unsafe impl Send for Resolved {}
// SAFETY: nothing writes to the buffers that the frame points into.
unsafe impl Sync for Resolved {}

impl Resolved {
    /// Whether one launch can compute both windows, which takes the same step, keys and groups.
    pub fn can_launch_with(&self, other: &Self) -> bool {
        let keys = |window: &Self| window.keys.as_ref().map(|keys| keys.pointer);
        self.step == other.step && keys(self) == keys(other) && self.frame.groups.words == other.frame.groups.words
    }
}

impl fmt::Debug for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reach.fmt(f)
    }
}

impl Rolling {
    /// `column` is the call's first, and `rows` are those of it that the call is limited to.
    pub(crate) fn resolve(&self, column: &AnyColumn, rows: Option<&Range<usize>>) -> Result<Arc<Resolved>> {
        self.check()?;
        let own_columns = match &self.kind {
            Kind::Time(order, _) | Kind::RangeBetween(order, ..) => vec![(&order.column, "the order keys' column")],
            Kind::Custom(start, end) => vec![(start, "the column of starts"), (end, "the column of ends")],
            _ => Vec::new(),
        };
        for (own, what) in &own_columns {
            column.admit(&own.device, own.len, || (*what).into())?;
        }
        self.groups.as_ref().map_or(Ok(()), |groups| groups.check_against(column))?;
        // Only a window with columns of its own is tied to one length, and can be cached. A reach that was measured for
        // selected rows is not cached either, since it does not hold for others.
        if own_columns.is_empty() && self.groups.is_none() || rows.is_some() {
            return self.prepare(column, rows).map(Arc::new);
        }
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared.clone());
        }
        let prepared = Arc::new(self.prepare(column, None)?);
        Ok(self.prepared.get_or_init(|| prepared).clone())
    }

    /// Checks that the settings go together.
    pub(crate) fn check(&self) -> Result<()> {
        match (&self.kind, self.min_periods) {
            _ if self.step == 0 => Err(Error::ZeroStep),
            (&Kind::Rows(size), Some(min_periods)) if min_periods > size => {
                Err(Error::MinPeriods { min_periods, size })
            }
            (Kind::Rows(_) | Kind::Time(..), _) => Ok(()),
            _ if self.center || self.closed.is_some() => {
                Err(Error::BadWindow("`center` and `closed` apply only to `rows` and `time` windows".into()))
            }
            _ => Ok(()),
        }
    }

    fn prepare(&self, column: &AnyColumn, rows: Option<&Range<usize>>) -> Result<Resolved> {
        let (mut groups, mut keys, mut bounds) = (self.groups.clone(), None, Vec::new());
        let (start, end) = match &self.kind {
            Kind::Custom(start, end) => {
                bounds = check_bounds([start, end], groups.as_ref())?;
                (Edge::Given(bounds[0].pointer.cast()), Edge::Given(bounds[1].pointer.cast()))
            }
            _ => self.edges(column.len)?,
        };
        if let Some(order) = self.order() {
            let order = order.within(groups.as_ref())?;
            (groups, keys) = (order.groups, Some(order.keys));
        }
        let min_periods = self.min_periods.unwrap_or(match self.kind {
            Kind::Rows(size) | Kind::Forward(size) => size,
            Kind::Custom(..) => 0,
            _ => 1,
        });
        let frame = Frame {
            start,
            end,
            groups: Groups::starts(groups.as_ref()),
            min_periods,
            nominal_rows: self.nominal_rows()?,
        };
        let starts_by_own_row = matches!(start, Edge::Rows(..=0) | Edge::Key(..=0));
        let holds_own_row = starts_by_own_row && matches!(end, Edge::Rows(1..) | Edge::Key(1..));
        let moved = Groups::permutation(groups.as_ref());
        let places = moved.filter(|_| self.step > 1 || rows.is_some()).map(|moved| moved.places.list(&column.device));
        let places = places.transpose()?;
        // Interleaved groups scatter a range over the whole column.
        let rows = rows.filter(|_| moved.is_none()).cloned().unwrap_or(0..column.len);
        let reach = self.reach(frame, keys.as_ref(), column, rows)?;
        // Calls on other streams may read the places too.
        places.iter().try_for_each(|_| column.device.wait())?;
        Ok(Resolved { frame, groups, keys, step: self.step, places, reach, holds_own_row, _bounds: bounds })
    }

    fn reach(&self, frame: Frame, keys: Option<&Buffer>, column: &AnyColumn, rows: Range<usize>) -> Result<Reach> {
        if let Some(reach) = frame.reach().filter(|reach| self.groups.is_none() || reach.width() <= MEASURED_ABOVE) {
            return Ok(reach);
        }
        let keys = keys.map_or(std::ptr::null(), |keys| keys.pointer.cast());
        let task = MeasureReach { frame, keys, rows: column.len, start: rows.start, end: rows.end };
        // SAFETY: the frame and the keys were checked to have this column's rows and device, and `rows` lie within it.
        let [before, after, ..] = unsafe { column.device.run_task(task) }?;
        // The reach was measured at the ends of granules of rows, and with a step a tile's last row is not at one.
        let slack = if self.step > 1 { GRANULE } else { 0 };
        Ok(Reach { before: before as usize, after: after as usize + slack })
    }

    /// The rows of a window in a column that has no ends, if that is the same for every row.
    fn nominal_rows(&self) -> Result<usize> {
        const ENDLESS: i64 = 1 << 60;
        Ok(match self.edges(ENDLESS as usize)? {
            (Edge::Rows(start), Edge::Rows(end)) if start.abs().max(end.abs()) < ENDLESS => {
                (end - start).max(0) as usize
            }
            _ => NO_NOMINAL_LEN,
        })
    }

    /// The edges of any window but a custom one, over a column of `rows` rows.
    pub(super) fn edges(&self, rows: usize) -> Result<(Edge, Edge)> {
        let row = |offset: i128| Edge::Rows(offset.clamp(-(rows as i128), rows as i128) as i64);
        let key = |offset: i128| if offset.abs() >= FAR { row(offset) } else { Edge::Key(offset) };
        let closed = self.closed.unwrap_or_default();
        let (has_start, has_end) =
            (matches!(closed, Closed::Left | Closed::Both), matches!(closed, Closed::Right | Closed::Both));
        Ok(match &self.kind {
            &Kind::Rows(size) => {
                let size = size as i128;
                let last = if self.center || size == 0 { (size - 1).div_euclid(2) } else { 0 };
                (row(last - size + i128::from(!has_start)), row(last + i128::from(has_end)))
            }
            &Kind::Forward(size) => (row(0), row(size as i128)),
            Kind::Expanding | Kind::Custom(..) => (row(-FAR), row(1)),
            Kind::RowsBetween(preceding, following) => (row(-preceding.rows()?), row(following.rows()? + 1)),
            Kind::Time(order, span) => {
                let element = order.column.element;
                if element.is_float() {
                    return Err(Error::BadWindow(
                        "a time window needs integer or time keys; use `range_between` for floats".into(),
                    ));
                }
                let (down, up) = span.ticks(element, if self.center { 2 } else { 1 })?;
                if down < 0 {
                    return Err(Error::BadWindow("a time window's span cannot be negative".into()));
                }
                let end = match (self.center, has_end) {
                    (true, _) => key(if has_end { down + 1 } else { up }),
                    (false, true) => row(1),
                    (false, false) => key(0),
                };
                (key(if has_start { -down } else { 1 - up }), end)
            }
            Kind::RangeBetween(order, preceding, following) if order.column.element.is_float() => {
                // An infinite offset is unbounded; adding it to an infinite key would give NaN.
                let edge = |offset: f64, past_equal| {
                    if offset.is_finite() { Edge::FloatKey { offset, past_equal } } else { row(offset as i128) }
                };
                let float = |offset: &Offset| offset.float(order.column.element);
                (edge(-float(preceding)?, false), edge(float(following)?, true))
            }
            Kind::RangeBetween(order, preceding, following) => {
                let ticks = |offset: &Offset| offset.ticks(order.column.element, 1).map(|(down, _)| down);
                (key(-ticks(preceding)?), key(ticks(following)? + 1))
            }
        })
    }
}

/// Checks custom bounds, and gives the starts and the ends as `i64`s, with each group's rows together.
fn check_bounds(columns: [&AnyColumn; 2], groups: Option<&Groups>) -> Result<Vec<Buffer>> {
    let device = &columns[0].device;
    let (mut arranged, mut buffers) = (Vec::new(), Vec::new());
    let mut out = [std::ptr::null_mut(); 2];
    for (column, out) in columns.into_iter().zip(&mut out) {
        use ElementType::*;
        let element = match column.element {
            // A bound above `i64::MAX` then reads as negative, and is rightly refused.
            U64 => I64,
            integer @ (I8 | I16 | I32 | I64 | U8 | U16 | U32) => integer,
            found => {
                return Err(Error::WrongType {
                    what: "a column of bounds".into(),
                    expected: "an integer".into(),
                    found,
                });
            }
        };
        device.admit(&column.device, || "the column of ends".into())?;
        let column = Groups::arrange(groups, &AnyColumn { element, device: device.clone(), ..column.clone() })?;
        let buffer = if element == I64 { column.values.clone() } else { device.allocate(8 * column.len)? };
        if element != I64 {
            *out = buffer.pointer.cast();
        }
        buffers.push(buffer);
        arranged.push(column);
    }
    let sources = Groups::sources(groups, device)?;
    let source_rows = sources.as_ref().map_or(std::ptr::null(), |sources| sources.pointer.cast());
    let bounds = [0, 1].map(|side| arranged[side].as_keys(false));
    let task = CheckBounds { bounds, rows: columns[0].len, groups: Groups::starts(groups), source_rows, out };
    // SAFETY: both bounds, the groups and `out` have the same number of rows, on this device.
    match Findings::row(unsafe { device.run_task(task) }?[0]) {
        Some(row) => Err(Error::BadBounds { row }),
        None => Ok(buffers),
    }
}
