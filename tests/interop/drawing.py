"""What a case is, and how it draws the arguments of a call."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

import autograd_core as ag

CASES = []
_DTYPES = {
    "f": ["float64", "float32", "float16"],
    "i": ["int64", "int32", "int8"],
    "c": ["complex128", "complex64"],
    "u": ["uint8", "uint32"],
    "b": ["bool"],
}


class Plain(NamedTuple):
    """An array that is passed as it is, and not as a tensor."""

    array: np.ndarray


def lifted(values, dtype=None):
    """Return an Array of a copy of the values, with the dtype that NumPy gives them."""
    return ag.Array(ag.asarray(np.array(values, dtype)))


def call(*args, **kwargs):
    return args, kwargs


@dataclasses.dataclass
class Case:
    function: Callable[..., Any]
    arguments: Callable[..., Any]
    # Is given the function and the arguments, and returns what to compare: the array that was
    # written to, or what is unique about a factorisation. It must be plain NumPy code.
    observe: Callable[..., Any] | None = None
    reads_values: bool = False  # A shape or a Python result depends on data, so no plan follows it.
    share: float = 1  # Of a long table, this part runs without --all-cases.

    @property
    def name(self):
        module = getattr(self.function, "__module__", None) or "numpy"
        return f"{module}.{self.function.__name__}:{self.arguments.__name__}".removeprefix("numpy.")


def case(*functions, **options):
    """Mark a function of a `Draw` that returns a `call` which NumPy accepts."""

    def enter(arguments):
        CASES.extend(Case(each, arguments, **options) for each in filter(None, functions))
        return arguments

    return enter


class Draw:
    """With `is_smooth`, arrays are in double precision where they can be, and have no ties."""

    def __init__(self, data, is_smooth):
        self._draw, self.is_smooth = data.draw, is_smooth
        self.rng = np.random.default_rng(self.integer(0, 2**32))

    def integer(self, low, high):
        return self._draw(st.integers(low, high))

    def boolean(self):
        return self._draw(st.booleans())

    def choice(self, *options):
        return options[self.integer(0, len(options) - 1)]

    def shape(self, min_dims=0, max_dims=3, min_side=0, max_side=4):
        # The first example, of every choice's first option, should be a telling one.
        ranks = sorted(range(min_dims, max_dims + 1), key=lambda rank: abs(rank - 2))
        least = max(min_side, 1) if self.is_smooth else min_side
        sides = sorted(range(least, max_side + 1), key=lambda side: abs(side - 3))
        return tuple(self.choice(*sides) for _ in range(self.choice(*ranks)))

    def broadcastable(self, shape):
        """Return a shape that broadcasts to this one."""
        return tuple(self.choice(side, 1) for side in shape[self.integer(0, len(shape)) :])

    def axis(self, ndim):
        return self.integer(-ndim, ndim - 1)

    def axes(self, ndim):
        """Return None, an axis or a tuple of them, which may be empty."""
        order = self._draw(st.permutations(range(ndim)))
        some = tuple(axis - ndim * self.boolean() for axis in order[: self.integer(0, ndim)])
        return self.choice(None, some, *some[:1])

    def dtype(self, kinds="ficub", half=True):
        if self.is_smooth and (inexact := [kind for kind in kinds if kind in "fc"]):
            return np.dtype(_DTYPES[self.choice(*inexact)][0])
        names = _DTYPES[self.choice(*kinds)]
        return np.dtype(self.choice(*[each for each in names if half or each != "float16"]))

    def array(self, shape=None, kinds="ficub", low=-3, high=3, specials=True, half=True):
        """Return values within bounds. With `specials` some may be NaN, infinite, 0 or equal."""
        shape, dtype = self.shape() if shape is None else shape, self.dtype(kinds, half)
        if dtype.kind == "b":
            values = self.rng.random(shape) < 0.5
        elif dtype.kind in "iu":
            least = int(np.ceil(max(low, 0) if dtype.kind == "u" else low))
            values = self.rng.integers(least, max(int(high), least) + 1, shape)
        else:
            values = self.rng.uniform(low, high, shape)
            if dtype.kind == "c":
                values = values + 1j * self.rng.uniform(low, high, shape)
            elif specials and not self.is_smooth and self.boolean():
                odd = self.rng.choice([np.nan, np.inf, -np.inf, 0, 1, 1], shape)
                values = np.where(self.rng.random(shape) < 0.4, odd, values)
        return np.array(values, dtype, order=self.choice("C", "F"))

    def operand(self, shape, kinds="ficub", **options):
        """Return a second operand, as a tensor-to-be, a plain array, a list or a scalar."""
        form = self.choice("tensor", "number", "plain", "scalar", "list")
        if form in ("number", "scalar"):
            scalar = self.array((), kinds, **options)[()]
            return scalar.item() if form == "number" else scalar
        array = self.array(self.broadcastable(shape), kinds, **options)
        if form == "list" and array.size:
            return array.tolist()
        return array if form == "tensor" else Plain(array)

    def some(self, **options):
        """Return some of these keyword arguments."""
        return {name: value for name, value in options.items() if self.boolean()}
