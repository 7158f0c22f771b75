"""The schedule for stochastic weight averaging, which is public in `optim.swa_utils`."""

from __future__ import annotations

from autograd_core.optim.lr_scheduler._base import LRScheduler, PerGroup
from autograd_core.optim.lr_scheduler._cycles import ANNEALING, between
from autograd_core.optim.optimizer import Optimizer


class SWALR(LRScheduler):
    """Move from the present rate to `swa_lr` in `anneal_epochs` steps, and stay there."""

    _settings = ("anneal_epochs", "_anneal_strategy")

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: PerGroup,
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        self._require_one_of(ANNEALING, anneal_strategy=anneal_strategy)
        self._require_count(least=0, anneal_epochs=anneal_epochs)
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        for group, rate in zip(
            optimizer.param_groups, self._numbers("swa_lr", swa_lr), strict=True
        ):
            group["swa_lr"] = rate
        super().__init__(optimizer, last_epoch)

    def _left(self, step: int) -> float:
        """Return the share of the way to `swa_lr` that remains."""
        if step >= self.anneal_epochs:
            return 0
        return 1 - ANNEALING[self._anneal_strategy](step / self.anneal_epochs) if step > 0 else 1

    def get_lr(self) -> list[float]:
        self._check_count(len(self.base_lrs))
        now = self._left(self.last_epoch)
        before = now if self._is_initial else self._left(self.last_epoch - 1)
        pairs = zip(self._rates("swa_lr"), self._previous_rates(), strict=True)
        return [between(goal, rate, now and now / before) for goal, rate in pairs]
