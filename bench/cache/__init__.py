"""The cache of results keyed by content."""

import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import xxhash

from .files import safe_to_store
from .keys import Key
from .keys import digest as digest
from .reads import current_reads
from .runs import current_run, is_rehearsed, noted, output_digest
from .store import MISSING, Store

A = TypeVar("A")
R = TypeVar("R")
DEFAULT_MAX_BYTES = 10 * 10**9
_ALWAYS_KEPT, _BYTES_A_SECOND = 10**6, 5 * 10**6
"""A result that is larger than this for the time that it took is cheaper to compute again than to store."""


class _Origin(NamedTuple):
    """Stored beside each value."""

    run: str
    reads: str | None
    """The key of the list of files that the run's plugins had read."""


_store: Store | None = None
_hits: Counter[str] = Counter()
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


def store_in_use() -> Store | None:
    return _store


def folder_in_use() -> Path | None:
    return None if _store is None else _store.folder


def room() -> int:
    """How many bytes the cache can hold; 0 if it is off."""
    return 0 if _store is None else _store.capacity()


def memo(fn: Callable[..., R], *args: Any) -> R:
    """Return `fn(*args)`, from the cache if the same code has met the same arguments before.

    `fn` must depend on nothing but its arguments and its source, and must change neither.
    """
    return fetch((fn, args), lambda: fn(*args))[0]


def memo_each(
    fn: Callable[[list[Any]], Sequence[R]],
    items: Sequence[Any],
    every: Callable[[], Sequence[R]] | None = None,
) -> list[R]:
    """Return `fn(items)` for a batch function, calling it only on the items that it has not met before.

    Each result must depend on its own item alone. `every` stands in for `fn(items)`, if that costs it no more
    than `fn` would need for some of them.
    """

    def compute(missing: list[int]) -> Sequence[R]:
        return list(map(every().__getitem__, missing)) if every else fn([items[i] for i in missing])

    return _fetch(fn, [("item", item) for item in items], compute)[0]


def memo_rows(
    fn: Callable[[list[A]], Sequence[Sequence[R]]],
    items: Sequence[A],
    keys_of: Callable[[A], tuple[object, list[tuple[str, str]]]],
    select: Callable[[A, list[int]], A],
    call: Callable[[list[A]], Sequence[Sequence[R]]] | None = None,
) -> list[Sequence[R]]:
    """Return `fn(items)`, which is a row for each frame of each clip, computing only the rows not met before.

    `keys_of(item)` gives the code behind it, and each row's entry and key. `select(item, positions)` is the
    item with just those rows. `call` stands in for `fn` if it does the same work at less cost.
    """
    name, walk, compute = _name(fn), Key(), call or fn
    store = _store_for(name) if items else None
    code = store and walk.of(
        (fn, output_digest(name, lambda: compute([select(items[0], [0])]), each_time=True))
    )
    if not (store and code):
        return [noted(name, rows) for rows in compute(list(items))] if items else []
    places = []
    for behind, keys in map(keys_of, items):
        prefix = walk.of((code, behind)) or uuid.uuid4().hex
        places.append([(xxhash.xxh3_128_hexdigest(f"{prefix}{entry}".encode()), key) for entry, key in keys])
    tables = {place: _fresh_rows(store, place) for place in {place for rows in places for place, _ in rows}}
    wanted = []
    for item, rows in zip(items, places, strict=True):
        _count_origins([tables[place][key][0] for place, key in rows if key in tables[place]])
        if missing := [i for i, (place, key) in enumerate(rows) if key not in tables[place]]:
            wanted.append((select(item, missing), [rows[i] for i in missing]))
    if wanted:
        computed, origin = compute([part for part, _ in wanted]), _origin(store)
        for (_, rows), values in zip(wanted, computed, strict=True):
            for (place, key), value in zip(rows, values, strict=True):
                tables[place][key] = origin, value
        if safe_to_store(walk.files):
            for place in {place for _, rows in wanted for place, _ in rows}:
                store.write(place, tables[place])
    return [[tables[place][key][1] for place, key in rows] for rows in places]


def fetch(
    call: tuple[Callable[..., Any], Any], compute: Callable[[], R], worth: int = _ALWAYS_KEPT
) -> tuple[R, bool]:
    """What `compute` gives, which rests on `call`, a function and its input; and whether it was cached.

    A result of up to `worth` bytes is kept however quickly it came.
    """
    values, missing = _fetch(call[0], [("call", call[1])], lambda _: [compute()], worth)
    return values[0], not missing


def _fetch(
    fn: Any, calls: list[Any], compute: Callable[[list[int]], Sequence[R]], worth: int = _ALWAYS_KEPT
) -> tuple[list[R], list[int]]:
    """The value of each call, and the positions of those that were computed."""
    name = _name(fn)
    store = _store_for(name)
    if store is None or not calls:
        missing = list(range(len(calls)))
        values = compute(missing) if calls else []
        return [noted(name, value) for _, value in zip(calls, values, strict=True)], missing

    walk, found, seconds = Key(), dict[int, R](), dict[int, float]()

    def work_out(positions: list[int]) -> R:
        start = time.process_time(), time.perf_counter()
        found.update(zip(positions, compute(positions), strict=True))
        spent = max(time.process_time() - start[0], time.perf_counter() - start[1])
        seconds.update(dict.fromkeys(positions, spent / len(positions)))
        return found[positions[0]]

    code, arguments = walk.of(fn), [walk.of(call) for call in calls]
    if not code or not all(arguments):
        store.warn(f"it depends on {walk.obstacle}, and vfbench cannot tell when that changes")
    output = output_digest(name, lambda: work_out([0]))
    keys = [code and argument and walk.of((code, argument, output)) for argument in arguments]
    for i, key in enumerate(keys):
        entry = store.read(key) if key and i not in found else MISSING
        if entry is not MISSING and _is_fresh(store, entry[0]):
            _count_origins([entry[0]])
            found[i] = entry[1]
    if missing := [i for i in range(len(calls)) if i not in found]:
        work_out(missing)
    if seconds and safe_to_store(walk.files):
        origin = _origin(store)
        for i, spent in seconds.items():
            if key := keys[i]:
                store.write(key, (origin, found[i]), worth=worth + _BYTES_A_SECOND * spent)
    return [found[i] for i in range(len(calls))], list(seconds)


def _origin(store: Store) -> _Origin:
    return _Origin(current_run().id, current_reads().stored(store))


def _is_fresh(store: Store, origin: _Origin) -> bool:
    return origin.reads is None or current_reads().holds(store, origin.reads)


def _fresh_rows(store: Store, place: str) -> dict[str, tuple[_Origin, Any]]:
    table = store.read(place)
    return {} if table is MISSING else {key: row for key, row in table.items() if _is_fresh(store, row[0])}


def _count_origins(origins: Sequence[_Origin]) -> None:
    count_hits(Counter("own" if origin.run == current_run().id else "earlier" for origin in origins))


def _store_for(name: str) -> Store | None:
    return None if is_rehearsed(name) else _store


def _name(fn: Any) -> str:
    fn = getattr(fn, "func", fn)
    return str(getattr(fn, "__qualname__", type(fn).__qualname__))


def hits() -> Counter[str]:
    """How many calls the cache has served for this process: from `earlier` runs, and from a run's `own`."""
    with _lock:
        return _hits.copy()


def count_hits(counts: Counter[str]) -> None:
    """Add to `hits`, as for calls that a cluster's workers made on this process's behalf."""
    with _lock:
        _hits.update(counts)
