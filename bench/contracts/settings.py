"""A plugin's settings, as its constructor declares them, and values checked against their annotations."""

import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path, PurePath
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ..cache.sources import is_outside
from ..errors import InputError, suggest

REQUIRED: Any = inspect.Parameter.empty
_PATH_NAME = re.compile(r"(^|_)(root|manifest|path|dir|folder|file)$")
_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "true or false", Path: "a path"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "to", "lt": "and below", "multiple_of": "that is a multiple of"}


@dataclass(frozen=True)
class Setting:
    name: str
    hint: Any
    default: Any = REQUIRED
    doc: str = ""

    @property
    def is_path(self) -> bool:
        kinds = {kind for kind, _ in _options(self.hint)}
        return Path in kinds or (bool({str, Any} & kinds) and bool(_PATH_NAME.search(self.name)))

    @property
    def is_bounded(self) -> bool:
        return any(bounds or get_origin(kind) is Literal for kind, bounds in _options(self.hint))

    def check(self, key: str, value: Any) -> Any:
        """A value from a config as the constructor wants it, such as a `Path` for text."""
        with suppress(TypeError):  # By `repr`, since 1, 1.0 and true are equal and mean different things.
            if repr(value) == repr(plain(self.default)):
                return self.default
        if self.is_path and isinstance(value, str):
            value = os.path.expanduser(value)
        try:
            adapter = TypeAdapter(self.hint)
        except PydanticUserError:  # Pydantic cannot check this type, so leave it to the constructor.
            return value
        # The parser reads `2024` as a number, even where text is meant.
        attempts = [value, str(value)] if type(value) in (int, float) else [value]
        for attempt in attempts:
            with suppress(ValidationError, TypeError):
                checked = adapter.validate_json(json.dumps(attempt, default=_simpler), strict=True)
                return tuple(checked) if type(checked) is list and type(self.default) is tuple else checked
        words = [
            str(o) for kind, _ in _options(self.hint) if get_origin(kind) is Literal for o in get_args(kind)
        ]
        guess = suggest(str(value), words).partition("Choose")[0] if words else ""
        raise InputError(f"{key}={shown(value)}: must be {in_words(self.hint)}. {guess}".strip())


def check_arguments(cls: type, arguments: Mapping[str, Any]) -> None:
    """Refuse what the constructor's annotations rule out. Of an outside plugin, only bounds and choices."""
    for name, setting in settings_in(cls).items():
        strict = not is_outside(cls.__module__) and not setting.is_path
        if name in arguments and (strict or setting.is_bounded):
            setting.check(f"{getattr(cls, 'config_group', cls.__name__)}.{name}", arguments[name])


@functools.cache
def settings_in(cls: type) -> dict[str, Setting]:
    """The constructor's arguments, with their types and their lines in the docstring's `Args:` section.

    With `**kwargs`, those of its base classes follow.
    """
    docs: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        docs |= _argument_docs(inspect.cleandoc(vars(base).get("__doc__") or ""))
    found: dict[str, Setting] = {}
    for base in (base for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
        for p in parameters:
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                found.setdefault(p.name, Setting(p.name, _hint(cls, p), p.default, docs.get(p.name, "")))
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return found


def plain(value: Any) -> Any:
    """A value as a config holds it. Raises TypeError if no config can."""
    return json.loads(json.dumps(value, default=_simpler))


def shown(value: Any) -> str:
    """A value as it is typed on the command line."""
    try:
        value = plain(value)
    except TypeError:
        return repr(value)
    bare = isinstance(value, str) and value not in ("", "null", "true", "false")
    return (
        value if bare else json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("NaN", "nan")
    )


def in_words(hint: Any) -> str:
    """What a type accepts, such as `a whole number from 1 to 32 or null`."""
    words = []
    for kind, bounds in _options(hint):
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
            words += [shown(choice) for choice in arguments or kind]
        elif origin in (list, tuple, set, frozenset, Sequence) and arguments:
            sizes = [str(bounds[key]) for key in ("min_length", "max_length") if key in bounds]
            sizes = [str(len(arguments))] if origin is tuple and ... not in arguments else sizes
            count = f" of {' to '.join(dict.fromkeys(sizes))}" if sizes else ""
            if list(bounds) == ["min_length"]:
                count += " or more"
            elif list(bounds) == ["max_length"]:
                count = f" of up to {sizes[0]}"
            words.append(f"a list{count} in brackets (each {in_words(arguments[0])})")
        else:
            name = "null" if kind is type(None) else _WORDS.get(kind) or getattr(kind, "__name__", str(kind))
            text = " ".join(
                [name, *(f"{word} {bounds[key]:,}" for key, word in _BOUNDS.items() if key in bounds)]
            )
            words.append(
                re.sub(
                    r"number (to|and below)", lambda m: m[0].replace("to", "up to").replace("and ", ""), text
                )
            )
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _simpler(value: Any) -> Any:
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return list(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    raise TypeError(type(value).__name__)


def _options(hint: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Each type of a union, with its bounds."""
    if get_origin(hint) in (Union, UnionType):
        return [option for part in get_args(hint) for option in _options(part)]
    if get_origin(hint) is not Annotated:
        return [(hint, {})]
    inner, *notes = get_args(hint)
    limits = [limit for note in notes for limit in getattr(note, "metadata", [note])]
    keys = (*_BOUNDS, "min_length", "max_length")
    bounds = {
        key: value for limit in limits for key in keys if (value := getattr(limit, key, None)) is not None
    }
    return [(kind, inner_bounds | bounds) for kind, inner_bounds in _options(inner)]


def _hint(cls: type, parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return Any
    # Each annotation is resolved alone, so that a name imported only for type checkers spoils no other.
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    for base in cls.__mro__:
        with suppress(NameError, AttributeError, KeyError, TypeError):
            return get_type_hints(holder, vars(sys.modules[base.__module__]), include_extras=True)["hint"]
    return Any


def _argument_docs(docstring: str) -> dict[str, str]:
    section = re.search(r"^Args:\n((?:[ \t].*\n?|\n)*)", docstring, re.MULTILINE)
    text = inspect.cleandoc(f"\n{section[1]}") if section else ""
    entries = re.findall(r"^(\w+)(?: \(.*?\))?:(.*(?:\n[ \t].*)*)", text, re.MULTILINE)
    return {name: " ".join(doc.split()) for name, doc in entries}
