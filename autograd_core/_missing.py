"""The error for a name that PyTorch may have and this library lacks."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection
from types import ModuleType
from typing import Any, NoReturn, TypeVar

C = TypeVar("C", bound=type)

# A `__getattr__` on Tensor would slow the reading of every attribute, so its names are listed.
_OF_TENSOR = """
    apply_ as_strided_ as_strided_scatter as_subclass ccol_indices chalf coalesce col_indices
    const_data_ptr crow_indices dense_dim dequantize dim_order eig geqrf grad_dtype hardshrink
    hash_tensor index indices int_repr ipu is_coalesced is_conj is_distributed is_inference is_ipu
    is_maia is_meta is_mkldnn is_mps is_mtia is_neg is_nested is_quantized is_same_size is_set_to
    is_sparse_csr is_vulkan is_xla is_xpu lstsq lu lu_solve map2_ map_ module_load mtia name
    new_empty_strided nonzero_static orgqr ormqr output_nr prelu q_per_channel_axis
    q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point qscheme reinforce resize
    resize_as resize_as_sparse_ retains_grad row_indices set_ slice_inverse smm solve sparse_dim
    sparse_mask sparse_resize_ sparse_resize_and_clear_ sspaddmm storage storage_type symeig
    to_dense to_mkldnn to_padded_tensor to_sparse to_sparse_bsc to_sparse_bsr to_sparse_coo
    to_sparse_csc to_sparse_csr triangular_solve unsafe_chunk unsafe_split unsafe_split_with_sizes
    untyped_storage values volatile xpu
"""


def _refuse(holder: str, name: str) -> NoReturn:
    # Python adds its guess at a misspelt name after a full stop of its own.
    raise AttributeError(
        f"{holder} has no attribute {name!r}; docs/compatibility.md lists which of PyTorch's names "
        "autograd-core has"
    )


def refuse_missing(module: str, name: str) -> NoReturn:
    """Raise the error for a name that a module lacks."""
    _refuse(f"module {module!r}", name)


def _import_or_refuse(package: str, lazy: Collection[str], name: str) -> ModuleType:
    if name not in lazy:
        refuse_missing(package, name)
    return importlib.import_module(f"{package}.{name}")


def explain_missing(namespace: dict[str, Any], lazy: Collection[str] = ()) -> None:
    """Give a module that error, and import its `lazy` submodules on first use. Pass `globals()`.

    `dir` then lists only what it exports.
    A `__getattr__` written in the module would make type checkers accept every name.
    """
    namespace["__getattr__"] = functools.partial(_import_or_refuse, namespace["__name__"], lazy)
    namespace["__dir__"] = lambda: namespace["__all__"]


class _Missing:
    """Gives way to an attribute of the same name that the user sets on an instance."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        _refuse(f"{owner.__name__!r} object", self._name)


def with_missing_explained(tensor_class: C) -> C:
    """Like `explain_missing`, for the attributes of PyTorch's Tensor."""
    for name in _OF_TENSOR.split():
        if name not in vars(tensor_class):
            setattr(tensor_class, name, _Missing(name))
    return tensor_class


def present_names(instance: object) -> list[str]:
    """Serve as `__dir__`, so that no missing name is completed or suggested."""
    on_class = {name: x for kind in type(instance).__mro__[::-1] for name, x in vars(kind).items()}
    return [name for name, x in (on_class | vars(instance)).items() if type(x) is not _Missing]
