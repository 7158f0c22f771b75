import numpy as np

from tests.interop.drawing import Plain, call, case
from tests.versions import NUMPY


def finite(draw, shape, kinds="ficub"):
    """Whether a NaN survives a product with 0 depends on the route that NumPy takes to BLAS."""
    return draw.array(shape, kinds, specials=False)


def second(draw, shape, kinds="ficub"):
    array = finite(draw, shape, kinds)
    return draw.choice(array, Plain(array), array.tolist() if array.size else array)


@case(np.dot)
def rows_by_columns(draw):
    a = finite(draw, draw.shape())
    shape = draw.shape()
    if a.ndim and shape:
        shape = (*shape[:-2], a.shape[-1], *shape[1:][-1:])
    return call(a, second(draw, shape))


@case(np.linalg.matmul)
def stacks(draw):
    *batch, m, k, n = draw.shape(3, 4)
    right = draw.choice((*draw.broadcastable(batch), k, n), (k,))
    return call(finite(draw, draw.choice((*batch, m, k), (k,))), second(draw, right))


@case(np.inner)
def rows_by_rows(draw):
    a = finite(draw, draw.shape())
    return call(a, second(draw, draw.choice(draw.shape(max_dims=2) + a.shape[-1:], ())))


@case(np.vdot)
def as_many(draw):
    a = finite(draw, draw.shape())
    return call(a, second(draw, a.shape[::-1]))


@case(np.linalg.vecdot)
def along_an_axis(draw):
    a = finite(draw, draw.shape(1))
    if draw.boolean():
        return call(a, second(draw, a.shape), axis=draw.axis(a.ndim))
    return call(a, second(draw, draw.broadcastable(a.shape[:-1]) + a.shape[-1:]))


@case(np.outer, np.kron)
def any_two(draw):
    return call(finite(draw, draw.shape()), second(draw, draw.shape()))


@case(np.linalg.outer)
def two_vectors(draw):
    return call(finite(draw, draw.shape(1, 1)), second(draw, draw.shape(1, 1)))


@case(np.tensordot, np.linalg.tensordot)
def paired_axes(draw):
    left, shared, right = (draw.shape(0, 2, max_side=3) for _ in range(3))
    a, b, count = finite(draw, left + shared), finite(draw, shared + right), len(shared)
    if draw.boolean():
        return call(a, b, axes=count)
    axes = list(range(count))[::-1], [-1 - axis for axis in range(count)]
    return call(a.T, b.T, axes=draw.choice(axes, (0, -1)) if count == 1 else axes)


@case(np.linalg.multi_dot)
def chain(draw):
    sizes = draw.shape(3, 5)
    shapes = [sizes[place : place + 2] for place in range(len(sizes) - 1)]
    shapes[0], shapes[-1] = shapes[0][draw.boolean() :], shapes[-1][: 2 - draw.boolean()]
    kinds = draw.choice("fc", "b", "i")  # Narrow integers would overflow by the order taken.
    arrays = [draw.array(shape, kinds, -2, 2, specials=False, half=False) for shape in shapes]
    return call(arrays)


@case(np.einsum)
def equation(draw):
    sizes = dict(zip("ijK", draw.shape(3, 3), strict=True))
    batch = draw.shape(0, 2, max_side=3) if draw.boolean() else None
    terms, arrays = [], []
    for _ in range(draw.choice(2, 1, 3)):
        term = [draw.choice(*sizes) for _ in range(draw.choice(2, 1, 3, 0))]
        shape = tuple(sizes[letter] for letter in term)
        terms.append(term if batch is None else ["...", *term])
        arrays.append(finite(draw, shape if batch is None else draw.broadcastable(batch) + shape))
    used = [letter for letter in sizes if any(letter in term for term in terms)]
    output = [letter for letter in used[::-1] if draw.boolean()] + ["..."] * (batch is not None)
    outputs = [output] * draw.boolean()
    options = {}
    if len(arrays) > 1:  # NumPy ignores these for a view.
        options = draw.some(dtype=np.complex128, order=draw.choice("C", "F"), casting="same_kind")
    if draw.boolean():
        written = ",".join(map("".join, terms))
        return call("->".join([written, *map("".join, outputs)]), *arrays, **options)
    numbers = {"i": 30, "j": 31, "K": 2, "...": ...}
    listed = [[numbers[label] for label in term] for term in terms + outputs]
    pairs = [item for pair in zip(arrays, listed, strict=False) for item in pair]
    return call(*pairs, *listed[len(arrays) :], **options)


@case(np.einsum)
def optimized(draw):
    m, k, n = draw.shape(3, 3, min_side=1)
    arrays = [draw.array(s, "f", specials=False, half=False) for s in ((m, k), (k, n), (n,))]
    return call("ij, jk, k -> i", *arrays, optimize=draw.choice(True, "greedy", False))


@case(np.cross, np.linalg.cross)
def vectors_in_space(draw):
    batch = draw.shape(max_dims=2)
    if draw.boolean():
        a, b = (draw.array((3, *batch), "fi") for _ in range(2))
        return call(a, b, axis=0)
    return call(finite(draw, (*batch, 3), "ficu"), second(draw, (*draw.broadcastable(batch), 3)))


@case(np.cross if NUMPY < "2.5.0" else None)  # Later ones refuse them.
def vectors_in_a_plane(draw):
    (count,), sizes = draw.shape(1, 1), draw.choice((2, 3), (3, 2), (2, 2))
    a, b = draw.array((sizes[0], count), "fi"), draw.array((count, sizes[1]), "fi")
    return call(a, b, 0, 1, **draw.some(axisc=0))


@case(np.trace)
def any_diagonal(draw):
    a = draw.array(draw.shape(2))
    axis = draw.integer(1, a.ndim - 1)
    return call(a, draw.integer(-2, 2), axis, draw.choice(0, -a.ndim), **draw.some(dtype=complex))


@case(np.linalg.trace, np.linalg.diagonal)
def last_diagonal(draw):
    return call(draw.array(draw.shape(2)), **draw.some(offset=draw.integer(-5, 5)))


@case(np.linalg.matrix_transpose)
def stack_of_matrices(draw):
    return call(draw.array(draw.shape(2)))


@case(np.convolve, np.correlate)
def two_sequences(draw):
    kinds = draw.choice("fiub", "c")
    a, v = (draw.array(draw.shape(1, 1, 1, 7), kinds) for _ in range(2))
    return call(a, v, **draw.some(mode=draw.choice("same", "full", "valid")))
