"""Reading what `torch.save` writes: a pickle, and the storages that its tensors are views of."""

from __future__ import annotations

import dataclasses
import pickle
import zipfile
from typing import IO, Any

from autograd_core._size import Size
from autograd_core._state import alias
from autograd_core._tensor import Tensor
from autograd_core.backends import devices, dtypes
from autograd_core.backends.base import HostArray
from autograd_core.ops.from_data import from_numpy
from autograd_core.serialization import _kinds, _pickle_graph, _stand_ins
from autograd_core.serialization._arrays import Entry, check_values, is_shape
from autograd_core.serialization._limits import Budget, FormatError
from autograd_core.serialization._pickle_graph import PERSISTENT, Graph, Name
from autograd_core.serialization._pickle_values import Evaluator, Part
from autograd_core.serialization._placement import Placement, view_of
from autograd_core.serialization._stand_ins import exactly, require, with_attributes
from autograd_core.serialization._streams import Bounded, open_member, reporting_damage

_MAGIC, _LEGACY_VERSION = 0x1950A86A20F9469CFC6C, 1001
LEGACY_STARTS = {pickle.dumps(_MAGIC, protocol)[:9] for protocol in range(6)}

_REMEDY = (
    "no file may run code, whatever weights_only says. In PyTorch, save only dense tensors and "
    "plain values: for a whole model, torch.save(model.state_dict(), path)"
)
_TENSOR_WITH_ATTRIBUTES = "torch._tensor._rebuild_from_type_v2"
_STORAGE_KINDS = {
    "Bool": dtypes.bool,
    "Byte": dtypes.uint8,
    "Char": dtypes.int8,
    "Short": dtypes.int16,
    "Int": dtypes.int32,
    "Long": dtypes.int64,
    "Half": dtypes.float16,
    "BFloat16": dtypes.bfloat16,
    "Float": dtypes.float32,
    "Double": dtypes.float64,
    "ComplexFloat": dtypes.complex64,
    "ComplexDouble": dtypes.complex128,
}
_STORAGE_DTYPES = {
    "torch.storage.UntypedStorage": dtypes.uint8,
    **{
        f"{module}.{kind}Storage": dtype
        for module in ("torch", "torch.cuda")
        for kind, dtype in _STORAGE_KINDS.items()
    },
}


def folder_in(archive: zipfile.ZipFile) -> str | None:
    """Return the folder that holds the members of a PyTorch file, if the archive is one."""
    paths = (name.partition("/") for name in archive.namelist())
    return next((folder for folder, _, rest in paths if rest == "data.pkl"), None)


def read_zip(archive: zipfile.ZipFile, folder: str, size: int, place: Placement) -> Any:
    members = archive.infolist()
    if not any(member.CRC for member in members):  # PyTorch can be told to write no checksums.
        for member in members:
            del member.CRC
    if f"{folder}/byteorder" in archive.namelist():
        with open_member(archive, f"{folder}/byteorder") as source:
            if source.read(source.left) != b"little":
                raise FormatError("it is big-endian; save it again on a little-endian machine")
    checkpoint = _Checkpoint(size, sum(member.file_size for member in members), place)
    with open_member(archive, f"{folder}/data.pkl") as source:
        graph = checkpoint.parse(source)
    for key, storage in checkpoint.storages.items():
        with open_member(archive, f"{folder}/data/{key}") as source:
            array = source.read_array(key, storage.entry)
        checkpoint.fill(storage, array)
    return checkpoint.value_of(graph)


def read_legacy(file: IO[bytes], size: int, place: Placement) -> Any:
    """Read the format of before PyTorch 1.6: five pickles, then each storage after its length."""
    source, checkpoint = Bounded(file, size), _Checkpoint(size, size, place)
    magic, version, _ = (checkpoint.value_of(checkpoint.parse(source)) for _ in range(3))
    if (type(magic), type(version)) != (int, int) or (magic, version) != (_MAGIC, _LEGACY_VERSION):
        raise FormatError("it is damaged at its start")
    graph = checkpoint.parse(source)
    keys = checkpoint.value_of(checkpoint.parse(source))
    is_text = type(keys) is list and all(type(key) is str for key in keys)
    if not is_text or len(keys) != len(checkpoint.storages) or {*keys} != {*checkpoint.storages}:
        raise FormatError("its list of storages is wrong, so it is damaged")
    for key in keys:
        storage = checkpoint.storages[key]
        if int.from_bytes(source.read(8), "little") != storage.count:
            raise FormatError(f"its storage {key!r:.40} has the wrong size, so it is damaged")
        checkpoint.fill(storage, source.read_array(key, storage.entry))
    return checkpoint.value_of(graph)


@dataclasses.dataclass
class _Storage(Part):
    dtype: dtypes.dtype
    count: int
    device: str
    values: Tensor | None = dataclasses.field(default=None, compare=False)

    @property
    def entry(self) -> Entry:
        return Entry(self.dtype.numpy, (self.count,))


class _Checkpoint:
    """One file's storages, and the stand-ins that make tensors of them."""

    def __init__(self, size: int, expanded_size: int, place: Placement) -> None:
        self.storages: dict[str, _Storage] = {}
        self._size, self._place, self._budget = size, place, Budget(size, expanded_size)
        self._tensor_makers: dict[str, Any] = {
            "torch._utils._rebuild_tensor": self._tensor,
            "torch._utils._rebuild_tensor_v2": self._tensor,
            "torch._utils._rebuild_tensor_v3": self._tensor_of_bytes,
        }
        self._stand_ins = {
            **_stand_ins.CHECKPOINTS,
            **dict.fromkeys([*_STORAGE_DTYPES, "torch.Tensor"]),
            **{f"torch.{name}": dtype for name, dtype in dtypes.BY_NAME.items()},
            **self._tensor_makers,
            PERSISTENT: self._storage,
            _TENSOR_WITH_ATTRIBUTES: self._tensor_with_attributes,
            "torch._utils._rebuild_parameter": _parameter,
            "torch._utils._rebuild_parameter_with_state": _parameter,
            "torch.nn.parameter.Parameter": _parameter,  # As PyTorch 0.4.0 wrote it.
            "torch.Size": _size,
            "torch.device": _device,
            "torch.torch_version.TorchVersion": lambda text: exactly(str, text),
        }
        self._evaluator = Evaluator(self._stand_ins, self._budget)

    def parse(self, source: Bounded) -> Graph:
        """Read a pickle, and note the storages that it needs."""
        with reporting_damage():
            graph = _pickle_graph.parse(source, self._size, self._stand_ins, _REMEDY)
        makers = (*self._tensor_makers, _TENSOR_WITH_ATTRIBUTES)
        self._budget.tensors.spend(sum(graph.calls[name] for name in makers))
        for reference in graph.references:
            self._evaluator.evaluate(reference)
        return graph

    def fill(self, storage: _Storage, array: HostArray) -> None:
        storage.values = self._place(from_numpy(check_values(array)), storage.device)

    def value_of(self, graph: Graph) -> Any:
        return self._evaluator.value_of(graph.root)

    def _storage(
        self, tag: Any, kind: Any, key: Any, device: Any, count: Any, part_of: Any = None
    ) -> _Storage:
        require(exactly(str, tag) == "storage" and is_shape([count]) and part_of is None)
        storage = _Storage(_STORAGE_DTYPES[exactly(Name, kind).text], count, exactly(str, device))
        first = self.storages.setdefault(exactly(str, key), storage)
        if first == storage:
            return first
        require(first.count == count == 0)  # Only an empty one may be seen as several dtypes.
        self.fill(storage, storage.entry.allocate(key))
        return storage

    def _tensor(self, storage: Any, *description: Any) -> Tensor:
        return self._view(exactly(Tensor, exactly(_Storage, storage).values), *description)

    def _tensor_of_bytes(self, storage: Any, *description: Any) -> Tensor:
        data = exactly(Tensor, exactly(_Storage, storage).values)
        dtype = exactly(dtypes.dtype, description[5])
        require(data.dtype is dtypes.uint8 and dtype is not dtypes.bool)
        whole = data[: data.numel() - data.numel() % dtype.itemsize]
        flat = whole.view(dtype) if whole.numel() else whole.to(dtype)
        return self._view(flat, *description[:5], *description[6:])

    def _view(
        self,
        flat: Tensor,
        offset: Any,
        shape: Any,
        strides: Any,
        requires_grad: Any = False,
        hooks: Any = None,
        flags: Any = None,
    ) -> Tensor:
        tensor = view_of(flat, offset, shape, strides)
        # PyTorch conjugates and negates lazily, so the storage has the values from before that.
        for flag, is_set in ({} if flags is None else exactly(dict, flags)).items():
            operation = {"conj": Tensor.conj, "neg": Tensor.neg}[flag]
            if exactly(bool, is_set):
                self._budget.copied_bytes.spend(tensor.nbytes)
                tensor = alias(operation(tensor))
        return tensor.requires_grad_(exactly(bool, requires_grad))

    def _tensor_with_attributes(self, maker: Any, kind: Any, args: Any, attributes: Any) -> Tensor:
        require(exactly(Name, kind).text == "torch.Tensor")
        tensor: Tensor = self._tensor_makers[exactly(Name, maker).text](*exactly(tuple, args))
        return with_attributes(tensor, attributes)


def _parameter(
    data: Any, requires_grad: Any = True, hooks: Any = None, attributes: Any = None
) -> Any:
    parameter = _kinds.nn_class("Parameter")(exactly(Tensor, data), exactly(bool, requires_grad))
    return with_attributes(parameter, attributes)


def _size(sizes: Any) -> Size:
    return Size(exactly(int, size) for size in exactly(tuple, sizes))


def _device(kind: Any, index: Any = None) -> devices.device | str:
    """Return a device, or the name of one that we lack, which should not make the file useless."""
    name = exactly(str, kind) + ("" if index is None else f":{exactly(int, index)}")
    return devices.device(name) if kind in ("cpu", "cuda") else name
