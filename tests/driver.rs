//! Sharing a GPU with the rest of the process. Run these with `--include-ignored`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rolling::cudarc::driver::CudaContext;
use rolling::cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use rolling::prelude::*;

/// The tests take turns, since they watch and change what the whole context has.
fn gpu() -> (Device, Arc<CudaContext>, MutexGuard<'static, ()>) {
    static ALONE: Mutex<()> = Mutex::new(());
    let alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let (device, context) = (Device::gpu(0).unwrap(), CudaContext::new(0).unwrap());
    device.trim().unwrap();
    (device, context, alone)
}

#[rolling_udf]
fn sorted_middle(w: Window<u32>) -> u32 {
    let mut values: Scratch<u32, 64> = w.valid().collect();
    values[..].sort_unstable();
    values[values.len() / 2]
}

#[rolling_udf]
fn reversed_in_small_scratch(x: Masked<u32>) -> u32 {
    let mut values: Scratch<u32, 400> = (0..=x.unwrap_or(0)).collect();
    values.reverse();
    values[values.len() / 2]
}

#[rolling_udf]
fn reversed_in_large_scratch(x: Masked<u32>) -> u32 {
    let mut values: Scratch<u32, 5000> = (0..=x.unwrap_or(0)).collect();
    values.reverse();
    values[values.len() / 2]
}

#[rolling_udf]
fn successor(x: Masked<u32>) -> u32 {
    x.unwrap_or(0) + 1
}

/// Runs a kernel that recurses, and checks its result.
fn sort_on(device: &Device) {
    let values: Vec<u32> = (0..20_000u32).map(|row| row.wrapping_mul(2_654_435_761)).collect();
    let run = |device: &Device| {
        sorted_middle::apply(&device.upload(&values).unwrap(), &Rolling::rows(64)).unwrap().to_vec().unwrap()
    };
    assert_eq!(run(device), run(&Device::cpu()));
}

fn stack_limit(context: &CudaContext) -> usize {
    context.get_limit(CU_LIMIT_STACK_SIZE).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn a_large_stack_is_given_back_when_the_call_ends() {
    let (device, context, _alone) = gpu();
    let before = stack_limit(&context);
    sort_on(&device);
    assert_eq!(stack_limit(&context), before);
    let pending = reversed_in_large_scratch::call(&device.upload(&[10]).unwrap()).enqueue().unwrap();
    assert!(stack_limit(&context) >= 20_000);
    assert_eq!(pending.wait().unwrap().to_vec().unwrap(), [Some(5)]);
    assert_eq!(stack_limit(&context), before);
    assert!(reversed_in_large_scratch::apply(&device.upload(&[5000]).unwrap()).is_err());
    assert_eq!(stack_limit(&context), before);
}

#[test]
#[ignore = "needs a GPU"]
fn a_small_stack_is_kept_until_trim() {
    let (device, context, _alone) = gpu();
    let before = stack_limit(&context);
    reversed_in_small_scratch::apply(&device.upload(&[10]).unwrap()).unwrap();
    assert!(stack_limit(&context) > before);
    device.trim().unwrap();
    assert_eq!(stack_limit(&context), before);
}

#[test]
#[ignore = "needs a GPU"]
fn a_stack_limit_that_someone_else_set_is_never_lowered() {
    let (device, context, _alone) = gpu();
    let before = stack_limit(&context);
    for theirs in [8 << 10, 32 << 10] {
        context.set_limit(CU_LIMIT_STACK_SIZE, theirs).unwrap();
        sort_on(&device);
        device.trim().unwrap();
        assert_eq!(stack_limit(&context), theirs);
    }
    context.set_limit(CU_LIMIT_STACK_SIZE, before).unwrap();
    let pending = reversed_in_large_scratch::call(&device.upload(&[10]).unwrap()).enqueue().unwrap();
    context.set_limit(CU_LIMIT_STACK_SIZE, 6 << 10).unwrap();
    pending.wait().unwrap();
    assert_eq!(stack_limit(&context), 6 << 10);
    context.set_limit(CU_LIMIT_STACK_SIZE, before).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn threads_raise_and_restore_the_stack_limit_at_once() {
    let (device, context, _alone) = gpu();
    let before = stack_limit(&context);
    let streams = [(); 4].map(|()| context.new_stream().unwrap());
    std::thread::scope(|scope| {
        for stream in &streams {
            // SAFETY: the stream is the primary context's, and outlives the scope.
            let device = unsafe { Device::gpu_on_stream(0, stream.cu_stream().cast()) }.unwrap();
            scope.spawn(move || (0..25).for_each(|_| sort_on(&device)));
        }
        scope.spawn(|| (0..100).for_each(|_| device.trim().unwrap()));
    });
    assert_eq!(stack_limit(&context), before);
}

#[test]
#[ignore = "needs a GPU"]
fn a_per_thread_stream_is_waited_for_from_any_thread() {
    let (_, context, _alone) = gpu();
    let (stream, rows) = (context.per_thread_stream(), 1 << 26);
    let mut slice = stream.clone_htod(&vec![1u32; rows]).unwrap();
    let ones = slice.clone();
    (0..200).for_each(|_| stream.memcpy_dtod(&ones, &mut slice).unwrap());
    stream.memset_zeros(&mut slice).unwrap();
    let column = Column::from_cudarc(slice).unwrap();
    // So large a copy is queued from rayon's threads.
    assert!(column.to_values(1).unwrap().iter().all(|&value| value == 0));
}

#[test]
#[ignore = "needs a GPU"]
fn writing_into_a_slice_waits_for_its_readers() {
    let (device, context, _alone) = gpu();
    let (stream, reader, rows) = (context.new_stream().unwrap(), context.new_stream().unwrap(), 1 << 24);
    let input = device.upload(&vec![6u32; rows]).unwrap();
    successor::apply(&input).unwrap();
    let slice = Arc::new(stream.alloc_zeros::<u32>(rows).unwrap());
    let mut target = Column::from_cudarc(slice.clone()).unwrap();
    let mut copy = reader.alloc_zeros::<u32>(rows).unwrap();
    (0..200).for_each(|_| reader.memcpy_dtod(&*slice, &mut copy).unwrap());
    drop(slice);
    successor::call(&input).run_into(&mut target).unwrap();
    assert!(reader.clone_dtoh(&copy).unwrap().iter().all(|&value| value == 0));
    assert_eq!(target.to_values(0).unwrap(), vec![7; rows]);
}

#[test]
#[ignore = "needs a GPU"]
#[cfg(target_os = "linux")]
fn a_forked_child_gets_an_error_and_the_parent_carries_on() {
    fn is_refused<T>(result: rolling::Result<T>) -> bool {
        matches!(result, Err(rolling::Error::Gpu(rolling::GpuError::Forked)))
    }
    let (device, _, _alone) = gpu();
    let column = device.upload(&vec![1u32; 1 << 22]).unwrap();
    let mut status = 0;
    // SAFETY: the child never returns into the test harness, and the alarm ends it if it hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(20);
                let refused = is_refused(Device::gpu(0))
                    && is_refused(successor::apply(&column))
                    && is_refused(column.to_vec())
                    && is_refused(device.upload(&[1u32]))
                    && is_refused(device.trim());
                drop(column);
                libc::_exit(i32::from(!refused))
            }
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    assert_eq!(status, 0);
    assert_eq!(successor::apply(&column).unwrap().to_values(0).unwrap(), vec![2; 1 << 22]);
}
