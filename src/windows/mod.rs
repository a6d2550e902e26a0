//! `Rolling`, with which a user says which rows each window holds, and the groups, keys and offsets that go into one.

#[cfg(feature = "arrow")]
mod arrow;
mod groups;
mod labels;
mod offset;
mod order;
mod piece;
mod resolve;
mod sort;

use std::sync::{Arc, OnceLock};

pub use groups::Groups;
pub(crate) use groups::Permutation;
pub use offset::Offset;
pub use order::Order;
pub(crate) use piece::Edges;
pub use piece::Overlap;
pub(crate) use resolve::Resolved;

use crate::buffer::bytes_of;
use crate::column::Nulls;
use crate::{AnyColumn, Device, Result};

/// Which ends of its interval a window includes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Closed {
    /// `(start, end]`
    #[default]
    Right,
    /// `[start, end)`
    Left,
    /// `[start, end]`
    Both,
    /// `(start, end)`
    Neither,
}

/// The window that a function is applied over.
#[cfg_attr(doc, doc = include_str!("../../docs/windows.md"))]
#[derive(Clone, Debug)]
pub struct Rolling {
    pub(crate) kind: Kind,
    pub(crate) center: bool,
    pub(crate) closed: Option<Closed>,
    pub(crate) step: usize,
    pub(crate) min_periods: Option<usize>,
    pub(crate) groups: Option<Groups>,
    /// Caches what was worked out from the window's own columns. It is in an `Arc` because each call takes a clone.
    prepared: Arc<OnceLock<Arc<Resolved>>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Rows(usize),
    Forward(usize),
    Expanding,
    RowsBetween(Offset, Offset),
    Time(Order, Offset),
    RangeBetween(Order, Offset, Offset),
    Custom(AnyColumn, AnyColumn),
}

impl Rolling {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind, center: false, closed: None, step: 1, min_periods: None, groups: None, prepared: Arc::default() }
    }

    /// The current row and the `size - 1` before it. `min_periods` defaults to `size`.
    pub fn rows(size: usize) -> Self {
        Self::new(Kind::Rows(size))
    }

    /// The current row and the `size - 1` after it. `min_periods` defaults to `size`.
    pub fn forward(size: usize) -> Self {
        Self::new(Kind::Forward(size))
    }

    /// Every row up to the current one. `min_periods` defaults to 1.
    pub fn expanding() -> Self {
        Self::new(Kind::Expanding)
    }

    /// Every row of the current one's group, or of the column if there are no groups. `min_periods` defaults to 1.
    pub fn all() -> Self {
        Self::rows_between(Offset::UNBOUNDED, Offset::UNBOUNDED)
    }

    /// SQL's `ROWS BETWEEN preceding PRECEDING AND following FOLLOWING`. Either may be negative or
    /// [`Offset::UNBOUNDED`]. `min_periods` defaults to 1.
    pub fn rows_between(preceding: impl Into<Offset>, following: impl Into<Offset>) -> Self {
        Self::new(Kind::RowsBetween(preceding.into(), following.into()))
    }

    /// The rows up to the current one whose keys are within `span` of its key, as in pandas. `span` is a
    /// [`Duration`](std::time::Duration) for dates and timestamps, and a number for integers. `min_periods` defaults to
    /// 1.
    pub fn time(order: &Order, span: impl Into<Offset>) -> Self {
        Self::new(Kind::Time(order.clone(), span.into()))
    }

    /// SQL's `RANGE BETWEEN preceding PRECEDING AND following FOLLOWING`, which takes all tied rows or none. Either may
    /// be negative or [`Offset::UNBOUNDED`]. `min_periods` defaults to 1.
    pub fn range_between(order: &Order, preceding: impl Into<Offset>, following: impl Into<Offset>) -> Self {
        Self::new(Kind::RangeBetween(order.clone(), preceding.into(), following.into()))
    }

    /// The rows `start[i]..end[i]` for row `i`, counted from the first row of its group. Both are integer columns.
    /// `min_periods` defaults to 0.
    pub fn custom(start: &impl AsRef<AnyColumn>, end: &impl AsRef<AnyColumn>) -> Self {
        Self::new(Kind::Custom(start.as_ref().clone(), end.as_ref().clone()))
    }

    pub(crate) fn order(&self) -> Option<&Order> {
        match &self.kind {
            Kind::Time(order, _) | Kind::RangeBetween(order, ..) => Some(order),
            _ => None,
        }
    }

    /// The window's own groups, or else those of its order.
    pub(crate) fn effective_groups(&self) -> Option<&Groups> {
        self.groups.as_ref().or(self.order().and_then(|order| order.groups.as_ref()))
    }

    /// Changes a setting, and forgets what was worked out for the old one.
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self.prepared = Arc::default();
        self
    }

    /// The same window over other rows, with their groups. If it has keys, `keys` are theirs, as `Order` stores them.
    pub(crate) fn over(&self, device: &Device, groups: Option<Groups>, keys: &[i64]) -> Result<Self> {
        let mut window = self.clone().with(|window| window.groups = groups.clone());
        if let Kind::Time(order, _) | Kind::RangeBetween(order, ..) = &mut window.kind {
            let (keys, rows) = (device.store(bytes_of(keys))?, keys.len());
            // Only this column's type and length are used, so its values need not be the original ones.
            order.column = AnyColumn::new(device, order.column.element, rows, keys.clone(), Nulls::None);
            (order.keys, order.groups) = (keys, groups);
        }
        Ok(window)
    }

    /// A row whose window has fewer observations is null, and the function is not called for it.
    #[must_use]
    pub fn min_periods(self, min_periods: usize) -> Self {
        self.with(|rolling| rolling.min_periods = Some(min_periods))
    }

    /// Centres a [`rows`](Self::rows) or [`time`](Self::time) window on the current row.
    #[must_use]
    pub fn center(self) -> Self {
        self.with(|rolling| rolling.center = true)
    }

    /// Which ends a [`rows`](Self::rows) or [`time`](Self::time) window includes.
    #[must_use]
    pub fn closed(self, closed: Closed) -> Self {
        self.with(|rolling| rolling.closed = Some(closed))
    }

    /// Computes only rows 0, `step`, 2 `step` and so on of the input.
    #[must_use]
    pub fn step(self, step: usize) -> Self {
        self.with(|rolling| rolling.step = step)
    }

    /// Keeps each window within its row's group. Results stay in the input's order.
    #[must_use]
    pub fn groups(self, groups: &Groups) -> Self {
        self.with(|rolling| rolling.groups = Some(groups.clone()))
    }
}
