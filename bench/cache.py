"""The cache of results keyed by content."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from .cache_store import MISSING, Store
from .keys import Key
from .keys import digest as digest

R = TypeVar("R")
DEFAULT_MAX_BYTES = 10 * 10**9
_store: Store | None = None
_hits = 0
_lock = threading.Lock()


@contextmanager
def using_cache(folder: Path | str | None, max_bytes: int = DEFAULT_MAX_BYTES) -> Iterator[None]:
    """Let `memo` keep results in `folder`; the least recently used go first. `None` turns the cache off."""
    global _store
    store = None if folder is None else Store(Path(folder).expanduser().absolute(), max_bytes)
    before, _store = _store, store
    try:
        yield
    finally:
        _store = before
        if store is not None:
            store.trim()


def memo(fn: Callable[..., R], *args: Any) -> R:
    """Return `fn(*args)`, from the cache if the same code has met the same arguments before.

    `fn` must depend on nothing but its arguments and its source, and must change neither.
    """
    store, walk = _store, Key(readers=True)
    if store is None:
        return fn(*args)
    key = walk.of((fn, args))
    if key is None:
        store.warn(f"it rests on {walk.obstacle}, whose source or state cannot be read")
        return fn(*args)
    value = store.read(key)
    if value is MISSING:
        value = fn(*args)
        store.write(key, value)
    else:
        count_hits(1)
    return value


def memo_each(fn: Callable[[list[Any]], Sequence[R]], items: Sequence[Any]) -> list[R]:
    """Return `fn(items)` for a batch function, calling it only on the items that it has not met before.

    Each result must depend on its own item alone.
    """
    store, walk = _store, Key(readers=True)
    code = None if store is None else walk.of(fn)
    if store is None or code is None:
        return list(fn(list(items)))
    keys = [walk.of((code, item)) for item in items]
    values = [MISSING if key is None else store.read(key) for key in keys]
    missing = [i for i, value in enumerate(values) if value is MISSING]
    count_hits(len(items) - len(missing))
    for i, value in zip(missing, fn([items[i] for i in missing]) if missing else [], strict=True):
        values[i] = value
        if key := keys[i]:
            store.write(key, value)
    return values


def hits() -> int:
    """How many `memo` calls the cache has served for this process so far."""
    return _hits


def count_hits(count: int) -> None:
    """Add to `hits`, as for calls that a cluster's workers made on this process's behalf."""
    global _hits
    with _lock:
        _hits += count


def cache_in_use() -> tuple[Path | None, int]:
    """The arguments of the innermost `using_cache`."""
    return (None, 0) if _store is None else (_store.folder, _store.max_bytes)
