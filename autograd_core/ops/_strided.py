"""PyTorch's `layout`: the ways to store elements, of which only `strided` exists here."""

from __future__ import annotations

import enum


class layout(enum.Enum):
    """How elements are stored. Every tensor is `strided`: none is sparse."""

    strided = enum.auto()

    def __repr__(self) -> str:
        return f"autograd_core.{self.name}"

    __str__ = __repr__


strided = layout.strided
