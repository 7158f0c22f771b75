"""The chi-squared distribution."""

from __future__ import annotations

from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions.gamma import Gamma


class Chi2(Gamma):
    """The distribution of the sum of `df` squared standard normal variables."""

    arg_constraints = {"df": constraints.positive}
    _batched = Gamma._batched

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        """The degrees of freedom."""
        return 2 * self.concentration
