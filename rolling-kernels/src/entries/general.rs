//! The tiled kernel for any windows. Neighbouring rows whose windows overlap run as crews. The others, such as the
//! first few of a group, are listed and then spread over the threads, so that they hold up no crew.

use core::convert::identity;
use core::sync::atomic::{AtomicU32, Ordering};

use super::rows::ThreadRows;
use super::{BlockOutputs, Form, TiledLayout};
use crate::arena::Arena;
use crate::frame::TileFrame;
use crate::hint::{keep_rolled, small};
use crate::launch::Launch;
use crate::lockstep::Scene;
use crate::results::Results;
use crate::tables::Plan;
use crate::team::Block;
use crate::udf::{Start, Udf, Visitor};
use rolling_core::internal::low_bits;

/// A block whose windows reach outside its tile stores nothing, and a later pass computes its outputs.
pub struct General<'a, B>(B, &'a Launch);

impl<'a, B: Block> General<'a, B> {
    /// # Safety
    /// The launch meets the terms of `Launch` and has no picks, and shared memory has room for the layout.
    #[inline(always)]
    pub unsafe fn run<U: Udf>(block: B, launch: &'a Launch) {
        U::lower(Self(block, launch));
    }
}

impl<U: Udf, B: Block> Visitor<U> for General<'_, B> {
    type Result = ();

    #[inline(always)]
    fn visit<P, F, G>(self, plan: P, begin: G)
    where
        P: Plan<U::Params>,
        F: Future<Output = U::Output>,
        G: Fn(Start<U, P>) -> F + Copy,
    {
        let (Self(block, launch), crews) = (self, const { Form::<U, P, F>::crews(false, true) });
        // SAFETY: only `run` makes this visitor, so the launch is valid and shared memory has room for the layout.
        // Spans are cut to the tile, each slot is filled by one thread at a time, and the list has room for every slot.
        // Syncs separate loading, the crews, the listed rows and storing.
        unsafe {
            let per_thread = crews.rows(launch);
            let Some(outputs) = BlockOutputs::claim(block, launch, per_thread as usize, true) else { return };
            let TiledLayout::<U, P> { results, mut tile, tables, frame, left_over: (listed, list) } =
                TiledLayout::new(&mut Arena::new(block.shared()), launch, None, launch.variant().nulls, outputs, 0);
            let frame = TileFrame::new(frame, tile.extent, launch, outputs.first, outputs.count);
            tile.load(
                block,
                launch,
                #[inline(always)]
                || {
                    if !launch.keys.is_null() {
                        block.fetch(
                            launch.keys.add(tile.extent.origin).cast(),
                            tile.extent.keys.cast_mut().cast(),
                            tile.extent.len as usize,
                            8,
                        );
                    }
                    frame.load(
                        block,
                        #[inline(always)]
                        || outputs.frame(launch),
                    );
                    block.spread(1, |_| *listed = 0);
                },
            );
            frame.search(block, launch);
            tile.0.nominal_rows = frame.frame().nominal_rows;
            tables.build(block, plan, &tile);
            let results = Results::new(results, outputs.capacity);
            let scene = Scene::in_block(&tile, results, frame.frame().min_periods);
            let is_alone = launch.variant().is_alone;
            let (rows, is_only_pass) = (
                ThreadRows::<U, u32, P, G> { scene, summaries: tables.summaries(plan, &tile), begin, is_alone },
                launch.done.is_null(),
            );

            let run_crews = identity(
                #[inline(always)]
                |thread: u32| {
                    let (first, mut done, mut left_over) = (small(thread * per_thread), 0, 0u32);
                    while done < per_thread && first + done < outputs.count {
                        keep_rolled();
                        let slot = small(first + done);
                        let (spans, found) = frame.windows(slot, crews.size);
                        if !is_only_pass && !frame.are_whole(&spans, crews.size) {
                            return false;
                        }
                        let unfound = low_bits(crews.size as u32) & !low_bits(found);
                        left_over |= (unfound | rows.run_overlapping(block, |r| spans[r], slot as usize)) << done;
                        done += crews.size as u32;
                    }
                    left_over &= low_bits(outputs.count.saturating_sub(first));
                    if left_over != 0 {
                        let mut place =
                            AtomicU32::from_ptr(listed).fetch_add(left_over.count_ones(), Ordering::Relaxed);
                        while left_over != 0 {
                            keep_rolled();
                            *list.add(place as usize) = (first + left_over.trailing_zeros()) as u16;
                            (place, left_over) = (place + 1, left_over & (left_over - 1));
                        }
                    }
                    true
                },
            );
            if const { Form::<U, P, F>::RUNS_CREWS } && !block.every_thread(run_crews) {
                return;
            }
            let run_rest = identity(
                #[inline(always)]
                |mut index: u32| {
                    while index < if Form::<U, P, F>::RUNS_CREWS { *listed } else { outputs.count } {
                        keep_rolled();
                        let slot = if Form::<U, P, F>::RUNS_CREWS { (*list.add(index as usize)).into() } else { index };
                        let (spans, _) = frame.windows(slot, 1);
                        if !is_only_pass && !frame.are_whole(&spans, 1) {
                            return false;
                        }
                        rows.run_one(spans[0], slot as usize);
                        index += block.threads();
                    }
                    true
                },
            );
            if block.every_thread(run_rest) {
                outputs.store::<U>(block, launch, results);
                outputs.mark_done(block, launch);
            }
        }
    }
}
