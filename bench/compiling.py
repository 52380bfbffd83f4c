"""Compiling loops with Numba. That takes a third of a second to start, so import this only for large work."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile once, keep the code on disk, and release the GIL so that threads use all cores."""
    try:
        return njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        return njit(nogil=True, error_model="numpy", **options)(function)
