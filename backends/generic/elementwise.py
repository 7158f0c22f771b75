"""Elementwise kernels."""

from __future__ import annotations

from autograd_core.backends.generic import Array, Kernel, Namespace

_SAME_NAME = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_or bitwise_xor ceil conj
    copysign cos cosh exp expm1 floor hypot isfinite isinf isnan log log10 log2 maximum minimum
    nextafter round signbit sin sinh sqrt square tan tanh trunc where
"""
STANDARD_NAMES = {name: name for name in _SAME_NAME.split()} | {
    "bitwise_not": "bitwise_invert",
    "bitwise_left_shift": "bitwise_left_shift",
    "bitwise_right_shift": "bitwise_right_shift",
    "div": "divide",
    "eq": "equal",
    "ge": "greater_equal",
    "gt": "greater",
    "le": "less_equal",
    "lt": "less",
    "mul": "multiply",
    "ne": "not_equal",
    "neg": "negative",
    "sub": "subtract",
}


def is_integer(xp: Namespace, x: Array) -> bool:
    # CuPy has no `isdtype`.
    kind = getattr(x.dtype, "kind", None)
    return kind in "iu" if kind else bool(xp.isdtype(x.dtype, "integral"))


def refuse_integer_zero(xp: Namespace, op: str, divisor: Array) -> None:
    # A number is tested as it is, so that a GPU need not wait.
    if is_integer(xp, divisor) and (xp.any(divisor == 0) if divisor.ndim else divisor == 0):
        raise RuntimeError(
            f"{op}: ZeroDivisionError, an integer divisor is 0; use a floating dtype to get inf."
        )


def floor_divide(xp: Namespace, x: Array, y: Array) -> Array:
    refuse_integer_zero(xp, "floor_divide", y)
    return xp.floor_divide(x, y)


def remainder(xp: Namespace, x: Array, y: Array) -> Array:
    refuse_integer_zero(xp, "remainder", y)
    return xp.remainder(x, y)


def pow(xp: Namespace, x: Array, y: Array) -> Array:
    if not is_integer(xp, x):
        return xp.pow(x, y)
    # A negative power truncates to 0 unless the base is 1 or -1, where its parity decides.
    x, y = xp.asarray(x), xp.asarray(y)
    power = xp.pow(x, xp.where(y < 0, y & 1, y))
    return xp.where((y < 0) & (xp.abs(x) != 1), xp.zeros_like(power), power)


def sign(xp: Namespace, x: Array) -> Array:
    return xp.astype(xp.asarray(x > 0), x.dtype) - xp.astype(xp.asarray(x < 0), x.dtype)


def reciprocal(xp: Namespace, x: Array) -> Array:
    return 1 / x


def rsqrt(xp: Namespace, x: Array) -> Array:
    return 1 / xp.sqrt(x)


def log1p(xp: Namespace, x: Array) -> Array:
    """NumPy and CuPy add 1 to a complex element, which loses a small real part."""
    if x.dtype not in (xp.complex64, xp.complex128):
        return xp.log1p(x)
    real, imag = xp.real(x), xp.imag(x)
    near = xp.log1p(real * (2 + real) + imag * imag) / 2
    far = xp.log(xp.hypot(1 + real, imag))
    return complex(xp, xp.where(xp.abs(x) < 0.5, near, far), xp.atan2(imag, 1 + real))


def relu(xp: Namespace, x: Array) -> Array:
    return xp.maximum(x, 0)


def sigmoid(xp: Namespace, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def over_square(xp: Namespace, x: Array, y: Array, z: Array) -> Array:
    """Return `x * y / z**2` by way of double precision, whose range no step can leave."""
    wide = xp.astype(z, xp.result_type(z.dtype, xp.float64))
    return xp.astype(xp.asarray(x * (y / wide / wide)), z.dtype)


def turn(xp: Namespace, w: Array, x: Array, y: Array) -> Array:
    """Return `w * x / (x**2 + y**2)` by way of double precision, and 0 at the origin."""
    run, rise = (xp.astype(xp.asarray(each), xp.float64) for each in (x, y))
    squared = run * run + rise * rise
    return xp.astype(xp.asarray(w * (run / xp.where(squared == 0, 1.0, squared))), w.dtype)


def complex(xp: Namespace, real: Array, imag: Array) -> Array:
    real, imag = xp.broadcast_arrays(xp.asarray(real), xp.asarray(imag))
    out = xp.astype(real, xp.complex64 if real.dtype == xp.float32 else xp.complex128)
    # Multiplying by 1j would turn an infinite imaginary part into a NaN real part.
    xp.imag(out)[...] = imag
    return out


KERNELS: list[Kernel] = [
    floor_divide,
    remainder,
    pow,
    sign,
    reciprocal,
    rsqrt,
    log1p,
    relu,
    sigmoid,
    over_square,
    turn,
    complex,
]
