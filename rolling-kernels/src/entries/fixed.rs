//! The tiled kernel for windows at fixed offsets from their rows, without groups or steps. Each thread runs consecutive
//! rows as crews. Rows near the ends of the column, and all rows of a function that gains nothing from crews, are
//! spread over the threads one by one.

use super::rows::ThreadRows;
use super::{BlockOutputs, Form, TiledLayout};
use crate::arena::Arena;
use crate::frame::Span;
use crate::hint::small;
use crate::launch::Launch;
use crate::lockstep::Scene;
use crate::results::Results;
use crate::tables::Plan;
use crate::team::Block;
use crate::udf::{Start, Udf, Visitor};

pub struct Fixed<'a, B, const NULLS: bool>(B, &'a Launch);

impl<'a, B: Block, const NULLS: bool> Fixed<'a, B, NULLS> {
    /// # Safety
    /// The launch meets the terms of `Launch` and is `fixed`, with no step or picks, and its reach holds every window;
    /// `launch.nulls` is `NULLS`; shared memory has room for the layout.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(block: B, launch: &'a Launch) {
        U::lower(Self(block, launch));
    }
}

impl<U: Udf, B: Block, const NULLS: bool> Visitor<U> for Fixed<'_, B, NULLS> {
    type Result = ();

    #[inline(always)]
    fn visit<P, F, G>(self, plan: P, begin: G)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        G: Fn(Start<U, P>) -> F + Copy,
    {
        let (Self(block, launch), crews) = (self, const { Form::<U, P, F>::crews(true, NULLS) });
        // SAFETY: only `run` makes this visitor, so the launch is valid and shared memory has room for the layout. The
        // reach keeps spans inside the tile, each slot is filled by one thread, and syncs separate loading, computing
        // and storing.
        unsafe {
            let per_thread = crews.rows(launch);
            let Some(outputs) = BlockOutputs::claim(block, launch, per_thread as usize, false) else { return };
            let frame = outputs.frame(launch);
            let (start, end) = frame.offsets().map_or((0, 0), |(start, end)| (start as i32, end as i32));
            let TiledLayout::<U, P> { results, mut tile, tables, .. } =
                TiledLayout::new(&mut Arena::new(block.shared()), launch, Some(crews), NULLS, outputs, end - 1);
            tile.0.nominal_rows = frame.nominal_rows;
            tile.load(block, launch, || {});
            tables.build(block, plan, &tile);
            let (results, first_row) =
                (Results::new(results, outputs.capacity), (launch.origin + outputs.first - tile.extent.origin) as u32);
            let scene = Scene::in_block(&tile, results, frame.min_periods);
            let is_alone = launch.variant().is_alone;
            let (rows, len) = (
                ThreadRows::<U, u32, P, G> { scene, summaries: tables.summaries(plan, &tile), begin, is_alone },
                tile.extent.len as i32,
            );
            // Whether all the rows of the thread that starts at this slot have whole windows that are not empty.
            // Without nulls it also requires `min_periods`, so that the crews need not test that for each row.
            let is_plain = |first: u32| {
                let row = (first_row + first) as i32;
                Form::<U, P, F>::RUNS_CREWS
                    & (start < end)
                    & (row + start >= 0)
                    & (row + end + per_thread as i32 <= len + 1)
                    & (first + per_thread <= outputs.count)
                    & (NULLS || (end - start) as usize >= rows.scene.min_periods)
            };
            block.each_thread(
                #[inline(always)]
                |thread| {
                    let first = small(thread * per_thread);
                    if const { Form::<U, P, F>::RUNS_CREWS } && is_plain(first) {
                        let row = (first_row + first) as i32;
                        let window = Span { start: (row + start) as u32, end: (row + end) as u32, row: row as u32 };
                        let scene = Scene { min_periods: if NULLS { rows.scene.min_periods } else { 0 }, ..rows.scene };
                        ThreadRows { scene, ..rows }.run_fixed::<NULLS>(block, window, per_thread, first as usize);
                    }
                },
            );
            if !(is_plain(0) & is_plain(outputs.capacity as u32 - per_thread)) {
                block.spread(
                    outputs.count as usize,
                    #[inline(always)]
                    |slot| {
                        let row = first_row + slot as u32;
                        let edge = |offset: i32| small((row as i32 + offset).max(0).min(len) as u32);
                        if !is_plain(slot as u32 / per_thread.max(1) * per_thread) {
                            rows.run_one(Span { start: edge(start), end: edge(end), row }, slot);
                        }
                    },
                );
            }
            block.sync();
            outputs.store::<U>(block, launch, results);
        }
    }
}
