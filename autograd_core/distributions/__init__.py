"""Probability distributions, with differentiable densities and draws."""

from autograd_core._missing import explain_missing
from autograd_core.distributions import _kl_across, _kl_within  # noqa: F401  They register their formulas.
from autograd_core.distributions.bernoulli import Bernoulli
from autograd_core.distributions.beta import Beta
from autograd_core.distributions.categorical import Categorical
from autograd_core.distributions.cauchy import Cauchy
from autograd_core.distributions.chi2 import Chi2
from autograd_core.distributions.dirichlet import Dirichlet
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.exp_family import ExponentialFamily
from autograd_core.distributions.exponential import Exponential
from autograd_core.distributions.gamma import Gamma
from autograd_core.distributions.geometric import Geometric
from autograd_core.distributions.gumbel import Gumbel
from autograd_core.distributions.half_normal import HalfNormal
from autograd_core.distributions.independent import Independent
from autograd_core.distributions.kl import kl_divergence, register_kl
from autograd_core.distributions.laplace import Laplace
from autograd_core.distributions.log_normal import LogNormal
from autograd_core.distributions.mixture_same_family import MixtureSameFamily
from autograd_core.distributions.multivariate_normal import MultivariateNormal
from autograd_core.distributions.normal import Normal
from autograd_core.distributions.one_hot_categorical import (
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
)
from autograd_core.distributions.poisson import Poisson
from autograd_core.distributions.studentT import StudentT
from autograd_core.distributions.transformed_distribution import TransformedDistribution
from autograd_core.distributions.transforms import (
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    SigmoidTransform,
    SoftplusTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from autograd_core.distributions.uniform import Uniform

__all__ = [
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "Gamma",
    "Geometric",
    "Gumbel",
    "HalfNormal",
    "Independent",
    "Laplace",
    "LogNormal",
    "MixtureSameFamily",
    "MultivariateNormal",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Poisson",
    "SigmoidTransform",
    "SoftplusTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "identity_transform",
    "kl_divergence",
    "register_kl",
]
explain_missing(globals())
