import numpy as np

from tests.interop.drawing import Plain, call, case
from tests.versions import NUMPY


@case(np.real, np.imag, np.iscomplex, np.isreal, np.iscomplexobj, np.isrealobj, np.sinc)
def any_array(draw):
    return call(draw.array())


@case(np.isneginf, np.isposinf, getattr(np, "fix", None))
def real_array(draw):
    return call(draw.array(kinds="fiub"))


@case(np.i0)
def finite_array(draw):
    return call(draw.array(kinds="fiub", specials=False))  # NumPy gives NaN for infinity.


@case(np.angle)
def in_either_unit(draw):
    return call(draw.array(), **draw.some(deg=True))


@case(np.real_if_close, reads_values=True)
def nearly_real(draw):
    return call(draw.array(low=-0.1, high=0.1), **draw.some(tol=draw.choice(0.5, 1e20, 10)))


@case(np.round, np.around)
def to_decimals(draw):
    kinds = "ficu" if NUMPY >= "2.4.0" else "fc"  # Before, integers came back with no copy.
    x = draw.array(kinds=kinds, low=-100, high=100)
    return call(x, **draw.some(decimals=draw.integer(-2, 2)))


@case(np.clip)
def bounded(draw):
    x = draw.array(kinds="ficu")
    low, high = (draw.choice(draw.operand(x.shape, low=0), None) for _ in range(2))
    return draw.choice(
        call(x, low, high),
        call(x, **draw.some(min=low, max=high)),
        call(x, -1000, 1000),
        call(x, low, high, dtype=complex, casting="safe"),
    )


@case(np.nan_to_num)
def with_replacements(draw):
    x = draw.array()
    fills = draw.some(nan=draw.operand(x.shape, "f"), posinf=7, neginf=-0.5)
    return call(x, **fills, **draw.some(copy=False))


def _near(draw):
    x = draw.array()
    other = draw.operand(x.shape)
    return x, other if draw.is_smooth else draw.choice(other, x.copy(), np.array(x + 1e-6))


@case(np.isclose)
@case(np.allclose, reads_values=True)
def near(draw):
    x, y = _near(draw)
    atol = draw.operand(x.shape, "f", low=0, specials=False)
    return call(*draw.choice((x, y), (y, x)), **draw.some(rtol=0.3, atol=atol, equal_nan=True))


@case(np.array_equal, reads_values=True)
def perhaps_equal(draw):
    x, y = _near(draw)
    return draw.choice(call(x, y), call(x, y, equal_nan=True), call(x, None))


@case(np.array_equiv, reads_values=True)
def perhaps_broadcast(draw):
    return call(*(draw.array(kinds="iu", low=1, high=draw.choice(1, 2)) for _ in range(2)))


@case(np.unwrap)
def phases(draw):
    p = draw.array(draw.shape(1), "fi", low=-9, high=9, half=False)
    period = draw.choice(4, 5, 2.5, np.array(3.3))
    return call(p, **draw.some(discont=3.5, axis=draw.axis(p.ndim), period=period))


@case(np.where)
def either(draw):
    x = draw.array()
    condition = draw.array(draw.broadcastable(x.shape), "bif")
    first, second = (draw.operand(x.shape, low=0) for _ in range(2))
    return call(condition, *draw.choice((x, second), (first, x), (first, second)))


@case(np.where, reads_values=True)
def condition_alone(draw):
    return call(draw.array(draw.shape(1)))


@case(np.select)
def first_that_holds(draw):
    shape, count = draw.shape(), draw.integer(1, 3)
    conditions = [draw.array(draw.broadcastable(shape), "b") for _ in range(count)]
    choices = [draw.operand(shape, "ficb") for _ in range(count)]
    return call(conditions, choices, **draw.some(default=draw.operand(shape, "ficb")))


@case(np.choose)
def by_number(draw):
    shape, mode = draw.shape(), draw.choice("raise", "wrap", "clip")
    low, high = (0, 2) if mode == "raise" else (-4, 4)
    index = draw.array(draw.broadcastable(shape), "iub", low, high)
    listed = [draw.operand(shape, low=0) for _ in range(3)]
    return call(index, draw.choice(listed, draw.array((3, *draw.broadcastable(shape)))), mode=mode)


@case(np.piecewise, reads_values=True)
def in_pieces(draw):
    x = draw.array(kinds="fic")
    masks = [draw.array(x.shape, "b") for _ in range(2)]
    pieces = [lambda v, n, by: n * np.sin(v) - by, draw.choice(2, 0.5), lambda v, n, by: v * v]
    return draw.choice(
        call(x, masks, pieces, 3, by=1),
        call(x, [masks[0], Plain(masks[1])], pieces[:2], 3, by=1),
        call(x, masks[0] if x.ndim == 1 else masks[:1], [np.negative]),
    )
