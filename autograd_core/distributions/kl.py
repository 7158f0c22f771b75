"""The Kullback-Leibler divergence, by a table of formulas for pairs of classes."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from autograd_core import Tensor
from autograd_core.distributions.distribution import Distribution

Formula = TypeVar("Formula", bound=Callable[[Any, Any], Tensor])
_Pair = tuple[type, type]

_FORMULAS: dict[_Pair, Callable[[Any, Any], Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """Return a decorator that makes a function the divergence of these classes and subclasses."""
    for kind in type_p, type_q:
        if not (isinstance(kind, type) and issubclass(kind, Distribution)):
            raise TypeError(f"register_kl: got {kind!r}; pass subclasses of Distribution.")

    def register(formula: Formula) -> Formula:
        _FORMULAS[type_p, type_q] = formula
        _formula_for.cache_clear()
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the expectation of `log p(x) - log q(x)` under p, for each pair in the batch."""
    pair: _Pair = type(p), type(q)
    return _formula_for(*pair)(p, q)


def no_formula(type_p: type, type_q: type, reason: str = "") -> NotImplementedError:
    return NotImplementedError(
        f"kl_divergence: has no formula for {type_p.__name__} and {type_q.__name__}{reason}; "
        "add one with register_kl, or average log_prob over draws."
    )


@functools.lru_cache(maxsize=1024)
def _formula_for(type_p: type, type_q: type) -> Callable[[Any, Any], Tensor]:
    """Return the formula of the nearest bases. Where the two sides disagree, p decides."""
    bases_p, bases_q = type_p.__mro__, type_q.__mro__
    nearest_p = [(p, q) for p in bases_p for q in bases_q if (p, q) in _FORMULAS]
    if not nearest_p:
        raise no_formula(type_p, type_q)
    chosen, rival = nearest_p[0], min(nearest_p, key=lambda pair: bases_q.index(pair[1]))
    if _FORMULAS[chosen] is not _FORMULAS[rival]:
        warnings.warn(
            f"kl_divergence: two formulas fit {type_p.__name__} and {type_q.__name__}; settle it "
            f"with register_kl({chosen[0].__name__}, {rival[1].__name__}).",
            RuntimeWarning,
            stacklevel=3,
        )
    return _FORMULAS[chosen]


__all__ = ["kl_divergence", "register_kl"]
