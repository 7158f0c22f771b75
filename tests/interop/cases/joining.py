import numpy as np

from tests.interop.drawing import Plain, call, case
from tests.versions import NUMPY


def resized(shape, axis, size):
    sides = list(shape)
    sides[axis] = size
    return tuple(sides)


def conversion(draw):
    return draw.choice({}, {"dtype": complex}, {"dtype": "complex64", "casting": "unsafe"})


@case(np.stack)
def alike(draw):
    shape = draw.shape()
    arrays = [draw.array(shape) for _ in range(draw.choice(2, 1, 3))]
    return call(arrays, **draw.some(axis=draw.axis(len(shape) + 1)), **conversion(draw))


@case(np.append)
@case(np.concatenate, observe=lambda function, *arrays, axis: function(arrays, axis))
def along_an_axis(draw):
    x = draw.array(draw.shape(1))
    axis = draw.axis(x.ndim)
    y = draw.array(resized(x.shape, axis, draw.integer(0, 3)))
    flat = call(x, draw.operand(draw.shape(), low=0), axis=None)
    return draw.choice(call(x, y, axis=axis), call(x, Plain(y), axis=axis), flat)


@case(np.concatenate, np.hstack, np.vstack)
def rows(draw):
    return call(draw.array(draw.shape(2, min_side=1)), **conversion(draw))


@case(np.hstack, np.vstack, np.dstack, np.column_stack, np.block)
def listed(draw):
    shape = draw.shape()
    return call([draw.array(shape), Plain(draw.array(shape)), draw.array(shape)])


@case(np.block)
def nested_blocks(draw):
    n, m = draw.shape(2, 2)
    matrix = [[draw.array((n, m)), draw.array((n, 1))], [draw.array((m,)), 2]]
    return call(draw.choice(matrix, [matrix, matrix], draw.array()))


@case(np.unstack)
def slices(draw):
    x = draw.array(draw.shape(1))
    return call(x, **draw.some(axis=draw.axis(x.ndim)))


def cuts(draw):
    places = [draw.integer(-5, 5) for _ in range(draw.choice(2, 1, 0))]
    return draw.choice(places, Plain(np.array(places, int)), 2, 1, 2.0)


@case(np.split, np.array_split)
def even_sides(draw):
    x = draw.array([2 * side for side in draw.shape(1, max_side=2)])
    return call(x, cuts(draw), **draw.some(axis=draw.axis(x.ndim)))


@case(np.array_split)
def uneven(draw):
    x = draw.array(draw.shape(1))
    return call(x, draw.integer(1, 5), draw.axis(x.ndim))


@case(np.hsplit, np.vsplit, np.dsplit)
def solid(draw):
    return call(draw.array((2, 4, 2)), cuts(draw))


@case(np.tile, np.resize)
def counts(draw):
    return call(draw.array(), draw.choice(draw.shape(max_side=3), 2))


def with_axis(draw, **sides):
    """Return an array, an axis or None, and the length along it."""
    x = draw.array(draw.shape(1, **sides))
    axis = draw.choice(draw.axis(x.ndim), None)
    return x, axis, x.size if axis is None else x.shape[axis]


@case(np.repeat)
def repeats(draw):
    x, axis, size = with_axis(draw)
    each = draw.rng.integers(0, 3, size)
    return call(x, draw.choice(2, 0, 1, [2], each.tolist(), Plain(each)), axis)


@case(np.repeat, np.delete, reads_values=True)
def computed_counts(draw):
    x, axis, size = with_axis(draw, min_side=2)
    return call(x, draw.rng.integers(0, 2, size).astype(draw.choice(int, bool)), axis)


@case(np.roll)
def shifts(draw):
    x = draw.array()
    axis = draw.axes(x.ndim) if x.ndim else None
    count = len(axis) if isinstance(axis, tuple) else 2
    each = draw.rng.integers(-5, 5, count)
    return call(x, draw.choice(1, -7, np.array(2), tuple(each.tolist()), each), axis)


@case(np.insert)
def one_place(draw):
    x, axis, size = with_axis(draw, min_side=1)
    place, kind = draw.integer(-size, size), x.dtype.kind
    shape = (size,) if axis is None else x.shape
    slices = resized(shape, axis or 0, draw.integer(1, 2))
    if draw.boolean():
        return call(x, [place], draw.operand(slices, kind), axis)
    values = np.moveaxis(draw.array(slices, kind), axis or 0, 0)
    return call(x, draw.choice(place, np.array(place)), draw.choice(values, 1), axis)


@case(np.insert)
def several_places(draw):
    x, axis, size = with_axis(draw, min_side=2)
    places = draw.rng.integers(-size, size + 1, 2)
    values = draw.operand((2,) if axis is None else resized(x.shape, axis, 2), x.dtype.kind)
    return call(x, draw.choice(places, places.tolist(), slice(-2, None)), values, axis)


@case(np.delete)
def places(draw):
    x, axis, size = with_axis(draw, min_side=1)
    one, mask = draw.integer(-size, size - 1), Plain(draw.array((size,), "b"))
    return call(x, draw.choice(one, np.array(one), [one, 0], [], slice(0, None, 2), mask), axis)


@case(np.trim_zeros, reads_values=True)
def zeros_at_the_ends(draw):
    takes_axes = NUMPY >= "2.4.0"
    x = draw.array(draw.shape(1, 3 if takes_axes else 1), "iub", low=0, high=1)
    options = draw.some(axis=draw.axes(x.ndim)) if takes_axes else {}
    return call(x, **draw.some(trim=draw.choice("f", "b", "FB")), **options)


def pairs(draw, ndim, low, high):
    each = draw.rng.integers(low, high + 1, (ndim, 2)).tolist()
    return draw.choice(each, each[0], each[0][0], each[:1])


@case(np.pad)
def constant_margins(draw):
    x = draw.array(draw.shape(1))
    values = draw.choice(draw.operand((x.ndim, 2), x.dtype.kind), (1, 0))
    return call(x, pairs(draw, x.ndim, 0, 2), **draw.some(constant_values=values))


@case(np.pad)
def copied_margins(draw):
    x = draw.array(draw.shape(1, min_side=1))
    mode = draw.choice("reflect", "symmetric", "wrap", "edge")
    return call(x, pairs(draw, x.ndim, 0, 9), mode)


@case(np.pad)
def odd_margins(draw):
    x = draw.array(draw.shape(1, 2, min_side=1), "fciu", specials=False, half=False)
    mode = draw.choice("reflect", "symmetric")
    return call(x, pairs(draw, x.ndim, 0, 9), mode, reflect_type="odd")


@case(np.pad)
def ramps(draw):
    x = draw.array(draw.shape(1, min_side=1), "fciu", specials=False)
    ends = draw.choice(pairs(draw, x.ndim, 0, 5), draw.array((x.ndim, 2), "f", 0, specials=False))
    return call(x, pairs(draw, x.ndim, 0, 3), "linear_ramp", **draw.some(end_values=ends))


@case(np.pad)
def statistics(draw):
    x = draw.array(draw.shape(1, min_side=1), "fiub")
    mode = draw.choice("mean", "maximum", "minimum", "median")
    lengths = draw.some(stat_length=pairs(draw, x.ndim, 1, 5))
    return call(x, pairs(draw, x.ndim, 0, 2), mode, **lengths)
