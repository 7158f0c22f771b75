"""Finding where the largest element of each window lies."""

from __future__ import annotations

from autograd_core import Tensor, arange
from autograd_core.nn.functional._resampling import Axis, tables_for
from autograd_core.ops._fused import Fused
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import take_along


def _places_by_ops(*operands: Tensor) -> Tensor:
    *tables, x = operands
    rank = len(tables)

    def windows(planes: Tensor) -> Tensor:
        for members in tables:
            planes = take_along(planes, members.flatten(), -rank).unflatten(-rank, members.shape)
            planes = planes.movedim(-rank, -1)
        return planes.flatten(-rank)

    plane = x.shape[-rank:]
    places = windows(arange(plane.numel(), device=x.device).view(plane))
    taps = windows(x).argmax(-1, keepdim=True)
    return gather_checked(places.expand(*taps.shape[:-1], -1), -1, taps).squeeze(-1)


_places = Fused("places_of_maxima", _places_by_ops)  # The tables go first, to give their dtype.


def maxima(x: Tensor, axes: tuple[Axis, ...]) -> tuple[Tensor, Tensor]:
    """Return each window's first largest element, and its row-major place within the plane.

    There is an axis for each of the last dimensions, whose sources are the members of its windows.
    """
    places: Tensor = _places(*tables_for(x, axes)[1::3], x.detach())
    values = gather_checked(x.flatten(-len(axes)), -1, places.flatten(-len(axes)))
    return values.view(places.shape), places
