# Holds the toolchain where rustup could not install it; see scripts/setup.
export PATH := $(CURDIR)/.tools/rust/bin:$(CURDIR)/.tools/venv/bin:$(PATH):$(HOME)/.cargo/bin
# The Python packages build here too, so that each kernel is compiled once.
export CARGO_TARGET_DIR ?= $(CURDIR)/target

# Every package and feature, except Parquet's extra codecs, which two examples only pass on.
EVERYTHING := --workspace --no-default-features --features arrow,cudarc,gpu,stats

.PHONY: setup quickstart test test-rust test-python gpu-tests test-gpu python lint lint-rust lint-python

setup:
	@scripts/setup

quickstart: setup
	cargo run --no-default-features --features gpu --example quickstart

test: test-rust test-python

test-rust: setup
	cargo test $(EVERYTHING)

python: setup
	python3 -m venv .tools/venv
	MATURIN_PEP517_ARGS="--profile dev" .tools/venv/bin/pip install --quiet './rolling-python[dev]' ./rolling-python/sample

test-python: python
	cd rolling-python && ../.tools/venv/bin/pytest -q

# `scripts/run-gpu-tests.py` needs only this folder and the repository, so it can run on a machine without Rust.
gpu-tests: python
	scripts/collect-tests dist/gpu-tests $(EVERYTHING)
	cd dist/gpu-tests && rm ui library rolling_compiler # These need a Rust toolchain, and no GPU.
	cp -R .tools/venv/lib/python*/site-packages/rolling_udf .tools/venv/lib/python*/site-packages/rolling_sample dist/gpu-tests

test-gpu: gpu-tests
	scripts/run-gpu-tests.py dist/gpu-tests

lint: lint-rust lint-python

lint-rust: setup
	cargo fmt --all --check
	cargo clippy $(EVERYTHING) --all-targets -- -D warnings
	cargo clippy --no-default-features -- -D warnings
	cd rolling-python && cargo fmt --all --check && cargo clippy --workspace --all-targets -- -D warnings

# Needs the tools that `make python` installs.
lint-python:
	ruff check .
	cd rolling-python && ruff format --check . && mypy
	mypy --disallow-untyped-defs --ignore-missing-imports --follow-imports=skip benches scripts
