"""Digests of files, which a run holds fixed.

A run pins each file at its first digest. If the file is later found to differ, the run stops, so that no
result mixes two versions, and nothing made from one is stored under the digest of the other.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import xxhash

from ..errors import InputError, reading

LARGE_BYTES = 2**20
_SETTLING_SECONDS = 2
"""File times are coarse: for so long, a second write may follow without moving them."""


Role = Literal["named", "read", "input", "output"]
"""What a file is to a run. A plugin may merely have its path, or be seen to read it: either may yet turn out
to be the plugin's output, which is free to change. An input is data, or a file that a plugin declares."""
_CERTAINTY: dict[Role, int] = {"named": 0, "read": 1, "output": 2, "input": 3}


class Pin(NamedTuple):
    stamp: int | None
    """Of its size and dates; `None` while these are too young to be trusted."""
    digest: str


class Pins:
    """The files that one run has met, by absolute path."""

    def __init__(self) -> None:
        self.started = time.time()
        self.pins: dict[str, Pin] = {}
        self.roles: dict[str, Role] = {}
        """Of the files that are no plain input."""
        self.watched: set[str] = set()
        """Those that may be read unseen at any time, and so are checked before anything is stored."""
        self.changed: str | None = None
        self.named_and_changed: str | None = None

    def role(self, path: str) -> Role:
        return self.roles.get(path, "input")

    def learn(self, path: str, role: Role) -> None:
        """Give the file this role, unless it has a more certain one."""
        if path not in self.pins or _CERTAINTY[role] > _CERTAINTY[self.role(path)]:
            if role == "input":
                self.roles.pop(path, None)
            else:
                self.roles[path] = role

    def digest(self, path: str) -> str:
        """The file's digest, which must be the pinned one."""
        known = self.pins.get(path)
        now = _pin(path, known)
        if known is None and self.role(path) != "input" and os.stat(path).st_ctime >= self.started:
            self.roles[path] = "output"  # A scratch file, or a download.
        if known is None or known.digest == now.digest or self.role(path) == "output":
            self.pins[path] = now
        elif self.role(path) == "named":
            self.named_and_changed = path
        else:
            self.changed = path
            raise changed_error(path)
        return now.digest

    def for_worker(self) -> "Pins":
        """A copy with the few files that another process must find unchanged."""
        copy = Pins()
        copy.started, copy.watched = self.started, set(self.watched)
        copy.pins = {path: self.pins[path] for path in self.watched}
        copy.roles = {path: self.role(path) for path in self.watched}
        return copy

    def check(self, paths: Iterable[str]) -> None:
        """Stop if one of these has changed, or if any file did and the error was swallowed."""
        for path in paths:
            if path in self.pins and self.role(path) != "output" and os.path.isfile(path):
                self.digest(path)
        if self.changed is not None:
            raise changed_error(self.changed)


_run: Pins | None = None
_large: dict[str, Pin] = {}
"""Spares the cells of a sweep from reading the same weights and videos again."""


@contextmanager
def pinning(pins: Pins) -> Iterator[None]:
    """The context of one run."""
    global _run
    before, _run = _run, pins
    try:
        yield
    finally:
        _run = before


def current_pins() -> Pins | None:
    return _run


def file_digest(path: str | Path, role: Role = "input", watch: bool = False) -> str:
    """Digest a file's content.

    Args:
        path: The file.
        role: What it is to the run.
        watch: Whether it may be read at any time, as weights or a mapped array may.
    """
    full, run = os.path.abspath(path), _run
    with reading(path):
        if run is None:
            return _pin(full, None).digest
        run.learn(full, role)
        digest = run.digest(full)
    if watch:
        run.watched.add(full)
    return digest


def check_unchanged(*paths: str | Path) -> None:
    """Stop the run if one of these files is no longer as it was pinned."""
    if _run is not None:
        _run.check(map(os.path.abspath, paths))


def safe_to_store(paths: Iterable[str] = ()) -> bool:
    """Whether what was just computed, from these files among others, still belongs under its key."""
    if _run is None:
        return True
    _run.check([*_run.watched, *paths])
    return _run.named_and_changed is None


def changed_error(path: str) -> InputError:
    return InputError(
        f"{path}: it changed during the run, so the results would mix its old and new contents. Run again "
        "on a copy that does not change"
    )


def _pin(path: str, known: Pin | None) -> Pin:
    """The file as it is now. It is read only if its size or dates differ from the known ones."""
    status = os.stat(path)
    stamp = hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    for pin in (known, _large.get(path)):
        if pin is not None and pin.stamp == stamp:
            return pin
    settled = abs(time.time() - status.st_ctime) > _SETTLING_SECONDS
    with open(path, "rb", buffering=0) as file:
        if status.st_size < LARGE_BYTES:  # Spares small frames the streaming buffer.
            return Pin(stamp if settled else None, xxhash.xxh3_128_hexdigest(file.read()))
        digest = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    _large[path] = Pin(stamp if settled else None, digest)
    return _large[path]
