"""Choices that hold for every device in the process."""

deterministic = False
"""Whether kernels must keep each result independent of its neighbours, as Winograd does not."""
