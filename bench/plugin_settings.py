"""A plugin's settings, as its constructor declares them, and values checked against them."""

from __future__ import annotations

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

from .discovery import Plugin, suggest
from .errors import InputError
from .registry import parameters_of

REQUIRED: Any = inspect.Parameter.empty
_PATH_NAME = re.compile(r"(^|_)(root|manifest|path|dir|folder|file)$")
_WORDS = {
    int: "a whole number",
    float: "a number",
    str: "text",
    bool: "true or false",
    Path: "a path",
    type(None): "null",
}


@dataclass(frozen=True)
class Setting:
    name: str
    hint: Any
    default: Any = REQUIRED
    doc: str = ""

    @property
    def is_path(self) -> bool:
        options = _options(self.hint)
        return Path in options or (bool({str, Any} & set(options)) and bool(_PATH_NAME.search(self.name)))

    def check(self, key: str, value: Any) -> Any:
        """A value from a config as the constructor wants it, such as a `Path` for text."""
        with suppress(TypeError):  # By `repr`, since 1, 1.0 and true are equal and mean different things.
            if repr(value) == repr(plain(self.default)):
                return self.default
        if self.is_path and isinstance(value, str):
            value = os.path.expanduser(value)
        try:
            adapter = TypeAdapter(self.hint)
        except PydanticUserError:  # A type that no config can spell: the constructor is the judge.
            return value
        # The parser reads `2024` as a number, even where text is meant.
        for attempt in (value, str(value)) if type(value) in (int, float) else (value,):
            try:
                checked = adapter.validate_json(json.dumps(attempt), strict=True)
            except ValidationError:
                continue
            return (
                tuple(checked) if isinstance(checked, list) and isinstance(self.default, tuple) else checked
            )
        words = [o for h in _options(self.hint) if get_origin(h) is Literal for o in get_args(h)]
        guess = suggest(str(value), map(str, words)).partition("Choose")[0] if words else ""
        raise InputError(f"{key}={shown(value)}: it must be {in_words(self.hint)}. {guess}".strip())


def settings_in(cls: type) -> dict[str, Setting]:
    """The constructor's arguments, with their types and their lines in the docstring's `Args:` section."""
    docs: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        docs |= _argument_docs(inspect.cleandoc(vars(base).get("__doc__") or ""))
    return {
        name: Setting(name, _hint(cls, parameter), parameter.default, docs.get(name, ""))
        for name, parameter in parameters_of(cls).items()
    }


def checked_arguments(plugin: Plugin, key: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The constructor's arguments from the config node at `key`, less any that are still missing."""
    settings = settings_in(plugin.cls)
    for name in values.keys() - settings.keys() - {"name"}:
        raise InputError(f"{key}.{name}: {plugin.name} has no such setting. {suggest(str(name), settings)}")
    given = {name: value for name, value in values.items() if name != "name" and value != "???"}
    return {name: settings[name].check(f"{key}.{name}", value) for name, value in given.items()}


def build(plugin: Plugin, key: str, values: Mapping[str, Any]) -> Any:
    """An instance from the config node at `key`."""
    arguments = checked_arguments(plugin, key, values)
    for setting in settings_in(plugin.cls).values():
        if setting.default is REQUIRED and setting.name not in arguments:
            raise InputError(
                f"{key}.{setting.name} is not set, and {plugin.name} needs it. {setting.doc}".strip()
            )
    try:
        return plugin.cls(**arguments)
    except InputError as error:
        # A data set does not know that it is the training set.
        raise InputError(re.sub(rf"^{plugin.kind}\.", f"{key}.", str(error))) from None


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
    return value if bare else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def in_words(hint: Any) -> str:
    """What a type accepts, such as `a whole number or null`."""
    words = []
    for option in _options(hint):
        origin, arguments = get_origin(option), get_args(option)
        if origin is Literal or (isinstance(option, type) and issubclass(option, Enum)):
            words += [shown(choice) for choice in arguments or option]
        elif origin in (list, tuple, set, frozenset, Sequence) and arguments:
            count = f" of {len(arguments)}" if origin is tuple and ... not in arguments else ""
            words.append(f"a list{count} in brackets (each {in_words(arguments[0])})")
        else:
            words.append(_WORDS.get(option) or getattr(option, "__name__", str(option)))
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _simpler(value: Any) -> Any:
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    raise TypeError(type(value).__name__)


def _options(hint: Any) -> tuple[Any, ...]:
    if get_origin(hint) is Annotated:
        return _options(get_args(hint)[0])
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _hint(cls: type, parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return Any
    # One at a time, since a name imported only for type checkers would spoil them all.
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    for base in cls.__mro__:
        try:
            return get_type_hints(holder, vars(sys.modules[base.__module__]), include_extras=True)["hint"]
        except (NameError, AttributeError, KeyError, TypeError):
            continue
    return Any


def _argument_docs(docstring: str) -> dict[str, str]:
    section = re.search(r"^Args:\n((?:[ \t].*\n?|\n)*)", docstring, re.MULTILINE)
    text = inspect.cleandoc(f"\n{section[1]}") if section else ""
    entries = re.findall(r"^(\w+)(?: \(.*?\))?:(.*(?:\n[ \t].*)*)", text, re.MULTILINE)
    return {name: " ".join(doc.split()) for name, doc in entries}
