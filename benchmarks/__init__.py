"""Workloads, and the means to time them fairly on each backend and beside PyTorch and JAX.

Internal: use the command `autograd-core bench`.
"""
