"""Replaying a plan's calls as one CUDA graph.

A graph holds addresses. An array that is somewhere else at each call, as a batch or a result is,
gets a fixed stand-in, which one kernel fills before the graph and another empties after it. That
first kernel also brings the optimizers' settings and the random counters.
"""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.cuda import calls, source
from autograd_core.backends.cuda.calls import ALIGNMENT, Call
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.launch import Launch, blocks_for
from autograd_core.backends.planning import Drive, Issue, Table

STAND_IN_BYTES = 512 << 20
"""Past this much, arrays that move are used where they are, with a graph for each set of places."""

_MAX_GRAPHS, _MAX_SIGHTINGS, _MAX_STREAMS = 4, 16, 4
_FIRST_REVIEW = 16  # Each is twice as late as the last, so that captures stay rare.
_BYTES_PER_BLOCK = 16384  # As in copies.cu.
_SMALL_LOAD, _LARGE_LOAD = (8, 32), (64, 256)  # The stretches and words of one `carry`.
_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("Q")


class _Span(NamedTuple):
    """The bytes of a slot that the calls touch, as offsets from its first element."""

    start: int
    end: int
    is_written: bool


class GraphRunner:
    """`unset` are the slots that hold nothing yet, and `arena` the one that needs no copying."""

    def __init__(
        self, card: Card, planned: Sequence[Call], arena: int, unset: Collection[int]
    ) -> None:
        self.card, self.arena, self.unset = card, arena, frozenset(unset)
        self.issuers = [call.issuer(card, settings_in_memory=True) for call in planned]
        self.uses_cublas = any(type(call) is not Launch for call in planned)
        self.settings = sorted({slot for call in planned for slot in call.setting_slots})
        self.spans: dict[int, _Span] = {}
        for array, _, writes in (access for call in planned for access in call.accesses):
            slot, offset = calls.place_of(array)
            low, high = layout.extent(array.shape, array.strides)
            start, end, is_written = self.spans.get(slot, (0, 0, False))
            start, end = min(start, offset + low), max(end, offset + high + array.itemsize)
            self.spans[slot] = _Span(start, end, is_written or writes)
        self._by_stream: dict[Hashable, _Replayer] = {}

    def replay(self, table: Table, drive: Drive | None = None) -> int:
        """With `drive`, the calls are issued by that and not launched as a graph."""
        if self.issuers:
            with self.card.lock:
                key = self.card.stream_key()
                if key not in self._by_stream:
                    if len(self._by_stream) == _MAX_STREAMS:
                        del self._by_stream[next(iter(self._by_stream))]
                    self._by_stream[key] = _Replayer(self, table)
                self._by_stream[key].replay(table, drive)
            self.card.errors.poll()
        elif drive is not None:
            drive(lambda first, end: 0)
        return len(self.issuers)


class _Replayer:
    """The graphs and stand-ins for one stream, whose order keeps their uses apart."""

    def __init__(self, runner: GraphRunner, table: Table) -> None:
        import cupy

        self._cuda, card = cupy.cuda, runner.card
        self._card, self._issuers, self._spans = card, runner.issuers, runner.spans
        self._arena, self._unset, self._settings = runner.arena, runner.unset, runner.settings
        self._workspace = card.cublas.workspace() if runner.uses_cublas else None
        self._on_host = [slot for slot in self._spans if type(table[slot]) is np.ndarray]
        self._in_place = [slot for slot in self._spans if slot not in self._on_host]
        slots = [*self._settings, *self._on_host]
        sizes = [8] * len(self._settings) + [table[slot].nbytes for slot in self._on_host]
        self._words = card.memory.allocate(sum(sizes))
        starts = itertools.accumulate(sizes, initial=self._words.ptr)
        self._fixed = dict(zip(slots, starts, strict=False))  # The addresses that are our own.
        self._stand_ins: dict[int, Any] = {}
        self._graphs: dict[tuple[int, ...], Any] = {}
        self._sightings: list[tuple[int, ...]] = []
        self._resting: dict[int, int] = {}  # Arrays with stand-ins that have stayed at an address.
        self._replays, self._next_review = 0, _FIRST_REVIEW

    def replay(self, table: Table, drive: Drive | None) -> None:
        self._replays += 1
        if self._replays == self._next_review:
            self._review(table)
        places = tuple([table[slot].data.ptr for slot in self._in_place])
        graph = self._graphs.get(places)
        if graph is None:
            graph, places = self._adapt(places)
        words = [_WORD.unpack(_DOUBLE.pack(table[slot]))[0] for slot in self._settings]
        for slot in self._on_host:
            words += table[slot].reshape(-1).view(np.uint64).tolist()
        inward, outward = [], []
        for slot in self._stand_ins:
            start, end, is_written = self._spans[slot]
            real, own = table[slot].data.ptr + start, self._fixed[slot] + start
            if self._resting.get(slot, real) != real:
                del self._resting[slot]
            if slot not in self._unset:
                inward.append((real, own, end - start))
            if is_written:
                outward.append((own, real, end - start))
        _carry(self._card, inward, words, self._words.ptr)
        if drive is not None:
            drive(self._issuer(places))
        elif graph is None or self._card.is_capturing():  # Graphs do not nest.
            self._issuer(places)(0, len(self._issuers))
        else:
            graph.launch(self._cuda.get_current_stream())
        _carry(self._card, outward, [], 0)

    def _adapt(self, places: tuple[int, ...]) -> tuple[Any, tuple[int, ...]]:
        """Give stand-ins to what has moved. Return a graph if the rest has been here before."""
        now = dict(zip(self._in_place, places, strict=True))
        before = dict(
            zip(self._in_place, self._sightings[-1] if self._sightings else places, strict=True)
        )
        room = STAND_IN_BYTES - sum(map(self._size_of, self._stand_ins))
        try:
            for slot in sorted(now.keys() - {self._arena}, key=self._size_of):
                is_worth_it = now[slot] != before[slot] and self._size_of(slot) <= room
                if is_worth_it or now[slot] % ALIGNMENT:
                    room -= self._add_stand_in(slot)
        finally:
            if not self._stand_ins.keys().isdisjoint(now):
                self._in_place = [slot for slot in now if slot not in self._stand_ins]
                last = [tuple([before[slot] for slot in self._in_place])]
                self._graphs, self._sightings = {}, last if self._sightings else []
        places = tuple([now[slot] for slot in self._in_place])
        # Evicting only for a repeat, so that a long cycle of places does not capture at each call.
        is_full = len(self._graphs) == _MAX_GRAPHS
        is_familiar = places in (self._sightings[-1:] if is_full else self._sightings)
        self._sightings = [*self._sightings[1 - _MAX_SIGHTINGS :], places]
        if not is_familiar:
            return None, places
        if is_full:
            del self._graphs[next(iter(self._graphs))]
        with self._card.capture_lock:
            self._graphs[places] = self._capture(places)
        return self._graphs[places], places

    def _review(self, table: Table) -> None:
        """Drop the stand-ins of arrays that moved only once, as loaded weights do."""
        self._next_review *= 2
        now = {slot: table[slot].data.ptr for slot in self._stand_ins}
        settled = [slot for slot in self._resting if now[slot] % ALIGNMENT == 0]
        for slot in settled:
            del self._stand_ins[slot], self._fixed[slot]
        if settled:
            self._in_place += settled
            self._graphs = {}
            self._sightings = [tuple([table[slot].data.ptr for slot in self._in_place])]
        self._resting = {slot: now[slot] + self._spans[slot].start for slot in self._stand_ins}

    def _size_of(self, slot: int) -> int:
        return self._spans[slot].end - self._spans[slot].start

    def _add_stand_in(self, slot: int) -> int:
        start, end, _ = self._spans[slot]
        start &= -ALIGNMENT
        self._stand_ins[slot] = memory = self._card.memory.allocate(end - start)
        self._fixed[slot] = memory.ptr - start
        return end - start

    def _issuer(self, places: tuple[int, ...]) -> Issue:
        addresses: Any = self._fixed | dict(zip(self._in_place, places, strict=True))

        def issue_some(first: int, end: int) -> int:
            for issue in self._issuers[first:end]:
                issue(addresses)
            return end - first

        return issue_some

    def _capture(self, places: tuple[int, ...]) -> Any:
        """Nothing is allocated meanwhile, and the stream is our own: the default cannot capture."""
        cublas = self._card.cublas if self._workspace else None
        # Leaving a `with` block would forget a stream that the user has chosen by `use`.
        outer, stream = self._cuda.get_current_stream(), _capturing_stream(self._card.index)
        try:
            stream.use()
            stream.begin_capture()
            try:
                if cublas:
                    cublas.lent_workspace = self._workspace
                self._issuer(places)(0, len(self._issuers))
            finally:
                if cublas:
                    cublas.lent_workspace = None
                graph = stream.end_capture()
        finally:
            outer.use()
        return graph


@functools.cache
def _capturing_stream(device_index: int) -> Any:
    import cupy

    return cupy.cuda.Stream(non_blocking=True)


def _carry(card: Card, stretches: list[tuple[int, int, int]], words: list[int], to: int) -> None:
    """Copy stretches, each given by its source, target and size, and write words at an address."""
    while stretches or words:
        is_small = len(stretches) <= _SMALL_LOAD[0] and len(words) <= _SMALL_LOAD[1]
        most, most_words = _SMALL_LOAD if is_small else _LARGE_LOAD
        taken, sent = stretches[:most], words[:most_words]
        sources, targets, sizes = zip(*taken, *[(0, 0, 0)] * (most - len(taken)), strict=True)
        ends = list(itertools.accumulate([blocks_for(size, _BYTES_PER_BLOCK) for size in sizes]))
        padding = [0] * (most_words - len(sent))
        values = [*sources, *targets, *sizes, *ends, *sent, *padding, len(sent), to]
        _carrier(card, most, most_words)(values, (max(ends[-1], 1),))
        stretches, words, to = stretches[most:], words[most_words:], to + 8 * most_words


@functools.cache
def _carrier(card: Card, stretches: int, words: int) -> Any:
    signature = source.signatures_in(source.read("copies.cu"))["carry"]
    blank = [[0] * count for count in (*[stretches] * 4, words)]
    return Launch(signature, 1, 256, *blank, 0, 0).sender(card)
