"""Names for methods, data sets and protocols."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

C = TypeVar("C", bound=type)


def register(name: str) -> Callable[[C], C]:
    """Make a method, data set or protocol class available under `name`."""

    def decorate(cls: C) -> C:
        cls.registered_name = name  # type: ignore[attr-defined]
        return cls

    return decorate
