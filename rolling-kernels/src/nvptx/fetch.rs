//! Copies a column's rows from global memory into a block's shared memory.
//!
//! From compute capability 8.0, such copies can bypass the registers and all be in flight at once. A function whose
//! name ends in `_sm80` is loaded in place of its namesake on those cards.

use core::arch::asm;

use rolling_core::aids::assume_shared;

use super::block::{GpuBlock, RUN_BYTES, RUNS, shared_memory};

macro_rules! variant {
    ($fetch:ident: $copy:literal, $await:ident: $wait:literal) => {
        /// # Safety
        /// As for `Team::fetch`, by the whole block.
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C" fn $fetch(from: *const u8, to: *mut u8, count: u32, size: u32) {
            let (base, generic_base): (u32, _) = (shared_address(), shared_memory().addr());
            // SAFETY: `to` is in shared memory, and a unit is copied only if it starts within the bytes that are left.
            unsafe {
                assume_shared(to);
                GpuBlock::current().transfer(from, to, count as usize, size as usize, |from, to, left| {
                    let to = base + (to.addr() - generic_base) as u32;
                    for run in 0..RUNS {
                        asm!(
                            "{{ .reg .pred p; .reg .b64 a, b; setp.gt.u32 p, {left}, {skipped};", $copy, " }}",
                            from = in(reg64) from.wrapping_add((run * RUN_BYTES) as usize),
                            to = in(reg32) to + run * RUN_BYTES,
                            left = in(reg32) left, skipped = in(reg32) run * RUN_BYTES, options(nostack),
                        );
                    }
                });
            }
        }

        #[unsafe(no_mangle)]
        pub(super) extern "C" fn $await() {
            // SAFETY: it only waits.
            unsafe { asm!($wait, options(nostack)) }
        }
    };
}
variant!(
    rolling_fetch: "@p ld.global.v2.b64 {{a, b}}, [{from}]; @p st.shared.v2.b64 [{to}], {{a, b}};",
    rolling_await_fetches: ""
);
variant!(
    rolling_fetch_sm80: "@p cp.async.cg.shared.global [{to}], [{from}], 16;",
    rolling_await_fetches_sm80: "cp.async.wait_all;"
);

/// Where shared memory starts, in its own address space.
#[inline(always)]
fn shared_address() -> u32 {
    let base;
    // SAFETY: this only takes an address.
    unsafe { asm!("mov.u32 {}, rolling_shared;", out(reg32) base, options(pure, nomem, nostack)) };
    base
}
