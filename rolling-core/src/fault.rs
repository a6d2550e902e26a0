//! The panics that the library itself raises. A GPU cannot format a message, so it reports a code, which the host turns
//! into text.

/// Why a row failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Fault {
    Panic,
    Overflow,
    ScratchFull,
    BadQuantile,
    StackFull,
}

impl Fault {
    pub const ALL: [Self; 5] = [Self::Panic, Self::Overflow, Self::ScratchFull, Self::BadQuantile, Self::StackFull];

    pub const fn message(self) -> Option<&'static str> {
        match self {
            Self::Panic => None,
            Self::Overflow => Some("the window's sum or product does not fit its integer type"),
            Self::ScratchFull => Some("the window has more values than its `Scratch` has room for"),
            Self::BadQuantile => Some("a quantile must be from 0 to 1"),
            Self::StackFull => Some("the function recursed deeper than the GPU's stack allows"),
        }
    }
}

/// Panics on the host. On the GPU it reports the fault and ends the thread.
#[inline(always)]
#[track_caller]
pub fn raise(fault: Fault) -> ! {
    #[cfg(target_arch = "nvptx64")]
    fail(fault, Some(core::panic::Location::caller()));
    #[cfg(not(target_arch = "nvptx64"))]
    panic!("{}", fault.message().unwrap_or_default());
}

/// Reports a failure at a place in the user's code, and ends this GPU thread.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn fail(fault: Fault, location: Option<&core::panic::Location<'_>>) -> ! {
    unsafe extern "C" {
        /// Defined by the kernels' runtime, which knows the row that this thread is computing.
        safe fn rolling_report(fault: Fault, line: u32) -> !;
    }
    // The user's code is compiled under a one-letter file name, which no other file has.
    rolling_report(fault, location.filter(|location| location.file().len() == 1).map_or(0, |location| location.line()))
}

/// Defines the GPU's panic handler. Each crate that is compiled to PTX has its own, so that the optimiser can inline it
/// and drop the code that formats messages.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
macro_rules! panic_handler {
    () => {
        #[panic_handler]
        #[inline(always)]
        fn panic(info: &::core::panic::PanicInfo<'_>) -> ! {
            $crate::internal::fail($crate::internal::Fault::Panic, info.location())
        }
    };
}
