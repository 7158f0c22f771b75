"""Differentiable linear algebra. `autograd_core.linalg` is its public face."""
