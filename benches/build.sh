#!/usr/bin/env bash
# Prints the CPU seconds, user and system together, that outside crates take to build in `release`. Arguments name the
# sections to run, out of `cold`, `ordinary`, `alpha158`, `wheel`, `tests` and `cache`; by default, all but `tests`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
sections=" ${*:-cold ordinary alpha158 wheel cache} "
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
unset CARGO_TARGET_DIR

wanted() { [[ $sections == *" $1 "* ]]; }

# Runs a command, and prints its CPU seconds divided by a count.
timed() {
    local label=$1 count=$2 TIMEFORMAT='%U %S'
    shift 2
    { time "$@" >log 2>&1; } 2>seconds || { cat log >&2; exit 1; }
    awk -v label="$label" -v count="$count" '{ printf "%s\t%.2f\n", label, ($1 + $2) / count }' seconds
}

mkdir src
cp "$root/rust-toolchain.toml" .
printf '[package]\nname = "user"\nedition = "2024"\n\n[dependencies]\nrolling = { path = "%s" }\n' "$root" >Cargo.toml
awk '/^```$/ && found { exit } found; /^```rust/ { found = 1 }' "$root/README.md" >src/main.rs
cargo fetch --quiet
if wanted cold || wanted ordinary || wanted alpha158 || wanted cache; then
    timed "a cold build of the README's program" 1 cargo build --release
fi

if wanted ordinary; then
    # A function's code for the CPU is generated only if something uses it.
    sed '/^\/\/ A tolerance/,$d' "$root/tests/generated/src/ordinary.rs" >src/main.rs
    mapfile -t names < <(sed -n 's/^agrees_with_plain_rust!([a-z_0-9]*: \([a-z_0-9:]*\)(.*/\1/p' \
        "$root/tests/generated/src/ordinary.rs" | uniq)
    echo "fn main() { $(printf 'std::hint::black_box(%s::programs()); ' "${names[@]}")}" >>src/main.rs
    timed "each of ${#names[@]} ordinary functions" "${#names[@]}" cargo build --release
    timed "each of them, checked only, with the dependencies" "${#names[@]}" cargo check --release
fi

if wanted alpha158; then
    cp "$root/benches/alpha158.rs" src/main.rs
    timed "Alpha158" 1 cargo build --release
    # This is in `changes`, the largest function.
    sed -i 's/ups - downs,/(ups - downs) * 2.0,/' src/main.rs
    timed "Alpha158 again, after an edit to one function" 1 cargo build --release
fi

if wanted wheel; then
    python3 -m venv venv
    venv/bin/pip install --quiet maturin
    cargo fetch --quiet --manifest-path "$root/rolling-python/Cargo.toml"
    timed "the wheel" 1 env CARGO_TARGET_DIR="$PWD/wheel-target" PATH="$PWD/venv/bin:$PATH" \
        pip wheel --no-deps --no-build-isolation --wheel-dir wheels "$root/rolling-python"
    stat -c %s wheels/*.whl | awk '{ printf "the wheel, in MB\t%.2f\n", $1 / 1e6 }'
fi

if wanted tests; then
    git clone --quiet "$root" clone
    timed "make test in a fresh clone" 1 make -C clone test
fi

# Writes a program with the functions FIRST to LAST, no two of which are alike.
write_functions() {
    echo 'use rolling::prelude::*; fn main() { let x = Device::auto().unwrap().upload(&[0.0; 3]).unwrap();'
    for number in $(seq "$1" "$2"); do
        echo "#[rolling_udf] fn f$number(w: Window<f64>) -> f64 { w.valid().sum::<f64>() + $number.0 }"
        echo "assert_eq!(f$number::apply(&x, &Rolling::rows(3)).unwrap().to_values(0.0).unwrap()[2], $number.0);"
    done
    echo '}'
}

if wanted cache; then
    write_functions 1 4 >src/main.rs
    timeout --signal=KILL 1 cargo build --release --quiet || true
    cargo run --release --quiet
    # Cargo locks each profile apart, and these two share their device builds.
    printf '\n[profile.twin]\ninherits = "release"\ndebug = 1\n' >>Cargo.toml
    cargo build --profile twin --quiet
    write_functions 5 8 >src/main.rs
    cargo run --profile twin --quiet &
    cargo run --release --quiet
    wait $!
    echo "A killed build and two builds at once left the cache sound."
fi
