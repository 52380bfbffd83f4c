"""What a method or an aggregator learned, as named arrays, so that it can be saved without a pickle."""

import dataclasses
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
LAYOUT = "layout.json"
"""The entry that says how the arrays fit together. It also holds the plain numbers and texts."""


class Learner:
    """The part of the contract that methods and aggregators share. It lets `fitted=` use a fit again."""

    learned: tuple[str, ...] = ()
    """The attributes that `fit` sets and that scoring needs. Each is an array, a number, a text, or a list,
    tuple, dict or dataclass of those. One that holds a dataclass needs a type annotation in the class."""
    is_restored: bool = False
    """The runner sets this after `load_state`. Such a plugin has nothing more to learn."""

    def state(self) -> Arrays:
        """After `fit`: all that it learned, as named arrays. By default, the attributes in `learned`."""
        arrays: Arrays = {}
        layout = {name: _take_apart(getattr(self, name), name, arrays) for name in type(self).learned}
        return {**arrays, LAYOUT: np.array(json.dumps(layout))} if layout else {}

    def load_state(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """In place of `fit`: take what `state` gave, so as to give the same scores."""
        _set_learned(self, json.loads(str(arrays[LAYOUT])), arrays)


def declares_state(learner: Learner) -> bool:
    """Whether its author has said what to save of it."""
    kind = type(learner)
    return bool(kind.learned) or kind.state is not Learner.state


def _set_learned(learner: Learner, layout: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    for name in type(learner).learned:
        setattr(learner, name, _put_together(layout[name], _annotation(type(learner), name), arrays))


def _annotation(cls: type, name: str) -> Any:
    """Of this attribute alone, since others may name what only a type checker imports."""
    for base in cls.__mro__:
        if (written := inspect.get_annotations(base).get(name)) is not None:
            alone = SimpleNamespace(__annotations__={name: written})
            with suppress(NameError):
                return get_type_hints(alone, getattr(inspect.getmodule(base), "__dict__", {}))[name]
    return None


def _take_apart(value: Any, name: str, arrays: Arrays) -> Any:
    """Add the value's arrays to `arrays`, and return its layout."""
    if isinstance(value, np.ndarray | np.generic):
        arrays[name] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if value is None or type(value) in (bool, int, float, str):
        return {"value": value}
    if type(value) in (list, tuple):
        items = [_take_apart(item, f"{name}.{place}", arrays) for place, item in enumerate(value)]
        return {type(value).__name__: items}
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {"dict": {key: _take_apart(item, f"{name}[{key!r}]", arrays) for key, item in value.items()}}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        names += type(value).learned if isinstance(value, Learner) else ()
        fields = {key: _take_apart(getattr(value, key), f"{name}.{key}", arrays) for key in names}
        return {"dataclass": [type(value).__name__, fields]}
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be saved as arrays")


def _put_together(layout: Mapping[str, Any], annotation: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """Only a dataclass that the annotation allows is ever built, so a file cannot choose what code runs."""
    ((kind, content),) = layout.items()
    if kind == "value":
        return content
    if kind == "array":
        return arrays[content]
    if kind == "scalar":
        return arrays[content][()]
    if kind in ("list", "tuple"):
        items = [_put_together(item, annotation, arrays) for item in content]
        return items if kind == "list" else tuple(items)
    if kind == "dict":
        return {key: _put_together(item, annotation, arrays) for key, item in content.items()}
    name, fields = content
    for allowed in _dataclasses_in(annotation):
        if allowed.__name__ == name:
            return _built(allowed, fields, arrays)
    raise TypeError(f"no type annotation of the class allows a {name}")


def _built(cls: type, layout: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Any:
    """A dataclass may be a fitted method itself, as the members of a fusion are."""
    names = [field.name for field in dataclasses.fields(cls) if field.init and field.name in layout]
    value = cls(**{name: _put_together(layout[name], _annotation(cls, name), arrays) for name in names})
    if isinstance(value, Learner):
        _set_learned(value, layout, arrays)
    return value


def _dataclasses_in(annotation: Any) -> Iterator[type]:
    """Those that it names at any depth, as in `list[Model] | None`, and their subclasses."""
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        yield annotation
        inner = annotation.__subclasses__()
    else:
        inner = list(get_args(annotation))
    for each in inner:
        yield from _dataclasses_in(each)
