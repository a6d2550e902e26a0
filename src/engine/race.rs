//! Chooses among forms of a function that give the same bits, by timing each on a few rows. Which is fastest depends on
//! what the optimiser made of them and on the data, and only the clock can tell that.

use std::sync::RwLock;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rolling_kernels::Launch;

use crate::Program;
use crate::host::fork::PerProcess;

/// A form that takes this long, or this many times the best, is not timed again.
const SLOW: Duration = Duration::from_millis(2);
const FAR_BEHIND: u32 = 20;

const ROUNDS: usize = 3;

/// Launches that are taken to have the same fastest form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Case {
    function: usize,
    /// The logarithm of the windows' width.
    width: u32,
    nulls: bool,
    /// Whether all the windows are alike.
    is_regular: bool,
    /// On a GPU, its processors and the logarithm of the outputs that they share.
    gpu: Option<(usize, u32)>,
}

impl Case {
    pub fn of(program: &Program, launch: &Launch, gpu: Option<(usize, u32)>) -> Self {
        let (width, is_regular) = (launch.reach.width().ilog2(), launch.fixed && launch.step == 1);
        Self { function: program.run_tile as usize, width, nulls: launch.nulls, is_regular, gpu }
    }
}

static WINNERS: PerProcess<RwLock<HashMap<Case, usize>>> = PerProcess::new();

/// The index of the form that has won in this case, if it has been timed.
pub(super) fn winner(case: Case) -> Option<usize> {
    WINNERS.get().read().ok()?.get(&case).copied()
}

/// Times `finishes` for each index below `forms`, and gives and remembers the fastest. A run that does not finish proves
/// nothing, so the first form is then given; the call itself will meet the same failure, and report it.
pub(super) fn run(case: Case, forms: usize, mut finishes: impl FnMut(usize) -> bool) -> usize {
    let mut times = vec![Duration::MAX; forms];
    for round in 0..ROUNDS {
        // The first round also warms the caches.
        let limit = times.iter().min().and_then(|best| best.checked_mul(FAR_BEHIND)).unwrap_or(SLOW).min(SLOW);
        for (form, time) in times.iter_mut().enumerate().filter(|(_, time)| round == 0 || **time < limit) {
            let start = Instant::now();
            if !finishes(form) {
                return 0;
            }
            *time = start.elapsed().min(*time);
        }
    }
    let fastest = (0..forms).min_by_key(|&form| times[form]).unwrap_or(0);
    if let Ok(mut winners) = WINNERS.get().write() {
        winners.insert(case, fastest);
    }
    fastest
}
