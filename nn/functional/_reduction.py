"""What all losses share. `reduction` is "mean", "sum" or "none"."""

from __future__ import annotations

import warnings

from autograd_core import Tensor
from autograd_core.ops._arguments import check_tensors
from autograd_core.ops._autocast import is_on_for
from autograd_core.ops._promotion import common_dtype, widened

_REDUCTIONS = ("mean", "sum", "none")


def chosen_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Return `reduction`, unless the two deprecated arguments that came before it overrule it."""
    if size_average is None and reduce is None:
        return reduction
    if isinstance(size_average, Tensor):
        raise RuntimeError(
            "A loss class got tensors in place of its settings; make it first and then call it, as "
            "in nn.MSELoss()(output, target)."
        )
    if isinstance(size_average, str) or isinstance(reduce, str):  # It would count as true.
        raise TypeError(
            f"A loss got size_average={size_average!r} and reduce={reduce!r}, which are flags; "
            "pass the reduction by name, as in reduction='sum'."
        )
    reduces, averages = (flag is None or flag for flag in (reduce, size_average))
    reduction = "none" if not reduces else "mean" if averages else "sum"
    warnings.warn(
        f"size_average and reduce are deprecated; use reduction={reduction!r}.", stacklevel=3
    )
    return reduction


def check_pair(op: str, input: Tensor, target: Tensor, reduction: str) -> None:
    if not (isinstance(input, Tensor) and isinstance(target, Tensor)):
        check_tensors(op, input, target)
    if reduction not in _REDUCTIONS:
        raise ValueError(f"{op}: reduction={reduction!r}; use one of {_REDUCTIONS}.")


def widened_pair(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Return the two in their common dtype, with float32 in place of a half type."""
    x, y = widened(input), widened(target)
    if x.dtype is y.dtype:
        return x, y
    common = common_dtype([x, y])
    return x.to(common), y.to(common)


def reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


def rounded(loss: Tensor, *operands: Tensor) -> Tensor:
    """Return a loss of widened operands in the dtype that they had, unless under autocast."""
    for operand in operands:
        if operand.dtype.is_half:
            common = common_dtype(operands)
            return loss.to(common) if common.is_half and not is_on_for(loss) else loss
    return loss
