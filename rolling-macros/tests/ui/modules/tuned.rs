#[rolling::rolling_helper]
pub const RATE: f64 = 0.25;
