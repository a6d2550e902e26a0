//! Chooses how to walk a function's loops by timing each way on a few rows. Whether a loop vectorises is the
//! optimiser's decision, and nothing but the clock reveals it.

use std::sync::RwLock;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rolling_kernels::GRANULE;

use super::{Tiles, Walk, vector_crew};
use crate::host::fork::PerProcess;
use crate::host::interrupt;

/// A function, the size of its windows to a power of two, and whether it meets nulls or irregular windows.
type Entrant = (usize, u32, bool, bool);

static WINNERS: PerProcess<RwLock<HashMap<Entrant, Walk>>> = PerProcess::new();

pub(super) fn fastest(tiles: &Tiles) -> Walk {
    let Tiles { program, launch, .. } = *tiles;
    if program.footprint.loops == 0 || launch.outputs < 4 * GRANULE || !vector_crew::are_available() {
        return Walk::Alone;
    }
    let is_regular = launch.fixed && launch.step == 1;
    let entrant = (program.run_tile as usize, launch.reach.width().ilog2(), launch.nulls, is_regular);
    if let Some(winner) = WINNERS.get().read().ok().and_then(|winners| winners.get(&entrant).copied()) {
        return winner;
    }
    // Not the first rows, whose windows are cut short.
    let first = launch.outputs / 2 / GRANULE * GRANULE;
    let mut times = [Walk::Alone, Walk::Abreast, Walk::Staggered].map(|walk| (Duration::MAX, walk));
    for round in 0..3 {
        let best = times.iter().map(|(time, _)| *time).min().unwrap_or_default();
        // The first round warms the caches, and is all that a long or hopeless run gets.
        for (time, walk) in
            times.iter_mut().filter(|(time, _)| round == 0 || *time < Duration::from_millis(2).min(best * 20))
        {
            let start = Instant::now();
            if tiles.run(first..first + GRANULE, Some(*walk)).is_some()
                || tiles.failure.get().is_some()
                || interrupt::is_requested()
            {
                return Walk::Alone;
            }
            *time = start.elapsed().min(*time);
        }
    }
    let (_, winner) = times.into_iter().min_by_key(|(time, _)| *time).unwrap_or(times[0]);
    if let Ok(mut winners) = WINNERS.get().write() {
        winners.insert(entrant, winner);
    }
    winner
}
