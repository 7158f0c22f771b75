"""What a type checker sees of max pooling, whose result depends on `return_indices`."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, overload

from autograd_core import Tensor
from autograd_core.ops._arguments import Sizes

OutputSize: TypeAlias = int | Sequence[int | None]
WithPlaces: TypeAlias = tuple[Tensor, Tensor]


class MaxPool(Protocol):
    __name__: str

    @overload
    def __call__(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = ...,
        padding: Sizes = ...,
        dilation: Sizes = ...,
        ceil_mode: bool = ...,
        return_indices: Literal[False] = ...,
    ) -> Tensor: ...
    @overload
    def __call__(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = ...,
        padding: Sizes = ...,
        dilation: Sizes = ...,
        ceil_mode: bool = ...,
        *,
        return_indices: Literal[True],
    ) -> WithPlaces: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


class AdaptiveMaxPool(Protocol):
    __name__: str

    @overload
    def __call__(
        self, input: Tensor, output_size: OutputSize, return_indices: Literal[False] = ...
    ) -> Tensor: ...
    @overload
    def __call__(
        self, input: Tensor, output_size: OutputSize, return_indices: Literal[True]
    ) -> WithPlaces: ...
    @overload
    def __call__(self, input: Tensor, output_size: OutputSize, return_indices: bool) -> Any: ...
