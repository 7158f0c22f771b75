"""NumPy's dtypes, and its rules for the dtype of a result."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.devices import device
from autograd_core.ops._arguments import Number
from autograd_core.ops.creation import zeros

# As annotations in the table, these names also say how an argument is converted. See `_table`.
Operand: TypeAlias = Tensor | Number
Target: TypeAlias = Tensor
DType: TypeAlias = dtypes.dtype
Device: TypeAlias = device


def as_dtype(given: Any) -> dtypes.dtype:
    """Return our dtype for anything that NumPy takes as one."""
    return given if type(given) is dtypes.dtype else dtypes.from_numpy(np.dtype(given))


def result_dtype(*operands: Operand) -> dtypes.dtype:
    """Promote as NumPy does: every tensor counts, and a Python number only by its kind."""
    kinds = [each.dtype.numpy if isinstance(each, Tensor) else each for each in operands]
    return dtypes.from_numpy(np.result_type(*kinds))


def held_as(number: Any, dtype: dtypes.dtype) -> Number:
    """Return a number as NumPy would store it. A Python integer that does not fit is an error."""
    with np.errstate(all="ignore"):
        return dtype.numpy.type(number).item()  # type: ignore[no-any-return]


def filled(shape: tuple[int, ...], number: Any, dtype: dtypes.dtype, like: Tensor) -> Tensor:
    """Return a tensor of one number on the device of another. Under `vmap` it is batched too."""
    return like.new_full(shape, held_as(number, dtype), dtype=dtype)


def cast(dtype: dtypes.dtype, *operands: Operand) -> list[Tensor]:
    """Return tensors of this dtype, with 0-d ones for numbers."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    like = tensors[0] if tensors else zeros(())
    return [
        each.to(dtype) if isinstance(each, Tensor) else filled((), each, dtype, like)
        for each in operands
    ]


def promoted(*operands: Operand) -> list[Tensor]:
    """Return tensors of the operands' common dtype."""
    return cast(result_dtype(*operands), *operands)


def inexact(x: Tensor) -> Tensor:
    """Return integers and booleans as float64, and other tensors as they are."""
    return x if x.dtype.is_inexact else x.to(dtypes.float64)


def check_casting(op: str, source: dtypes.dtype, target: dtypes.dtype, casting: Any) -> None:
    if source is not target and not np.can_cast(source.numpy, target.numpy, casting):
        raise TypeError(
            f"{op}: cannot cast {source.name} to {target.name} with casting={casting!r}; convert "
            "with astype() first."
        )
