"""Comparing a device's fast kernels with the generic path: on first use, and all at once.

Internal: use the command `autograd-core check`.
"""

from autograd_core.checks._first_use import exam_for
from autograd_core.checks._survey import Finding, build_kernels, survey

__all__ = ["Finding", "build_kernels", "exam_for", "survey"]
