//! One mistake gives one message, at the user's own tokens.
#![cfg(unix)]

use std::fs;
use std::path::Path;

#[test]
fn mistakes() {
    // trybuild only checks each case, in a target directory of its own, and a check finds the GPU's errors only if the
    // cache has a toolchain. So it is lent the cache that building this test has filled.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let link = target.join("tests/trybuild/rolling");
    _ = fs::remove_dir_all(&link);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target.join("rolling"), link).unwrap();
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
