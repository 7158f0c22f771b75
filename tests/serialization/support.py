"""Comparing saved values, and writing files by hand from the documented format."""

import collections
import io
import json
import zipfile
import zlib

import numpy as np

import autograd_core as ag


def saved(value):
    buffer = io.BytesIO()
    ag.save(value, buffer)
    return buffer.getvalue()


def round_trip(value, **options):
    return ag.load(io.BytesIO(saved(value)), **options)


def assert_same(got, expected):
    """Compare types, order and bits, so that NaN equals NaN and 0.0 is not -0.0."""
    assert type(got) is type(expected)
    if isinstance(expected, ag.Tensor):
        assert (got.device, got.requires_grad) == (expected.device, expected.requires_grad)
        assert_same(got.numpy(force=True), expected.numpy(force=True))
    elif isinstance(expected, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert got.tobytes() == expected.tobytes()
    elif isinstance(expected, dict):
        assert getattr(got, "default_factory", 0) is getattr(expected, "default_factory", 0)
        assert_same(list(got.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float | complex | collections.deque):
        assert repr(got) == repr(expected)
    else:
        assert got == expected


def framed(header, data=b""):
    return len(header).to_bytes(8, "little") + header + data


def forged(structure, tensors=None, data=b"", notes=None, version="1"):
    """Return a file with a right checksum, whatever else is wrong with it."""
    metadata = {
        "autograd_core.crc32": "00000000",
        "autograd_core.format": version,
        "autograd_core.structure": structure if type(structure) is str else json.dumps(structure),
        "autograd_core.arrays": json.dumps(notes or {}),
    }
    header = json.dumps({"__metadata__": metadata, **(tensors or {})}, separators=(",", ":"))
    blank = framed(header.encode(), data)
    return blank.replace(b"00000000", b"%08x" % zlib.crc32(blank), 1)


def zipped(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()
