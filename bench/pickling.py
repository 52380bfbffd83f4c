"""Copying an object without what it has worked out for itself."""

from functools import cached_property
from typing import Any


def without_cached(instance: object) -> dict[str, Any]:
    """For `__getstate__`. A worker then loads its own models, and digests the files that it reads itself."""
    kind = type(instance)
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(kind, name, None), cached_property)
    }
