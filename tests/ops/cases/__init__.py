"""One record for each op. A module lists its own in BATCHABLE, or in UNBATCHABLE."""

import importlib
import pkgutil

_FAMILIES = [
    importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
]
BATCHABLE = [case for family in _FAMILIES for case in family.BATCHABLE]
CASES = BATCHABLE + [case for family in _FAMILIES for case in getattr(family, "UNBATCHABLE", [])]
