"""The ways to store a tensor's elements, of which there is one."""

from __future__ import annotations

import enum


class layout(enum.Enum):
    """How elements are stored. Every tensor is `strided`: none is sparse."""

    strided = enum.auto()

    def __repr__(self) -> str:
        return f"autograd_core.{self.name}"

    __str__ = __repr__


strided = layout.strided
