"""The chain of Modules that computes one parametrized tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd_core import Tensor, no_grad
from autograd_core.nn.modules.container import ModuleList
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter


class ParametrizationList(ModuleList):
    """Holds `original`, or `original0`, `original1`..., and applies its modules to them in turn."""

    original: Tensor

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not len(modules):
            raise ValueError("ParametrizationList: got no modules; pass at least one.")
        super().__init__(modules)
        self.unsafe = unsafe
        start: Any = original
        for module in reversed(list(self)):
            start = _inverse_or_same(module, start)
        values = _as_tensors(start)
        self.is_tensor, self.ntensors = isinstance(start, Tensor), len(values)
        if self.is_tensor:
            _check_dtype_and_device(start, original)
        for name, value in zip(self._names(), values, strict=True):
            kind = Parameter if isinstance(original, Parameter) else Tensor.detach
            register_tensor(self, name, kind(value).requires_grad_(original.requires_grad))
        if not unsafe:
            _check_unchanged("the parametrization", self(), original)
        if self.is_tensor:  # Last, so that a refusal changes nothing. An optimizer may hold it.
            original.data = start
            self.original = original

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def _originals(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._names()]

    def _add(self, module: Module, unsafe: bool) -> None:
        if not unsafe:
            before = self()
            after = module(before)
            _check_unchanged("the parametrization", after, before)
            _check_unchanged("right_inverse", _inverse_or_same(module, after), before)
        self.append(module)
        self.unsafe |= unsafe

    @no_grad()
    def right_inverse(self, value: Tensor) -> None:
        """Set the originals so that the result is `value`, or the nearest that it can be."""
        for module in self:
            if not hasattr(module, "right_inverse"):
                raise RuntimeError(
                    f"parametrize: cannot assign, as {type(module).__name__} does not implement "
                    "right_inverse; define it, or change `original`."
                )
        for module in reversed(list(self)):
            value = module.right_inverse(value)
        values = _as_tensors(value)
        if (isinstance(value, Tensor), len(values)) != (self.is_tensor, self.ntensors):
            raise ValueError(
                f"parametrize: right_inverse gave a {type(value).__name__} of {len(values)} "
                f"tensors, which does not match {self._names()}."
            )
        pairs = list(zip(values, self._originals(), strict=True))
        for new, original in pairs:
            _check_dtype_and_device(new, original)
        for new, original in pairs:
            original.data = new

    def forward(self) -> Any:
        first, *others = self
        value = first(*self._originals())
        for module in others:
            value = module(value)
        return value


def register_tensor(module: Module, name: str, tensor: Tensor, persistent: bool = True) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor, persistent)


@no_grad()
def _inverse_or_same(module: Any, value: Any) -> Any:
    try:
        return module.right_inverse(value) if hasattr(module, "right_inverse") else value
    except NotImplementedError:
        return value


def _as_tensors(value: Any) -> list[Tensor]:
    values = list(value) if isinstance(value, Sequence) else [value]
    for each in values:
        if not isinstance(each, Tensor):
            raise ValueError(
                "parametrize: right_inverse must return a Tensor or a sequence of them, but gave "
                f"a {type(each).__name__}."
            )
    return values


def _check_dtype_and_device(new: Tensor, original: Tensor) -> None:
    if (new.dtype, new.device) != (original.dtype, original.device):
        raise ValueError(
            f"parametrize: right_inverse gave {new.dtype.name} on {new.device}, but the original "
            f"is {original.dtype.name} on {original.device}; convert it with .to()."
        )


def _check_unchanged(source: str, new: Any, old: Tensor) -> None:
    if not isinstance(new, Tensor):
        raise ValueError(f"parametrize: {source} must return a Tensor, not {type(new).__name__}.")
    if (new.dtype, new.shape) != (old.dtype, old.shape):
        raise ValueError(
            f"parametrize: {source} turns {old.dtype.name} of shape {tuple(old.shape)} into "
            f"{new.dtype.name} of shape {tuple(new.shape)}; pass unsafe=True to allow that."
        )
