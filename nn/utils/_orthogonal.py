"""Maps from any matrix to one with orthonormal columns."""

from __future__ import annotations

from autograd_core import Tensor, autocast, cat, eye, linalg, no_grad, where
from autograd_core.nn import functional as F
from autograd_core.nn.modules.module import Module


def _identity_like(x: Tensor) -> Tensor:
    return eye(x.size(-2), x.size(-1), dtype=x.dtype, device=x.device)


def _signs(x: Tensor) -> Tensor:
    return where(x == 0, 1, x.detach().sgn())


def _diagonal_signs(x: Tensor) -> Tensor:
    return _signs(x.diagonal(0, -2, -1)).unsqueeze(-2)


def _skew(x: Tensor) -> Tensor:
    square = F.pad(x.tril(), (0, x.size(-2) - x.size(-1)))
    return square - square.mH


def _by_exponential(x: Tensor) -> Tensor:
    return linalg.matrix_exp(_skew(x))[..., : x.size(-1)]


def _by_cayley(x: Tensor) -> Tensor:
    half = _skew(x) / 2
    identity = _identity_like(half)
    return linalg.solve(identity - half, identity + half)[..., : x.size(-1)]


def _by_reflections(x: Tensor) -> Tensor:
    """Multiply the reflections below the diagonal all at once, as `I - V @ inv(T) @ V.mT`."""
    identity = _identity_like(x)
    v = x.tril(-1) + identity
    gram = v.mT @ v
    t = (gram.triu() + gram.triu(1)) / 2
    with_t = linalg.solve_triangular(t, v[..., : x.size(-1), :].mT, upper=True)
    return (identity - v @ with_t) * _diagonal_signs(x)


def _reflections_of(q: Tensor) -> Tensor:
    """Return the QR factorisation as LAPACK packs it, but with signs on the diagonal."""
    packed = q.clone()
    for k in range(q.size(-1)):
        column, rest = packed[..., k:, k : k + 1], packed[..., k:, k + 1 :]
        head = column[..., :1, :]
        sign = _signs(head)
        column /= _nonzero(head + sign * linalg.vector_norm(column, dim=-2, keepdim=True))
        head.fill_(1)
        rest -= column * (column.mT @ rest) * (2 / (column.mT @ column))
        head.copy_(-sign)
    return packed


def _nonzero(x: Tensor) -> Tensor:
    return where(x == 0, 1, x)


MAPS = {"matrix_exp": _by_exponential, "cayley": _by_cayley, "householder": _by_reflections}


class _Orthogonal(Module):
    """With trivialization the map's result is turned by `base`, which an assignment sets."""

    base: Tensor | None

    def __init__(self, weight: Tensor, orthogonal_map: str, use_trivialization: bool) -> None:
        super().__init__()
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        self.use_trivialization = use_trivialization
        self.register_buffer("base", None)

    def _upright(self, x: Tensor) -> Tensor:
        """Transpose if the weight is wide, as it is then its rows that are orthonormal."""
        return x.mT if self.shape[-2] < self.shape[-1] else x

    def forward(self, x: Tensor) -> Tensor:
        with autocast(x.device.type, enabled=False):  # Half products would not be orthogonal.
            q = MAPS[self.orthogonal_map](self._upright(x))
            return self._upright(q if self.base is None else self.base @ q)

    @no_grad()
    def right_inverse(self, value: Tensor) -> Tensor:
        if value.shape != self.shape:
            raise ValueError(
                f"orthogonal: got shape {tuple(value.shape)}, but the weight has shape "
                f"{tuple(self.shape)}."
            )
        tall = self._upright(value)
        if self.use_trivialization:
            *batch, rows, columns = tall.shape
            padding = tall.new_empty((*batch, rows, rows - columns)).normal_()
            q, r = linalg.qr(cat([tall, padding], -1))
            self.base = q * _diagonal_signs(r)
            return value.new_zeros(value.shape) - _identity_like(value)  # Each map takes -I to I.
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                f"orthogonal: {self.orthogonal_map!r} can be assigned to only with "
                "use_trivialization=True."
            )
        return self._upright(_reflections_of(tall))
