"""The errors of an unfinished port: a name that only PyTorch has, or one of its own objects."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection
from types import ModuleType
from typing import Any, NoReturn, TypeVar

C = TypeVar("C", bound=type)

# A `__getattr__` on Tensor would slow the reading of every attribute, so its names are listed.
_OF_TENSOR = """
    apply_ as_strided_ as_strided_scatter as_subclass astype ccol_indices chalf coalesce col_indices
    const_data_ptr crow_indices dense_dim dequantize dim_order eig geqrf grad_dtype hardshrink
    hash_tensor index indices int_repr ipu is_coalesced is_conj is_distributed is_inference is_ipu
    is_maia is_mkldnn is_mtia is_neg is_nested is_quantized is_same_size is_set_to
    is_sparse_csr is_vulkan is_xla is_xpu lstsq lu lu_solve map2_ map_ module_load mtia name
    new_empty_strided nonzero_static orgqr ormqr output_nr prelu q_per_channel_axis
    q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point qscheme reinforce resize
    resize_as resize_as_sparse_ retains_grad row_indices set_ slice_inverse smm solve sparse_dim
    sparse_mask sparse_resize_ sparse_resize_and_clear_ sspaddmm storage storage_type symeig
    to_dense to_mkldnn to_padded_tensor to_sparse to_sparse_bsc to_sparse_bsr to_sparse_coo
    to_sparse_csc to_sparse_csr triangular_solve unsafe_chunk unsafe_split unsafe_split_with_sizes
    untyped_storage values volatile xpu
"""


_DISTRIBUTED = "use nn.parallel.DistributedDataParallel, and start the script with mpiexec"
# By the missing name, which is `Tensor.name` or a path below the package.
_INSTEAD = {
    **dict.fromkeys(("jit", "fx", "_dynamo"), "use compile() for speed, or save_model() to save"),
    **dict.fromkeys(("onnx", "export"), "save the state_dict(), and export it from PyTorch"),
    **dict.fromkeys(("nn.DataParallel", "nn.parallel.DataParallel"), _DISTRIBUTED),
    **dict.fromkeys(("hub", "utils.model_zoo"), "nn.models has pretrained models"),
    **dict.fromkeys(("mps", "xpu"), "choose with device('auto'), which is CUDA or else the CPU"),
    **dict.fromkeys(("sparse", "Tensor.to_sparse", "nested"), "use dense tensors"),
    **{
        f"nn.Lazy{layer}": f"use nn.{layer}, and give it the size of its input"
        for layer in ("Linear", *(f"{kind}{n}d" for kind in ("Conv", "BatchNorm") for n in "123"))
    },
    "multiprocessing": "use Python's own, with share_memory() before the processes start",
    "utils.tensorboard": "use nn.training.TensorBoardLog, or give tensorboardX plain numbers",
    "set_num_interop_threads": "leave it out, as there is one pool, which set_num_threads sizes",
    "optim.SparseAdam": "use Adam, with dense gradients",
    "Tensor.astype": "use .to(dtype)",
}


def is_pytorchs(value: object) -> bool:
    return any(kind.__module__.partition(".")[0] == "torch" for kind in type(value).__mro__)


def from_pytorch(value: object) -> str:
    """Name one of PyTorch's objects, whose class may have the name of one of ours."""
    return f"PyTorch's {type(value).__name__}; make it with autograd_core in place of torch"


def _refuse(holder: str, path: str) -> NoReturn:
    remedy = _INSTEAD.get(
        path, "docs/compatibility.md lists which of PyTorch's names autograd-core has"
    )
    # Python adds its guess at a misspelt name after a full stop of its own.
    raise AttributeError(f"{holder} has no attribute {path.rpartition('.')[2]!r}; {remedy}")


def refuse_missing(module: str, name: str) -> NoReturn:
    """Raise the error for a name that a module lacks."""
    _refuse(f"module {module!r}", f"{module}.{name}".partition(".")[2])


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
        _refuse(f"{owner.__name__!r} object", f"Tensor.{self._name}")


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
