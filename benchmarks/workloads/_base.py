"""What a workload is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

LEARNING_RATE = 1e-3


class Scale(NamedTuple):
    """How many times larger the batch is than usual, and how many times deeper the model."""

    batch: int = 1
    depth: int = 1


UNSCALED = Scale()


@dataclass
class Workload:
    """A model with its loss and one batch. `optimizer` names a class in `optim`."""

    model: Any
    loss: Callable[[Any, Any], Any]
    input: Any
    target: Any
    optimizer: str | None = "Adam"
    optimizer_options: dict[str, float] = field(default_factory=lambda: {"lr": LEARNING_RATE})
    unit: str = "step"
    units_per_step: int = 1
    autocast: str | None = None  # The name of a dtype.
    channels_last: bool = False  # For every contender.

    @property
    def has_convolutions(self) -> bool:
        return any(type(each).__name__ == "Conv2d" for each in self.model.modules())

    def tensors(self) -> Iterator[tuple[str, Any]]:
        """Yield, by name, every tensor that decides what training computes."""
        yield from self.model.state_dict().items()
        if self.input is not None:
            yield "input", self.input
        yield "target", self.target

    def training_step(
        self,
        library: Any,
        device: str,
        *,
        fused: bool = False,
        channels_last: bool = False,
        compile_forward: bool = False,
    ) -> Callable[[], Any]:
        """Move to a device, and return a function that takes one step and gives its loss."""
        model, criterion, y = self.model.to(device), self.loss, self.target.to(device)
        x: Any = None if self.input is None else self.input.to(device)
        if (channels_last or self.channels_last) and self.has_convolutions:
            model, x = (each.to(memory_format=library.channels_last) for each in (model, x))
        optimizer = None
        if self.optimizer is not None:
            options = self.optimizer_options | ({"fused": True} if fused else {})
            optimizer = getattr(library.optim, self.optimizer)(model.parameters(), **options)

        kind, low = y.device.type, self.autocast and getattr(library, self.autocast)

        def model_and_loss() -> Any:
            if low is None:
                return criterion(model(x), y)
            with library.autocast(kind, low):
                return criterion(model(x), y)

        forward = library.compile(model_and_loss) if compile_forward else model_and_loss

        def step() -> Any:
            (optimizer or model).zero_grad()
            loss = forward()
            loss.backward()
            if optimizer is not None:
                optimizer.step()
            return loss

        return step
