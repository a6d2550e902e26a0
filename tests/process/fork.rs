use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rolling::prelude::*;

use crate::{alone, ramp, total};

/// Whether `work` returns in a forked child. A child that hangs is ended by an alarm.
fn returns_in_child(work: impl FnOnce()) -> bool {
    // SAFETY: the child runs only `work`, and leaves without running the parent's destructors.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        child > 0 && libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

fn check_totals(rows: usize) {
    let totals = total::apply(&ramp(rows), &Rolling::rows(3)).unwrap().to_values(0.0).unwrap();
    assert!((2..rows).all(|row| totals[row] == 3.0 * (row - 1) as f64));
}

#[test]
fn a_parallel_call_works_in_a_child_and_in_its_child() {
    let _alone = alone();
    check_totals(70_000);
    assert!(returns_in_child(|| {
        check_totals(70_000);
        assert!(returns_in_child(|| check_totals(70_000)));
    }));
    check_totals(70_000);
}

#[test]
fn a_child_is_not_kept_waiting_by_a_lock_that_another_thread_held() {
    let (_alone, cpu, is_done) = (alone(), Device::cpu(), AtomicBool::new(false));
    let take_locks = || cpu.trim().and_then(|()| cpu.synchronize()).unwrap();
    check_totals(70_000);
    let all_returned = std::thread::scope(|scope| {
        let (started, has_started) = std::sync::mpsc::channel();
        let (is_done, take_locks) = (&is_done, &take_locks);
        scope.spawn(move || {
            started.send(()).unwrap();
            while !is_done.load(Relaxed) {
                take_locks();
            }
        });
        has_started.recv().unwrap();
        let all_returned = (0..40).all(|_| returns_in_child(take_locks));
        is_done.store(true, Relaxed);
        all_returned
    });
    assert!(all_returned);
}

#[test]
fn a_call_stays_in_the_pool_that_it_is_made_in() {
    let _alone = alone();
    let check_in_a_pool = || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let before = threads();
        pool.install(|| check_totals(70_000));
        assert_eq!(threads(), before);
    };
    check_totals(10);
    assert!(returns_in_child(check_in_a_pool));
}
