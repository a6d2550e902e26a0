//! Finds the window of each output of a CPU's tile. A *span* is one such window, in the tile's own row numbers.

use std::ops::Range;

use rolling_kernels::{Cursor, Extent, Frame, Launch, Span};

/// The windows of consecutive outputs. Equal windows one row apart are `Regular`, and only the first is stored.
#[derive(Clone, Copy)]
pub(super) enum Spans<'a> {
    Regular(Span<usize>),
    Listed(&'a [Span<usize>]),
}

impl<'a> Spans<'a> {
    /// # Safety
    /// The frame and the extent's keys are the launch's. The outputs are some of its own, at least one, and the extent
    /// holds their rows.
    pub unsafe fn find(
        launch: &Launch,
        frame: &Frame,
        extent: Extent<usize>,
        outputs: Range<usize>,
        room: &'a mut [std::mem::MaybeUninit<Span<usize>>],
    ) -> Self {
        let mut cursor = Cursor::new(frame, extent);
        // SAFETY: only the first and the last output are asked for; both exist, and the extent holds their rows.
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
        // SAFETY: each output exists and has its row in the extent, and all of `room` is written before it is read.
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
