//! Speeds up the arrays that a function keeps on its stack.

use std::fmt::Write;

use super::object::Definition;
use rolling_kernels::GRANULE;

/// Larger frames in shared memory would leave room for too few threads.
const MAX_SHARED_FRAME_BYTES: usize = 272;

/// Moves a small stack frame of a kernel with `GRANULE` threads to a block into shared memory. A GPU's stacks are quick
/// only where all of a warp's threads use the same offset, and a histogram's do not.
pub fn share_frame(kernel: &mut Definition) {
    let declaration = kernel.text.lines().find(|line| line.starts_with(".local .align "));
    let parts = declaration.and_then(|line| Some((line, line.split(' ').nth(2)?.parse::<usize>().ok()?)));
    let start = kernel.text.lines().find(|line| line.starts_with("mov.b64") && line.contains("%SPL, __local_depot"));
    let (Some((declaration, align)), Some(start)) = (parts, start) else { return };
    // An odd number of units puts the same offset of neighbouring threads in different banks.
    let stride = (kernel.frame_bytes().div_ceil(align.max(4)) | 1) * align.max(4);
    if stride > MAX_SHARED_FRAME_BYTES {
        return;
    }
    let frames = format!(".shared .align {} .b8 rolling_frames[{}];", align.max(4), GRANULE * stride);
    let own = format!(
        "{{ .reg .b32 %thread; mov.u32 %thread, %tid.x; mov.b64 %SPL, rolling_frames; \
        mad.wide.u32 %SPL, %thread, {stride}, %SPL; }}"
    );
    kernel.text = kernel.text.replace(declaration, &frames).replace(start, &own).replace(".local.", ".shared.");
}

/// LLVM zeroes a large array one byte at a time. This puts a loop over words before each such loop, which is left with
/// the last few bytes, or with all of them if they are not aligned.
pub fn zero_by_words(function: &mut Definition) {
    if !function.text.contains("st.local.b8") {
        return;
    }
    let (lines, mut text) = (Vec::from_iter(function.text.lines()), String::with_capacity(function.text.len()));
    for (place, line) in lines.iter().enumerate() {
        if let Some(ZeroingLoop { label, address, base, index, bytes }) = ZeroingLoop::at(&lines[place..]) {
            _ = writeln!(
                text,
                "{{ .reg .pred %goes_on; add.s64 {address}, {base}, {index}; and.b64 {address}, {address}, 3;
                setp.eq.u64 %goes_on, {address}, 0; setp.lt.and.u64 %goes_on, {index}, {last}, %goes_on;
                @!%goes_on bra {label};
                {label}_words: add.s64 {address}, {base}, {index}; st.local.b32 [{address}], 0;
                add.s64 {index}, {index}, 4; setp.lt.u64 %goes_on, {index}, {last}; @%goes_on bra {label}_words; }}",
                last = bytes.saturating_sub(4),
            );
        }
        text.extend([line, "\n"]);
    }
    function.text = text;
}

struct ZeroingLoop<'a> {
    label: &'a str,
    /// Three registers.
    address: &'a str,
    base: &'a str,
    index: &'a str,
    bytes: usize,
}

impl<'a> ZeroingLoop<'a> {
    fn at(lines: &[&'a str]) -> Option<Self> {
        let label =
            lines[0].strip_suffix(':').filter(|_| lines.get(2).is_some_and(|it| it.starts_with("st.local.b8")))?;
        let words = lines.get(1..6)?.iter().flat_map(|line| line.split([' ', '\t', ',', ';', '[', ']', '@']));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let [_, address, base, index, _, _, _, _, _, _, _, _, test, _, bytes, ..] = words[..] else { return None };
        let expected = format!(
            "add.s64 {address} {base} {index} st.local.b8 {address} 0 add.s64 {index} {index} 1 \
            setp.lt.u64 {test} {index} {bytes} {test} bra {label}"
        );
        let is_such = words.join(" ") == expected && address != base && address != index && base != index;
        is_such.then_some(Self { label, address, base, index, bytes: bytes.parse().ok()? })
    }
}
