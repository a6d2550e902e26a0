# Holds the toolchain where rustup could not install it; see scripts/setup.
export PATH := $(CURDIR)/.tools/rust/bin:$(PATH):$(HOME)/.cargo/bin
VENV := $(CURDIR)/.tools/venv

.PHONY: setup quickstart test test-rust test-python lint

setup:
	@scripts/setup

quickstart: setup
	cargo run --no-default-features --features gpu --example quickstart

test: test-rust test-python

test-rust: setup
	cargo test --workspace --features arrow

lint: setup
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --features arrow -- -D warnings
	cargo clippy --no-default-features -- -D warnings
