from scipy.special import _ufuncs

from tests.interop.drawing import Plain, call, case
from tests.versions import OUTDATED_SPECIAL


def cases(names):
    current = [name for name in names.split() if name not in OUTDATED_SPECIAL]
    return case(*[getattr(_ufuncs, name) for name in current], share=0.15)


@cases("cbrt cosm1 entr erf erfc erfcx exp10 exp2 expit expm1 exprel gamma gammasgn i0e i1e")
@cases("_riemann_zeta log1p log_expit log_ndtr loggamma ndtr psi rgamma round")
def any_real(draw):
    return call(draw.array(kinds="fiub"))


@cases("gammaln i0 i1")
def finite(draw):
    return call(draw.array(kinds="fiub", specials=False))  # SciPy's are wrong at infinity.


@cases("erfcinv erfinv logit ndtri")
def probability(draw):
    return call(draw.array(kinds="fi", low=0 if draw.is_smooth else -1, high=1))


@cases("beta betaln binom boxcox boxcox1p huber inv_boxcox inv_boxcox1p kl_div")
@cases("pseudo_huber rel_entr xlog1py xlogy")
def two_reals(draw):
    low, high = draw.choice((0, 3), (-3, 3), (0, 0.1))
    x = draw.array(kinds="fi", low=low)
    return call(x, draw.operand(x.shape, "fi", low=low, high=high))


def _constant(draw, shape, low):
    """Return an argument by which there is no derivative."""
    return Plain(draw.array(draw.broadcastable(shape), "fi", low=low, high=9, specials=False))


@cases("_zeta chdtr chdtrc gammainc gammaincc pdtr pdtrc")
def constant_and_real(draw):
    x = draw.array(kinds="fi", low=0 if draw.is_smooth else -1)
    return call(_constant(draw, x.shape, draw.choice(1, -1)), x)


@cases("gdtr gdtrc")
def rate_shape_and_real(draw):
    x = draw.array(kinds="fi", low=draw.choice(0, -1))
    return call(draw.operand(x.shape, "fi", low=0), _constant(draw, x.shape, 0), x)
