//! Adopting another copy's table. It can be done once, so this has a process to itself.

use rolling_gpu::{Gpu, GpuError, adopt_process_state, process_state_address};

/// A table as another release would lay it out.
#[repr(C)]
struct Table {
    layout: u32,
    is_forked: std::sync::atomic::AtomicBool,
    visit_locked: extern "C" fn(),
}

extern "C" fn never_called() {
    unreachable!("a forked process opens no GPU");
}

#[test]
fn the_first_table_of_the_same_layout_is_adopted() {
    let forked_table = |layout| {
        let table = Table { layout, is_forked: true.into(), visit_locked: never_called };
        Box::into_raw(Box::new(table)).expose_provenance()
    };
    let addresses = [u32::MAX, 1, 1].map(forked_table);
    for address in addresses {
        // SAFETY: the tables are leaked, and their function is never reached.
        unsafe { adopt_process_state(address) };
    }
    assert_eq!(process_state_address(), addresses[1]);
    assert!(matches!(Gpu::open(0), Err(GpuError::Forked)));
}
