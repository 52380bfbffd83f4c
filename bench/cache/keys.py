"""Content keys: digests of values, and of the code that gives them meaning."""

import copyreg
import os
import sys
import uuid
from collections.abc import Collection
from itertools import islice
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash

from .files import file_digest
from .sources import ModuleSource, UnknownSource, remembering, sources_of

_SCALARS = {type(None), bool, int, float, complex, str}
_BLOCK = 4096
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # A class written in Python has the first flag alone.


def digest(*values: Any) -> str:
    """A key that changes with the values' content and with the source of their classes and functions.

    Where that source cannot be known, as for a class in a notebook, the key is one that never comes again.
    """
    return Key().of(values) or uuid.uuid4().hex


class Key:
    """One walk over a value. A class can say what stands for its objects in a method `__cache_key__`."""

    def __init__(self) -> None:
        self.sources: dict[str, ModuleSource] = {}
        """The modules met on the way."""
        self.files: set[str] = set()
        """The absolute paths of the files met on the way."""
        self.obstacle = ""
        """The class or module at which the last failed walk stopped."""
        self._hash = xxhash.xxh3_128()
        self._modules: dict[str, str] = {}
        self._classes: dict[type, str] = {}
        self._look_up = remembering()
        self._open: dict[int, int] = {}
        self._keyed: dict[int, tuple[object, object]] = {}

    def of(self, value: Any) -> str | None:
        """The value's digest, or `None` if something in it cannot be known."""
        self._open.clear()  # A walk that failed leaves ids that new objects may take.
        self._keyed.clear()
        try:
            return self._apart(value)
        except (UnknownSource, RecursionError) as error:
            self.obstacle = str(error)
            return None

    def _apart(self, value: Any) -> str:
        outer, self._hash = self._hash, xxhash.xxh3_128()
        self._add(value)
        inner, self._hash = self._hash, outer
        return inner.hexdigest()

    def _text(self, *parts: object) -> None:
        self._hash.update(ascii(parts).encode())

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _SCALARS:
            self._text(value)
        elif kind in (bytes, bytearray):
            self._text(kind.__name__, len(value))
            self._hash.update(value)
        elif (kind in (np.ndarray, np.memmap) or isinstance(value, np.generic)) and _is_flat(value.dtype):
            self._array(value)
        elif isinstance(value, type):
            self._text("class", self._class(value))
        elif isinstance(value, ModuleType):
            self._text("module", self._module(value.__name__))
        elif isinstance(value, PurePath):
            self._path(str(value))
        elif id(value) in self._open:
            self._text("cycle", self._open[id(value)])
        else:
            self._open[id(value)] = len(self._open)
            self._composite(value)
            del self._open[id(value)]

    def _composite(self, value: Any) -> None:
        kind = type(value)
        if kind in (list, tuple, dict):
            self._items(kind, value.items() if kind is dict else value)
        elif kind in (set, frozenset):
            self._text("set", sorted(self._apart(item) for item in value))
        elif hasattr(kind, "__cache_key__"):
            self._text(self._brief(value))
        elif kind is MethodType:
            self._add(("method", value.__func__, value.__self__))
        elif kind is FunctionType:
            self._function(value)
        elif kind is CodeType:
            self._add((value.co_qualname, value.co_code, value.co_names, value.co_consts))
        elif kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
            self._add(("numba", value.py_func, getattr(value, "targetoptions", None)))
        else:
            self._object(value)

    def _items(self, kind: type, items: Collection[Any]) -> None:
        self._text(kind.__name__, len(items))
        briefs = map(self._brief, items)
        while block := tuple(islice(briefs, _BLOCK)):
            self._text(block)

    def _brief(self, value: Any) -> object:
        """Plain values that stand for this one. A fold has many thousands of small tuples of clips."""
        kind = type(value)
        if kind in _SCALARS:
            return value
        if kind is tuple:
            return tuple(map(self._brief, value))
        if isinstance(value, type):
            return ["class", self._class(value)]
        if not hasattr(kind, "__cache_key__"):
            return ["digest", self._apart(value)]
        if id(value) not in self._keyed:
            self._keyed[id(value)] = value, ["cycle", len(self._keyed)]
            self._keyed[id(value)] = value, ["keyed", self._class(kind), self._brief(value.__cache_key__())]
        return self._keyed[id(value)][1]

    def _path(self, path: str) -> None:
        self._text("path", path)
        if os.path.isfile(path):
            self.files.add(os.path.abspath(path))
            self._text(file_digest(path, "named"))

    def _array(self, value: Any) -> None:
        self._text("array", value.dtype.descr, value.shape, isinstance(value, np.generic))
        array = np.atleast_1d(value)
        # In blocks, so that a strided view of a large array is never copied whole.
        rows = max(1, len(array) * (1 << 24) // max(array.nbytes, 1))
        for start in range(0, len(array) if array.nbytes else 0, rows):
            self._hash.update(
                np.ascontiguousarray(array[start : start + rows]).reshape(-1).view(np.uint8).data
            )

    def _function(self, function: FunctionType) -> None:
        # Not `__module__`, which a decorator overwrites with that of the function inside it.
        name = function.__globals__.get("__name__", "")
        if getattr(sys.modules.get(name), "__dict__", None) is not function.__globals__:
            raise UnknownSource(name)
        try:
            closure = [cell.cell_contents for cell in function.__closure__ or ()]
        except ValueError as error:  # A variable that has no value yet.
            raise UnknownSource(name) from error
        self._text("function", self._module(name))
        self._add(
            (function.__code__, function.__defaults__, function.__kwdefaults__, closure, vars(function))
        )

    def _object(self, value: Any) -> None:
        """Anything else counts as what pickle would save of it."""
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            raise UnknownSource(type(value).__name__) from error
        self._text("object", self._class(type(value)))
        if isinstance(reduced, str):
            self._text(self._module(getattr(value, "__module__", None) or type(value).__module__), reduced)
            self._add(getattr(value, "__wrapped__", None))
        else:
            if reduced[0] is not copyreg.__newobj__:  # type: ignore[attr-defined]
                self._add(reduced[0])
            self._add([*reduced[1:3], *(list(items or ()) for items in reduced[3:5])])

    def _class(self, cls: type) -> str:
        if cls not in self._classes:
            parts = [(base.__qualname__, self._module(_home(base))) for base in cls.__mro__]
            self._classes[cls] = xxhash.xxh3_128_hexdigest(ascii(parts).encode())
        return self._classes[cls]

    def _module(self, name: str) -> str:
        if name not in self._modules:
            sources = sources_of(name, self._look_up)
            self.sources |= sources
            # A constant may come from the environment, or be set from outside.
            names = list(vars(sys.modules[name]).items()) if name in sources and sources[name].imports else []
            constants = sorted((k, v) for k, v in names if k.isupper() and type(v) in _SCALARS)
            parts = [name, constants, [(n, source.digest, source.doubt) for n, source in sources.items()]]
            self._modules[name] = xxhash.xxh3_128_hexdigest(ascii(parts).encode())
        return self._modules[name]


def _is_flat(dtype: np.dtype[Any]) -> bool:
    """Whether the bytes of an array hold its values, and not pointers to them."""
    return not dtype.hasobject and dtype.kind != "T"


def _home(cls: type) -> str:
    """The module whose source defines the class: not so if it was made in a function, or before a reload."""
    found: Any = sys.modules.get(cls.__module__)
    for part in cls.__qualname__.split("."):
        found = getattr(found, part, None)
    if found is cls and getattr(sys.modules[cls.__module__], "__spec__", None):
        return cls.__module__
    if cls.__flags__ & _HEAP_TYPE and not cls.__flags__ & _IMMUTABLE_TYPE:
        raise UnknownSource(cls.__qualname__)
    return "builtins"  # A compiled type that no module exports, such as that of a Cython function.
