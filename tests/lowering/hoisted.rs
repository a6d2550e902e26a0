//! Costly arithmetic on a loop's value, which is computed once for each row.

use rolling::prelude::*;

use crate::support::{assert_same_bits, device};

#[rolling_udf]
fn in_a_loop(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for x in w.valid() {
        total = 0.5 * total + (x + 1.0).sqrt() / -x;
    }
    total
}

#[rolling_udf]
fn after_unwrapping(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for (age, x) in w.iter().rev().enumerate() {
        let Some(value) = x.get() else { continue };
        total += value.sqrt() * age as f64;
        total -= match x.get() {
            Some(large) if large > 3.0 => (large - 3.0).sqrt().powi(3),
            _ => 0.25,
        };
    }
    total
}

#[rolling_udf]
fn of_pairs(x: Window<f64>, y: Window<f64>) -> f64 {
    let distances: f64 = x.zip(y).valid().skip(1).map(|(x, y)| (y * y + 2.0 * x).sqrt()).sum();
    // These rows are null in `y` alone.
    distances + x.valid().filter(|&x| x > 2.0).fold(0.0, |total, x| total + (x as f32).sqrt() as f64)
}

/// None of these is the window's own value any more.
#[rolling_udf]
fn of_other_values(w: Window<f64>) -> f64 {
    let mut total = w.valid().map(|x| x + 1.0).map(|x| x.sqrt()).sum::<f64>();
    for mut x in w.valid() {
        x += total;
        total = x.sqrt();
    }
    for x in w.valid() {
        total += (x + total).sqrt();
        let x = total;
        total += x.sqrt();
    }
    total
}

crate::lowered!(in_a_loop: 1, after_unwrapping: 1, of_pairs(y): 2, of_other_values: 3);

#[rolling_udf]
fn guarded(w: Window<u32>, scale: f64) -> f64 {
    let mut total = 0.0;
    for x in w.valid().filter(|&x| x > 0) {
        total += f64::from(x - 1).sqrt() + ((x - 1) as f64).sqrt() + (x as f64 * scale).sqrt();
    }
    total
}

#[rolling_udf]
mod own {
    use rolling::prelude::*;

    trait Root {
        fn sqrt(self) -> i64;
    }

    impl Root for i64 {
        fn sqrt(self) -> i64 {
            self.isqrt()
        }
    }

    #[rolling_udf]
    pub fn roots(w: Window<i64>) -> i64 {
        w.valid().filter(|&x| x > 0).map(|x| x.sqrt()).sum()
    }
}

#[test]
fn a_method_of_the_users_own_stays_in_its_loop() {
    let call = own::roots::call(&device().upload(&[9, -1, 16]).unwrap(), &Rolling::rows(3));
    assert_eq!(call.explain().unwrap().shared_maps, 0);
    assert_eq!(call.run().unwrap().to_vec().unwrap(), [None, None, Some(7)]);
}

#[test]
fn only_arithmetic_that_cannot_panic_is_kept() {
    let (x, window) = (device().upload(&[1.0]).unwrap(), Rolling::rows(9).min_periods(1));
    assert_eq!(in_a_loop::call(&x, &window).explain().unwrap().shared_maps, 1);
    assert_eq!(after_unwrapping::call(&x, &window).explain().unwrap().shared_maps, 2);
    assert_eq!(of_pairs::call(&x, &x, &window).explain().unwrap().shared_maps, 2);
    assert_eq!(of_other_values::call(&x, &window).explain().unwrap().shared_maps, 0);

    let values: Vec<u32> = (0..3000).map(|row| row % 7).collect();
    let call = |device: &Device| guarded::call(&device.upload(&values).unwrap(), 1.5, &window);
    let explanation = call(&device()).explain().unwrap();
    assert_eq!((explanation.shared_maps, explanation.shared_reductions), (1, 0));
    assert_same_bits("a guarded subtraction", call);
}
