"""PyTorch's collectives. They write in place, and are not recorded by the tape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from autograd_core._state import refuse_replay
from autograd_core._tensor import Tensor
from autograd_core.backends.collectives.call import Kind, ReduceOp
from autograd_core.backends.devices import DeviceLike
from autograd_core.distributed._group import current
from autograd_core.distributed._ops import collective, wait_for_all
from autograd_core.ops._arguments import check_tensor, check_tensors
from autograd_core.ops.creation import zeros
from autograd_core.ops.joining import cat, stack


class Work:
    """What `async_op=True` returns. The result is in place already, or on a GPU, queued."""

    def wait(self, timeout: Any = None) -> bool:
        """Return True at once, since there is nothing left for the host to wait for."""
        return True

    def is_completed(self) -> bool:
        """Return True: any later op sees the result."""
        return True


def _flat(op: str, tensor: Tensor) -> Tensor:
    check_tensor(op, tensor)
    return tensor.detach().reshape(-1)


def _deliver(outputs: Sequence[Tensor], values: Tensor, async_op: bool) -> Work | None:
    for out, part in zip(outputs, values.split([each.numel() for each in outputs]), strict=True):
        out.detach().copy_(part.view(out.shape))
    return Work() if async_op else None


def _moved(kind: Kind, x: Tensor, **options: Any) -> Tensor:
    return collective(kind, x, **options) if x.numel() else x


def _reduced(name: str, kind: Kind, x: Tensor, op: ReduceOp, group: None) -> Tensor:
    size = current(name, group).size
    if not isinstance(op, ReduceOp):
        raise TypeError(f"{name}: op={op!r}; use a ReduceOp, such as ReduceOp.SUM.")
    is_average = op is ReduceOp.AVG
    if (is_average and not x.dtype.is_inexact) or (
        x.is_complex() and op not in (ReduceOp.SUM, ReduceOp.AVG)
    ):
        raise ValueError(f"{name}: {op.name} is not defined for {x.dtype.name}; convert it first.")
    if op in (ReduceOp.MAX, ReduceOp.MIN) and x.dtype.is_inexact:
        # MPI and NCCL keep or drop a NaN by the order in which it is met, so a mark goes with it.
        marks = x.isnan().to(x.dtype) * (1 if op is ReduceOp.MAX else -1)
        best, marks = (
            _moved(kind, stack([x, marks], 1).view(-1), reduction=op).view(-1, 2).unbind(1)
        )
        return best.masked_fill(marks != 0, math.nan)
    return _moved(kind, x / size) if is_average else _moved(kind, x, reduction=op)


def _checked_rank(name: str, rank: int, group: None) -> int:
    size = current(name, group).size
    if not (isinstance(rank, int) and 0 <= rank < size):
        raise ValueError(f"{name}: there is no rank {rank!r}; use 0 to {size - 1}.")
    return rank


def _check_parts(name: str, parts: Sequence[Tensor], one: Tensor, group: None, count: int) -> None:
    """Check that these are `count` tensors, which together are like one for each rank."""
    check_tensors(name, *parts, one)
    size = current(name, group).size
    if len(parts) != count or any(
        (each.numel() * count, each.dtype, each.device)
        != (one.numel() * size, one.dtype, one.device)
        for each in parts
    ):
        got = [f"{each.numel()} {each.dtype.name} on {each.device}" for each in (one, *parts)]
        raise ValueError(
            f"{name}: {size} ranks need {size} times {got[0]}, but got [{', '.join(got[1:])}]."
        )


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: None = None, async_op: bool = False
) -> Work | None:
    """Replace the tensor, on every rank, by the combination of all the ranks' tensors."""
    total = _reduced("all_reduce", Kind.all_reduce, _flat("all_reduce", tensor), op, group)
    return _deliver([tensor], total, async_op)


def reduce(
    tensor: Tensor,
    dst: int,
    op: ReduceOp = ReduceOp.SUM,
    group: None = None,
    async_op: bool = False,
) -> Work | None:
    """Like `all_reduce`, but only rank `dst` has its tensor replaced."""
    is_mine = _checked_rank("reduce", dst, group) == current("reduce").rank
    own = _flat("reduce", tensor)
    total = _reduced("reduce", Kind.all_reduce, own, op, group)
    return _deliver([tensor], total if is_mine else own, async_op)


def broadcast(tensor: Tensor, src: int, group: None = None, async_op: bool = False) -> Work | None:
    """Replace the tensor, on every rank, by that of rank `src`."""
    root = _checked_rank("broadcast", src, group)
    return _deliver(
        [tensor], _moved(Kind.broadcast, _flat("broadcast", tensor), root=root), async_op
    )


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: None = None, async_op: bool = False
) -> Work | None:
    """Fill a list with each rank's tensor. They must all have the same size."""
    name = "all_gather"
    _check_parts(name, tensor_list, tensor, group, current(name).size)
    return _deliver(tensor_list, _moved(Kind.all_gather, _flat(name, tensor)), async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: None = None, async_op: bool = False
) -> Work | None:
    """Like `all_gather`, into one tensor, along its first dimension."""
    name = "all_gather_into_tensor"
    _check_parts(name, [output_tensor], input_tensor, group, 1)
    return _deliver([output_tensor], _moved(Kind.all_gather, _flat(name, input_tensor)), async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: None = None,
    async_op: bool = False,
) -> Work | None:
    """Give rank r the combination of every rank's `input_list[r]`."""
    name = "reduce_scatter"
    _check_parts(name, input_list, output, group, current(name).size)
    joined = cat([_flat(name, each) for each in input_list])
    return _deliver([output], _reduced(name, Kind.reduce_scatter, joined, op, group), async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: None = None,
    async_op: bool = False,
) -> Work | None:
    """Like `reduce_scatter`, from the parts of one tensor along its first dimension."""
    name = "reduce_scatter_tensor"
    _check_parts(name, [input], output, group, 1)
    total = _reduced(name, Kind.reduce_scatter, _flat(name, input), op, group)
    return _deliver([output], total, async_op)


def barrier(
    group: None = None, async_op: bool = False, device_ids: Sequence[int] | None = None
) -> Work | None:
    """Wait until every rank has come here. It needs no GPU, so `device_ids` changes nothing."""
    current("barrier", group)
    wait_for_all(zeros(1))
    return Work() if async_op else None


def gathered_objects(name: str, value: Any, group: None = None) -> list[Any]:
    refuse_replay(f"it calls {name}()")
    return current(name, group).gather_objects(value)


def all_gather_object(object_list: list[Any], obj: Any, group: None = None) -> None:
    """Fill a list with each rank's object. They travel as pickles."""
    object_list[:] = gathered_objects("all_gather_object", obj, group)


def broadcast_object_list(
    object_list: list[Any], src: int = 0, group: None = None, device: DeviceLike | None = None
) -> None:
    """Fill the list, on every rank, with the objects in that of rank `src`.

    They always travel by the host, so `device` changes nothing.
    """
    name = "broadcast_object_list"
    is_mine = _checked_rank(name, src, group) == current(name).rank
    sent = gathered_objects(name, object_list if is_mine else None)[src]
    if not is_mine:
        object_list[:] = sent
