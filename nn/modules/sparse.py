"""Lookup tables."""

from __future__ import annotations

from typing import Self

from autograd_core import Tensor, dtype, no_grad
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import functional as F
from autograd_core.nn.modules._weights import add_weights
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter


class _Table(Module):
    weight: Parameter

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        name, shape = type(self).__name__, (num_embeddings, embedding_dim)
        if sparse:
            raise NotImplementedError(f"{name}: there are no sparse gradients; use sparse=False.")
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise AssertionError(
                    f"{name}: padding_idx={padding_idx} is not one of the {num_embeddings} rows."
                )
            padding_idx %= num_embeddings
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        if _weight is None:
            add_weights(self, device, dtype, weight=shape)
            self.reset_parameters()
            self.requires_grad_(not _freeze)
        elif _weight.shape == shape:
            self.weight = Parameter(_weight.to(device, dtype), requires_grad=not _freeze)
        else:
            raise AssertionError(f"{name}: the weight is {tuple(_weight.shape)}, not {shape}.")

    @no_grad()
    def reset_parameters(self) -> None:
        """Draw the table from the standard normal, with zeros in the row `padding_idx`."""
        self.weight.normal_()
        self._fill_padding_idx_with_zero()

    @no_grad()
    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight[self.padding_idx] = 0


def _shape_of(op: str, embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise AssertionError(f"{op}: got shape {tuple(embeddings.shape)}; use a matrix.")
    return embeddings.size(0), embeddings.size(1)


class Embedding(_Table):
    """Look up learned rows by index. The row `padding_idx` starts at zero and is not trained."""

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """Return a layer that shares the rows of this matrix."""
        rows, width = _shape_of(cls.__name__, embeddings)
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(rows, width, *options, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        unusual = self._unusual(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False
        )
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *unusual])


class EmbeddingBag(_Table):
    """Look up bags of learned rows, and take the "mean", "sum" or "max" of each."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        super().__init__(num_embeddings, embedding_dim, *options, _weight, False, device, dtype)
        self.mode, self.include_last_offset = mode, include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """Return a layer that shares the rows of this matrix."""
        rows, width = _shape_of(cls.__name__, embeddings)
        options = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        layer = cls(rows, width, *options, embeddings, include_last_offset, padding_idx)
        return layer.requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        return ", ".join(
            [
                f"{self.num_embeddings}, {self.embedding_dim}",
                *self._unusual(max_norm=None, norm_type=2, scale_grad_by_freq=False),
                f"mode={self.mode!r}",
                *self._unusual(padding_idx=None),
            ]
        )
