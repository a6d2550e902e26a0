use rolling::prelude::*;

#[rolling_helper]
static CALLS: [core::sync::atomic::AtomicU32; 1] = [core::sync::atomic::AtomicU32::new(0)];

#[rolling_udf]
fn f(x: Masked<f64>) -> Masked<f64> {
    x * CALLS[0].load(core::sync::atomic::Ordering::Relaxed) as f64
}

fn main() {}
