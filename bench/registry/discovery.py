"""Finding the plugins: built in, installed, and in the plugins folder."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..cache import sources  # noqa: F401 (it must know the time before any plugin loads)
from ..cache.reads import recording
from ..contracts.registration import registered
from ..contracts.settings import REQUIRED, settings_in
from ..errors import InputError, described, suggest
from ..tasks.base import Task
from . import built_in, plugin_folder
from .axes import AXES, KINDS

ENTRY_POINTS = "vfbench.plugins"
BUILT_IN = "built in"


class NoSuchSetting(InputError):
    """A setting that the chosen plugin lacks."""


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    cls: type
    origin: str
    """`BUILT_IN`, a file, or an entry point."""

    def arguments(self, node: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """The constructor's arguments from a config node, less any that are still missing."""
        settings = settings_in(self.cls)
        if unknown := values.keys() - settings.keys() - {"name"}:
            name = min(unknown)
            raise NoSuchSetting(
                f"{node}.{name}: {self.name} has no such setting. {suggest(str(name), settings)}"
            )
        given = {name: value for name, value in values.items() if name != "name" and value != "???"}
        return {name: settings[name].check(f"{node}.{name}", value) for name, value in given.items()}

    def build(self, node: str, values: Mapping[str, Any]) -> Any:
        """An instance from a config node."""
        arguments = self.arguments(node, values)
        for name, setting in settings_in(self.cls).items():
            if setting.default is REQUIRED and name not in arguments:
                raise InputError(f"{node}.{name} is not set, and {self.name} needs it. {setting.doc}".strip())
        try:
            return self.cls(**arguments)
        except InputError as error:
            # A data set does not know that it is the training set.
            raise InputError(re.sub(rf"^{self.kind}\.", f"{node}.", str(error))) from None


class Catalog:
    """The plugins that work. A built-in one is imported when it is first asked for."""

    def __init__(self, warn: Callable[[str], object] | None = None) -> None:
        self.plugins = {kind: _OfKind(self, kind) for kind in KINDS}
        """By kind, then by name."""
        self.problems: list[str] = []
        """One line for each plugin that was left out so far. `warn` gets each as it is met."""
        self._warn, self._tried, self._seen = warn, set[str](), set[type]()

    def get(self, kind: str, name: str) -> Plugin:
        if name not in self.plugins[kind]:
            raise _unknown(kind, name, self.plugins[kind])
        return self.plugins[kind][name]

    def load_all(self) -> "Catalog":
        self.load((module, BUILT_IN) for kind in KINDS for module in built_in.modules_of(kind))
        return self

    def load(self, candidates: Iterable[tuple[str, str]]) -> None:
        """Import these modules, each given with its origin, and admit their plugins."""
        loaded: dict[str, str] = {}
        for module, origin in candidates:
            if module in self._tried:
                continue
            self._tried.add(module)
            try:
                with nullcontext() if origin == BUILT_IN else recording():
                    _import(module)
            except (Exception, SystemExit) as error:
                where = module if origin == BUILT_IN else origin
                self._leave_out(f"{where}: it failed to import: {described(error)}")
            else:
                loaded[module] = origin
        for module, origin in loaded.items():
            # An entry point may name a package whose plugins sit anywhere in it.
            scope = module if module.startswith("bench.") else module.partition(".")[0]
            for cls in registered():
                if (
                    f"{cls.__module__}.".startswith(f"{scope}.")
                    and cls not in self._seen
                    and _is_current(cls)
                ):
                    self._seen.add(cls)
                    self._admit(cls, origin)

    def _admit(self, cls: type, origin: str) -> None:
        if Task in cls.__mro__:  # It is no axis of a cell: its protocol names it.
            return
        name = vars(cls)["registered_name"]
        kind = next((kind for kind in KINDS if issubclass(cls, AXES[kind].cls)), None)
        if kind is None:
            problem = f"it is not a subclass of {' or '.join(f'bench.{AXES[kind].base}' for kind in KINDS)}"
        elif inspect.isabstract(cls):
            problem = f"it must define {', '.join(sorted(cls.__abstractmethods__))}"  # type: ignore[attr-defined]
        elif "name" in settings_in(cls):
            problem = (
                f"its constructor has an argument called `name`, but {kind}.name is reserved for the "
                "plugin's name. Rename the argument"
            )
        elif name in self.plugins[kind]:
            problem = f"the {kind} name {name} is in use ({self.plugins[kind][name].origin})"
        else:
            self.plugins[kind].admitted[name] = Plugin(kind, name, cls, origin)
            return
        self._leave_out(f"{origin}: {cls.__name__} is left out: {problem}")

    def _leave_out(self, problem: str) -> None:
        self.problems.append(problem)
        if self._warn:
            self._warn(problem)


class _OfKind(Mapping[str, Plugin]):
    def __init__(self, catalog: Catalog, kind: str) -> None:
        self._catalog, self._kind = catalog, kind
        self.admitted: dict[str, Plugin] = {}

    def __getitem__(self, name: str) -> Plugin:
        if name not in self.admitted:
            self._catalog.load((module, BUILT_IN) for module in built_in.modules_registering(name))
        return self.admitted[name]

    def __iter__(self) -> Iterator[str]:
        self._catalog.load((module, BUILT_IN) for module in built_in.modules_of(self._kind))
        return iter(sorted(self.admitted))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def discover(folder: Path | None = None, *, warn: Callable[[str], object] | None = None) -> Catalog:
    """Import the user's plugins. Of two with one name the first stays: built in, then installed, then files.

    `folder` defaults to `VFBENCH_PLUGINS`, or else `./plugins`.
    """
    if folder is None:
        folder = plugin_folder.default_folder()
        if os.environ.get("VFBENCH_PLUGINS") and not folder.is_dir():
            raise InputError(f"VFBENCH_PLUGINS={os.environ['VFBENCH_PLUGINS']}: there is no such folder")
    plugin_folder.use_folder(folder)
    catalog = Catalog(warn)
    catalog.load(_candidates(folder))
    return catalog


def with_defaults(kind: str, name: str) -> Any:
    """An instance of the plugin of this name. One that needs a setting is refused."""
    return Plugin(kind, name, plugin_class(kind, name), BUILT_IN).build(kind, {})


def plugin_class(kind: str, name: str) -> type:
    """The class of a name that a plugin declares, among those that are built in or loaded already."""
    for modules in (built_in.modules_registering(name), built_in.modules_of(kind)):
        for module in modules:
            import_module(module)
        classes = [cls for cls in registered() if issubclass(cls, AXES[kind].cls)]
        # Of two with one name, the one that `discover` keeps goes last.
        classes.sort(key=lambda cls: (cls.__module__.startswith(f"{AXES[kind].package}."), _is_current(cls)))
        known = {vars(cls)["registered_name"]: cls for cls in classes}
        if name in known:
            return known[name]
    raise _unknown(kind, name, known)


def _unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"{AXES[kind].choice}={name}: there is no such {kind}. {suggest(name, known)}")


def _candidates(folder: Path) -> Iterator[tuple[str, str]]:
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


def _is_current(cls: type) -> bool:
    """False for what is left of a module that failed halfway, or that has been loaded again."""
    return any(value is cls for value in getattr(sys.modules.get(cls.__module__), "__dict__", {}).values())
