"""Checks of the settings that the protocols share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from numbers import Integral, Real
from typing import TypeVar

from bench import InputError

S = TypeVar("S")
MAX_FOLDS = 1000
MAX_PAIRS = 2_000_000


def whole(key: str, value: int, least: int, most: int | None = None) -> int:
    """A whole number within bounds."""
    fits = isinstance(value, Integral) and not isinstance(value, bool)
    if not fits or value < least or (most is not None and value > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"protocol.{key}={value}: expected a whole number {bounds}")
    return int(value)


def whole_or_none(key: str, value: int | None, least: int, most: int | None = None) -> int | None:
    """As `whole`, or null."""
    return None if value is None else whole(key, value, least, most)


def share(key: str, value: float) -> float:
    """A fraction strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < value < 1:
        raise InputError(f"protocol.{key}={value}: expected a fraction above 0 and below 1")
    return float(value)


def flag(key: str, value: bool) -> bool:
    """True or false, and nothing that merely converts to them."""
    if not isinstance(value, bool):
        raise InputError(f"protocol.{key}={value}: expected true or false")
    return value


def one_of(key: str, value: str, *options: str) -> str:
    """One of a few words."""
    if value not in options:
        raise InputError(f"protocol.{key}={value}: expected one of {', '.join(options)}")
    return value


def split_choice(value: str) -> str:
    """The value of `protocol.splits`."""
    return one_of("splits", value, "auto", "official", "drawn")


def official_splits(splits: str, read: Callable[[], S | None], drawing: list[str]) -> S | None:
    """The official splits if they apply, else `None`. `drawing` names given settings that only draws obey."""
    official = None if splits == "drawn" else read()
    if official is None and splits == "official":
        raise InputError(
            "protocol.splits=official: this data set has no official splits for this protocol. "
            "Use protocol.splits=drawn."
        )
    if official is not None and drawing:
        raise InputError(
            f"protocol.{drawing[0]} applies to drawn splits, and this data set has official ones. "
            "Add protocol.splits=drawn, or leave the setting out."
        )
    return official


def changed(cls: type, **settings: object) -> list[str]:
    """The names of those `settings` that differ from the defaults of the class's constructor."""
    parameters = inspect.signature(cls).parameters
    return [key for key, value in settings.items() if value != parameters[key].default]
