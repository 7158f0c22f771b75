"""`Array`: NumPy's interface to a Tensor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeAlias

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends import devices
from autograd_core.backends.layout import Shape
from autograd_core.interop import _dispatch, _indexing
from autograd_core.interop._flat import Flat
from autograd_core.interop._leaving import Exits
from autograd_core.interop._site import Site
from autograd_core.interop._table import FUNCTIONS
from autograd_core.interop._types import as_dtype, check_casting
from autograd_core.interop._writing import store_result
from autograd_core.ops import _protocols

Operator: TypeAlias = Callable[["Array", Any], "Array"]

_new = object.__new__


def faced(result: Any, is_array: bool = False) -> Any:
    """Return a result with Arrays for its Tensors. A 0-d one is a scalar, unless `is_array`."""
    if isinstance(result, Tensor):
        out = _new(Array)
        out._tensor = result
        out._is_scalar = not (result._array.ndim or is_array)
        return out
    if isinstance(result, tuple | list):
        return getattr(result, "_make", type(result))([faced(each, is_array) for each in result])
    return result


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    return _dispatch.call_entry(FUNCTIONS[function], args, kwargs)


def _method(function: Any) -> Callable[..., Any]:
    """Return a method that is one of NumPy's functions."""

    def method(self: Array, /, *args: Any, **kwargs: Any) -> Any:
        return _dispatch.call_entry(FUNCTIONS[function], (self, *args), kwargs)

    method.__name__, method.__doc__ = function.__name__, f"Like `numpy.{function.__name__}`."
    return method


def _unary(ufunc: np.ufunc) -> Callable[[Array], Array]:
    return lambda self: _dispatch.call_ufunc(ufunc, (self,), {})


def _forward(ufunc: np.ufunc, is_reflected: bool = False) -> Operator:
    def method(self: Array, other: Any, /) -> Any:
        inputs = (other, self) if is_reflected else (self, other)
        if (result := _dispatch.try_directly(ufunc, inputs)) is not None:
            return result
        if _is_stranger(other):
            return NotImplemented
        return _dispatch.answer_ufunc(ufunc, "__call__", inputs, {})

    return method


def _is_stranger(value: Any) -> bool:
    if isinstance(value, int | float | complex | list | tuple | range | np.generic):
        return False
    return getattr(type(value), "__array_ufunc__", None) is None


def _binary(ufunc: np.ufunc) -> tuple[Operator, Operator, Operator]:
    """Return the methods for `x op y`, `y op x` and `x op= y`."""
    forward = _forward(ufunc)

    def augmented(self: Array, other: Any, /) -> Any:
        if self._is_scalar:
            return forward(self, other)
        if (result := _dispatch.try_directly(ufunc, (self, other))) is not None:
            _dispatch.as_numpy(store_result, ufunc.__name__, self._tensor, result._tensor)
            return self
        return _dispatch.answer_ufunc(ufunc, "__call__", (self, other), {"out": (self,)})

    return forward, _forward(ufunc, is_reflected=True), augmented


def _lacking(name: str, remedy: str) -> property:
    def refuse(self: Array) -> NoReturn:
        raise AttributeError(f"An Array has no {name!r}; {remedy}.")

    return property(refuse)


def _packed(sizes: tuple[Any, ...]) -> Any:
    """Return the one argument that `f(2, 3)` and `f((2, 3))` both mean."""
    return sizes[0] if len(sizes) == 1 else sizes


class Array(Exits):
    """A Tensor with the methods, dtypes and promotion of a NumPy array.

    It shares the Tensor's memory and history. `asarray` gives the Tensor back.

    >>> from autograd_core import tensor
    >>> Array(tensor([1.0, 3.0])).std(), tensor([1.0, 3.0]).std()
    (Array(1., dtype=float32), tensor(1.4142))
    """

    __slots__ = ()

    def __init__(self, tensor: Tensor, /) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(
                f"Array: expected a Tensor but got {type(tensor).__name__}; use "
                "autograd_core.array_api.asarray()."
            )
        self._tensor, self._is_scalar = tensor, False

    # Shape and place

    @property
    def shape(self) -> Shape:
        """The size of each dimension, as a plain tuple."""
        return self._tensor._array.shape  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._tensor.ndim

    @property
    def size(self) -> int:
        """The number of elements, as in NumPy."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, as a NumPy dtype."""
        return self._tensor.dtype.numpy

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return self._tensor.itemsize

    @property
    def nbytes(self) -> int:
        """The number of elements times `itemsize`."""
        return self._tensor.nbytes

    @property
    def strides(self) -> Shape:
        """The step along each dimension, in bytes."""
        return tuple(step * self.itemsize for step in self._tensor.stride())

    @property
    def device(self) -> devices.device:
        """The device that holds the elements."""
        return self._tensor.device

    def to_device(self, device: devices.DeviceLike, /, *, stream: None = None) -> Array:
        """Return the array on a device, with its history."""
        if stream is not None:
            raise ValueError("to_device: takes no stream; call it inside `with cuda.stream(...)`.")
        return Array(self._tensor.to(device))

    def detach(self) -> Array:
        """Return an array that shares this one's memory but not its history."""
        return faced(self._tensor.detach(), not self._is_scalar)  # type: ignore[no-any-return]

    # Views as attributes

    T = property(_method(np.transpose))
    mT = property(_method(np.matrix_transpose))

    @property
    def real(self) -> Array:
        """A view of the real parts. Assigning to it writes them."""
        return _call(np.real, self)  # type: ignore[no-any-return]

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts, or zeros if the array is not complex."""
        return _call(np.imag, self)  # type: ignore[no-any-return]

    @imag.setter
    def imag(self, value: Any) -> None:
        if not self._tensor.dtype.is_complex:
            raise TypeError(f"imag: an array of {self.dtype} has no imaginary part to set.")
        self.imag[...] = value

    # Elements

    def __getitem__(self, key: Any, /) -> Array:
        source = self._tensor.clone() if self._is_scalar else self._tensor
        out = _dispatch.as_numpy(_indexing.select, source, key)
        return faced(out, not out._array.ndim and _indexing.has_ellipsis(key))  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if not isinstance(value, np.generic):
            site = Site("setitem", (self, value))
            site.backend = self._tensor._backend
            value = site.operand(value)
        _dispatch.as_numpy(_indexing.assign, self._tensor, key, value)

    def __len__(self) -> int:
        return len(self._tensor)

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, element: Any) -> bool:
        return bool((self == element).any())

    def fill(self, value: Any) -> None:
        """Set every element to `value`, in place."""
        self[...] = value

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, to iterate over, index or assign to."""
        return Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

    # Protocols

    def __round__(self, ndigits: int | None = None) -> Any:
        return int(self.round()) if ndigits is None else self.round(ndigits)

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.copy("K")

    __array_function__ = _protocols.array_function
    __array_namespace__ = _protocols.array_namespace
    __array_ufunc__ = _protocols.array_ufunc
    __cupy_override_elementwise_kernel__ = _protocols.cupy_kernel

    # Operators

    __neg__, __pos__, __abs__ = _unary(np.negative), _unary(np.positive), _unary(np.absolute)
    __invert__ = _unary(np.invert)
    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __pow__, __rpow__, __ipow__ = _binary(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _binary(np.matmul)
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)
    __divmod__, __rdivmod__ = _binary(np.divmod)[:2]
    __eq__ = _forward(np.equal)  # type: ignore[assignment]
    __ne__ = _forward(np.not_equal)  # type: ignore[assignment]
    __lt__, __le__ = _forward(np.less), _forward(np.less_equal)
    __gt__, __ge__ = _forward(np.greater), _forward(np.greater_equal)
    __hash__ = Exits.__hash__

    # Methods

    all, any = _method(np.all), _method(np.any)
    argmax, argmin = _method(np.argmax), _method(np.argmin)
    argpartition, argsort = _method(np.argpartition), _method(np.argsort)
    choose, dot, nonzero = _method(np.choose), _method(np.dot), _method(np.nonzero)
    conj = conjugate = _unary(np.conjugate)
    conj.__doc__ = "Return the complex conjugate of each element."
    cumprod, cumsum = _method(np.cumprod), _method(np.cumsum)
    diagonal, trace = _method(np.diagonal), _method(np.trace)
    max, min = _method(np.max), _method(np.min)
    mean, std, var = _method(np.mean), _method(np.std), _method(np.var)
    prod, sum = _method(np.prod), _method(np.sum)
    put, take = _method(np.put), _method(np.take)
    ravel, squeeze, swapaxes = _method(np.ravel), _method(np.squeeze), _method(np.swapaxes)
    repeat, round, searchsorted = _method(np.repeat), _method(np.round), _method(np.searchsorted)

    base = _lacking("base", "ask np.shares_memory(a, b)")
    flags = _lacking("flags", "read its strides, or call np.ascontiguousarray(x)")
    resize = _lacking("resize", "write x = np.resize(x, shape)")
    view = _lacking("view", "write x[...] for a view, or astype() for another dtype")
    backward = _lacking("backward", "use func.grad, or its Tensor: asarray(x).backward()")
    grad = _lacking("grad", "use func.grad, or its Tensor: asarray(x).grad")

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """Return a copy as `dtype`. With `copy=False`, copy only if a conversion needs it."""
        check_casting("astype", self._tensor.dtype, as_dtype(dtype), casting)
        out = _call(np.array, self, dtype, copy=copy or None, order=order)
        return faced(out._tensor, not self._is_scalar)  # type: ignore[no-any-return]

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Array:
        """Like `numpy.clip`."""
        return _call(np.clip, self, min, max, out=out)  # type: ignore[no-any-return]

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Array:
        """Return the slices along `axis` where `condition` holds, like `numpy.compress`."""
        return _call(np.compress, condition, self, axis, out=out)  # type: ignore[no-any-return]

    def copy(self, order: str = "C") -> Array:
        """Return an array that shares this one's history but not its memory."""
        return self.astype(self.dtype, order)

    def flatten(self, order: str = "C") -> Array:
        """Return a copy with one dimension. `ravel` avoids the copy where it can."""
        return self.ravel(order).copy()  # type: ignore[no-any-return]

    def partition(self, *args: Any, **kwargs: Any) -> None:
        """Like `numpy.partition`, in place."""
        self[...] = _call(np.partition, self, *args, **kwargs)

    def reshape(self, *shape: Any, **options: Any) -> Array:
        """Like `numpy.reshape`. The sizes come as one tuple or as separate arguments."""
        return _call(np.reshape, self, _packed(shape), **options)  # type: ignore[no-any-return]

    def sort(self, *args: Any, **kwargs: Any) -> None:
        """Like `numpy.sort`, in place."""
        self[...] = _call(np.sort, self, *args, **kwargs)

    def transpose(self, *axes: Any) -> Array:
        """Return a view with the axes in the given order, or else reversed."""
        return _call(np.transpose, self, _packed(axes) if axes else None)  # type: ignore[no-any-return]
