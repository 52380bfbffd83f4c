"""The cache of results keyed by content."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")


def memo(fn: Callable[..., R], *args: Any) -> R:
    """Return `fn(*args)`."""
    return fn(*args)
