#!/usr/bin/env bash
# Times what functions add to the build of an outside crate, in the profile given (`dev` by default), and checks that a
# killed build, or two at once, leave the cache sound.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
unset CARGO_TARGET_DIR
profile=${1:-dev}
binary=target/${profile/dev/debug}/user
mkdir src
cp "$root/rust-toolchain.toml" .
cat >Cargo.toml <<TOML
[package]
name = "user"
edition = "2024"

[dependencies]
rolling = { path = "$root", default-features = false, features = ["gpu"] }

[profile.$profile]
strip = true
TOML

# Writes functions FIRST to LAST. Half have one loop and half have two, and no two are alike.
write() {
    local number bodies=(
        'w.valid().filter(|&x| x > N).count() as f64 + N'
        'let mean = w.valid().sum::<f64>() / w.count() as f64; w.valid().map(|x| (x - mean).abs()).sum::<f64>() + N'
    )
    echo 'use rolling::prelude::*; fn main() { let x = Device::auto().unwrap().upload(&[0.0; 3]).unwrap();'
    for number in $(seq "$1" "$2"); do
        echo "#[rolling_udf] fn f$number(w: Window<f64>) -> f64 { ${bodies[number % 2]//N/$number.0} }"
        echo "assert_eq!(f$number::apply(&x, &Rolling::rows(3)).unwrap().to_values(0.0).unwrap()[2], $number.0);"
    done
    echo '}'
} >src/main.rs

timed() {
    local TIMEFORMAT="$1: %R s"
    shift
    time cargo "$@" --quiet
}

write 100 100
timed "dependencies and one function" build --profile "$profile"
small=$(stat -c %s "$binary")
write 102 102
timed "one new function with one loop" build --profile "$profile"
write 103 103
timed "one new function with two loops" build --profile "$profile"
write 1 30
timed "30 new functions" build --profile "$profile"
echo "bytes for each function: $((($(stat -c %s "$binary") - small) / 29))"
touch src/main.rs
timed "30 unchanged functions" build --profile "$profile"
cargo check --profile "$profile" --quiet
touch src/main.rs
timed "30 unchanged functions, checked only" check --profile "$profile"

write 41 44
timeout --signal=KILL 2 cargo build --profile "$profile" --quiet || true
cargo run --profile "$profile" --quiet
# Cargo locks each profile apart, and these two share their device builds.
printf '\n[profile.twin]\ninherits = "%s"\ndebug = 1\n' "$profile" >>Cargo.toml
cargo build --profile twin --quiet
write 51 54
cargo run --profile twin --quiet &
cargo run --profile "$profile" --quiet
wait $!
echo "A killed build and two builds at once left the cache sound."
