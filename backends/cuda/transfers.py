"""Copies between a GPU and the host or another GPU, in the order of CuPy's current streams.

Each goes between row-major arrays of one shape and dtype, and needs its card's device current.
"""

from __future__ import annotations

from typing import Any

import cupy

from autograd_core.backends.base import HostArray
from autograd_core.backends.cuda import pinned
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.in_flight import record
from autograd_core.backends.cuda.memory import is_exhaustion
from autograd_core.backends.generic import Array

LARGEST_STAGED = 256 << 20
"""A larger upload waits for the device, rather than lock as much host memory for good."""


class Transfers:
    """A blocking upload returns at once if it can, but behaves as if it had finished."""

    def __init__(self, card: Card) -> None:
        self._card = card
        self._uploaded = cupy.cuda.Event(disable_timing=True)  # On the default stream.

    def upload(self, out: Array, host: HostArray, non_blocking: bool) -> None:
        """Only with `non_blocking` may the host's array be read later. It can have any layout."""
        if not host.size:
            return
        stream = cupy.cuda.get_current_stream()
        if host.ndim == 0 and host.itemsize <= 8:
            bits = f"u{host.itemsize}"  # CuPy would fill with 0.0 for -0.0.
            out.view(bits).fill(host.view(bits))  # As a kernel's argument, with no copy at all.
        elif non_blocking and host.flags.c_contiguous and pinned.is_pinned(host):
            self._send(out, host, stream)
        elif (staged := _staged(host)) is not None:
            self._send(out, staged, stream)
        else:
            out.set(host)
            stream.synchronize()
        if non_blocking:
            return
        # The caller may go on to use the result on any stream.
        if not stream.ptr:
            self._uploaded.record(stream)
        elif host.ndim:
            stream.synchronize()

    def _send(self, out: Array, host: HostArray, stream: Any) -> None:
        out.data.copy_from_host_async(host.ctypes.data, host.nbytes, stream)
        self._card.in_flight.hold(host, stream)

    def follow_uploads(self, stream: Any) -> None:
        """Make a stream wait, on the device, for the blocking uploads that have not finished."""
        if not self._uploaded.done:
            stream.wait_event(self._uploaded)

    def download(self, out: HostArray, array: Array, non_blocking: bool) -> None:
        """Without `non_blocking`, or into memory that is not pinned, wait for the values."""
        stream = cupy.cuda.get_current_stream()
        array.data.copy_to_host_async(out.ctypes.data, array.nbytes, stream)
        if non_blocking and pinned.is_pinned(out):
            self._card.in_flight.hold(out, stream)
        else:
            stream.synchronize()
        self._card.errors.poll()

    def send_to_peer(self, out: Array, array: Array) -> None:
        """Copy after the work on both devices' streams, and before what either is given next."""
        own, peer = cupy.cuda.get_current_stream(), cupy.cuda.get_current_stream(out.device.id)
        with out.device:
            is_free = record(peer)  # The pool may have handed out memory that is still being read.
        own.wait_event(is_free)
        out.data.copy_from_device_async(array.data, array.nbytes, own)
        has_arrived = record(own)
        with out.device:
            peer.wait_event(has_arrived)
        self._card.errors.poll()


def _staged(host: HostArray) -> HostArray | None:
    try:
        return pinned.copy_of(host) if host.nbytes <= LARGEST_STAGED else None
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if is_exhaustion(error):
            return None
        raise
