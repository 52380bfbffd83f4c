"""Which source code a module's behaviour rests on."""

from __future__ import annotations

import ast
import functools
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import re
import site
import sys
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import psutil
import xxhash

import bench

from .files import file_digest

PLUMBING = {"bench"} | {
    f"bench.{name}"
    for name in (
        "cache",
        "cache.files",
        "cache.reads",
        "cache.runs",
        "cache.sources",
        "contracts.registration",
        "contracts.settings",
        "errors",
        "memory",
        "models",
        "parallel",
        "plugins",
        "progress",
        "thread_map",
    )
}
"""These move work and results about, and cannot change a number."""
authored = {"bench"}
"""The packages that count by their source even where they are installed: those that hold a plugin."""
_DEFINITION = re.compile(rb"^(def |class |@)", re.MULTILINE)
_CREATED, _STARTED = psutil.Process().create_time(), time.time()
_LOADED_EARLIER = frozenset(sys.modules)
_THIS_PROCESS = uuid.uuid4().hex


class UnknownSource(Exception):
    """Code without a file, such as a notebook's. Nothing made by it can be cached."""


@dataclass(frozen=True)
class ModuleSource:
    """One module's part in a cache key."""

    digest: str
    imports: tuple[str, ...] = ()
    doubt: str = ""
    """Set if the file changed while this process ran, which may hold either version. No other process
    shares the value, so neither version's results are ever served for the other."""


_sources: dict[str, tuple[object, object, ModuleSource]] = {}


def sources_of(
    name: str, look_up: Callable[[str], ModuleSource | None] | None = None
) -> dict[str, ModuleSource]:
    """A loaded module and all that it imports, directly or not. A library counts by its version."""
    module, look_up = sys.modules.get(name), look_up or _source
    # A script's globals may come from its command line, so its file does not tell what it does.
    if module is None or name in ("__main__", "__mp_main__") or look_up(name) is None:
        raise UnknownSource(name)
    found: dict[str, ModuleSource] = {}
    waiting = [name]
    if _library(name) is None:
        # Modules that it loaded under computed names, which its text does not show.
        held = [value.__name__ for value in list(vars(module).values()) if isinstance(value, ModuleType)]
        waiting += [other for other in held if not other.startswith(f"{name}.")]
    seen, latest = {""}, set(waiting)
    while latest:
        seen |= latest
        named: set[str] = set()
        for current in latest:
            if (source := look_up(current)) is not None:
                found[current if _library(current) is None else current.partition(".")[0]] = source
                named.update(source.imports, [current.rpartition(".")[0]])
        latest = named - seen
    return dict(sorted(found.items()))


def remembering() -> Callable[[str], ModuleSource | None]:
    """A `look_up` that looks at each file once, for the modules of one key."""
    return functools.cache(_source)


def is_outside(module: str) -> bool:
    """Whether a module is not one of vfbench's own."""
    return not f"{module}.".startswith("bench.") or module.startswith("bench.plugins.")


def authored_sources(cls: type) -> dict[str, ModuleSource]:
    """A plugin's own modules: no library's, and vfbench's only if it is built in."""
    found: dict[str, ModuleSource] = {}
    for base in cls.__mro__:
        with suppress(UnknownSource):
            found |= sources_of(base.__module__)
    outside = is_outside(cls.__module__)
    return {n: s for n, s in sorted(found.items()) if _library(n) is None and is_outside(n) == outside}


def outside_modules(cls: type) -> set[str]:
    """The modules of a plugin's author; none if it is built in."""
    if not is_outside(cls.__module__):
        return set()
    return {cls.__module__, *authored_sources(cls)}


def literals_of(module: str) -> set[str]:
    """The short texts in a loaded module's source. They may name files or environment variables."""
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    with suppress(OSError, SyntaxError, ValueError):
        nodes = ast.walk(ast.parse(Path(path).read_bytes()))
        texts = {
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        }
        return {text for text in texts if 0 < len(text) < 256 and text.isprintable()}
    return set()


def library_versions(cls: type) -> dict[str, str]:
    """The installed libraries that a plugin's code imports, by the names that pip knows them by."""
    modules: set[str] = set()
    for base in cls.__mro__:
        with suppress(UnknownSource):
            modules |= sources_of(base.__module__).keys()
    found = {name: version for module in modules if _library(module) for name, version in _owners(module)}
    return dict(sorted(found.items()))


def code_on_disk(name: str) -> str | None:
    """The digest of a module's file as it is now; `None` for a library, or if there is no such file."""
    spec = None if name in PLUMBING or _library(name) is not None else _find(name)
    return file_digest(Path(spec.origin)) if spec and spec.origin and os.path.isfile(spec.origin) else None


def _stamp(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _source(name: str) -> ModuleSource | None:
    if name in PLUMBING:
        return ModuleSource("")
    if (version := _library(name)) is not None:
        return ModuleSource(version)
    # The spec stands for one loading of the module: a reload makes another.
    loading = getattr(sys.modules.get(name), "__spec__", None)
    known_loading, known_stamp, known = _sources.get(name, (None, None, None))
    if loading is not None and loading is known_loading:
        return known
    spec = loading or (_find(name) if is_outside(name) else _find_own(name))
    if spec is None or not spec.origin or not os.path.isfile(spec.origin):
        return None
    path = Path(spec.origin)
    stamp = _stamp(path)
    if known is None or stamp != known_stamp:
        text = path.read_bytes()
        earliest_load = _CREATED if name in _LOADED_EARLIER else _STARTED
        changed = earliest_load <= path.stat().st_ctime <= time.time()
        imports = tuple(_imports(text, spec.parent or "")) if path.suffix == ".py" else ()
        doubt = f"{_THIS_PROCESS}{os.getpid()}{stamp}" if changed else ""
        known = ModuleSource(xxhash.xxh3_128_hexdigest(text), imports, doubt)
    _sources[name] = loading, stamp, known
    return known


def _find(name: str) -> importlib.machinery.ModuleSpec | None:
    """Locate a module without running it or its parents."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not parent:
        return importlib.util.find_spec(name)
    if parent in sys.modules:
        return importlib.util.find_spec(name) if hasattr(sys.modules[parent], "__path__") else None
    above = _find(parent)
    if above is None or not above.submodule_search_locations:
        return None
    try:
        return importlib.machinery.PathFinder.find_spec(name, list(above.submodule_search_locations))
    except KeyError:  # A folder without __init__.py, under a parent that is not loaded.
        folders = [os.path.join(root, name.rpartition(".")[2]) for root in above.submodule_search_locations]
        spec = importlib.machinery.ModuleSpec(name, None)
        spec.submodule_search_locations = folders
        return spec


_find_own = functools.cache(_find)
"""vfbench's own files may be edited while it runs, but they do not move."""


def _imports(text: bytes, package: str) -> Iterator[str]:
    """Every module that the text may import when it runs, inside functions too."""
    try:
        waiting: list[ast.AST] = [_head_of(text)]
    except (SyntaxError, ValueError):  # It cannot run, so it imports nothing.
        return
    while waiting:
        node = waiting.pop()
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                children = list(node.orelse)
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
                base = ".".join([*above, *filter(None, [node.module])])
                yield base
                yield from (_member(base, alias.name) for alias in node.names if base)
            case ast.Attribute(value=ast.Name("bench")):
                yield _member("bench", node.attr)
            case ast.Call(
                func=ast.Name("import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(target)), *_],
            ):
                yield package + target if target.startswith(".") else target
        waiting += children


def _head_of(text: bytes) -> ast.Module:
    """The module as far as it may import anything. Parsing the rest would take most of the time."""
    last = max(text.rfind(b"import"), text.rfind(b"bench"), 0)
    if end := _DEFINITION.search(text, last):
        with suppress(SyntaxError):  # The cut fell within a text, or after a decorator.
            return ast.parse(text[: end.start()])
    return ast.parse(text)


def _member(package: str, name: str) -> str:
    # `bench` loads its names lazily, from a table.
    return f"{package}.{bench._MODULES.get(name, name) if package == 'bench' else name}"


def _library(name: str) -> str | None:
    """The version of the installed library that holds a module; `None` for a plugin's or the user's code."""
    top = name.partition(".")[0]
    return None if top in authored else _installed_version(top)


@functools.cache
def _installed_version(top: str) -> str | None:
    spec = _find(top) if top else None
    if spec is None:
        return None
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    owners = [(importlib.metadata.distribution(name), version) for name, version in _owners(top)]
    # A cluster's modules install to folders on PYTHONPATH. A checkout's own metadata has no RECORD.
    elsewhere = [str(owner.locate_file(top)) for owner, _ in owners if owner.read_text("RECORD")]
    libraries = [*site.getsitepackages(), site.getusersitepackages(), *elsewhere]
    if any(Path(place).is_relative_to(folder) for folder in libraries):
        # What was installed from a folder or from git changes without a new version.
        versions = [d.read_text("RECORD") if d.read_text("direct_url.json") else v for d, v in owners]
        return xxhash.xxh3_128_hexdigest(repr(versions).encode()) if owners else None
    if place in ("built-in", "frozen") or Path(place).is_relative_to(sysconfig.get_path("stdlib")):
        return "python {}.{}".format(*sys.version_info)
    return None


@functools.cache
def _owners(top: str) -> list[tuple[str, str]]:
    """The name and version of whatever installed a top-level name. `packages_distributions` is far slower."""
    found: dict[str, str] = {}
    for distribution, tops in _top_level_names():
        if top in tops:
            described = distribution.metadata
            found.setdefault(described["Name"], described["Version"])
    return sorted(found.items())


@functools.cache
def _top_level_names() -> list[tuple[importlib.metadata.Distribution, set[str]]]:
    found = []
    for distribution in importlib.metadata.distributions():
        lines = "".join(f"\n{distribution.read_text(name) or ''}" for name in ("RECORD", "top_level.txt"))
        found.append((distribution, set(re.findall(r"\n([^/.\s]+)", lines))))
    return found
