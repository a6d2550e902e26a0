//! Functions of a window's sorted values, written with the window's own methods and with a sort for each row.

use rolling::Result;
use rolling::prelude::*;

use crate::case;
use crate::harness::{Case, Data, last, milliseconds, record};

const SIZES: [usize; 3] = [11, 61, 251];

#[rolling_udf]
mod shared {
    use rolling::prelude::*;

    #[rolling_udf]
    pub fn hampel(w: Window<f64>) -> Masked<f64> {
        let (reading, median) = (w.current(), w.median());
        if (reading - median).abs() > w.median_deviation() * 1.4826 { median } else { reading }
    }

    #[rolling_udf]
    pub fn trimmed_mean(w: Window<f64>) -> f64 {
        let sorted = w.sorted();
        let cut = sorted.len() / 10;
        let kept = sorted.len() - 2 * cut;
        sorted.iter().skip(cut).take(kept).sum::<f64>() / kept as f64
    }

    /// The values are rounded, so that some are equal.
    #[rolling_udf]
    pub fn distinct(w: Window<f64>) -> i64 {
        w.map(|x| (x * 20.0).floor()).distinct() as i64
    }

    #[rolling_udf]
    pub fn rank(w: Window<f64>) -> Masked<f64> {
        w.rank()
    }
}

#[rolling_udf]
mod each_row {
    use rolling::prelude::*;

    #[rolling_udf]
    pub fn hampel(w: Window<f64>) -> Masked<f64> {
        let (reading, median) = (w.current(), w.median());
        let centre = median.unwrap_or(0.0);
        let mut distances: Scratch<f64, 256> = w.valid().map(|x| (x - centre).abs()).collect();
        let count = distances.len();
        let (below, &mut high, _) = distances.select_nth_unstable_by(count / 2, f64::total_cmp);
        let low = if count.is_multiple_of(2) { below.iter().copied().fold(0.0, f64::max) } else { high };
        if (reading - median).abs() > (low + 0.5 * (high - low)) * 1.4826 { median } else { reading }
    }

    #[rolling_udf]
    pub fn trimmed_mean(w: Window<f64>) -> f64 {
        let mut sorted: Scratch<f64, 256> = w.valid().collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let cut = sorted.len() / 10;
        let kept = &sorted[cut..sorted.len() - cut];
        kept.iter().sum::<f64>() / kept.len() as f64
    }
}

pub fn all(device: &Device, rows: usize) -> Result<()> {
    // A sort for each row would take minutes over the suite's usual column.
    let data = Data::new(device, rows / 8, 0.0)?;
    let time = |way: &str, case: &Case| {
        SIZES.into_iter().try_for_each(|size| {
            record("order", &format!("{} {way}", case.name), size, data.time_rows(case, size)?);
            Ok::<(), rolling::Error>(())
        })
    };
    for (new, old) in
        [(case!(shared::hampel), case!(each_row::hampel)), (case!(shared::trimmed_mean), case!(each_row::trimmed_mean))]
    {
        // Each way is checked against the other.
        time("shared", &Case { on_host: old.on_host, ..new })?;
        time("sorting each row", &Case { on_host: new.on_host, ..old })?;
    }
    time("shared", &case!(shared::distinct))?;
    time("shared", &case!(shared::rank))?;

    let expanding = || crate::reductions::median::apply(&data.x, &Rolling::expanding());
    assert_eq!(Some(last(&expanding()?)?), Window::from(&data.host[0][..]).median().get());
    record("order", "median", "expanding", milliseconds(expanding)?);
    Ok(())
}
