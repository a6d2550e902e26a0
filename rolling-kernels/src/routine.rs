//! A *routine* is a part of a kernel that does not depend on the user's function, such as loading a column or sorting.
//! It is compiled once, with this crate, so that each function's build only has to call it.

/// Ends the name of a routine that replaces its namesake on cards of compute capability 8.0 or more.
pub const FOR_SM_80: &str = "_sm80";

/// Defines a routine that a team runs together. Its other arguments must have C's layout.
macro_rules! routine {
    (
        $(#[$attribute:meta])*
        $visibility:vis unsafe fn $name:ident($team:ident $(, $argument:ident: $ty:ty)* $(,)?) $(-> $output:ty)?
        $body:block
    ) => {
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments, reason = "each is passed in registers")]
        #[inline(always)]
        $visibility unsafe fn $name(team: impl $crate::team::Team $(, $argument: $ty)*) $(-> $output)? {
            #[inline(always)]
            unsafe fn body($team: impl $crate::team::Team $(, $argument: $ty)*) $(-> $output)? $body

            #[cfg(target_arch = "nvptx64")]
            {
                use $crate::nvptx::{GpuBlock, GpuGrid, GpuTeam};

                #[unsafe(export_name = concat!("rolling_block_", stringify!($name)))]
                unsafe extern "C" fn in_block(team: GpuBlock $(, $argument: $ty)*) $(-> $output)? {
                    // SAFETY: the arguments are the routine's, and meet its terms.
                    unsafe { body(team $(, $argument)*) }
                }
                #[unsafe(export_name = concat!("rolling_grid_", stringify!($name)))]
                unsafe extern "C" fn in_grid(team: GpuGrid $(, $argument: $ty)*) $(-> $output)? {
                    // SAFETY: the arguments are the routine's, and meet its terms.
                    unsafe { body(team $(, $argument)*) }
                }
                // SAFETY: the arguments are the routine's, and meet its terms.
                unsafe {
                    match team.on_gpu() {
                        GpuTeam::Block(block) => in_block(block $(, $argument)*),
                        GpuTeam::Grid(grid) => in_grid(grid $(, $argument)*),
                    }
                }
            }
            #[cfg(not(target_arch = "nvptx64"))]
            {
                #[inline(never)]
                unsafe fn alone($($argument: $ty),*) $(-> $output)? {
                    $crate::vectors::with_best(
                        #[inline(always)]
                        // SAFETY: the arguments are the routine's, and meet its terms.
                        || unsafe { body($crate::team::Alone $(, $argument)*) },
                    )
                }
                #[inline(never)]
                unsafe fn together(team: impl $crate::team::Team $(, $argument: $ty)*) $(-> $output)? {
                    // SAFETY: the arguments are the routine's, and meet its terms.
                    unsafe { body(team $(, $argument)*) }
                }
                // SAFETY: the arguments are the routine's, and meet its terms.
                unsafe { if team.is_serial() { alone($($argument),*) } else { together(team $(, $argument)*) } }
            }
        }
    };
}
pub(crate) use routine;
