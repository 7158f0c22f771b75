"""The multivariate normal distribution."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import LOG_ROOT_TWO_PI
from autograd_core.distributions._noise import normal_noise
from autograd_core.distributions._validation import require, require_dimensions
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.utils import lazy_property
from autograd_core.linalg import LinAlgError, cholesky_ex, solve_triangular


class MultivariateNormal(Distribution):
    """A normal vector, given by its mean and its covariance, precision or Cholesky factor."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True
    _batched = tuple(arg_constraints)
    _unbatched = ("_unbroadcasted_scale_tril",)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(f"MultivariateNormal: pass exactly one of {', '.join(forms)}.")
        [(name, matrix)] = given
        require_dimensions("MultivariateNormal", "loc", loc, 1)
        size = loc.size(-1)
        if matrix.shape[-2:] != (size, size):
            raise ValueError(
                f"MultivariateNormal: {name} has shape {tuple(matrix.shape)}, but for a loc of "
                f"shape {tuple(loc.shape)} it must end with {(size, size)}."
            )
        batch_shape = ag.broadcast_shapes(matrix.shape[:-2], loc.shape[:-1])
        self.loc = loc.expand(*batch_shape, size)
        setattr(self, name, matrix)  # Checked before it is repeated over the batch.
        super().__init__(batch_shape, (size,), validate_args)
        setattr(self, name, self._over_batch(matrix))
        if covariance_matrix is not None:
            matrix = self._cholesky(matrix)
        elif precision_matrix is not None:
            # Factoring the reversed matrix gives P = U U^T, so that the covariance is U^-T U^-1.
            upper = self._cholesky(matrix.flip(-2, -1)).flip(-2, -1)
            identity = ag.eye(size, dtype=matrix.dtype, device=matrix.device)
            matrix = solve_triangular(upper.mT, identity, upper=False)
        self._unbroadcasted_scale_tril = matrix

    def _require(self, value: Tensor, constraint: constraints.Constraint, role: str) -> None:
        is_factored = constraint is constraints.positive_definite  # `_cholesky` checks the rest.
        super()._require(value, constraints.symmetric if is_factored else constraint, role)

    def _cholesky(self, matrix: Tensor) -> Tensor:
        factor, info = cholesky_ex(matrix)
        require(
            [info == 0],
            "MultivariateNormal: the matrix is not positive-definite; enlarge its diagonal.",
            error=ValueError if self._validate_args else LinAlgError,
        )
        return factor

    def _over_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(self._batch_shape + matrix.shape[-2:])

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower Cholesky factor of the covariance."""
        return self._over_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        return self._over_batch(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return self._over_batch(self._unbroadcasted_scale_tril.cholesky_inverse())

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = normal_noise(self.loc, self._extended_shape(sample_shape)).to(self.loc.dtype)
        return self.loc + self._with_factor(ag.matmul, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        distance = self._squared_distance(self._validated(value))
        return -0.5 * distance - (self._log_volume() + self._event_shape[0] * LOG_ROOT_TWO_PI)

    def entropy(self) -> Tensor:
        standard = self._event_shape[0] * (0.5 + LOG_ROOT_TWO_PI)
        return (self._log_volume() + standard).expand(self._batch_shape)

    def _log_volume(self) -> Tensor:
        return self._unbroadcasted_scale_tril.diagonal(0, -2, -1).log().sum(-1)

    def _squared_distance(self, value: Tensor) -> Tensor:
        """Return the squared Mahalanobis distance from the mean."""
        whiten = functools.partial(solve_triangular, upper=False)
        return self._with_factor(whiten, value - self.loc).square().sum(-1)

    def _with_factor(self, op: Callable[[Tensor, Tensor], Tensor], vectors: Tensor) -> Tensor:
        """Apply `op(factor, columns)`, with all the vectors that share a factor as its columns."""
        factor = self._unbroadcasted_scale_tril.to(vectors.dtype)
        shared = vectors.ndim - factor.ndim + 1
        columns = vectors.reshape(vectors.shape[:shared].numel(), *vectors.shape[shared:])
        return op(factor, columns.movedim(0, -1)).movedim(-1, 0).reshape(vectors.shape)
