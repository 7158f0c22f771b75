"""The one way in which a tensor's values change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import state, wrap
from autograd_core.autograd._tape import (
    Node,
    Parents,
    Step,
    base_of,
    edge_of,
    live_view,
    replay,
    set_node,
)
from autograd_core.backends import layout
from autograd_core.ops._layout import order_for, preserve_format

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def write(target: Tensor, source: Tensor, *, is_result: bool = False) -> None:
    """Copy `source`, which has the device and dtype of `target` and broadcasts to it.

    `is_result` says that `source` was just computed for this write and nobody else holds it.
    """
    mode = state.mode
    if mode is not None and mode is not state.recorder:
        mode.handle(mode.write, target, source)
        return
    if not is_recorded(target, source):
        mutate("assign", target, source._array)
        return
    record_write(target, source, lambda: mutate("assign", target, source._array), is_result)


def record_write(
    target: Tensor, source: Tensor, assign: Callable[[], None], is_result: bool = False
) -> None:
    """Call `assign`, which changes the values, and give the target's base its new history."""
    view, base = live_view(target), base_of(target)
    check_history_can_change(target)
    parents = edge_of(base), edge_of(source)
    assign()
    if view is None:
        target._view = None  # It may have been a view until its base got other data.
    if is_result and view is None and source._node is not None:
        source._node.follow_result(source, target)
        set_node(target, source._node)
    else:
        set_node(base, Update(parents, base, view.steps() if view else []))


def is_recorded(target: Tensor, source: Tensor) -> bool:
    """Tell whether the tape must know of a write."""
    if not state.grad_enabled:
        return False
    return base_of(target)._requires_grad or target._requires_grad or edge_of(source) is not None


def mutate(kernel: str, target: Tensor, *args: Any) -> None:
    """Run a kernel that changes the target's array, unseen by the tape but for the version."""
    backend = target._backend
    if not backend.is_writable(target._array):
        raise RuntimeError(
            f"Cannot write in-place to a tensor of shape {target._array.shape} and strides "
            f"{target.stride()}: more than one element refers to a single memory location, as "
            "after expand(). clone() it first."
        )
    if state.recorder is not None:
        state.recorder.note_write(kernel, target, args)
    backend.call(kernel, target._array, *args)
    target._version[0] += 1


def check_history_can_change(target: Tensor) -> None:
    view, base = live_view(target), base_of(target)
    if view is not None and view.refusal is not None:
        raise RuntimeError(
            f"A view {view.refusal} cannot be changed in-place while gradients are recorded. "
            "clone() it, or make the change under no_grad()."
        )
    if base._requires_grad and base._node is None:
        raise RuntimeError(
            "A leaf Variable that requires grad, or a view of one, is being used in an in-place "
            "operation. Make the change under no_grad(), or use the out-of-place form."
        )
    if view is not None:
        check_base_has_no_overlap(base)


def check_base_has_no_overlap(base: Tensor) -> None:
    """Refuse a write that would also change elements of the base outside the view written to."""
    if not base.is_contiguous() and layout.may_overlap(base._array.shape, base.stride()):
        raise RuntimeError(
            f"Cannot follow an in-place write into part of a tensor of shape {base._array.shape} "
            f"and strides {base.stride()}: more than one element refers to a single memory "
            "location, as after expand().detach(). clone() it first."
        )


def write_through(buffer: Tensor, steps: Sequence[Step], source: Tensor) -> None:
    """Write to the view of `buffer` that the steps select, whatever its layout."""
    region = replay(buffer, steps)
    if region._version is buffer._version:
        write(region, source)
        return
    from autograd_core.ops.creation import positions
    from autograd_core.ops.joining import stack

    # This layout allows no such view, so address each real and imaginary part by number.
    reals = _with_parts_last(buffer)
    numbers = positions(reals.numel(), reals._backend).view(reals.shape)
    parts: Sequence[Tensor] = numbers.unbind(-1)
    for view, params in steps:
        parts = view.replay_on_parts(parts, params)
    places = stack(parts, -1)
    values = _with_parts_last(source).expand(places.shape).reshape(-1)
    write(reals, reals.reshape(-1).scatter(0, places.reshape(-1), values).view(reals.shape))


def _with_parts_last(x: Tensor) -> Tensor:
    from autograd_core.ops.complex_numbers import view_as_real

    return view_as_real(x) if x.dtype.is_complex else x.unsqueeze(-1)


class Update(Node):
    """A base after a write: its earlier value, with one view of it replaced by a source."""

    __slots__ = ("order", "steps")

    def __init__(self, parents: Parents, base: Tensor, steps: list[Step]) -> None:
        super().__init__(parents, base._array.shape, base.dtype)
        self.steps = steps
        self.order = order_for("write", base, preserve_format)

    def backward(self, grad: Tensor, parents: Parents, owned: bool) -> Sequence[Tensor | None]:
        region = replay(grad, self.steps)
        if parents[0] is None:
            return None, region
        is_view = region._version is grad._version
        if owned and is_view and can_change_unseen(grad):
            # Reusing the buffer keeps a loop of row assignments linear.
            rest, region = wrap(grad._array, grad.dtype, grad._backend), region.clone()
        else:
            rest = self._copy_in_order_of_base(grad)
        write_through(rest, self.steps, region.new_zeros(()))
        return rest, region

    def _copy_in_order_of_base(self, grad: Tensor) -> Tensor:
        """Return a copy that allows the views which the base allowed."""
        order = self.order or tuple(range(grad.ndim))
        permuted = grad.permute(order)
        copy = permuted.clone() if permuted.is_contiguous() else permuted.contiguous()
        return copy.permute(layout.inverse(order))


def can_change_unseen(buffer: Tensor) -> bool:
    """Tell whether a gradient that the engine owns may be given to `mutate`."""
    return not state.grad_enabled and buffer._backend.is_writable(buffer._array)


def private(grad: Tensor, owned: bool) -> Tensor:
    """Return a gradient that the user's code may keep or change."""
    return grad if owned and can_change_unseen(grad) else grad.clone()
