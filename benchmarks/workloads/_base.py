"""What a workload is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

LEARNING_RATE = 1e-3
HALF_TYPES = ("float16", "bfloat16")
_JAX_LAYERS = {"Sequential", "Linear", "ReLU", "Tanh"}


class Scale(NamedTuple):
    """How many times larger the batch is than usual, and how many times deeper the model."""

    batch: int = 1
    depth: int = 1
    batch_size: int | None = None  # In place of a multiple.

    def batch_of(self, usual: int) -> int:
        return self.batch_size or usual * self.batch


UNSCALED = Scale()


class Traits(NamedTuple):
    """What decides which contenders can run a workload, and how closely they must agree."""

    unit: str = "step"
    dtype: str = "float32"  # Of the products.
    runs_in_torch: bool = True
    runs_in_jax: bool = False
    has_optimizer: bool = False
    has_layout_to_choose: bool = False

    @property
    def is_mixed(self) -> bool:
        return self.dtype in HALF_TYPES


@dataclass
class Workload:
    """A model with its loss and one batch. `optimizer` names a class in `optim`.

    With no loss, a step is one call of the model in inference.
    """

    model: Any
    loss: Callable[[Any, Any], Any] | None
    input: Any
    target: Any
    optimizer: str | None = "Adam"
    optimizer_options: dict[str, float] = field(default_factory=lambda: {"lr": LEARNING_RATE})
    unit: str = "step"
    units_per_step: int = 1
    dtype: str = "float32"  # A half type stands for autocast.
    channels_last: bool = False  # For every contender.

    @property
    def has_convolutions(self) -> bool:
        return any(type(each).__name__ == "Conv2d" for each in self.model.modules())

    @property
    def traits(self) -> Traits:
        layers = {type(each).__name__ for each in self.model.modules()}
        return Traits(
            self.unit,
            self.dtype,
            runs_in_jax=layers <= _JAX_LAYERS and self.dtype == "float32",
            has_optimizer=self.optimizer is not None,
            has_layout_to_choose=self.has_convolutions and not self.channels_last,
        )

    def tensors(self) -> Iterator[tuple[str, Any]]:
        """Yield, by name, every tensor that decides what a step computes."""
        yield from self.model.state_dict().items()
        batch = {"input": self.input, "target": self.target}
        yield from ((name, each) for name, each in batch.items() if each is not None)

    def weights(self) -> list[Any]:
        return list(self.model.parameters())

    def make_step(
        self,
        library: Any,
        device: str,
        *,
        fused: bool = False,
        channels_last: bool = False,
        compile_forward: bool = False,
    ) -> Callable[[], Any]:
        """Move to a device, and return a function that takes one step and gives its result."""
        dtype, criterion = getattr(library, self.dtype), self.loss
        low, stored = (dtype, library.float32) if self.dtype in HALF_TYPES else (None, dtype)
        model, kind = self.model.to(device, stored), library.device(device).type
        x, y = (_moved(each, device, stored) for each in (self.input, self.target))
        if (channels_last or self.channels_last) and self.has_convolutions:
            model, x = (each.to(memory_format=library.channels_last) for each in (model, x))

        def result() -> Any:
            return model(x) if criterion is None else criterion(model(x), y)

        def mixed_result() -> Any:
            with library.autocast(kind, low):
                return result()

        forward = result if low is None else mixed_result
        if compile_forward:
            forward = library.compile(forward)
        if criterion is None:
            model.eval()
            return _inference_step(library, forward)
        optimizer = None
        if self.optimizer is not None:
            options = self.optimizer_options | ({"fused": True} if fused else {})
            optimizer = getattr(library.optim, self.optimizer)(model.parameters(), **options)
        return _training_step(model, optimizer, forward)


def _moved(tensor: Any, device: str, floating: Any) -> Any:
    if tensor is None:
        return None
    return tensor.to(device, floating if tensor.is_floating_point() else tensor.dtype)


def _training_step(model: Any, optimizer: Any, forward: Callable[[], Any]) -> Callable[[], Any]:
    def step() -> Any:
        (optimizer or model).zero_grad()
        loss = forward()
        loss.backward()
        if optimizer is not None:
            optimizer.step()
        return loss

    return step


def _inference_step(library: Any, forward: Callable[[], Any]) -> Callable[[], Any]:
    def step() -> Any:
        with library.inference_mode():
            return forward()

    return step
