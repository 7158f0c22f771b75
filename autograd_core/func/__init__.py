"""Transforms of functions. They nest in any order, and under `compile`."""

from autograd_core._missing import explain_missing
from autograd_core.func._jacobians import hessian, jacfwd, jacrev
from autograd_core.func._jvp import jvp
from autograd_core.func._modules import functional_call, stack_module_state
from autograd_core.func._reverse import grad, grad_and_value, vjp
from autograd_core.func._vmap import vmap

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
    "vmap",
]
explain_missing(globals())
