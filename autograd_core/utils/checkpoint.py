"""Trading time for memory: a part of the forward pass keeps nothing, and runs again in backward."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from autograd_core import _trees
from autograd_core._generator import default_generator
from autograd_core._missing import explain_missing
from autograd_core._state import is_tensor, state
from autograd_core._tensor import Tensor
from autograd_core.autograd import _tape
from autograd_core.autograd._engine import Backward
from autograd_core.autograd._function_node import Call
from autograd_core.autograd._tape import Edge, Node, Parents, base_of, edge_of
from autograd_core.autograd.function import Function, FunctionCtx
from autograd_core.func._modules import substituted

__all__ = ["checkpoint", "checkpoint_sequential"]

Context: TypeAlias = contextlib.AbstractContextManager[Any]


class _Run:
    """One call of the function: what it made, and the older edges that its graph ends on."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.first_rank = _tape.next_rank()
        self.result = function()
        made = (leaf for leaf in _trees.leaves(self.result) if is_tensor(leaf))
        self.outputs = list(dict.fromkeys(x for x in made if self._is_new(edge_of(x))))
        self.nodes: list[Node] = []
        self.boundary: list[Edge] = []
        seen: set[Edge | None] = {None}
        pending = [edge_of(out) for out in self.outputs]
        for edge in pending:
            if edge not in seen:
                seen.add(edge)
                if isinstance(edge, Node) and self._is_new(edge):
                    self.nodes.append(edge)
                    pending += edge.parents
                elif edge is not None:
                    self.boundary.append(edge)

    def _is_new(self, edge: Edge | None) -> bool:
        return isinstance(edge, Node) and edge.rank < self.first_rank

    def outline(self) -> list[Any]:
        """Return what another run must have in common with this one."""
        return [set(map(id, self.boundary)), *[(x.shape, x.dtype, x.device) for x in self.outputs]]

    def savers(self) -> Counter[str] | None:
        """Count the ops that saved values, unless `compile` hides some, as it may in one run."""
        names = Counter(node.name() for node in self.nodes if node.saved)
        is_hidden = any(node.name() == "CompiledBackward" for node in self.nodes)
        return None if is_hidden else names

    def fence_off(self) -> dict[int, Node]:
        """Put a gate before each edge of the boundary, at which a backward pass can stop."""
        gates: dict[int, Node] = {id(edge): _Gate(edge, self.first_rank) for edge in self.boundary}
        for node in self.nodes:
            node.parents = [gates.get(id(parent), parent) for parent in node.parents]
        return gates


class _Gate(Node):
    __slots__ = ()

    def __init__(self, edge: Edge, rank: int) -> None:
        super().__init__((edge,), tuple(edge.shape), edge.dtype)
        self.rank = rank

    def backward(self, grad: Tensor, parents: Parents, owned: bool) -> Sequence[Tensor]:
        return (grad,)


class Checkpoint(Function):
    """Lends its name to the node."""


class _Recomputation(Call):
    """Stands for the whole graph of a run, and builds it again when its gradient has arrived."""

    __slots__ = ("boundary_ids", "outline", "read", "rerun", "savers")

    def __init__(self, run: _Run, rerun: Callable[[], Any], inputs: Sequence[Tensor]) -> None:
        ctx = FunctionCtx(())
        ctx.save_for_backward(*inputs, *filter(is_tensor, run.boundary))
        super().__init__(run.boundary, Checkpoint, ctx, ())
        self.rerun, self.outline, self.savers = rerun, run.outline(), run.savers()
        self.boundary_ids = list(map(id, run.boundary))  # An outer checkpoint replaces `parents`.
        # Those that outlive the run are not its own, and must stay as they are.
        self.read = [
            (weakref.ref(base_of(tensor)), version)
            for node in run.nodes
            for tensor, version in node.saved or ()
        ]

    def check_saved(self) -> None:
        super().check_saved()
        for reference, version in self.read:
            if (tensor := reference()) is not None:
                self.check_version(tensor, version)

    def release(self) -> None:
        super().release()
        del self.rerun

    def backward(self, grad: dict[int, Tensor], parents: Parents, owned: bool) -> Sequence[Any]:
        create_graph, mode = state.grad_enabled, state.mode
        state.grad_enabled, state.mode = True, state.recorder
        try:
            run = _Run(self.rerun)
        finally:
            state.grad_enabled, state.mode = create_graph, mode
        self._check_repeats(run)
        gates = list(map(run.fence_off().__getitem__, self.boundary_ids))
        wanted = [gate for gate, parent in zip(gates, parents, strict=True) if parent is not None]
        roots: list[Any] = [edge_of(run.outputs[position]) for position in grad]
        del run  # So that the pass frees each value once it is past it.
        inner = Backward(roots, wanted)
        inner.run(
            [*grad.values()], retain_graph=create_graph, create_graph=create_graph, capture=True
        )
        return list(map(inner.captured.get, gates))

    def _check_repeats(self, run: _Run) -> None:
        if run.outline() != self.outline:
            raise RuntimeError(
                "checkpoint: when run again, the function used other tensors or gave other shapes. "
                "It must not depend on state that has changed since, nor make leaves of its own."
            )
        first, second = self.savers, run.savers()
        if first is not None and second is not None and first != second:
            raise RuntimeError(
                "checkpoint: when run again, the function ran other ops "
                f"({', '.join((first - second) + (second - first))}). It must not depend on state "
                "that changes before backward, such as a module's train() or eval() mode."
            )


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Context, Context]] | None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, keeping only its inputs for backward, which reruns it.

    The second run has the first one's autocast, its tensors from `functional_call` and, with
    `preserve_rng_state`, its random numbers. `context_fn` gives a context manager for each run. The
    other options are hints. Under `compile` or a function transform it is a plain call.
    """
    first, second = context_fn() if context_fn else (contextlib.nullcontext(),) * 2
    call = functools.partial(function, *args, **kwargs)
    if not state.grad_enabled or state.mode is not None or state.differentiating:
        with first:
            return call()

    inputs = [leaf for leaf in _trees.leaves((args, kwargs)) if is_tensor(leaf)]
    for x in inputs:
        edge_of(x)  # A stale view gets its new node now, and not inside the run.
    versions = [x._version[0] for x in inputs]
    autocast, place = state.autocast, default_generator._reserve(0) if preserve_rng_state else None
    substitutes = state.substitutes
    with first:
        run = _Run(call)
    if not run.outputs:
        return run.result
    if versions != [x._version[0] for x in inputs]:
        raise RuntimeError(
            "checkpoint: the function changes an input in place, so it cannot be run again. Make "
            "it work on a clone(), or turn off inplace=True in its first layer."
        )

    def rerun() -> Any:
        with _as_before(autocast, place), substituted(substitutes), second:
            return call()

    adopted = _Recomputation(run, rerun, inputs).adopt(run.outputs, inputs)
    by_id = dict(zip(map(id, run.outputs), adopted, strict=True))
    return _trees.map_leaves(lambda leaf: by_id.get(id(leaf), leaf), run.result)


@contextlib.contextmanager
def _as_before(autocast: Any, place: tuple[int, int] | None) -> Iterator[None]:
    outer, now = state.autocast, default_generator._reserve(0)
    state.autocast = autocast
    default_generator._seed, default_generator._counter = place or now
    try:
        yield
    finally:
        state.autocast = outer
        if place:
            default_generator._seed, default_generator._counter = now


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: bool | None = None, **options: Any
) -> Any:
    """Run a Sequential, or a list of functions, in segments. All but the last are checkpointed."""
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(
            f"checkpoint_sequential: segments={segments} must be from 1 to {len(steps)}, the "
            "number of functions."
        )
    if unknown := sorted(options.keys() - {"preserve_rng_state"}):
        raise ValueError(f"checkpoint_sequential: got unexpected keyword arguments {unknown}.")
    size = len(steps) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(_in_turn, steps[start : start + size], input, **options)
    return _in_turn(steps[last:], input)


def _in_turn(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


explain_missing(globals())
