"""Apple's GPUs, which scripts ask about when they choose a device. There is no such backend."""

__all__ = ["is_available", "is_built"]


def is_available() -> bool:
    """Return False."""
    return False


def is_built() -> bool:
    """Return False."""
    return False
