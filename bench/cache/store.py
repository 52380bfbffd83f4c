"""The cache's files: one per entry, written whole or not at all, and checked before use.

Any number of processes may share a folder without locks. A failure to read or write is only a miss.
"""

import errno
import logging
import math
import os
import pickle
import re
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

MISSING: Any = object()
_MAGIC = b"vfbench cache 2\n"
_HEADER_BYTES = len(_MAGIC) + 16
_OURS = re.compile(r"[0-9a-f]{32}\.(entry|partial)")
_RESERVE_BYTES = 200 * 10**6  # Left free on the disk, so that the run's results still fit.
_ABANDONED_SECONDS = 3600

log = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder
        self.max_bytes = max_bytes
        self._room = 0
        """What may be written before the folder is measured again."""
        self._warned = False

    def read(self, key: str) -> Any:
        """The stored value, or `MISSING`."""
        path = self.folder / f"{key}.entry"
        try:
            with path.open("rb") as file:
                header = file.read(_HEADER_BYTES)
                checksum = xxhash.xxh3_128(key.encode())
                while block := file.read(1 << 20):
                    checksum.update(block)
                if header != _MAGIC + checksum.digest():
                    return MISSING
                file.seek(_HEADER_BYTES)
                value = pickle.load(file)
        except Exception:  # Unpickling runs the value's own code, which may raise anything.
            return MISSING
        _mark_used(path)
        return value

    def write(self, key: str, value: Any, worth: float = math.inf) -> None:
        """Store the value if it can be pickled, there is room, and it is worth its bytes."""
        partial = self.folder / f"{uuid.uuid4().hex}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            free = shutil.disk_usage(self.folder).free - _RESERVE_BYTES
            with partial.open("wb") as file:
                file.seek(_HEADER_BYTES)
                writer = _Writer(file, key, min(self.max_bytes, free), worth)
                pickle.dump(value, writer, protocol=5)
                file.seek(0)
                file.write(_MAGIC + writer.checksum.digest())
            _mark_used(partial)
            partial.replace(self.folder / f"{key}.entry")
        except _NotWorthIt:
            return
        except Exception as error:
            self.warn(str(error))
            return
        finally:
            with suppress(OSError):
                partial.unlink()
        self._room -= writer.size
        if self._room < 0:
            self.trim()

    def warn(self, cause: str) -> None:
        """Say, once, why a result was not stored."""
        if not self._warned:
            log.warning("A result was not cached, and the run goes on: %s (%s)", cause, self.folder)
        self._warned = True

    def capacity(self) -> int:
        """The cap, or less if the disk is nearly full."""
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            free = shutil.disk_usage(self.folder).free - _RESERVE_BYTES
            return min(self.max_bytes, free + sum(size for _, size, _ in self.entries()))
        return 0

    def entries(self) -> list[tuple[int, int, str]]:
        """Each one's last use, size and path. What killed writers left is removed on the way."""
        entries = []
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                if not _OURS.fullmatch(file.name):
                    continue
                with suppress(OSError):
                    status = file.stat()
                    if file.name.endswith(".entry"):
                        entries.append((status.st_mtime_ns, status.st_size, file.path))
                    elif time.time() - status.st_mtime > _ABANDONED_SECONDS:
                        os.unlink(file.path)
        return entries

    def trim(self) -> None:
        """Remove the least recently used entries that exceed the cap."""
        entries = self.entries()
        total = sum(size for _, size, _ in entries)
        # Going a little below the cap spares a full cache from being measured after every small write.
        target = self.max_bytes if total <= self.max_bytes else self.max_bytes * 0.98
        for _, size, path in sorted(entries):
            if total <= target:
                break
            with suppress(OSError):
                os.unlink(path)
            total -= size
        # Other processes write here too, so look again well before the room is used up.
        self._room = min(self.max_bytes - total, self.max_bytes // 50)


def _mark_used(path: Path) -> None:
    now = time.time_ns()  # Finer than the times that the file system would set.
    with suppress(OSError):
        os.utime(path, ns=(now, now))


class _NotWorthIt(Exception):
    pass


class _Writer:
    """Sums and counts what pickle writes, so that a large array is never copied."""

    def __init__(self, file: BinaryIO, key: str, limit: int, worth: float) -> None:
        self.checksum = xxhash.xxh3_128(key.encode())
        self.size = _HEADER_BYTES
        self._file = file
        self._limit, self._worth = limit, worth

    def write(self, data: Any) -> int:
        block = pickle.PickleBuffer(data).raw()
        self.size += block.nbytes
        if self.size > self._worth:
            raise _NotWorthIt
        if self.size > self._limit:
            raise OSError(errno.ENOSPC, "it does not fit in the cache's size cap or on the disk")
        self.checksum.update(block)
        return self._file.write(block)
