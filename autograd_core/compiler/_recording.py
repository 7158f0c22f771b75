"""One recorded call: running it, deciding whether it can be replayed, and undoing it."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType
from typing import Any

from autograd_core._tensor import Tensor
from autograd_core.autograd._tape import Edge, edge_of
from autograd_core.compiler._arguments import Arguments, modes
from autograd_core.compiler._code import RAN, line_naming, nested
from autograd_core.compiler._containers import OBJECT, take_apart
from autograd_core.compiler._graph import Graph, Value
from autograd_core.compiler._impurity import HostRandomness, watching_calls
from autograd_core.compiler._leftovers import History, Leftovers, is_whole
from autograd_core.compiler._paths import last_name, path_text
from autograd_core.compiler._recorder import Recorder
from autograd_core.compiler._refusal import Unreplayable
from autograd_core.compiler._snapshot import Snapshot
from autograd_core.compiler._storages import Storage
from autograd_core.compiler._trial_backward import TrialBackward


class StateChanged(Unreplayable):
    """The call changed Python state. It may not do so again, as with an optimizer's first step."""


class SnapshotIncomplete(StateChanged):
    """The next snapshot will follow more names, and may then cover all that the call used."""


class Recording:
    """`sources` are the arguments' tensors, the reachable ones, then the `.grad`s of `holders`."""

    def __init__(self, arguments: Arguments, snapshot: Snapshot, is_strict: bool) -> None:
        self.arguments, self.snapshot = arguments, snapshot
        self.tensors = [*arguments.tensors, *snapshot.tensors]
        self.holders = [n for n, tensor in enumerate(self.tensors) if tensor._grad is not None]
        self._grads = [tensor._grad for tensor in self.tensors]
        self.sources = [*self.tensors, *(grad for grad in self._grads if grad is not None)]
        self._versions = [source._version[0] for source in self.sources]
        self._flags = [tensor._requires_grad for tensor in arguments.tensors]
        self.recorder = Recorder(self.sources, snapshot.groups, snapshot.generators, is_strict)
        self.result: Any = None
        self._kept: list[Any] = []
        self._ran: set[CodeType] = set()
        self._modes = modes()

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        """Make the call, and note the first thing in it that cannot be replayed."""
        randomness = HostRandomness(self.snapshot.host_generators)
        self._before = self._identities(self.arguments)
        with watching_calls(self.recorder.refuse, self._ran):
            self.result = self.recorder.run(function, *args, **kwargs)
        if randomness.was_used() and self.recorder.refusal is None:
            line = line_naming("random", self.snapshot.codes) or self._definition()
            self.recorder.refusal = Unreplayable(randomness.reason, line)

    def undo(self) -> None:
        self.result = None
        self.recorder.undo()
        for tensor, grad in zip(self.tensors, self._grads, strict=True):
            tensor._grad = grad
        for tensor, flag in zip(self.arguments.tensors, self._flags, strict=True):
            tensor._requires_grad = flag

    def check(self, args: Any, kwargs: Any, names: set[str]) -> None:
        """Raise if the call did more than compute, write to tensors and set `.grad`."""
        if self.recorder.refusal is not None:
            raise self.recorder.refusal
        if modes() != self._modes:
            raise Unreplayable("it leaves grad mode or a default changed", self._definition())
        self._check_code_is_known(names)
        self._afterwards = self.snapshot
        if not self.snapshot.watch.holds():
            self._afterwards = Snapshot(self.snapshot.roots, names)
            path = self._afterwards.change_since(self.snapshot)
            if path is not None:
                line = line_naming(last_name(path), self.snapshot.codes) or self._definition()
                raise StateChanged(f"it keeps changing `{path_text(path)}`", line)
        if self._identities(Arguments(args, kwargs)) != self._before:
            raise StateChanged(
                "it changes its arguments: a container, or a tensor's history or .data",
                self._definition(),
            )

    def _check_code_is_known(self, names: set[str]) -> None:
        """Have guards follow the methods that ran although no code names them.

        Whatever they still cannot reach is a finalizer, or held by state that they cannot see.
        """
        unknown = self._ran.difference(*map(nested, self.snapshot.codes))
        added = {form.format(code.co_name) for code in unknown for form in ("{}", RAN)} - names
        if added and not unknown.isdisjoint(Snapshot(self.snapshot.roots, names | added).codes):
            names |= added
            raise SnapshotIncomplete(
                "it keeps running methods that no code names", self._definition()
            )

    def _definition(self) -> str | None:
        first = next(iter(self.snapshot.codes), None)
        return first and f"{first.co_filename}:{first.co_firstlineno}"

    def _identities(self, arguments: Arguments) -> list[Any]:
        parts = [(each, each._array, each._node, each._hooks) for each in arguments.tensors]
        self._kept.append(parts)  # So that no id is used again.
        return [arguments.structure, *[id(part) for four in parts for part in four]]

    def conclude(self, names: set[str]) -> Graph:
        """Work out what the call left behind, and return its graph."""
        try:
            graph = self._conclude()
        except Unreplayable as error:
            raise Unreplayable(error.reason, self._definition()) from None
        self._check_code_is_known(names)
        return graph

    def _conclude(self) -> Graph:
        transcript, storages = self.recorder.transcript, self.recorder.storages
        returned, objects = list[Tensor](), list[Any]()
        self.structure = take_apart(self.result, returned, objects)
        if _mentions_object(self.structure):
            kind = type(next((each for each in objects if not isinstance(each, type)), type))
            raise Unreplayable(
                f"it returns an object of type {kind.__name__}; return tensors, in tuples, lists, "
                "plain dicts or dataclasses"
            )
        if isinstance(self.result, list | dict) and id(self.result) in self.snapshot.addresses:
            raise Unreplayable("it returns a container that it keeps; return a copy")
        self.leftovers = leftovers = Leftovers(storages, self.sources)
        self.returned = leftovers.add(returned, keeps_history=True)
        self.new_grads: dict[int, int | None] = {}
        for number, (tensor, grad) in enumerate(zip(self.tensors, self._grads, strict=True)):
            if tensor._grad is None:
                if grad is not None:
                    self.new_grads[number] = None
            elif tensor._grad is not grad:
                self.new_grads[number] = leftovers.add([tensor._grad], keeps_history=False)[0]
        self.new_flags = {
            number: tensor._requires_grad
            for number, tensor in enumerate(self.arguments.tensors)
            if tensor._requires_grad is not self._flags[number]
        }
        self.bumped = [
            number
            for number, source in enumerate(self.sources)
            if source._version[0] != self._versions[number]
        ]
        written = [each for each in storages.outside if each.value is not each.original]
        self.written = [each.source for each in written]
        final = {each.original: each.value for each in written}
        graph = Graph(transcript.nodes, transcript.inputs, self._results(), final)
        self.differentiated: list[int] = []  # The sources that get a gradient outside.
        self._record_backward(graph)
        self._check_grads_are_private()
        graph.slots = transcript.slots
        return graph

    def _results(self) -> list[Value]:
        """Return a value for each storage that is made, shaped as its first tensor if it can be."""
        self.storages: dict[Storage, int] = {}
        results: list[Value] = []
        for made in self.leftovers.made:
            if made.storage.source is None and made.storage not in self.storages:
                self.storages[made.storage] = len(results)
                value = made.ref.value
                if is_whole(made) and made.ref != value.ref:
                    value = self.recorder.transcript.add_copy(made.ref).value
                results.append(value)
        return results

    def _check_grads_are_private(self) -> None:
        used = {storage.source for storage in self.recorder.storages.outside}
        used.update(origin.number for origin in self.leftovers.origins if origin.is_source)
        first: dict[int, int] = {}
        for number, source in enumerate(self.sources):
            other = first.setdefault(id(source._array), number)
            if number >= len(self.tensors) and other != number and other in used:
                raise Unreplayable("it uses a .grad that is also held elsewhere; clone() that")

    def _record_backward(self, graph: Graph) -> None:
        """Record how the results that still have a graph would be differentiated."""
        outputs = [made.tensor for made in self.leftovers.made if made.history is History.LIVE]
        if not outputs:
            return
        recorder = self.recorder
        transcript, storages = recorder.transcript, recorder.storages
        edges: dict[Edge, int] = {}
        for number, source in enumerate(self.sources):
            if (edge := edge_of(source)) is not None:
                edges.setdefault(edge, number)
        backward = TrialBackward([edge_of(each) for each in outputs], edges, transcript)  # type: ignore[misc]
        if backward.runs_hooks():
            raise Unreplayable("the graph of its result has a backward hook or a retained gradient")
        transcript.in_backward = recorder.is_strict = True
        seeds = [output.new_zeros(output.shape) for output in outputs]
        graph.seeds = [storages.add_input(seed._array, seed._backend).value for seed in seeds]
        try:
            with watching_calls(recorder.refuse, self._ran):
                recorder.run(
                    backward.run, seeds, retain_graph=True, create_graph=False, capture=True
                )
        except Unreplayable:
            raise
        except Exception as error:
            raise Unreplayable(f"backward through its result fails: {error}") from None
        if not self._afterwards.watch.holds():
            raise Unreplayable("backward through its result changes Python state")
        self.differentiated = [edges[edge] for edge in backward.captured]
        for edge, grad in backward.captured.items():
            _, ref = storages.locate(grad._array, grad._backend)
            graph.gradients.append(transcript.add_copy(ref).value)
            graph.reached_by.append(backward.reached_by[edge])


def _mentions_object(structure: Any) -> bool:
    if type(structure) is tuple:
        return _mentions_object(structure[1]) or any(map(_mentions_object, structure[2]))
    return structure is OBJECT
