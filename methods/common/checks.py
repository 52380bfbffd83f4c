"""Checks of the methods' settings."""

from collections.abc import Collection
from numbers import Integral, Real

from bench import InputError


def whole(key: str, value: object, low: int, high: int, multiple: int = 1) -> None:
    valid = isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high
    if not valid or int(value) % multiple:  # type: ignore[call-overload]
        kind = f"a multiple of {multiple}" if multiple > 1 else "a whole number"
        raise InputError(f"method.{key}={value}: must be {kind} from {low:,} to {high:,}")


def number(key: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"method.{key}={value}: must be a number from {low:g} to {high:g}")


def choice(key: str, value: object, options: Collection[object]) -> None:
    if value not in options:
        raise InputError(f"method.{key}={value}: must be one of {', '.join(map(str, options))}")


def flag(key: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"method.{key}={value}: must be true or false")
