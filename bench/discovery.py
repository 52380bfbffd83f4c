"""Finding the plugins: built in, installed, and in the plugins folder."""

from __future__ import annotations

import difflib
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import bench

from . import plugin_folder, sources  # noqa: F401 (`sources` must know the time before any plugin loads)
from .errors import InputError
from .registry import parameters_of, registered

KINDS = ("method", "dataset", "protocol")
ENTRY_POINTS = "vfbench.plugins"
BUILT_IN = "built in"


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    cls: type
    origin: str
    """`BUILT_IN`, a file, or an entry point."""


@dataclass
class Catalog:
    plugins: dict[str, dict[str, Plugin]] = field(default_factory=lambda: {kind: {} for kind in KINDS})
    """By kind, then by name."""
    problems: list[str] = field(default_factory=list)
    """One line for each plugin that was left out."""

    def get(self, kind: str, name: str) -> Plugin:
        if name not in self.plugins[kind]:
            raise InputError(f"{kind}={name}: there is no such {kind}. {suggest(name, self.plugins[kind])}")
        return self.plugins[kind][name]


def suggest(typed: str, options: Iterable[str]) -> str:
    """A sentence or two that help with a mistyped name."""
    names = sorted(options)
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    guess = f"Did you mean {close[0]}? " if close else ""
    return f"{guess}Choose from: {', '.join(names)}." if names else "There are none to choose from."


def discover(folder: Path | None = None) -> Catalog:
    """Import every plugin. Of two with one name the first stays: built in, then installed, then files.

    `folder` defaults to `VFBENCH_PLUGINS`, or else `./plugins`.
    """
    if folder is None:
        folder = plugin_folder.default_folder()
        if os.environ.get("VFBENCH_PLUGINS") and not folder.is_dir():
            raise InputError(f"VFBENCH_PLUGINS={os.environ['VFBENCH_PLUGINS']}: there is no such folder")
    plugin_folder.use_folder(folder)
    catalog = Catalog()
    loaded: dict[str, str] = {}
    for module, origin in _candidates(folder):
        try:
            _import(module)
        except (Exception, SystemExit) as error:
            where = module if origin == BUILT_IN else origin
            catalog.problems.append(f"{where}: it failed to import: {_describe(error)}")
        else:
            loaded.setdefault(module, origin)
    seen: set[type] = set()
    for module, origin in loaded.items():
        # An entry point may name a package whose plugins sit anywhere in it.
        scope = module if module.startswith("bench.") else module.partition(".")[0]
        for cls in registered():
            if f"{cls.__module__}.".startswith(f"{scope}.") and cls not in seen and _is_current(cls):
                seen.add(cls)
                _admit(catalog, cls, origin)
    return catalog


def _candidates(folder: Path) -> Iterator[tuple[str, str]]:
    for kind in KINDS:
        package = import_module(f"bench.{kind}s")
        yield from (
            (f"{package.__name__}.{m.name}", BUILT_IN) for m in pkgutil.iter_modules(package.__path__)
        )
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        yield point.value.partition(":")[0].strip(), f"entry point {point.name} = {point.value}"
    for file in sorted(folder.glob("*.py")):
        if not (file.name.startswith(("_", ".", "test_")) or file.name == "conftest.py"):
            yield f"{plugin_folder.PACKAGE}.{file.stem}", str(file)


def _import(module: str) -> None:
    before = sys.dont_write_bytecode
    # Python trusts bytecode by size and whole seconds, so it can run the old text of a file just edited.
    sys.dont_write_bytecode = before or module.startswith(f"{plugin_folder.PACKAGE}.")
    try:
        import_module(module)
    finally:
        sys.dont_write_bytecode = before


def _describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"


def _is_current(cls: type) -> bool:
    """False for what is left of a module that failed halfway, or that has been loaded again."""
    return any(value is cls for value in getattr(sys.modules.get(cls.__module__), "__dict__", {}).values())


def _admit(catalog: Catalog, cls: type, origin: str) -> None:
    name = vars(cls)["registered_name"]
    bases = {"method": bench.Method, "dataset": bench.Dataset, "protocol": bench.Protocol}
    kind = next((kind for kind, base in bases.items() if issubclass(cls, base)), None)
    if kind is None:
        problem = "it is not a subclass of bench.Method, bench.Dataset or bench.Protocol"
    elif inspect.isabstract(cls):
        problem = f"it must define {', '.join(sorted(cls.__abstractmethods__))}"  # type: ignore[attr-defined]
    elif "name" in parameters_of(cls):
        problem = f"its argument `name` needs another name, since {kind}.name is the plugin's own"
    elif name in catalog.plugins[kind]:
        problem = f"the {kind} name {name} is in use ({catalog.plugins[kind][name].origin})"
    else:
        catalog.plugins[kind][name] = Plugin(kind, name, cls, origin)
        return
    catalog.problems.append(f"{origin}: {cls.__name__} is left out: {problem}")
