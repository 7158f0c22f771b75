"""A step length that meets the strong Wolfe conditions (Nocedal and Wright, section 3.5)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from autograd_core._tensor import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9
_SHORTEST_MOVE = 1e-9


class Point(NamedTuple):
    """A place along the direction of search."""

    step: float
    loss: float
    grad: Tensor
    slope: float


def strong_wolfe(
    evaluate: Callable[[float], Point], start: Point, step: float, reach: float, budget: int
) -> Point:
    """Return a good point, after one trial and up to `budget` more.

    `reach` is the largest change of a parameter for a step of 1.
    """

    def is_too_high(point: Point) -> bool:
        return not point.loss <= start.loss + _DECREASE * point.step * start.slope  # Or NaN.

    def is_flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Go further and further, until a minimum lies between the last two points.
    near, far, trials = start, evaluate(step), 0
    while True:
        if trials >= budget:
            return min(start, far, key=lambda point: point.loss)
        if is_too_high(far) or (trials > 1 and far.loss >= near.loss):
            break
        if is_flat(far):
            return far
        if far.slope >= 0:
            break
        least = far.step + 0.01 * (far.step - near.step)
        near, far = far, evaluate(_cubic_minimum(near, far, least, 10 * far.step))
        trials += 1

    low, high = (far, near) if far.loss < near.loss else (near, far)
    was_near_an_end = False
    while trials < budget and abs(high.step - low.step) * reach >= _SHORTEST_MOVE:
        left, right = sorted((low.step, high.step))
        step, margin = _cubic_minimum(low, high, left, right), 0.1 * (right - left)
        is_near_an_end = min(step - left, right - step) < margin
        if is_near_an_end and (was_near_an_end or not left < step < right):
            step = right - margin if right - step < step - left else left + margin
            is_near_an_end = False
        point, was_near_an_end, trials = evaluate(step), is_near_an_end, trials + 1
        if is_too_high(point) or point.loss >= low.loss:
            low, high = (point, low) if point.loss < low.loss else (low, point)
        elif is_flat(point):
            return point
        else:
            low, high = point, low if point.slope * (high.step - low.step) >= 0 else high
    return low


def _cubic_minimum(a: Point, b: Point, least: float, most: float) -> float:
    """Return where the cubic through two points is lowest, within bounds, or else their middle."""
    a, b = (a, b) if a.step <= b.step else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        step = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        step = math.nan
    return (least + most) / 2 if math.isnan(step) else min(max(step, least), most)
