//! A little signal processing.
#![no_std]

pub use num_complex::Complex;

/// The powers of `i`.
pub static TURNS: [Complex<f64>; 4] =
    [Complex::new(1.0, 0.0), Complex::new(0.0, 1.0), Complex::new(-1.0, 0.0), Complex::new(0.0, -1.0)];

/// Adds sample `index` to the Fourier coefficient for a period of four samples.
pub fn accumulate(total: Complex<f64>, index: usize, sample: f64) -> Complex<f64> {
    total + TURNS[index % 4] * sample
}

/// The power in a Fourier coefficient.
#[inline(never)]
pub fn power(coefficient: Complex<f64>) -> f64 {
    coefficient.norm_sqr() * if cfg!(feature = "doubled") { 2.0 } else { 1.0 }
}
