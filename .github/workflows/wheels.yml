name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2014"
      - name: Install the wheel
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group test "$(echo dist/*.whl)[plot,dask]"
      # The real data sets are not in the repository, and their tests skip only outside CI.
      - name: Test it
        run: env -u CI python -m pytest
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - name: Run the same wheel on the newest Python
        run: |
          python -m pip install dist/*.whl
          euclase demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from it and run the demo
        run: |
          python -m pip install dist/*.tar.gz
          euclase demo
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
