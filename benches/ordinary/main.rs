//! Times the tests' ordinary functions, lowered and as written, and checks that the two forms agree.
//! `ordinary_peers.py` sets the output beside hand-written loops.
//!
//! Arguments name the functions to run. `--nulls` makes 1% of the rows null, and `--rows=N` sets their number.

/// Takes the place of the tests' macro: each of its lines becomes a function that times that call.
macro_rules! agrees_with_plain_rust {
    ($test:ident: $($function:ident)::+($($window:ident: $ty:ty),+; $($other:expr),*) $(within $tolerance:literal)?) => {
        pub fn $test(cell: &mut $crate::cell::Cell) -> rolling::Result<()> {
            let mut inputs = cell.inputs();
            $(let $window = inputs.next::<$ty>()?;)+
            let call = $($function)::+::call($(&$window,)+ $($other,)* &cell.window());
            cell.measure(call.into(), 0.0 $(+ $tolerance)?)
        }
    };
}

mod cell;
mod data;
#[path = "../../tests/generated/src/ordinary.rs"]
#[allow(clippy::all, reason = "they are written as users write")]
mod ordinary;
#[path = "../suite/timing.rs"]
mod timing;

use cell::Cell;
use data::Data;
use rolling::{Device, Error, Result};

type Case = (&'static str, fn(&mut Cell) -> Result<()>);

macro_rules! cases {
    ($($test:ident,)*) => { &[$((stringify!($test).split_at("test_".len()).1, ordinary::$test)),*] };
}

/// One that is missing here is reported as dead code.
#[rustfmt::skip]
const CASES: &[Case] = cases![
    test_ema, test_while_let, test_rev_idx, test_pairs_slice, test_kendall, test_entropy, test_closure_mut,
    test_match_guard, test_label_block, test_shadow, test_infer_sum, test_checked, test_hash, test_rms32,
    test_gen_float_f64, test_gen_float_f32, test_vwap, test_flags, test_fir_idx, test_ohlc, test_div_guard,
    test_lookup_guard, test_zscore, test_meanabsdev, test_slope, test_argmax, test_streak, test_rposition, test_peaks,
    test_inclusive, test_halves, test_inside_then, test_helper, test_enum_state, test_irls, test_decay, test_named_map,
    test_peekable, test_sum_option, test_fold_array, test_step_skip, test_widened, test_iqr, test_hypot, test_mut_param,
    test_assert, test_cycle, test_range_zip, test_push, test_shortcirc, test_rem, test_array_fn, test_with_macro,
    test_is_sorted, test_red_local, test_mod_trait,
];

/// These get fewer rows at long windows, since one of their forms costs about the square of the window's size.
const QUADRATIC: [&str; 3] = ["kendall", "push", "iqr"];

fn main() -> Result<()> {
    let device = Device::auto()?;
    let (mut rows, short_window) = if device.ordinal().is_some() { (1 << 24, 32) } else { (1 << 18, 8) };
    let (mut has_nulls, mut asked) = (false, Vec::new());
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        if word == "--nulls" {
            has_nulls = true;
        } else if let Some(Ok(number)) = word.strip_prefix("--rows=").map(str::parse) {
            rows = number;
        } else {
            let unknown = || Error::BadArgument(format!("`{word}` is not a function, `--nulls` or `--rows=N`"));
            asked.push(*CASES.iter().find(|(name, _)| *name == word).ok_or_else(unknown)?);
        }
    }
    println!("# {device}\n{}", cell::HEADINGS);
    let mut data = Data::new(device, rows, has_nulls);
    for &(name, time) in if asked.is_empty() { CASES } else { &asked } {
        for size in [10_usize, 60, 250] {
            let divisor = if QUADRATIC.contains(&name) { (size / short_window).next_power_of_two() } else { 1 };
            time(&mut Cell { name, size, rows: rows / divisor, data: &mut data })?;
        }
    }
    Ok(())
}
