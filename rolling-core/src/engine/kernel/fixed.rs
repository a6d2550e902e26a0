//! The tiled kernel for windows at fixed offsets, without groups or steps.

use super::rows::ThreadRows;
use super::{Form, Share, TiledLayout};
use crate::engine::abi::Launch;
use crate::engine::arena::Arena;
use crate::engine::frame::Span;
use crate::engine::hint::{limit_registers, small};
use crate::engine::lockstep::Scene;
use crate::engine::output::Results;
use crate::engine::params::Params;
use crate::engine::plan::Plan;
use crate::engine::team::Block;
use crate::engine::udf::{Start, Udf, Visitor};

pub struct Fixed<'a, B, const NULLS: bool>(B, &'a Launch);

impl<'a, B: Block, const NULLS: bool> Fixed<'a, B, NULLS> {
    /// # Safety
    /// The launch is sound and `fixed`, with no step or picks, and its reach holds every window; `launch.nulls` is
    /// `NULLS`; shared memory has room for the layout.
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
        limit_registers(const { Form::<U, P, F>::registers(true, NULLS) });
        // SAFETY: `run`'s promise. Spans stay inside the tile, each thread fills its own slots, and syncs part
        // loading, computing and storing.
        unsafe {
            let per_thread = crews.rows(launch);
            let Some(share) = Share::claim(block, launch, per_thread as usize, false) else { return };
            let frame = share.frame(launch);
            let (start, end) = frame.offsets().map_or((0, 0), |(start, end)| (start as i32, end as i32));
            let TiledLayout::<U, P> { results, tile, tables, .. } = TiledLayout::new(&mut Arena::new(block.shared()), launch, Some(crews), NULLS, share, end - 1);
            tile.assume_allocated();
            tile.load(block, launch);
            tables.build(block, plan, &tile);
            let (results, first_row) = (Results::new(results, share.capacity), (share.first - tile.extent.origin) as u32);
            block.each_thread(|thread| {
                let first = small(thread * per_thread);
                if first >= share.count {
                    return;
                }
                let scene = Scene::in_block(&tile, results, frame.min_periods);
                let rows = ThreadRows::<U, u32, P, G> { scene, summaries: tables.summaries(plan, &tile), begin };
                let (len, row) = (tile.extent.len as i32, (first_row + first) as i32);
                let inside = row + start >= 0 && row + end + per_thread as i32 <= len + 1;
                // Without nulls these rows are all called, and saying so leaves the walks with nothing to check.
                let is_plain = inside && first + per_thread <= share.count && (NULLS || (end - start) as usize >= rows.scene.min_periods);
                if const { <U::Params>::WINDOWS > 0 && Form::<U, P, F>::SHARES } && block.agree(is_plain) {
                    let window = Span { start: (row + start) as u32, end: (row + end) as u32, row: row as u32 };
                    let scene = Scene { min_periods: if NULLS { rows.scene.min_periods } else { 0 }, ..rows.scene };
                    ThreadRows { scene, ..rows }.run_fixed::<NULLS>(block, window, per_thread, first as usize);
                } else {
                    let span = |r: usize| {
                        let row = first_row + first + r as u32;
                        let edge = |offset: i32| small((row as i32 + offset).max(0).min(len) as u32);
                        Span { start: edge(start), end: edge(end), row }
                    };
                    rows.run_apart(span, per_thread.min(share.count - first) as usize, first as usize);
                }
            });
            block.sync();
            share.store(block, launch, results);
        }
    }
}
