"""Reading NumPy's `.npz`, and gzipped pickles of plain arrays."""

from __future__ import annotations

import gzip
import tokenize
import zipfile
from typing import IO, Any

import numpy as np

from autograd_core.backends.base import HostArray
from autograd_core.serialization import _pickle_graph, _stand_ins
from autograd_core.serialization._arrays import Entry, is_shape, parse_typestr
from autograd_core.serialization._limits import Budget, FormatError, expansion_limit
from autograd_core.serialization._pickle_values import Evaluator
from autograd_core.serialization._placement import Placement, adopt
from autograd_core.serialization._streams import Bounded, buffered, open_member, reporting_damage

_HEADER_READERS: dict[tuple[int, int], Any] = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}
_REMEDY = "a gzipped pickle may hold only NumPy arrays and plain values, in dicts, lists and tuples"


def read_npz(archive: zipfile.ZipFile, place: Placement) -> dict[str, Any]:
    values = {}
    for name in archive.namelist():
        if not name.endswith(".npy"):
            raise FormatError(
                f"it is a zip archive that holds {name!r:.80}, so it is neither NumPy's nor "
                "PyTorch's; unpack it first"
            )
        with open_member(archive, name) as source:
            array = _read_npy(name, source)
        values[name.removesuffix(".npy")] = adopt(array, place)
    return values


def _read_npy(name: str, source: Any) -> HostArray:
    try:
        shape, is_fortran, dtype = _HEADER_READERS[np.lib.format.read_magic(source)](source)
    except (LookupError, TypeError, SyntaxError, tokenize.TokenError):
        shape = None
    if not is_shape(shape):
        raise FormatError(f"its member {name!r:.80} has no valid header")
    entry = Entry(parse_typestr(dtype.str), shape[::-1] if is_fortran else shape)
    array: HostArray = source.read_array(name, entry)
    return array.T if is_fortran else array


def read_gzipped_pickle(file: IO[bytes], size: int, place: Placement) -> Any:
    with reporting_damage(), gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
        start = unpacked.peek(9)[:9]
        if start.startswith(b"PK") or start[4:] == b"\0\0\0\0{":
            raise FormatError("it is a checkpoint compressed with gzip; pass gzip.open(path)")
        source = Bounded(buffered(unpacked), *expansion_limit(size))
        graph = _pickle_graph.parse(source, size, _stand_ins.ARRAYS, _REMEDY)
        if source.stream.read(1):  # At the end, this compares the checksum.
            raise FormatError("it has more data after its first pickle")

    def finish(value: Any) -> Any:
        return adopt(value, place) if isinstance(value, np.ndarray) else value

    return Evaluator(_stand_ins.ARRAYS, Budget(size, source.taken), finish).value_of(graph.root)
