"""The files that a plugin names, such as its weights."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

import xxhash

from ..cache import folder_in_use
from ..cache.files import Role, file_digest
from ..cache.sources import is_outside
from ..errors import InputError
from .registration import settings_of

# A folder beyond these holds data, not weights.
_MOST_FILES, _MOST_BYTES = 1000, 20 * 10**9


def named_files(plugin: Any) -> dict[str, str]:
    """A digest of each file or folder in `files()`, a setting, a class attribute or a module constant."""
    found = {}
    for name in _declared(plugin):
        path = Path(name).expanduser()
        if not path.exists():
            raise InputError(f"{path}: {type(plugin).__name__} needs this file, and it is missing")
        found[str(name)] = _digest(path, "input")
    classes = [cls for cls in type(plugin).__mro__ if is_outside(cls.__module__)]
    classes = [cls for cls in classes if cls.__module__ not in sys.stdlib_module_names]
    if not classes:
        return found
    spaces = [*classes, *(sys.modules[cls.__module__] for cls in classes if cls.__module__ in sys.modules)]
    constants = [value for space in spaces for name, value in list(vars(space).items()) if name[:2] != "__"]
    # A constant that names a folder is most often the project's own, with the results in it.
    named = [path for path in _paths(constants) if os.path.isfile(path)]
    for path in (*_paths(settings_of(plugin)), *named):
        with suppress(OSError):
            if (
                str(path) not in found
                and (path.is_file() or _may_hold_weights(path))
                and os.access(path, os.R_OK)
            ):
                found[str(path)] = _digest(path, "named")
    return found


def _declared(plugin: Any) -> Sequence[Path]:
    # `files` is in the contract of neither, so theirs may be anything.
    if getattr(plugin, "config_group", None) in ("dataset", "protocol") or not callable(plugin.files):
        return ()
    return plugin.files()


def _paths(value: Any, depth: int = 3) -> Iterator[Path]:
    if isinstance(value, str | PurePath):
        if value and os.path.exists(path := os.path.expanduser(value)):
            yield Path(path)
    elif isinstance(value, Mapping | list | tuple) and depth and len(value) <= _MOST_FILES:
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item, depth - 1)


def _may_hold_weights(path: Path) -> bool:
    """Whether it is a small folder, and not the project's own, which changes with every run."""
    if any(place.is_relative_to(path.absolute()) for place in (Path.cwd(), folder_in_use() or Path.cwd())):
        return False
    inside = list(islice(path.rglob("*"), _MOST_FILES + 1))
    return (
        path.is_dir() and len(inside) <= _MOST_FILES and sum(p.stat().st_size for p in inside) <= _MOST_BYTES
    )


def _digest(path: Path, role: Role) -> str:
    if not path.is_dir():
        return file_digest(path, role, watch=True)
    files = sorted(file for file in path.rglob("*") if file.is_file() and os.access(file, os.R_OK))
    listing = [(file.relative_to(path).as_posix(), _digest(file, role)) for file in files]
    return xxhash.xxh3_128_hexdigest(ascii(listing).encode())
