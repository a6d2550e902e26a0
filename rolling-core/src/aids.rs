//! Unstable parts of Rust that help the GPU's optimiser. Each such *aid* has a slower fallback that gives the same
//! result.
//!
//! The device build compiles this file alone with each `cfg(aid)` in turn, and turns on those that rustc accepts. So a
//! change in rustc can cost speed, but cannot break the build. This file must use nothing else in the crate.

/// Defines the float functions that are one instruction each. The optimiser cannot fold constants into the fallbacks.
macro_rules! instructions {
    ($t:ident $register:ident) => {
        pub mod $t {
            instructions!($t $register:
                floor(x) = concat!("cvt.rmi.", stringify!($t)), ceil(x) = concat!("cvt.rpi.", stringify!($t)),
                trunc(x) = concat!("cvt.rzi.", stringify!($t)),
                round_ties_even(x) = concat!("cvt.rni.", stringify!($t)),
                sqrt(x) = "sqrt.rn", mul_add(x, a, b) = "fma.rn"
            );
        }
    };
    ($t:ident $register:ident: $($name:ident($($arg:ident),*) = $instruction:expr),*) => {$(
        #[cfg_attr(not(probe), inline(always))]
        #[cfg_attr(probe, unsafe(export_name = concat!("probe_", stringify!($name), stringify!($t))))]
        pub fn $name($($arg: $t),*) -> $t {
            #[cfg(aid = "float_math")]
            return core::$t::math::$name($($arg),*);
            #[cfg(not(aid = "float_math"))]
            // SAFETY: the instruction touches only its operands.
            unsafe {
                let result;
                core::arch::asm!(
                    concat!($instruction, ".", stringify!($t), " {result}", $(", {", stringify!($arg), "}",)* ";"),
                    result = out($register) result, $($arg = in($register) $arg,)* options(pure, nomem, nostack),
                );
                result
            }
        }
    )*};
}
instructions!(f32 reg32);
instructions!(f64 reg64);

/// Defines a function to read each special register. With the fallbacks, some kernels need more registers.
macro_rules! special_registers {
    ($($name:ident = $intrinsic:ident or $register:literal in $range:expr,)*) => {$(
        #[inline(always)]
        pub fn $name() -> u32 {
            #[cfg(aid = "special_registers")]
            // SAFETY: the intrinsic only reads a special register, which every thread has.
            return unsafe { core::arch::nvptx::$intrinsic() } as u32;
            #[cfg(not(aid = "special_registers"))]
            // SAFETY: the register never changes within a thread, and PTX defines this range for it.
            unsafe {
                let value: u32;
                core::arch::asm!(
                    concat!("mov.u32 {}, ", $register, ";"), out(reg32) value, options(pure, nomem, nostack),
                );
                core::hint::assert_unchecked(($range).contains(&value));
                value
            }
        }
    )*};
}
special_registers! {
    thread_index = _thread_idx_x or "%tid.x" in 0..1024,
    block_threads = _block_dim_x or "%ntid.x" in 1..1025,
    block_index = _block_idx_x or "%ctaid.x" in 0..(1 << 31) - 1,
    grid_blocks = _grid_dim_x or "%nctaid.x" in 1..1 << 31,
}

/// A sum that the optimiser may regroup.
#[inline(always)]
pub fn regroupable_sum(a: f64, b: f64) -> f64 {
    #[cfg(aid = "algebraic_add")]
    return a.algebraic_add(b);
    #[cfg(not(aid = "algebraic_add"))]
    (a + b)
}

/// Whether the optimiser knows the value of `condition` at compile time. It may always answer false.
#[inline(always)]
pub fn is_known(_condition: bool) -> bool {
    #[cfg(aid = "known_values")]
    return core::intrinsics::is_val_statically_known(_condition);
    #[cfg(not(aid = "known_values"))]
    false
}

/// Turns generic loads through this pointer into `ld.shared`.
///
/// # Safety
/// The pointer points into shared memory.
#[inline(always)]
pub unsafe fn assume_shared(_pointer: *const u8) {
    #[cfg(any(aid = "intrinsic_abi", aid = "intrinsic_as_c"))]
    {
        // Later compilers give LLVM's intrinsics an ABI of their own.
        macro_rules! declare {
            ($abi:literal) => {
                unsafe extern $abi {
                    #[link_name = "llvm.nvvm.isspacep.shared"]
                    safe fn is_shared(pointer: *const u8) -> bool;
                }
            };
        }
        #[cfg(aid = "intrinsic_abi")]
        declare!("llvm-intrinsic");
        #[cfg(not(aid = "intrinsic_abi"))]
        declare!("C");

        let shared = is_shared(_pointer);
        // SAFETY: the pointer is into shared memory. The `asm!` emits only a comment; it uses the value, so that LLVM
        // does not drop the assumption as unused.
        unsafe {
            core::arch::asm!("// {}", in(reg16) u16::from(shared), options(nomem, nostack));
            core::hint::assert_unchecked(shared);
        }
    }
}

/// Calls the functions that are not exported, so that a trial build of an aid generates PTX for them too.
///
/// # Safety
/// It is only compiled, and must never be called.
#[cfg(probe)]
#[unsafe(no_mangle)]
unsafe extern "C" fn probe(shared: *mut f64, x: f32) -> bool {
    // SAFETY: this is compiled and never run.
    unsafe {
        assume_shared(shared.cast());
        *shared = regroupable_sum(*shared, 1.0);
    }
    is_known(x > 0.0) || thread_index() + block_threads() > block_index() + grid_blocks()
}
