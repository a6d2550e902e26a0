//! Chooses a function's walk by timing each one on a few rows. Which is fastest depends on whether the optimiser
//! vectorised the function's loops, and only the clock can tell that.

use std::sync::RwLock;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rolling_kernels::GRANULE;

use super::{Tiles, Walk, vector_crew};
use crate::host::fork::PerProcess;
use crate::host::interrupt;

/// Calls that are taken to have the same fastest walk. They agree in their function, the logarithm of their windows'
/// width, whether they may have nulls, and whether all their windows are alike.
type Case = (usize, u32, bool, bool);

static FASTEST: PerProcess<RwLock<HashMap<Case, Walk>>> = PerProcess::new();

pub(super) fn fastest(tiles: &Tiles) -> Walk {
    let Tiles { program, launch, .. } = *tiles;
    if program.footprint.loops == 0 || launch.outputs < 4 * GRANULE || !vector_crew::are_available() {
        return Walk::Alone;
    }
    let is_regular = launch.fixed && launch.step == 1;
    let case = (program.run_tile as usize, launch.reach.width().ilog2(), launch.nulls, is_regular);
    if let Some(walk) = FASTEST.get().read().ok().and_then(|known| known.get(&case).copied()) {
        return walk;
    }
    // The middle rows are timed, since the windows of the first ones are cut short.
    let first = launch.outputs / 2 / GRANULE * GRANULE;
    let mut times = [Walk::Alone, Walk::Abreast, Walk::Staggered].map(|walk| (Duration::MAX, walk));
    for round in 0..3 {
        let best = times.iter().map(|(time, _)| *time).min().unwrap_or_default();
        // The first round also warms the caches. A walk that is slow, or far behind the best, is not timed again.
        for (time, walk) in
            times.iter_mut().filter(|(time, _)| round == 0 || *time < Duration::from_millis(2).min(best * 20))
        {
            let start = Instant::now();
            // A run that did not finish proves nothing. The call itself will meet the same failure, and report it.
            if tiles.run(first..first + GRANULE, Some(*walk)).is_some()
                || tiles.failure.get().is_some()
                || interrupt::is_requested()
            {
                return Walk::Alone;
            }
            *time = start.elapsed().min(*time);
        }
    }
    let (_, walk) = times.into_iter().min_by_key(|(time, _)| *time).unwrap_or(times[0]);
    if let Ok(mut known) = FASTEST.get().write() {
        known.insert(case, walk);
    }
    walk
}
