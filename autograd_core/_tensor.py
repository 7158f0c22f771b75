"""Tensor: its state, and the ops bound as its methods."""

from __future__ import annotations

import builtins
import math
from collections.abc import Iterator
from typing import Any, overload

import numpy as np

from autograd_core import _copying, _printing
from autograd_core._defaults import get_default_dtype
from autograd_core._missing import present_names, with_missing_explained
from autograd_core._size import Size
from autograd_core._state import refuse_replay
from autograd_core.autograd import _attributes
from autograd_core.autograd._tape import Hooks, Node, ViewOf, edge_of
from autograd_core.backends import devices, dtypes
from autograd_core.backends.base import Backend
from autograd_core.ops import (
    _layout,
    _operators,
    _protocols,
    _strided,
    angles,
    arithmetic,
    bessel,
    calculus,
    choices,
    clamping,
    complex_numbers,
    contractions,
    conversion,
    covariance,
    creation,
    diagonals,
    distinct,
    divisors,
    exchange,
    exponentials,
    floats,
    from_data,
    gamma,
    gathering,
    gaussian,
    histograms,
    indexing,
    inplace,
    joining,
    logic,
    maths,
    order_statistics,
    overwriting,
    products,
    random,
    rearranging,
    reductions,
    reshaping,
    resizing,
    rounding,
    sampling,
    scans,
    scatter_reductions,
    selecting,
    sharing,
    softmaxes,
    sorting,
    spectrograms,
    splitting,
    statistics,
    storage,
    subscript,
    tensor_types,
    transfers,
    trigonometry,
    views,
)
from autograd_core.ops._arguments import wrap_dim
from autograd_core.ops._spellings import with_numpy_names, with_scale_first
from autograd_core.ops.inplace import in_place
from autograd_core.ops.inplace_views import view_in_place
from autograd_core.ops.linalg import determinants, older_forms, powers, triangular, vector_norms


@with_missing_explained
@with_numpy_names
class Tensor:
    """An n-dimensional array on a device, which can record how it was computed.

    Make one with `tensor`, `zeros`, `randn` and the like. As in PyTorch, `Tensor(2, 3)` is an
    uninitialised tensor of that shape and `Tensor([2, 3])` holds those values, both as floats.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_array",
        "_backend",
        "_grad",
        "_hooks",
        "_node",
        "_requires_grad",
        "_version",
        "_view",
        "dtype",
    )
    dtype: dtypes.dtype
    _array: Any
    _backend: Backend
    _version: list[builtins.int]  # One counter of writes, shared with every alias.
    _requires_grad: builtins.bool
    _node: Node | None
    _view: ViewOf | None
    _grad: Tensor | None
    _hooks: Hooks | None

    def __init__(self, *data_or_sizes: Any, device: devices.DeviceLike | None = None) -> None:
        first = data_or_sizes[0] if data_or_sizes else 0
        if isinstance(first, builtins.int | np.integer | Size):
            source = creation.empty(*(data_or_sizes or [0]), device=device)
        else:
            (data,) = data_or_sizes
            source = from_data.as_tensor(data, get_default_dtype(), device)
            if source.requires_grad:
                raise RuntimeError(
                    "Tensor(x) would drop the history of x; use x itself, or x.detach()."
                )
        self._become_alias_of(source)

    def _become_alias_of(self, source: Tensor) -> None:
        """Set up a new instance as a leaf that shares the memory of `source`."""
        self._array, self._backend, self.dtype = source._array, source._backend, source.dtype
        self._version, self._requires_grad = source._version, False
        self._node = self._view = self._grad = self._hooks = None

    def _is_plain(self) -> builtins.bool:
        """Tell whether the tensor has values of its own, as one inside `vmap` does not."""
        return not isinstance(self._array, _layout.StandIn)

    # Shape, layout and place

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return Size(self._array.shape)

    @property
    def ndim(self) -> builtins.int:
        """The number of dimensions."""
        return self._array.ndim  # type: ignore[no-any-return]

    @overload
    def size(self, dim: None = None) -> Size: ...
    @overload
    def size(self, dim: builtins.int) -> builtins.int: ...
    def size(self, dim: builtins.int | None = None) -> Size | builtins.int:
        """Return the shape, or the length of one dimension."""
        if dim is None:
            return self.shape
        shape: tuple[builtins.int, ...] = self._array.shape
        if not shape:
            raise IndexError(f"size: dimension {dim} was asked for, but the tensor has none.")
        return shape[wrap_dim("size", dim, len(shape))]

    def dim(self) -> builtins.int:
        """Return the number of dimensions."""
        return self.ndim

    def numel(self) -> builtins.int:
        """Return the number of elements."""
        return math.prod(self._array.shape)

    ndimension = dim
    nelement = numel

    @property
    def itemsize(self) -> builtins.int:
        """The bytes that one element takes."""
        return self.dtype.itemsize

    def element_size(self) -> builtins.int:
        """Return the bytes that one element takes."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> builtins.int:
        """The number of elements times `itemsize`. A view's storage may be larger or smaller."""
        return self.numel() * self.dtype.itemsize

    def data_ptr(self) -> builtins.int:
        """Return the address of the first element."""
        refuse_replay("it reads an address with data_ptr()")
        return self._backend.address(self._array)

    @property
    def array(self) -> Any:
        """The backend's own array, NumPy's or CuPy's, on the tensor's memory."""
        return exchange.own_array(self)

    @property
    def device(self) -> devices.device:
        """The device that holds the elements."""
        return self._backend.device

    @property
    def is_cpu(self) -> builtins.bool:
        """Whether the tensor is on the CPU."""
        return self._backend.device.type == "cpu"

    @property
    def is_cuda(self) -> builtins.bool:
        """Whether the tensor is on a CUDA device."""
        return self._backend.device.type == "cuda"

    @property
    def is_mps(self) -> builtins.bool:
        """Whether the tensor is on an "mps" device. No built-in backend has one."""
        return self._backend.device.type == "mps"

    @property
    def is_meta(self) -> builtins.bool:
        """Always False: every tensor has data."""
        return False

    def get_device(self) -> builtins.int:
        """Return the index of the tensor's GPU, or -1 on the CPU."""
        index = self._backend.device.index
        return -1 if index is None else index

    @property
    def layout(self) -> _strided.layout:
        """Always `strided`: every tensor is dense."""
        return _strided.strided

    @property
    def is_sparse(self) -> builtins.bool:
        """Always False: every tensor is dense."""
        return False

    def is_signed(self) -> builtins.bool:
        """Tell whether the dtype has negative values."""
        return self.dtype.is_signed

    def is_nonzero(self) -> builtins.bool:
        """Tell whether the only element is not 0."""
        return builtins.bool(self)

    def is_floating_point(self) -> builtins.bool:
        """Tell whether the dtype is a real floating-point one."""
        return self.dtype.is_floating_point

    def is_complex(self) -> builtins.bool:
        """Tell whether the dtype is complex."""
        return self.dtype.is_complex

    stride = conversion.stride
    is_contiguous = conversion.is_contiguous

    # History

    @property
    def requires_grad(self) -> builtins.bool:
        """Whether ops on the tensor are recorded, so that gradients can reach it."""
        return self._requires_grad if self._view is None else edge_of(self) is not None

    @requires_grad.setter
    def requires_grad(self, value: builtins.bool) -> None:
        self.requires_grad_(value)

    @property
    def grad(self) -> Tensor | None:
        """The gradient that `backward` has added up, or None. A non-leaf needs `retain_grad`."""
        if self._grad is None and self._node is not None:
            _attributes.warn_unless_retained(self)
        return self._grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        _attributes.set_grad(self, value)

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        """The values, as an alias that the tape does not watch. Assigning replaces them."""
        return conversion.untracked(self)

    @data.setter
    def data(self, value: Tensor) -> None:
        _attributes.set_data(self, value)

    @property
    def grad_fn(self) -> Node | None:
        """The node that recorded the op which made this tensor, or None for a leaf."""
        return self._node if self.requires_grad else None

    @property
    def is_leaf(self) -> builtins.bool:
        """Whether the tensor has no history, as a parameter or a detached tensor has none."""
        return self.grad_fn is None

    backward = _attributes.backward
    requires_grad_ = _attributes.requires_grad_
    detach_ = _attributes.detach_
    retain_grad = _attributes.retain_grad
    register_hook = _attributes.register_hook
    register_post_accumulate_grad_hook = _attributes.register_post_accumulate_grad_hook

    # Python's protocols

    def __len__(self) -> builtins.int:
        if not self._array.ndim:
            raise TypeError("len() of a 0-d tensor; use item() for its value.")
        return self._array.shape[0]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, element: Any) -> builtins.bool:
        return builtins.bool(logic.eq(self, element).any())

    def __bool__(self) -> builtins.bool:
        if self.numel() != 1:
            raise RuntimeError(
                f"The Boolean value of a tensor with {self.numel()} elements is ambiguous; "
                "use any() or all()."
            )
        return builtins.bool(self.item())

    def __int__(self) -> builtins.int:
        return builtins.int(self._number("int"))

    def __float__(self) -> builtins.float:
        return builtins.float(self._number("float"))

    def __complex__(self) -> complex:
        return complex(self._number("complex"))

    def _number(self, op: str) -> Any:
        if self.numel() != 1:
            raise ValueError(
                f"{op}: only a tensor of one element can be converted to a number, but this one "
                f"has shape {self._array.shape}; index or reduce it first."
            )
        return self.item()

    def __index__(self) -> builtins.int:
        if self.dtype.is_inexact or self.numel() != 1:
            raise TypeError("Only an integer tensor of one element can be converted to an index.")
        return builtins.int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 else object.__format__(self, spec)

    def __pos__(self) -> Tensor:
        return self

    def __reversed__(self) -> Tensor:
        return self.flip(0) if self.ndim else self

    __array__ = exchange.as_host_array
    __array_function__ = _protocols.array_function
    __array_namespace__ = _protocols.array_namespace
    __array_ufunc__ = _protocols.array_ufunc
    __cuda_array_interface__ = property(exchange.cuda_array_interface)
    __cupy_override_elementwise_kernel__ = _protocols.cupy_kernel
    __reduce__ = _copying.reduce
    __copy__ = _copying.shallow_copy
    __deepcopy__ = _copying.deep_copy
    __repr__ = _printing.describe
    __dlpack__ = exchange.to_dlpack
    __dlpack_device__ = exchange.dlpack_device
    __getitem__ = subscript.getitem
    __setitem__ = subscript.setitem
    __neg__ = maths.neg
    __abs__ = maths.abs
    __invert__ = logic.bitwise_not
    __matmul__ = _operators.matmul
    __rmatmul__ = _operators.reflected_matmul
    __add__, __radd__, __iadd__ = _operators.binary(arithmetic.add)
    __sub__, __rsub__, __isub__ = _operators.binary(arithmetic.sub)
    __mul__, __rmul__, __imul__ = _operators.binary(arithmetic.mul)
    __truediv__, __rtruediv__, __itruediv__ = _operators.binary(arithmetic.div)
    __div__, __rdiv__, __idiv__ = __truediv__, __rtruediv__, __itruediv__
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators.binary(arithmetic.floor_divide)
    __mod__, __rmod__, __imod__ = _operators.binary(arithmetic.remainder)
    __pow__, __rpow__, __ipow__ = _operators.binary(arithmetic.pow)
    __and__, __rand__, __iand__ = _operators.binary(logic.bitwise_and)
    __or__, __ror__, __ior__ = _operators.binary(logic.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators.binary(logic.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators.binary(logic.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators.binary(logic.bitwise_right_shift)
    __eq__ = _operators.forward(logic.eq)  # type: ignore[assignment]
    __ne__ = _operators.forward(logic.ne)  # type: ignore[assignment]
    __lt__ = _operators.forward(logic.lt)
    __le__ = _operators.forward(logic.le)
    __gt__ = _operators.forward(logic.gt)
    __ge__ = _operators.forward(logic.ge)
    __hash__ = object.__hash__
    __dir__ = present_names

    # Views as attributes

    @property
    def T(self) -> Tensor:
        """A view with all dimensions reversed. For a batch of matrices, use `mT`."""
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def H(self) -> Tensor:
        """The conjugate transpose of one matrix. For a batch, use `mH`."""
        if self.ndim not in (0, 2):
            raise RuntimeError(f"H: shape {self._array.shape} is no matrix; use .mH for a batch.")
        return self.adjoint()

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        return self.transpose(-2, -1)

    @property
    def mH(self) -> Tensor:
        """The conjugate transpose of each matrix in the last two dimensions."""
        return self.mT.conj()

    @property
    def real(self) -> Tensor:
        """A view of the real parts, or the tensor itself if it is not complex."""
        return complex_numbers.real(self)

    @property
    def imag(self) -> Tensor:
        """A view of the imaginary parts. The tensor must be complex."""
        return complex_numbers.imag(self)

    # Ops

    add = with_scale_first(arithmetic.add, "alpha", 1)
    sub = arithmetic.sub
    mul = arithmetic.mul
    div = arithmetic.div
    floor_divide = arithmetic.floor_divide
    remainder = arithmetic.remainder
    pow = arithmetic.pow
    atan2 = angles.atan2
    clamp = clamping.clamp
    clamp_min = clamping.clamp_min
    clamp_max = clamping.clamp_max
    addcmul = arithmetic.addcmul
    addcdiv = arithmetic.addcdiv
    lerp = arithmetic.lerp
    nan_to_num = clamping.nan_to_num
    maximum = clamping.maximum
    minimum = clamping.minimum
    clip = clamping.clamp
    neg = maths.neg
    abs = maths.abs
    sign = maths.sign
    square = maths.square
    sqrt = maths.sqrt
    rsqrt = maths.rsqrt
    reciprocal = maths.reciprocal
    exp = maths.exp
    expm1 = maths.expm1
    log = maths.log
    log1p = maths.log1p
    log2 = maths.log2
    log10 = maths.log10
    sin = trigonometry.sin
    cos = trigonometry.cos
    tan = trigonometry.tan
    asin = trigonometry.asin
    acos = trigonometry.acos
    atan = trigonometry.atan
    sinh = trigonometry.sinh
    cosh = trigonometry.cosh
    tanh = trigonometry.tanh
    asinh = trigonometry.asinh
    acosh = trigonometry.acosh
    atanh = trigonometry.atanh
    sigmoid = maths.sigmoid
    erf = maths.erf
    relu = maths.relu
    floor = rounding.floor
    ceil = rounding.ceil
    trunc = rounding.trunc
    round = rounding.round
    angle = angles.angle
    deg2rad = angles.deg2rad
    hypot = angles.hypot
    rad2deg = angles.rad2deg
    sinc = angles.sinc
    cbrt = exponentials.cbrt
    exp2 = exponentials.exp2
    float_power = exponentials.float_power
    logaddexp = exponentials.logaddexp
    logaddexp2 = exponentials.logaddexp2
    logit = exponentials.logit
    xlogy = exponentials.xlogy
    copysign = floats.copysign
    fmax = floats.fmax
    fmin = floats.fmin
    frac = floats.frac
    frexp = floats.frexp
    heaviside = floats.heaviside
    isneginf = floats.isneginf
    isposinf = floats.isposinf
    ldexp = floats.ldexp
    nextafter = floats.nextafter
    signbit = floats.signbit
    fmod = divisors.fmod
    gcd = divisors.gcd
    lcm = divisors.lcm
    erfc = gaussian.erfc
    erfinv = gaussian.erfinv
    digamma = gamma.digamma
    igamma = gamma.igamma
    igammac = gamma.igammac
    lgamma = gamma.lgamma
    mvlgamma = gamma.mvlgamma
    i0 = bessel.i0
    positive = maths.positive
    sgn = maths.sgn
    true_divide = arithmetic.true_divide
    isreal = complex_numbers.isreal
    resolve_conj = complex_numbers.resolve_conj
    resolve_neg = complex_numbers.resolve_neg
    polygamma = gamma.polygamma_method
    eq = logic.eq
    ne = logic.ne
    lt = logic.lt
    le = logic.le
    gt = logic.gt
    ge = logic.ge
    bitwise_and = logic.bitwise_and
    bitwise_or = logic.bitwise_or
    bitwise_xor = logic.bitwise_xor
    bitwise_not = logic.bitwise_not
    bitwise_left_shift = logic.bitwise_left_shift
    bitwise_right_shift = logic.bitwise_right_shift
    logical_and = logic.logical_and
    logical_or = logic.logical_or
    logical_xor = logic.logical_xor
    logical_not = logic.logical_not
    isnan = logic.isnan
    isinf = logic.isinf
    isfinite = logic.isfinite
    isclose = logic.isclose
    allclose = logic.allclose
    equal = logic.equal
    masked_fill = logic.masked_fill
    where = logic.where_method
    conj = complex_numbers.conj
    conj_physical = conj
    absolute = abs
    arccos = acos
    arccosh = acosh
    arcsin = asin
    arcsinh = asinh
    arctan = atan
    arctanh = atanh
    arctan2 = atan2
    multiply = mul
    divide = div
    subtract = sub
    negative = neg
    fix = trunc
    greater = gt
    greater_equal = ge
    less = lt
    less_equal = le
    not_equal = ne
    reshape = reshaping.reshape
    flatten = reshaping.flatten
    unflatten = reshaping.unflatten
    squeeze = reshaping.squeeze
    unsqueeze = reshaping.unsqueeze
    permute = views.permute
    transpose = views.transpose
    t = views.t
    movedim = views.movedim
    select = views.select
    narrow = views.narrow
    diagonal = views.diagonal
    view = reshaping.view
    view_as = reshaping.view_as
    reshape_as = reshaping.reshape_as
    expand = views.expand
    expand_as = views.expand_as
    unfold = views.unfold
    broadcast_to = views.expand
    swapaxes = views.swapaxes
    split = joining.split_method
    chunk = joining.chunk
    unbind = joining.unbind
    flip = rearranging.flip
    tril = diagonals.tril
    triu = diagonals.triu
    repeat = rearranging.repeat
    diag = diagonals.diag
    diag_embed = diagonals.diag_embed
    diagflat = diagonals.diagflat
    trace = diagonals.trace
    roll = rearranging.roll
    fliplr = rearranging.fliplr
    flipud = rearranging.flipud
    rot90 = rearranging.rot90
    tile = rearranging.tile
    repeat_interleave = rearranging.repeat_interleave
    scatter_reduce = scatter_reductions.scatter_reduce
    index_reduce = scatter_reductions.index_reduce
    take = selecting.take
    take_along_dim = selecting.take_along_dim
    masked_select = selecting.masked_select
    argwhere = selecting.argwhere
    adjoint = views.adjoint
    split_with_sizes = splitting.split_with_sizes
    tensor_split = splitting.tensor_split
    hsplit = splitting.hsplit
    vsplit = splitting.vsplit
    dsplit = splitting.dsplit
    index_copy = overwriting.index_copy
    index_fill = overwriting.index_fill
    index_put = overwriting.index_put
    put = overwriting.put
    masked_scatter = overwriting.masked_scatter
    slice_scatter = overwriting.slice_scatter
    select_scatter = overwriting.select_scatter
    diagonal_scatter = overwriting.diagonal_scatter
    as_strided = storage.as_strided
    storage_offset = storage.storage_offset
    ravel = reshaping.ravel
    narrow_copy = views.narrow_copy
    moveaxis = views.movedim
    swapdims = views.transpose
    index_select = indexing.index_select
    index_add = indexing.index_add
    gather = gathering.gather
    scatter = gathering.scatter
    scatter_add = gathering.scatter_add
    nonzero = indexing.nonzero
    sum = reductions.sum
    mean = reductions.mean
    prod = reductions.prod
    cumsum = scans.cumsum
    cumprod = scans.cumprod
    cummax = scans.cummax
    cummin = scans.cummin
    logcumsumexp = scans.logcumsumexp
    count_nonzero = reductions.count_nonzero
    aminmax = reductions.aminmax
    amax = reductions.amax
    amin = reductions.amin
    max = reductions.max
    min = reductions.min
    argmax = reductions.argmax
    argmin = reductions.argmin
    any = reductions.any
    all = reductions.all
    sum_to_size = reductions.sum_to_size
    var = statistics.var
    std = statistics.std
    det = determinants.det
    logdet = determinants.logdet
    slogdet = determinants.slogdet
    cross = older_forms.cross
    inverse = older_forms.inverse
    norm = older_forms.norm
    pinverse = older_forms.pinverse
    qr = older_forms.qr
    svd = older_forms.svd
    matrix_exp = powers.matrix_exp
    matrix_power = powers.matrix_power
    cholesky = triangular.cholesky
    cholesky_inverse = triangular.cholesky_inverse
    cholesky_solve = triangular.cholesky_solve
    dist = vector_norms.dist
    renorm = vector_norms.renorm
    renorm_ = in_place(vector_norms.renorm)
    logsumexp = softmaxes.logsumexp
    nansum = statistics.nansum
    nanmean = statistics.nanmean
    softmax = softmaxes.softmax
    log_softmax = softmaxes.log_softmax
    sort = sorting.sort
    argsort = sorting.argsort
    topk = sorting.topk
    msort = sorting.msort
    argtopk = sorting.argtopk
    diff = calculus.diff
    kthvalue = order_statistics.kthvalue
    median = order_statistics.median
    nanmedian = order_statistics.nanmedian
    mode = order_statistics.mode
    quantile = order_statistics.quantile
    nanquantile = order_statistics.nanquantile
    unique = distinct.unique
    unique_consecutive = distinct.unique_consecutive
    bincount = histograms.bincount
    histc = histograms.histc
    histogram = histograms.histogram
    cov = covariance.cov
    corrcoef = covariance.corrcoef
    matmul = products.matmul
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    outer = products.outer
    ger = products.outer
    inner = contractions.inner
    vdot = products.vdot
    kron = products.kron
    stft = spectrograms.stft
    istft = spectrograms.istft
    addmm = products.addmm
    addmv = products.addmv
    addr = products.addr
    addbmm = products.addbmm
    baddbmm = products.baddbmm
    bernoulli = choices.bernoulli
    multinomial = choices.multinomial
    new_empty = creation.new_empty
    new_zeros = creation.new_zeros
    new_ones = creation.new_ones
    new_full = creation.new_full
    new = tensor_types.new
    new_tensor = from_data.new_tensor
    clone = conversion.clone
    copy = conversion.clone
    contiguous = conversion.contiguous
    detach = conversion.detach
    to = conversion.to
    type_as = conversion.type_as
    type = tensor_types.type_of
    cpu = conversion.cpu
    cuda = conversion.cuda
    pin_memory = transfers.pin_memory
    is_shared = sharing.is_shared
    share_memory_ = sharing.share_memory_
    is_pinned = transfers.is_pinned
    record_stream = transfers.record_stream
    numpy = conversion.numpy
    tolist = conversion.tolist
    item = conversion.item
    bool = conversion.caster(dtypes.bool)
    byte = conversion.caster(dtypes.uint8)
    char = conversion.caster(dtypes.int8)
    short = conversion.caster(dtypes.int16)
    int = conversion.caster(dtypes.int32)
    long = conversion.caster(dtypes.int64)
    half = conversion.caster(dtypes.float16)
    bfloat16 = conversion.caster(dtypes.bfloat16)
    float = conversion.caster(dtypes.float32)
    double = conversion.caster(dtypes.float64)
    cfloat = conversion.caster(dtypes.complex64)
    cdouble = conversion.caster(dtypes.complex128)

    # In-place ops

    copy_ = inplace.copy_
    fill_ = inplace.fill_
    zero_ = inplace.zero_
    uniform_ = random.uniform_
    normal_ = random.normal_
    exponential_ = sampling.exponential_
    geometric_ = sampling.geometric_
    cauchy_ = sampling.cauchy_
    log_normal_ = sampling.log_normal_
    random_ = sampling.random_
    bernoulli_ = choices.bernoulli_
    add_ = with_scale_first(in_place(arithmetic.add), "alpha", 1)
    sub_ = with_scale_first(in_place(arithmetic.sub), "alpha", 1)
    mul_ = in_place(arithmetic.mul)
    div_ = in_place(arithmetic.div)
    floor_divide_ = in_place(arithmetic.floor_divide)
    remainder_ = in_place(arithmetic.remainder)
    pow_ = in_place(arithmetic.pow)
    atan2_ = in_place(angles.atan2)
    clamp_ = in_place(clamping.clamp)
    clamp_min_ = in_place(clamping.clamp_min)
    clamp_max_ = in_place(clamping.clamp_max)
    addcmul_ = with_scale_first(in_place(arithmetic.addcmul), "value", 2)
    addcdiv_ = with_scale_first(in_place(arithmetic.addcdiv), "value", 2)
    lerp_ = in_place(arithmetic.lerp)
    nan_to_num_ = in_place(clamping.nan_to_num)
    clip_ = clamp_
    neg_ = in_place(maths.neg)
    abs_ = in_place(maths.abs)
    sign_ = in_place(maths.sign)
    square_ = in_place(maths.square)
    sqrt_ = in_place(maths.sqrt)
    rsqrt_ = in_place(maths.rsqrt)
    reciprocal_ = in_place(maths.reciprocal)
    exp_ = in_place(maths.exp)
    expm1_ = in_place(maths.expm1)
    log_ = in_place(maths.log)
    log1p_ = in_place(maths.log1p)
    log2_ = in_place(maths.log2)
    log10_ = in_place(maths.log10)
    sin_ = in_place(trigonometry.sin)
    cos_ = in_place(trigonometry.cos)
    tan_ = in_place(trigonometry.tan)
    asin_ = in_place(trigonometry.asin)
    acos_ = in_place(trigonometry.acos)
    atan_ = in_place(trigonometry.atan)
    sinh_ = in_place(trigonometry.sinh)
    cosh_ = in_place(trigonometry.cosh)
    tanh_ = in_place(trigonometry.tanh)
    asinh_ = in_place(trigonometry.asinh)
    acosh_ = in_place(trigonometry.acosh)
    atanh_ = in_place(trigonometry.atanh)
    sigmoid_ = in_place(maths.sigmoid)
    erf_ = in_place(maths.erf)
    relu_ = in_place(maths.relu)
    floor_ = in_place(rounding.floor)
    ceil_ = in_place(rounding.ceil)
    trunc_ = in_place(rounding.trunc)
    round_ = in_place(rounding.round)
    copysign_ = in_place(floats.copysign)
    deg2rad_ = in_place(angles.deg2rad)
    digamma_ = in_place(gamma.digamma)
    erfc_ = in_place(gaussian.erfc)
    erfinv_ = in_place(gaussian.erfinv)
    exp2_ = in_place(exponentials.exp2)
    fmod_ = in_place(divisors.fmod)
    frac_ = in_place(floats.frac)
    gcd_ = in_place(divisors.gcd)
    heaviside_ = in_place(floats.heaviside)
    hypot_ = in_place(angles.hypot)
    i0_ = in_place(bessel.i0)
    igamma_ = in_place(gamma.igamma)
    igammac_ = in_place(gamma.igammac)
    lcm_ = in_place(divisors.lcm)
    ldexp_ = in_place(floats.ldexp)
    lgamma_ = in_place(gamma.lgamma)
    logit_ = in_place(exponentials.logit)
    mvlgamma_ = in_place(gamma.mvlgamma)
    nextafter_ = in_place(floats.nextafter)
    rad2deg_ = in_place(angles.rad2deg)
    sgn_ = in_place(maths.sgn)
    sinc_ = in_place(angles.sinc)
    true_divide_ = in_place(arithmetic.true_divide)
    xlogy_ = in_place(exponentials.xlogy)
    cbrt_ = in_place(exponentials.cbrt)
    eq_ = in_place(logic.eq)
    ne_ = in_place(logic.ne)
    lt_ = in_place(logic.lt)
    le_ = in_place(logic.le)
    gt_ = in_place(logic.gt)
    ge_ = in_place(logic.ge)
    bitwise_and_ = in_place(logic.bitwise_and)
    bitwise_or_ = in_place(logic.bitwise_or)
    bitwise_xor_ = in_place(logic.bitwise_xor)
    bitwise_not_ = in_place(logic.bitwise_not)
    bitwise_left_shift_ = in_place(logic.bitwise_left_shift)
    bitwise_right_shift_ = in_place(logic.bitwise_right_shift)
    logical_and_ = in_place(logic.logical_and)
    logical_or_ = in_place(logic.logical_or)
    logical_xor_ = in_place(logic.logical_xor)
    logical_not_ = in_place(logic.logical_not)
    float_power_ = exponentials.float_power_
    polygamma_ = in_place(gamma.polygamma_method)
    conj_physical_ = in_place(complex_numbers.conj)
    absolute_ = abs_
    arccos_ = acos_
    arccosh_ = acosh_
    arcsin_ = asin_
    arcsinh_ = asinh_
    arctan_ = atan_
    arctanh_ = atanh_
    arctan2_ = atan2_
    multiply_ = mul_
    divide_ = div_
    subtract_ = sub_
    negative_ = neg_
    fix_ = trunc_
    greater_ = gt_
    greater_equal_ = ge_
    less_ = lt_
    less_equal_ = le_
    not_equal_ = ne_
    masked_fill_ = in_place(logic.masked_fill)
    cumsum_ = in_place(scans.cumsum)
    cumprod_ = in_place(scans.cumprod)
    addmm_ = in_place(products.addmm)
    addmv_ = in_place(products.addmv)
    addr_ = in_place(products.addr)
    addbmm_ = in_place(products.addbmm)
    baddbmm_ = in_place(products.baddbmm)
    tril_ = in_place(diagonals.tril)
    triu_ = in_place(diagonals.triu)
    fill_diagonal_ = diagonals.fill_diagonal_
    scatter_reduce_ = in_place(scatter_reductions.scatter_reduce)
    index_reduce_ = in_place(scatter_reductions.index_reduce)
    index_copy_ = overwriting.index_copy_
    index_fill_ = in_place(overwriting.index_fill)
    index_put_ = overwriting.index_put_
    put_ = overwriting.put_
    masked_scatter_ = in_place(overwriting.masked_scatter)
    index_add_ = overwriting.index_add_
    squeeze_ = view_in_place(reshaping.squeeze)
    unsqueeze_ = view_in_place(reshaping.unsqueeze)
    resize_ = resizing.resize_
    resize_as_ = resizing.resize_as_
    t_ = view_in_place(views.t)
    transpose_ = view_in_place(views.transpose)
    swapaxes_ = view_in_place(views.swapaxes)
    swapdims_ = transpose_
    scatter_ = in_place(gathering.scatter)
    scatter_add_ = in_place(gathering.scatter_add)
