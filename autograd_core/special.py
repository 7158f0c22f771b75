"""Special functions, under the names that SciPy and `torch.special` give them."""

from autograd_core import erf, expm1, log1p, log_softmax, logsumexp, round, sigmoid, softmax
from autograd_core._missing import explain_missing
from autograd_core.ops._spellings import publish as _publish
from autograd_core.ops.angles import sinc
from autograd_core.ops.bessel import i0, i0e, i1, i1e
from autograd_core.ops.exponentials import entr, exp2, logit, xlog1py, xlogy
from autograd_core.ops.gamma import digamma, igamma, igammac, lgamma, mvlgamma, polygamma, zeta
from autograd_core.ops.gaussian import erfc, erfcx, erfinv, log_ndtr, ndtr, ndtri

expit = sigmoid
gammainc = igamma
gammaincc = igammac
gammaln = lgamma
multigammaln = mvlgamma
psi = digamma

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
    "zeta",
]
explain_missing(globals())
_publish(globals())
