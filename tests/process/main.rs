//! The library within its process: forks, interruptions, small stacks and a lack of memory.

mod fork;
mod interruption;
mod memory;
mod stack;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rolling::prelude::*;

/// These tests fork and limit the whole process, so each holds this while it runs.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// 0, 1, 2 and so on.
fn ramp(rows: usize) -> Column<f64> {
    Device::cpu().upload(&Vec::from_iter((0..rows).map(|row| row as f64))).unwrap()
}

#[rolling_udf]
fn total(w: Window<f64>) -> f64 {
    w.valid().fold(0.0, |total, x| total + x)
}

#[rolling_udf]
fn median(w: Window<f64>) -> Masked<f64> {
    w.median()
}
