"""Which files outside plugins read, as Python's audit events show.

Each cache entry lists the files that had been read when it was made, and is served only while they are the
same. The events also tell when a pinned file is opened again, or is written by the run itself.
"""

import functools
import os
import stat
import sys
import threading
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .files import LARGE_BYTES, Role, current_pins, file_digest
from .sources import is_outside
from .store import MISSING, Store

Read = tuple[str, str]
"""The module that read a file, and the file's absolute path."""

_EVENTS = {"open": 0, "os.rename": 1, "os.remove": 0, "os.truncate": 0}
"""Those that read or change a file, each with the position of its path."""
_SYSTEM = ("/proc/", "/sys/")
_MOST_BYTES = 20 * 10**9
"""A larger file, such as a whole data set in one archive, counts by its size and date."""

_modules: frozenset[str] | None = None
_run: "Reads | None" = None


class Reads:
    """The files that one run's plugins have read.

    They are stored as a chain of lists, each of which adds to the one before, so that an entry need only
    name the latest list.
    """

    def __init__(self, latest: str | None = None) -> None:
        self.files: dict[Read, str] = {}
        self._unstored: dict[Read, str] = {}
        self._latest = latest
        self._holding: dict[str | None, bool] = {None: True, latest: True}
        self._lock = threading.RLock()

    def add(self, files: Mapping[Read, str]) -> None:
        with self._lock:
            self._unstored |= {read: new for read, new in files.items() if self.files.get(read) != new}
            self.files |= files

    def add_earlier(self, modules: Collection[str]) -> None:
        """Count what these modules read before the run, as when they were imported."""
        self.add({(name, path): digest for name in modules for path, digest in _read_by(name).items()})

    def add_mentioned(self, module: str, paths: Iterable[str]) -> None:
        """Count the files that a module's text names, and that it may read or look for unseen."""
        unseen = set(paths) - _written_by(module) - _read_by(module).keys()
        self.add({(module, path): _digest(path, "named") for path in unseen})

    def forget(self, read: Read) -> None:
        """Start a new chain without this file. Entries that were stored before still rest on it."""
        with self._lock:
            if self.files.pop(read, None) is not None:
                self._latest, self._unstored = None, dict(self.files)

    def stored(self, store: Store) -> str | None:
        """The key of the list of all that has been read; `None` if nothing has."""
        with self._lock:
            if self._unstored:
                key = uuid.uuid4().hex
                store.write(key, (self._latest, self._unstored))
                self._latest, self._unstored, self._holding[key] = key, {}, True
            return self._latest

    def holds(self, store: Store, key: str | None) -> bool:
        """Whether the files of this list are unchanged. If so, the run rests on them too."""
        with self._lock:
            chain = []
            while key not in self._holding:
                assert key is not None
                if (entry := store.read(key)) is MISSING:
                    self._holding[key] = False
                else:
                    chain.append((key, entry[1]))
                    key = entry[0]
            holding = self._holding[key]
            for key, files in reversed(chain):
                holding = holding and all(
                    _digest(path, "named") == digest for (_, path), digest in files.items()
                )
                self._holding[key] = holding
                if holding:
                    self.add(files)
            return holding


@contextmanager
def recording(modules: Collection[str] = (), run: Reads | None = None) -> Iterator[None]:
    """Note what these modules read, and what any module reads while it is imported."""
    global _modules, _run
    _listen()
    before = _modules, _run
    _modules, _run = frozenset(modules) | (_modules or frozenset()), run or _run
    try:
        yield
    finally:
        _modules, _run = before


def current_reads() -> Reads:
    """The run's. Outside a run nothing is recorded, and the files of a stored list are checked anew."""
    return _run or Reads()


def _read_by(module: str) -> dict[str, str]:
    """The digest of each file that a module has read since it was loaded. It may hold any in a global."""
    return getattr(sys.modules.get(module), "__dict__", {}).setdefault("__files_read__", {})


def _written_by(module: str) -> set[str]:
    return getattr(sys.modules.get(module), "__dict__", {}).setdefault("__files_written__", set())


@functools.cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or _modules is None or isinstance(name := arguments[_EVENTS[event]], int):
        return
    frame = sys._getframe().f_back
    if frame is None or (frame.f_globals.get("__name__") or "").startswith("bench.cache."):
        return
    path, pins, module = os.path.abspath(os.fsdecode(name)), current_pins(), _plugin_module(frame, _modules)
    flags = arguments[2] if event == "open" else os.O_WRONLY
    may_write = bool(flags & (os.O_WRONLY | os.O_RDWR))
    may_read = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
    if pins is not None and path in pins.pins and not may_write:
        pins.learn(path, "read" if module else "input")
        pins.check([path])
    if not module:
        return
    if may_read:
        digest = _read_by(module)[path] = _digest(path, "output" if may_write else "read")
        if _run is not None and module in _modules:
            _run.add({(module, path): digest})
    if may_write:
        _written_by(module).add(path)
        is_log = flags & os.O_APPEND and path not in _read_by(module)
        if is_log and _run is not None:
            _run.forget((module, path))
        if pins is not None and path in pins.pins:
            pins.learn(path, "output")


def _plugin_module(frame: FrameType | None, modules: Collection[str]) -> str | None:
    """The module on whose behalf a file is opened, unless that is vfbench's or Python's own affair."""
    while frame is not None:
        name = frame.f_globals.get("__name__") or ""
        if not is_outside(name) or name.startswith(("importlib._bootstrap", "linecache")):
            return None
        if name in modules or frame.f_code.co_name == "<module>":
            return name
        frame = frame.f_back
    return None


def _digest(path: str, role: Role) -> str:
    """Empty for anything but an ordinary file that can be read. That a file is absent may matter too."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    if path.startswith(_SYSTEM) or not stat.S_ISREG(status.st_mode) or not os.access(path, os.R_OK):
        return ""
    if status.st_size > _MOST_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    # A large file may be mapped, or read bit by bit.
    return file_digest(path, role, watch=status.st_size >= LARGE_BYTES)
