"""Launching the kernels that are built on rows.cuh."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.launch import blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_TEAMS = (4, 32, 128, 512)  # Few sizes, as each is another kernel to compile.
_PACKS_PER_THREAD = 4


def team_for(packs: int) -> int:
    return next((team for team in _TEAMS if packs <= team * _PACKS_PER_THREAD), _TEAMS[-1])


def over_rows(
    kernel: Callable[..., None], rows: int, columns: int, *arguments: Any, **templates: Any
) -> None:
    """Launch a kernel whose last parameters are `rows` and `columns`.

    The width of a pack suits every array argument whose last dimension has that many columns.
    """
    wide = [
        each for each in arguments if type(each) is Placeholder and each.shape[-1:] == (columns,)
    ]
    width = arrays.width_for(columns, *wide)
    team = team_for(columns // width)
    threads = max(team, 256)
    grid = blocks_for(rows, threads // team)
    kernel(grid, threads, *arguments, rows, columns, kTeam=team, kWidth=width, **templates)


def with_last(x: Placeholder, dim: int) -> Placeholder:
    """Return a view with one dimension moved to the end."""
    dim %= x.ndim
    return x.transpose(*range(dim), *range(dim + 1, x.ndim), dim)


def from_last(x: Placeholder, dim: int) -> Placeholder:
    """Undo `with_last`."""
    dim %= x.ndim
    return x.transpose(*range(dim), x.ndim - 1, *range(dim, x.ndim - 1))


def shape_around(x: Placeholder, dim: int) -> Shape:
    """Merge the dimensions before one, and those after it."""
    dim %= x.ndim
    return math.prod(x.shape[:dim]), x.shape[dim], math.prod(x.shape[dim + 1 :])


def around(x: Placeholder, dim: int) -> Placeholder:
    """Return the array in that shape, copied if need be."""
    return arrays.reshaped(x, shape_around(x, dim))
