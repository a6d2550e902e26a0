//! The generated PTX, and what only a GPU can show. Run the latter with `--include-ignored`.

mod support;

use std::sync::{Arc, Mutex};

use rolling::cudarc::driver::CudaContext;
use rolling::internal::Kernel;
use rolling::prelude::*;
use rolling::{Error, GpuError, Program};
use rolling_gpu::Gpu;
use rolling_kernels::Entry;

#[rolling_udf]
fn rootlog(w: Window<f64>) -> f64 {
    // Behind a function, the macro cannot move it out of the loop.
    fn log(x: f64) -> f64 {
        (x + 1.0).ln()
    }
    let mean = w.valid().sum::<f64>() / w.count() as f64;
    w.valid().map(|x| log(x) * (x - mean)).sum()
}

fn ptx(program: &Program, entry: Entry) -> String {
    let ptx =
        rolling::internal::device_code(program).ptx(Kernel { name: entry.name(), variant: Default::default() }, 9);
    assert!(ptx.contains(&format!(".entry {}(", entry.name())), "there is no kernel for {entry:?}");
    ptx
}

#[test]
fn lockstep_kernels_keep_rows_in_registers_and_values_in_shared_memory() {
    for entry in [Entry::Fixed, Entry::FixedNulls, Entry::General] {
        let ptx = ptx(rootlog::programs()[0], entry);
        assert_eq!(ptx.matches(".entry").count(), 1);
        let kernel = &ptx[ptx.find(".entry").unwrap()..];
        assert!(
            kernel.contains(".shared.b64") && !kernel[..kernel.find("\n}").unwrap()].contains(".local"),
            "{entry:?}"
        );
    }
}

#[rolling_udf]
fn lagged_powers(w: Window<f64>) -> f64 {
    let mut total = 0.0;
    for lag in 1..4 {
        for x in w.valid().take_while(|&x| x > 0.0) {
            for power in 0..lag {
                total += x.powi(power);
            }
        }
    }
    total
}

/// Out of line, a part of a kernel keeps its tile's description in memory; and the driver's time grows fast with size.
#[test]
fn a_large_function_stays_in_line_and_makes_few_copies() {
    for entry in [Entry::Fixed, Entry::FixedNulls, Entry::General] {
        let ptx = ptx(lagged_powers::programs()[0], entry);
        let functions = Vec::from_iter(ptx.lines().filter(|line| line.starts_with('.') && line.contains(".func ")));
        assert!(functions.iter().any(|name| name.contains("rolling_report")), "{functions:?}");
        assert!(!functions.iter().any(|name| name.contains("15rolling_kernels")), "{functions:?}");
        assert!(ptx.lines().count() < 15_000, "{entry:?}: {}", ptx.lines().count());
    }
}

#[test]
fn rows_share_the_work_that_depends_on_the_value_alone() {
    let ptx = ptx(rootlog::programs()[0], Entry::Fixed);
    // Each row multiplies every logarithm by a deviation of its own.
    let kernel = &ptx[ptx.find(".entry").unwrap()..];
    let (logarithms, products) = (kernel.matches("call (result)").count(), kernel.matches("mul.rn.f64").count());
    assert!(0 < logarithms && 2 * logarithms < products, "{logarithms} logarithms for {products} products");
}

#[rolling_udf]
fn commonest(w: Window<u8>) -> u32 {
    let mut counts = [0u32; 45];
    for x in w.valid() {
        counts[usize::from(x) % 45] += 1;
    }
    counts.iter().copied().max().unwrap_or(0)
}

#[test]
fn a_histogram_is_zeroed_by_words_and_kept_in_shared_memory() {
    let ptx = ptx(commonest::programs()[0], Entry::Direct);
    assert!(ptx.contains("_words:") && ptx.contains("rolling_frames["));
    let values = Vec::from_iter((0..3000u32).map(|row| (row * row % 251) as u8));
    let call = || commonest::call(&support::device().upload(&values).unwrap(), &Rolling::rows(70));
    let expected = Vec::from_iter(values.windows(70).map(|window| commonest(window.into())));
    for call in [call(), call().as_written()] {
        assert_eq!(call.run().unwrap().to_values(0).unwrap()[69..], expected);
    }
}

/// These tests count the device's memory and modules, so they take turns.
static ALONE: Mutex<()> = Mutex::new(());

fn gpu() -> (Device, std::sync::MutexGuard<'static, ()>) {
    (Device::gpu(0).unwrap(), ALONE.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
}

#[rolling_udf]
fn summary(w: Window<f64>) -> (Masked<f64>, Masked<f64>) {
    (w.max(), w.median())
}

#[rolling_udf]
fn spread(w: Window<f64>) -> Masked<f64> {
    w.max() - w.min()
}

#[rolling_udf]
fn squares(w: Window<f64>) -> f64 {
    w.valid().map(|x| x * x).sum()
}

/// Few and small launches, so that `compute-sanitizer --tool racecheck` gets through it.
#[test]
#[ignore = "needs a GPU"]
fn each_kernel_gives_what_the_cpu_does() {
    const ROWS: usize = 35_000;
    let (gpu, _alone) = gpu();
    let on = |device: &Device, null_share| {
        let x = device.upload(&support::floats(1, ROWS, null_share)).unwrap();
        let keys = |key: fn(i64) -> i64| device.upload(&(0..ROWS as i64).map(key).collect::<Vec<_>>()).unwrap();
        let order =
            Order::ascending_within(&keys(|row| row / 2), &Groups::new(&keys(|row| row / 97)).unwrap()).unwrap();
        let mut results = Vec::new();
        for window in [Rolling::rows(20).min_periods(1), Rolling::time(&order, 10)] {
            results.push(squares::apply(&x, &window).unwrap());
            results.push(spread::apply(&x, &window).unwrap());
            results.push(summary::apply(&x, &window).unwrap().1);
        }
        results.push(squares::call(&x, &Rolling::rows(3)).as_written().run().unwrap());
        results.push(summary::apply(&x, &Rolling::expanding()).unwrap().0);
        results.push(spread::apply(&x, &Rolling::expanding()).unwrap());
        results.iter().map(|column| column.to_vec().unwrap()).collect::<Vec<_>>()
    };
    for null_share in [0.0, 0.1] {
        assert!(on(&gpu, null_share) == on(&Device::cpu(), null_share));
    }
}

/// Only a column that fills the GPU gives each thread several crews.
#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_gives_what_the_cpu_does() {
    const ROWS: usize = 2_100_001;
    let (gpu, _alone) = gpu();
    let on = |device: &Device, null_share| {
        let x = device.upload(&support::floats(1, ROWS, null_share)).unwrap();
        let keys = |key: fn(i64) -> i64| device.upload(&(0..ROWS as i64).map(key).collect::<Vec<_>>()).unwrap();
        let groups = Groups::new(&keys(|row| row.min(1_500_000).isqrt())).unwrap();
        // A burst of ties sends some tiles to a second pass.
        let order =
            Order::ascending_within(&keys(|row| if row / 2000 == 900 { 900_000 } else { row / 2 }), &groups).unwrap();
        let windows = [
            Rolling::rows(4).min_periods(1),
            Rolling::rows(37),
            Rolling::rows(300).center().min_periods(1),
            Rolling::rows(21).groups(&groups),
            Rolling::time(&order, 15),
            Rolling::range_between(&order, 30, 4),
        ];
        let mut results = vec![spread::apply(&x, &Rolling::expanding()).unwrap()];
        for window in &windows {
            results.extend([squares::apply(&x, window).unwrap(), spread::apply(&x, window).unwrap()]);
        }
        results.iter().map(|column| column.to_vec().unwrap()).collect::<Vec<_>>()
    };
    for null_share in [0.0, 0.02] {
        assert!(on(&gpu, null_share) == on(&Device::cpu(), null_share));
    }
}

#[rolling_udf]
fn total(w: Window<u8>) -> u8 {
    w.valid().fold(0u8, |total, x| total.checked_add(x).unwrap())
}

#[rolling_udf]
fn widened(x: Masked<u8>) -> (Masked<u128>, Masked<u128>, Masked<u128>, Masked<u128>) {
    (x.cast(), x.cast(), x.cast(), x.cast())
}

#[test]
#[ignore = "needs a GPU"]
fn rows_past_two_to_the_32() {
    const ROWS: usize = (1 << 32) + 5000;
    let (device, _alone) = gpu();
    let row = |index: usize| (index % 7 != 3).then_some((index % 61) as u8);
    let x = device.upload(&(0..ROWS).map(row).collect::<Vec<_>>()).unwrap();
    for (window, size) in [(Rolling::rows(3), 3), (Rolling::rows(4).min_periods(3), 4)] {
        let call = total::call(&x, &window);
        let got = if size == 3 { call } else { call.as_written() }.run().unwrap();
        for first in [(1 << 31) - 100, (1 << 32) - 100, ROWS - 200] {
            let values = |last: usize| (last + 1 - size..=last).filter_map(row);
            let expected: Vec<_> =
                (first..first + 200).map(|last| (values(last).count() >= 3).then(|| values(last).sum())).collect();
            assert_eq!(got.slice(first..first + 200).unwrap().to_vec().unwrap(), expected);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_hundred_threads_with_panics_and_full_memory() {
    let ((device, _alone), gpu) = (gpu(), Gpu::open(0).unwrap());
    let (good, bad) = (device.upload(&[1u8; 3000]).unwrap(), device.upload(&[200u8; 3000]).unwrap());
    // One result of this would not fit on the card.
    let too_much = device.upload(&vec![0u8; gpu.free_bytes().unwrap() / 12]).unwrap();
    let round = || {
        std::thread::scope(|scope| {
            for thread in 0..100 {
                let (good, bad, too_much) = (&good, &bad, &too_much);
                scope.spawn(move || {
                    for call in 0..1000 {
                        let size = 2 + (thread + call) % 50;
                        match call % 200 {
                            7 => assert!(matches!(total::apply(bad, &Rolling::rows(size)), Err(Error::Panic { row, .. }) if row == size - 1)),
                            9 if thread % 20 == 0 => assert!(matches!(widened::apply(too_much), Err(Error::Gpu(GpuError::OutOfMemory { .. })))),
                            _ => {
                                let got = total::apply(good, &Rolling::rows(size)).unwrap().to_values(0).unwrap();
                                assert!(got[..size - 1].iter().all(|&sum| sum == 0) && got[size - 1..].iter().all(|&sum| sum == size as u8));
                            }
                        }
                    }
                });
            }
        });
    };
    device.trim().unwrap();
    let (free, loaded) = (gpu.free_bytes().unwrap(), gpu.kernels_loaded());
    round();
    device.trim().unwrap();
    // One kernel computes, and one says what a panic was. The driver keeps their code, in pages of 2 MiB.
    assert!(gpu.kernels_loaded() - loaded <= 2, "{} kernels were loaded", gpu.kernels_loaded() - loaded);
    assert!(free.saturating_sub(gpu.free_bytes().unwrap()) <= 4 << 20);
}

#[rolling_udf]
fn deep(x: Masked<u32>) -> u32 {
    fn descend(levels: u32) -> u32 {
        if levels == 0 { 1 } else { descend(levels - 1).rotate_left(3) ^ descend(levels % 2 * (levels.min(2) - 1)) }
    }
    descend(x.unwrap_or(0))
}

#[rolling_udf]
fn greedy(w: Window<f64>) -> f64 {
    let mut values: Scratch<f64, 100_000> = w.valid().collect();
    values.reverse();
    values[w.len() / 2]
}

#[test]
#[ignore = "needs a GPU"]
fn too_much_stack_is_an_error_after_which_the_device_works() {
    let (device, _alone) = gpu();
    let levels = device.upload(&[20, 1_000_000]).unwrap();
    let error = deep::apply(&levels).unwrap_err();
    assert!(matches!(&error, Error::Panic { row: 1, message: Some(text), .. } if text.contains("stack")), "{error}");
    let error = greedy::apply(&device.upload(&[1.0]).unwrap(), &Rolling::rows(1)).unwrap_err();
    assert!(matches!(error, Error::Gpu(GpuError::Stack { .. })), "{error}");
    assert_eq!(deep::apply(&levels.slice(..1).unwrap()).unwrap().to_values(0).unwrap(), [deep(Masked::new(20))]);
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_slices_are_used_in_place_on_their_own_streams() {
    let (_, _alone) = gpu();
    let context = CudaContext::new(0).unwrap();
    let (stream, other) = (context.new_stream().unwrap(), context.new_stream().unwrap());
    let input = Arc::new(stream.clone_htod(&vec![3u8; 1 << 26]).unwrap());
    let x = Column::from_cudarc(input.clone()).unwrap();
    assert_eq!(x.device().raw_stream(), Some(stream.cu_stream().cast()));
    let mut target = Column::from_cudarc(other.alloc_zeros::<u8>(1 << 26).unwrap()).unwrap();
    total::call(&x, &Rolling::rows(2).min_periods(1)).run_into(&mut target).unwrap();
    let written = other.clone_dtoh(&*target.into_cudarc().unwrap()).unwrap();
    assert!(written[0] == 3 && written[1..].iter().all(|&sum| sum == 6));
    drop(x);
    assert_eq!(stream.clone_dtoh(&*input).unwrap()[0], 3);
}

#[test]
#[ignore = "needs a GPU"]
fn columns_on_different_devices_and_absent_gpus_are_errors() {
    let (device, _alone) = gpu();
    let groups = Groups::from_keys(&Device::cpu(), [0]).unwrap();
    let mixed = total::apply(&device.upload(&[1]).unwrap(), &Rolling::rows(1).groups(&groups));
    assert!(matches!(mixed, Err(Error::MixedDevices { .. })));
    assert!(matches!(Device::gpu(999), Err(Error::Gpu(GpuError::NoDevice { ordinal: 999, .. }))));
}
