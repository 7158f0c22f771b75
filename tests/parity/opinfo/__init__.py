"""PyTorch's own operator database, OpInfo, run against this library.

Every sample goes through both libraries by its public name, and shapes, dtypes, values and
derivatives must agree. `python -m tests.parity.opinfo --help` runs all of it.
"""
