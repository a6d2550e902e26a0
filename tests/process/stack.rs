use rolling::prelude::*;

use crate::{alone, ramp};

/// Seven of a main thread's eight megabytes, held across a loop.
#[rolling_udf]
fn roomy(w: Window<f64>) -> f64 {
    let mut values = Scratch::<f64, 900_000>::new();
    for x in w.valid() {
        values.push(x);
    }
    values[0]
}

/// The same room in a map, which runs while tables are built.
#[rolling_udf]
fn roomy_map(w: Window<f64>) -> Masked<f64> {
    w.map(|x| {
        let mut values = [0.0; 900_000];
        values[x as usize] = x;
        values[x as usize] + values[2 * x as usize + 1]
    })
    .max()
}

#[test]
fn a_function_that_fits_a_main_thread_runs_from_any_thread_at_any_size() {
    let _alone = alone();
    let check = || {
        // With a wide reach, few rows are enough work for all cores.
        for (rows, size) in [(100, 3), (1100, 1000)] {
            let oldest = roomy::apply(&ramp(rows), &Rolling::rows(size)).unwrap().to_values(0.0).unwrap();
            assert!((size..rows).all(|row| oldest[row] == (row + 1 - size) as f64));
        }
        for window in [Rolling::rows(3), Rolling::rows(100).step(20)] {
            let call = roomy_map::call(&ramp(201), &window);
            assert_eq!(call.explain().unwrap().shared_reductions, 1);
            let greatest = call.run().unwrap().to_values(0.0).unwrap();
            assert_eq!(greatest.last(), Some(&200.0));
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}
