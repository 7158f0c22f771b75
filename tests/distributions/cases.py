"""One distribution of each kind, built by either library from three unconstrained tensors."""

import numpy as np


def inputs(seed):
    return np.random.default_rng(seed).normal(size=(3, 2, 3))


def _covariance(b, c):
    root = b[..., None] * c[..., None, :]
    return root @ root.mT + b.exp().diag_embed()


def _chain(D, a, b):
    parts = [D.SoftplusTransform(), D.ExpTransform().inv, D.AffineTransform(a, -b.exp())]
    return D.ComposeTransform([*parts, D.SigmoidTransform()])


CASES = {
    "bernoulli": lambda D, a, b, c: D.Bernoulli(a.sigmoid()),
    "bernoulli_logits": lambda D, a, b, c: D.Bernoulli(logits=a),
    "beta": lambda D, a, b, c: D.Beta(a.exp(), b[0].exp()),
    "categorical": lambda D, a, b, c: D.Categorical(a.exp()),
    "categorical_logits": lambda D, a, b, c: D.Categorical(logits=a),
    "cauchy": lambda D, a, b, c: D.Cauchy(a, b.exp()),
    "chi2": lambda D, a, b, c: D.Chi2(a.exp()),
    "dirichlet": lambda D, a, b, c: D.Dirichlet(a.exp() + 0.3),
    "exponential": lambda D, a, b, c: D.Exponential(a.exp()),
    "gamma": lambda D, a, b, c: D.Gamma(a.exp(), b.exp()),
    "geometric": lambda D, a, b, c: D.Geometric(a.sigmoid()),
    "geometric_logits": lambda D, a, b, c: D.Geometric(logits=a),
    "gumbel": lambda D, a, b, c: D.Gumbel(a, b.exp()),
    "half_normal": lambda D, a, b, c: D.HalfNormal(a.exp()),
    "independent": lambda D, a, b, c: D.Independent(D.Normal(a, b.exp()), 1),
    "laplace": lambda D, a, b, c: D.Laplace(a, b.exp()),
    "log_normal": lambda D, a, b, c: D.LogNormal(a, b.sigmoid()),
    "mixture": lambda D, a, b, c: D.MixtureSameFamily(
        D.Categorical(logits=c), D.Normal(a, b.exp())
    ),
    "mixture_of_vectors": lambda D, a, b, c: D.MixtureSameFamily(
        D.Categorical(logits=c[:, 0]), D.Independent(D.Normal(a, b.exp()), 1)
    ),
    "mvn": lambda D, a, b, c: D.MultivariateNormal(a, _covariance(b, c)[0]),
    "mvn_precision": lambda D, a, b, c: D.MultivariateNormal(a[0], None, _covariance(b, c)),
    "mvn_factor": lambda D, a, b, c: D.MultivariateNormal(a, scale_tril=_covariance(b, c).tril()),
    "normal": lambda D, a, b, c: D.Normal(a, b[0].exp()),
    "one_hot": lambda D, a, b, c: D.OneHotCategorical(logits=a),
    "poisson": lambda D, a, b, c: D.Poisson(3 * a.exp()),
    "student": lambda D, a, b, c: D.StudentT(2 * c.exp(), a, b.exp()),
    "uniform": lambda D, a, b, c: D.Uniform(0.3 * a + 0.1, 0.3 * a + 0.1 + b.sigmoid()),
    "squashed": lambda D, a, b, c: D.TransformedDistribution(
        D.Normal(a, b.sigmoid()), [D.TanhTransform(cache_size=1), D.AffineTransform(1, -2)]
    ),
    "chain": lambda D, a, b, c: D.TransformedDistribution(D.Normal(c[0], 1), _chain(D, a, b)),
    "affine_event": lambda D, a, b, c: D.TransformedDistribution(
        D.Laplace(c, 1), D.AffineTransform(a, b, event_dim=1)
    ),
}
