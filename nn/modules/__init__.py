"""The Modules. `nn` exports them."""

import sys
from typing import Any


def __getattr__(name: str) -> Any:
    """Find each class here too, as scripts also write `from torch.nn.modules import Linear`."""
    if name[0].isupper() and (found := vars(sys.modules["autograd_core.nn"]).get(name)):
        return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
