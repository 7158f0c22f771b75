"""Fused elementwise loops as C++, in the terms of streams.h."""

from __future__ import annotations

from typing import Any, NamedTuple

from autograd_core.backends import dtypes, layout
from autograd_core.backends.cpu.native.stored_calls import Spread
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.planning import BITWISE_CODE, Loop, Term

_ELEMENT_TYPES = {
    "float32": "float",
    "float64": "double",
    "bool": "bool",
    **{name: f"{name}_t" for name in ("int8", "uint8", "int16", "int32", "int64")},
}
_VALUE_TYPES = {dtypes.float32: "Vec", dtypes.float64: "Doubles", dtypes.int64: "Longs"}
# For dtypes other than float32 the other functions are left to NumPy, which vectorises them.
_ON_WIDE_TYPES = {"add", "sub", "mul", "div", "neg", "square", "reciprocal", "relu", "where"}
_ON_WIDE_TYPES |= {"maximum", "minimum", "clamp_min", "clamp_max"}
_ON_WIDE_TYPES |= {"eq", "ne", "lt", "le", "gt", "ge"}
_PRODUCTS = frozenset({"mul", "square"})
_NARROW = 64  # Up to this width, lines run down the rows and keep per-column values in registers.


def can_generate(term: Term) -> bool:
    given, dtype = term.operand_dtypes[-1], term.dtype
    if any(each.is_half for each in (dtype, *term.operand_dtypes)):
        return False
    if term.name == "sum":
        return dtype.is_floating_point
    if term.name == "copy":
        is_known = given.name in _ELEMENT_TYPES and dtype.name in _ELEMENT_TYPES
        # Registers hold integers in 32 bits or more, so a cast to fewer would not wrap.
        is_exact = given in (dtype, dtypes.bool) or (dtype is dtypes.int64 and not given.is_inexact)
        return is_known and (is_exact or dtype.kind is not dtypes.Kind.INTEGER)
    if term.name in BITWISE_CODE:
        return given in (dtypes.bool, dtypes.int64)
    if given in (dtypes.float64, dtypes.int64):
        return term.name in _ON_WIDE_TYPES
    is_selection = term.name == "where" and given is dtypes.bool
    return term.code is not None and (given is dtypes.float32 or is_selection)


class Nest(NamedTuple):
    """A loop's arrays as nest.h takes them: loads, stores, then sums."""

    arrays: list[Spread]
    downwards: bool
    sum_sizes: list[int]


def nest_of(loop: Loop) -> Nest:
    """Merge the dimensions that every array allows, and choose the direction of a line."""
    sources, shape = _sources(loop)
    moves = [each.strides if each.ndim else (0,) * len(shape) for each in sources]
    dims = layout.merged(list(zip(shape, zip(*moves, strict=True), strict=True)))
    if loop.sums and dims and dims[-1][1][-1]:  # Lanes are kept, so a line takes a summed one.
        summed = [place for place, (_, steps) in enumerate(dims) if not steps[-1]]
        dims.insert(-1, dims.pop(summed[-1]))
    dims = [(1, (0,) * len(sources))] * (2 - len(dims)) + dims
    sizes = tuple(size for size, _ in dims)
    strides = zip(*(steps for _, steps in dims), strict=True)
    pairs = zip(sources, strides, strict=True)
    return _directed(loop, [Spread(source, sizes, own) for source, own in pairs])


def matrix_nest_of(loop: Loop, rows: int, columns: int) -> Nest | None:
    """Return the loop over a matrix in row-major order, if every array can be seen so."""
    sources, shape = _sources(loop)
    arrays = []
    for source in sources:
        own = source.strides if source.ndim else (0,) * len(shape)
        strides = layout.reshaped_strides(shape, own, (rows, columns))
        if strides is None:
            return None
        arrays.append(Spread(source, (rows, columns), (strides[0] * (rows > 1), strides[1])))
    return _directed(loop, arrays) if columns > 1 else None


def _sources(loop: Loop) -> tuple[list[Any], Shape]:
    results = [array for _, array in (*loop.stores, *loop.sums)]
    return [*loop.loads, *results], results[0].shape


def _directed(loop: Loop, arrays: list[Spread]) -> Nest:
    height, width = arrays[0].shape[-2:]
    downwards = arrays[-1].strides[-1] != 0 if loop.sums else height > 1 and width <= _NARROW
    return Nest(arrays, downwards, [array.itemsize for _, array in loop.sums])


def work_per_element(loop: Loop) -> int:
    """Estimate the cost in the unit of runtime.h, which is one element streamed."""
    functions = sum(term.name not in _ON_WIDE_TYPES for term, _ in loop.terms)
    return 1 + functions + len(loop.terms) // 8


def source_of(loop: Loop, nest: Nest) -> str:
    """Return the statements of a function of `const Sweep& sweep`."""
    before, inside, after = (list[str]() for _ in range(3))
    first_sum = len(nest.arrays) - len(loop.sums)
    for place, array in enumerate(nest.arrays):
        element = "double" if place >= first_sum else _ELEMENT_TYPES[array.source.dtype.name]
        spacing = {0: "kSame", array.source.itemsize: "kAdjacent"}.get(array.strides[-1], "kApart")
        before.append(f"Stream<{element}, {spacing}> s{place}(sweep, {place}, line);")
    for place, array in enumerate(nest.arrays[: len(loop.loads)]):
        moves = array.strides[-2 if nest.downwards else -1]
        (inside if moves else before).append(f"const auto v{place} = s{place}.read();")
    for number, (term, operands) in enumerate(loop.terms, len(loop.loads)):
        code = _code_of(term).format(*[f"v{operand}" for operand in operands])
        inside.append(f"const auto v{number} = {code};")
    for place, (value, _) in enumerate(loop.stores, len(loop.loads)):
        inside.append(f"s{place}.write(v{value});")
    for place, (value, total) in enumerate(loop.sums, first_sum):
        before.append(f"{_value_type(total)} sum{place} = {{}};")
        inside.append(f"sum{place} += v{value};")
        after.append(f"s{place}.add(sum{place});")
    return "\n".join(
        [
            "  for (Index line = 0; line < sweep.lines; ++line) {",
            *[f"    {line}" for line in before],
            "    for (Index left = sweep.count; left > 0; --left) {",
            *[f"      {line}" for line in inside],
            "    }",
            *[f"    {line}" for line in after],
            "  }",
        ]
    )


def _value_type(array: Placeholder) -> str:
    return _VALUE_TYPES[dtypes.from_numpy(array.dtype)]


def _code_of(term: Term) -> str:
    given = term.operand_dtypes[-1]
    if term.name == "copy":
        if term.dtype is dtypes.bool:
            return "as_mask({0} != 0)"
        convert = "one_where" if given is dtypes.bool else "converted"
        return f"{convert}<{_VALUE_TYPES.get(term.dtype, 'Ints')}>({{0}})"
    code = term.code or BITWISE_CODE[term.name]
    if term.dtype is dtypes.bool:
        return f"as_mask({code})"
    return f"rounded({code})" if term.name in _PRODUCTS and given.is_floating_point else code
