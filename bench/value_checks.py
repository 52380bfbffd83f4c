"""Checks of a plugin's settings. `group` is the start of the config key, such as `method`."""

from collections.abc import Collection
from numbers import Integral, Real

from .errors import InputError


def whole(group: str, key: str, value: object, low: int, high: int, multiple: int = 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        checked = int(value)
        if low <= checked <= high and not checked % multiple:
            return checked
    kind = f"a multiple of {multiple}" if multiple > 1 else "a whole number"
    raise InputError(f"{group}.{key}={value}: must be {kind} from {low:,} to {high:,}")


def number(group: str, key: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{group}.{key}={value}: must be a number from {low:g} to {high:g}")
    return float(value)


def choice(group: str, key: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{group}.{key}={value}: must be one of {', '.join(options)}")
    return value


def flag(group: str, key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{group}.{key}={value}: must be true or false")
    return value
