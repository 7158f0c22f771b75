"""The record that drives an op's checks of values, derivatives and batching."""

import dataclasses
from collections.abc import Callable

import autograd_core as ag
from tests.ops import sampling as given

BOOL = (ag.bool,)
INTEGERS = (ag.int64, ag.uint8, ag.int8, ag.int32, ag.int16)
FLOATS = (ag.float32, ag.float64, ag.float16, ag.bfloat16)
COMPLEX = (ag.complex64, ag.complex128)
INEXACT = FLOATS + COMPLEX
REAL_NUMBERS = FLOATS + INTEGERS
ORDERED = REAL_NUMBERS + BOOL
NUMBERS = REAL_NUMBERS + COMPLEX
ALL = ORDERED + COMPLEX
POSITIVE, UNIT = (0.2, 3), (-0.9, 0.9)


@dataclasses.dataclass
class OpCase:
    """An op, what it means in NumPy, and what it takes.

    The reference gets floating arrays in double precision, and with `to_float` all arrays so.
    """

    function: Callable
    reference: Callable
    arguments: Callable = given.unary
    dtypes: tuple = ALL
    domain: tuple = (-3, 3)
    to_float: bool = False
    differentiable: bool = True
    name: str = ""

    def __post_init__(self):
        self.name = self.name or self.function.__name__


def analytic(function, reference, domain=(-3, 3), dtypes=ALL, arguments=given.unary):
    return OpCase(function, reference, arguments, dtypes, domain, to_float=True)


def discrete(function, reference, arguments=given.unary, dtypes=ALL, name=""):
    return OpCase(function, reference, arguments, dtypes, differentiable=False, name=name)


def named(name, function, reference=None, arguments=given.unary, dtypes=ALL, **options):
    """With no reference, the function means the same for arrays as for tensors."""
    return OpCase(function, reference or function, arguments, dtypes, name=name, **options)
