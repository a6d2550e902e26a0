# Holds the toolchain where rustup could not install it; see scripts/setup.
export PATH := $(CURDIR)/.tools/rust/bin:$(CURDIR)/.tools/venv/bin:$(PATH):$(HOME)/.cargo/bin
# The Python packages build here too, so that each kernel is compiled once.
export CARGO_TARGET_DIR ?= $(CURDIR)/target

.PHONY: setup quickstart test test-rust test-python python lint

setup:
	@scripts/setup

quickstart: setup
	cargo run --no-default-features --features gpu --example quickstart

test: test-rust test-python

test-rust: setup
	cargo test --workspace --features arrow

python: setup
	python3 -m venv .tools/venv
	MATURIN_PEP517_ARGS="--profile dev" .tools/venv/bin/pip install --quiet './rolling-python[dev]' ./rolling-python/sample

test-python: python
	cd rolling-python && ../.tools/venv/bin/pytest -q

# Needs the tools that `make python` installs.
lint: setup
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --features arrow -- -D warnings
	cargo clippy --no-default-features -- -D warnings
	cd rolling-python && cargo fmt --all --check && cargo clippy --workspace --all-targets -- -D warnings
	ruff check .
	cd rolling-python && ruff format --check . && mypy
	mypy --disallow-untyped-defs --ignore-missing-imports --follow-imports=skip benches
