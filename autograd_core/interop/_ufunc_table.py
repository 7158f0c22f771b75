"""What stands for each ufunc. Its operands have the dtypes of the loop that NumPy would run."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.interop import _ufunc_formulas as formulas
from autograd_core.ops import arithmetic, clamping, exponentials, logic

UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: arithmetic.add,
    np.subtract: arithmetic.sub,
    np.multiply: arithmetic.mul,
    np.divide: arithmetic.div,
    np.float_power: arithmetic.pow,
    np.equal: formulas.comparison(logic.eq),
    np.not_equal: formulas.comparison(logic.ne),
    np.maximum: formulas.extreme(clamping.maximum, formulas.greater_equal),
    np.minimum: formulas.extreme(clamping.minimum, formulas.less_equal),
    np.fmax: formulas.extreme(Tensor.fmax, formulas.greater_equal, skips_nan=True),
    np.fmin: formulas.extreme(Tensor.fmin, formulas.less_equal, skips_nan=True),
    np.absolute: formulas.keeping_bool(Tensor.abs),
    np.ceil: formulas.keeping_bool(Tensor.ceil),
    np.floor: formulas.keeping_bool(Tensor.floor),
    np.trunc: formulas.keeping_bool(Tensor.trunc),
    np.rint: functools.partial(formulas.by_parts, Tensor.round),
    np.cbrt: exponentials.cbrt,
    np.conjugate: Tensor.conj,
    np.degrees: Tensor.rad2deg,
    np.fabs: Tensor.abs,
    np.invert: Tensor.bitwise_not,
    np.left_shift: Tensor.bitwise_left_shift,
    np.positive: Tensor.clone,
    np.radians: Tensor.deg2rad,
    np.right_shift: Tensor.bitwise_right_shift,
}
_METHODS = """
    arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_or bitwise_xor copysign
    cos cosh deg2rad exp exp2 expm1 frexp gcd hypot isfinite isinf isnan lcm ldexp log log10 log1p
    log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor negative nextafter
    rad2deg signbit sin sinh sqrt square tan tanh
"""
_FORMULAS = """
    bitwise_count divmod floor_divide fmod greater greater_equal heaviside less less_equal matmul
    matvec modf power reciprocal remainder sign spacing vecdot vecmat
"""
UFUNCS |= {
    getattr(np, name): getattr(source, name)
    for source, names in [(Tensor, _METHODS), (formulas, _FORMULAS)]
    for name in names.split()
    if hasattr(np, name)
}

COMPARISONS = frozenset(
    {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
)
# These are given a number as it is. The others get a 0-d tensor for it.
TAKE_NUMBERS = COMPARISONS | {
    *(np.add, np.subtract, np.multiply, np.divide, np.power, np.maximum, np.minimum),
    *(np.floor_divide, np.remainder, np.divmod),
}


@functools.cache
def special_ufuncs() -> dict[np.ufunc, Callable[..., Any]]:
    """Return those of `scipy.special`."""
    # The public names are wrappers for `zeta`, and for many more under SCIPY_ARRAY_API.
    from scipy.special import _ufuncs

    from autograd_core.interop._special_formulas import SPECIAL

    return {getattr(_ufuncs, name): op for name, op in SPECIAL.items() if hasattr(_ufuncs, name)}
