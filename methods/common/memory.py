"""Refusing work that cannot fit in memory."""

import psutil

from bench import InputError


def require_memory(size: int, purpose: str, advice: str) -> None:
    """Refuse if `size` more bytes would fill the machine, even with nothing but this process on it."""
    needed, limit = size + psutil.Process().memory_info().rss, psutil.virtual_memory().total
    if needed > 0.9 * limit:
        raise InputError(
            f"{purpose} needs {needed / 1e9:.1f} GB of memory, and this machine has "
            f"{limit / 1e9:.1f} GB: {advice}"
        )
