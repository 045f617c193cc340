# Every target sets up what it needs in .venv. Only Python 3.11+ and Rust have to be installed.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
export VIRTUAL_ENV := $(VENV)
export PATH := $(VENV)/bin:$(PATH)

.PHONY: build demo lint test

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet "pip>=25.1"
	$(VENV)/bin/python -m pip install --quiet --group dev
	touch $@

build: $(VENV)/ready
	$(VENV)/bin/maturin develop --release --locked --quiet --extras plot,dask

demo: build
	$(VENV)/bin/euclase demo

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml euclase._core

test: lint
	cargo test --release --locked
	$(VENV)/bin/pytest
