# The sessions of noxfile.py, each in a job of its own.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  nox:
    name: ${{ matrix.session }}, Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
        session: [tests, parity, build]
        include:
          - { python: "3.11", session: lint }
          - { python: "3.11", session: types }
          - { python: "3.11", session: docs }
          - { python: "3.11", session: oldest }
          - { python: "3.11", session: targets }
          - { python: "3.11", session: asan }
    env:
      SESSION: ${{ matrix.session }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the compilers, Graphviz and nox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends \
            clang g++ g++-aarch64-linux-gnu graphviz libclang-rt-dev
          python -m pip install nox
      - name: Take PyTorch's CPU build, and not several gigabytes of CUDA
        if: matrix.session == 'parity'
        run: echo "PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu" >>"$GITHUB_ENV"
      - name: Run the session
        run: nox --sessions "$SESSION"
      - name: Keep the manual
        if: matrix.session == 'docs'
        uses: actions/upload-artifact@v4
        with:
          name: manual
          path: build/docs/html
