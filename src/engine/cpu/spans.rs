//! The windows of a tile's outputs.

use std::ops::Range;

use rolling_kernels::{Cursor, Extent, Frame, Launch, Span};

/// Consecutive outputs. Equal windows one row apart are not listed, since the first says it all.
#[derive(Clone, Copy)]
pub(super) enum Spans<'a> {
    Regular(Span<usize>),
    Listed(&'a [Span<usize>]),
}

impl<'a> Spans<'a> {
    /// # Safety
    /// The frame is the launch's, and the extent holds the outputs' rows.
    pub unsafe fn find(
        launch: &Launch,
        frame: &Frame,
        extent: Extent<usize>,
        outputs: Range<usize>,
        room: &'a mut [std::mem::MaybeUninit<Span<usize>>],
    ) -> Self {
        let mut cursor = Cursor::new(frame, extent);
        // SAFETY: the caller's promise.
        let mut window = |output| unsafe { cursor.window(launch.row_of(output) - extent.origin) };
        if let (Some((start, end)), 1, true) = (frame.offsets(), launch.step, launch.picks.is_null()) {
            // If neither the first window nor the last is cut short, and they are in one group, none between is.
            let (first, last) = (window(outputs.start), window(outputs.end - 1));
            let is_full =
                |span: Span<usize>| span.start as i64 == span.row as i64 + start && span.size() as i64 == end - start;
            if is_full(first) && is_full(last) && cursor.group().start <= first.row {
                return Self::Regular(first);
            }
        }
        let room = &mut room[..outputs.len()];
        // SAFETY: the caller's promise, and every place is written.
        unsafe {
            room.iter_mut()
                .zip(outputs)
                .for_each(|(place, output)| _ = place.write(cursor.window(launch.row_of(output) - extent.origin)));
            Self::Listed(room.assume_init_ref())
        }
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> Span<usize> {
        match self {
            Self::Regular(first) => first.shifted(index),
            Self::Listed(spans) => spans[index],
        }
    }

    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        match self {
            Self::Regular(first) => Self::Regular(first.shifted(count)),
            Self::Listed(spans) => Self::Listed(&spans[count..]),
        }
    }
}
