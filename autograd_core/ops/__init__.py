"""Operators. Private modules hold the dispatcher and the families of primitives.

Internal: the public names are those that `autograd_core` and its namespaces export.
"""
