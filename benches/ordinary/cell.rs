//! Times, checks and prints one function at one window size.

use rolling::{AnyCall, AnyColumn, ElementType, Result, Rolling};

use crate::data::{Data, Inputs};
use crate::timing::milliseconds;

/// `fast_path` tells whether the function has a rewritten form, and `strategy` how this call runs.
pub const HEADINGS: &str = "function\twindow\trows\tnulls\tlowered\tas_written\tgain\tfast_path\tstrategy\tchecksum";

/// This many results are checked at the start, in the middle and at the end. Reading them all would take most of a run.
const CHECKED_ROWS: usize = 1 << 14;

pub struct Cell<'a> {
    pub name: &'static str,
    pub size: usize,
    pub rows: usize,
    pub data: &'a mut Data,
}

impl Cell<'_> {
    pub fn inputs(&mut self) -> Inputs<'_> {
        self.data.inputs(self.rows)
    }

    pub fn window(&self) -> Rolling {
        Rolling::rows(self.size).min_periods(1)
    }

    /// The results of the two forms may differ by `tolerance`, or by what regrouping a sum can change.
    pub fn measure(&self, lowered: AnyCall, tolerance: f64) -> Result<()> {
        let Self { name, size, rows, data } = self;
        let as_written = lowered.clone().as_written();
        let (results, expected) = (checked_rows(&lowered.run()?)?, checked_rows(&as_written.run()?)?);
        let explanation = lowered.explain()?;
        let tolerance = if explanation.shared_reductions > 0 { tolerance.max(1e-9) } else { tolerance };
        for (&(row, got), &(_, expected)) in results.iter().zip(&expected) {
            let close = |(a, b): (f64, f64)| (a - b).abs() <= tolerance * b.abs().max(1.0) || a.is_nan() && b.is_nan();
            let agrees = got == expected || got.zip(expected).is_some_and(close);
            assert!(agrees, "{name} over {size} rows, at row {row}: {got:?} lowered, and {expected:?} as written");
        }
        let has_fast_path = explanation.lockstep_loops + explanation.shared_reductions > 0;
        let strategy = explanation.strategy;
        let (lowered, as_written) = (milliseconds(|| lowered.run())?, milliseconds(|| as_written.run())?);
        print!("{name}\t{size}\t{rows}\t{}\t{lowered:.4}\t{as_written:.4}\t", data.has_nulls);
        println!("{:.2}\t{has_fast_path}\t{strategy:?}\t{:e}", as_written / lowered, checksum(&results));
        Ok(())
    }
}

/// Each checked row's number and result, for one column after another.
fn checked_rows(columns: &[AnyColumn]) -> Result<Vec<(usize, Option<f64>)>> {
    let mut checked = Vec::new();
    for column in columns {
        let spare = column.len().saturating_sub(CHECKED_ROWS);
        for first in [0, spare / 2, spare] {
            checked.extend((first..).zip(as_floats(&column.slice(first..column.len().min(first + CHECKED_ROWS))?)?));
        }
    }
    Ok(checked)
}

fn as_floats(column: &AnyColumn) -> Result<Vec<Option<f64>>> {
    macro_rules! read {
        ($ty:ty, $convert:expr) => {
            column.typed::<$ty>()?.to_vec()?.into_iter().map(|row| row.map($convert)).collect()
        };
    }
    Ok(match column.element_type() {
        ElementType::Bool => read!(bool, f64::from),
        ElementType::I32 => read!(i32, f64::from),
        ElementType::U32 => read!(u32, f64::from),
        ElementType::I64 => read!(i64, |value| value as f64),
        ElementType::U64 => read!(u64, |value| value as f64),
        ElementType::F32 => read!(f32, f64::from),
        _ => column.typed()?.to_vec()?,
    })
}

/// No terms cancel, and yet a wrong sign, a wrong row, or a null in place of 0 changes it.
fn checksum(results: &[(usize, Option<f64>)]) -> f64 {
    let terms = results.iter().filter_map(|&(row, value)| Some((1 + row % 7) as f64 * (value? + 0.5).abs()));
    terms.filter(|term| term.is_finite()).sum()
}
