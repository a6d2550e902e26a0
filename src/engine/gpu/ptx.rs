//! Puts together the PTX that the driver compiles for one kernel.
//!
//! The compiler stores a module as parts with a NUL between them. Every kernel needs the first part. Each later one is
//! a kernel or a routine, and starts with a line that holds its name.

use rolling_kernels::{FOR_SM_80, Variant};

use super::Kernel;
use crate::generated::DeviceCode;

const SHARED_MEMORY: &str = ".extern .shared .align 16 .b8 rolling_shared[];";

/// The tasks' kernels, and the routines that every kernel may call.
pub(super) static RUNTIME: DeviceCode = rolling_macros::device_runtime!();

impl DeviceCode {
    /// PTX with this kernel and the routines that it calls. The driver would compile any other kernels in it too.
    pub fn ptx(&self, kernel: Kernel, major_capability: i32) -> String {
        let (runtime, own) = (RUNTIME.inflated(), self.inflated());
        let own_kernel = parts(&own).find(|(name, _)| *name == kernel.name).map(|(_, text)| text);
        let mut needed = Vec::from_iter(own_kernel.into_iter().chain(own.split('\0').next()));
        let (is_newer, target) = (major_capability >= 8, if major_capability >= 8 { 80 } else { 75 });
        let replacement = |name| parts(&runtime).find(|(other, _)| other.strip_suffix(FOR_SM_80) == Some(name));
        // A routine comes after those that it calls, so going backwards finds them all.
        for routine in parts(&runtime).rev().filter(|(_, text)| !text.starts_with(".visible .entry")) {
            if needed.iter().any(|caller| caller.contains(routine.0)) {
                needed.push(replacement(routine.0).filter(|_| is_newer).unwrap_or(routine).1);
            }
        }
        let header = format!(".version 7.8\n.target sm_{target}\n.address_size 64\n{SHARED_MEMORY}\n");
        let ptx = String::from_iter(needed.into_iter().chain([header.as_str()]).rev());
        ptx.replace(Variant::PLACEHOLDER, &kernel.variant.bits().to_string())
    }

    fn inflated(&self) -> String {
        let bytes = miniz_oxide::inflate::decompress_to_vec(self.deflated_ptx).unwrap_or_default();
        String::from_utf8(bytes).unwrap_or_default()
    }
}

/// The name and the text of each part that only some kernels need.
fn parts(module: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let optional = module.split_once('\0').map_or("", |(_, rest)| rest);
    optional.split('\0').filter_map(|part| part.split_once('\n'))
}
