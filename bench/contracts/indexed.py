"""Long lists that repeat a few distinct items, such as the probes of millions of trials."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, eq=False)
class Triangle:
    """One side's rows of all pairs (i, j) with j ≥ starts[i], in order. They are worked out on demand."""

    starts: NDArray[np.int32]
    second: bool

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each i's pairs begin, and at the end their number."""
        return np.append(0, np.cumsum(len(self.starts) - self.starts, dtype=np.int64))

    def counts(self) -> NDArray[np.int64]:
        """How many rows name each item."""
        size = len(self.starts)
        return (
            np.bincount(self.starts, minlength=size)[:size].cumsum() if self.second else np.diff(self.offsets)
        )

    def __getitem__(self, at: Any) -> Any:
        at = np.arange(*at.indices(len(self))) if isinstance(at, slice) else np.asarray(at)
        at = np.flatnonzero(at) if at.dtype == bool else np.where(at < 0, at + len(self), at)
        first = self.offsets.searchsorted(at, "right") - 1
        return (at - self.offsets[first] + self.starts[first] if self.second else first).astype(np.int32)

    def __iter__(self) -> Iterator[int]:
        size = len(self.starts)
        for first, start in enumerate(self.starts.tolist()):
            yield from range(start, size) if self.second else [first] * (size - start)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[np.int32]:
        items = np.arange(len(self.starts), dtype=np.int32)
        return (
            np.concatenate([items[i:] for i in self.starts]) if self.second else items.repeat(self.counts())
        )

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __cache_key__(self) -> object:
        return self.starts, self.second


@dataclass(frozen=True, eq=False)
class Indexed(Sequence[T]):
    """The sequence of `items[i]` for each `i` in `rows`. It costs four bytes a row."""

    items: Sequence[T]
    rows: Any
    """An array of whole numbers, or a `Triangle`."""
    dense: bool = False
    """Whether it is known that `compact` has nothing to take out."""

    @staticmethod
    def of(values: Iterable[U]) -> Indexed[U]:
        if isinstance(values, Indexed):
            return values
        numbers = defaultdict[U, int](count().__next__)
        rows = np.fromiter(map(numbers.__getitem__, values), np.int32)
        return Indexed(list(numbers), rows, dense=True)

    def map(self, fn: Callable[[T], U]) -> Indexed[U]:
        """Apply `fn` once to each item."""
        return Indexed([fn(item) for item in self.items], self.rows, self.dense)

    def array(self, fn: Callable[[T], Any], dtype: Any = bool) -> NDArray[Any]:
        """`fn` of each row, as an array."""
        return _looked_up(np.fromiter(map(fn, self.items), dtype), self.rows)

    def compact(self) -> Indexed[T]:
        """The same sequence, without the items that no row names."""
        if self.dense:
            return self
        used = self.counts() > 0
        if used.all():
            return Indexed(self.items, self.rows, dense=True)
        return Indexed(
            [self.items[i] for i in np.flatnonzero(used).tolist()],
            _looked_up(used.cumsum(dtype=np.int32) - 1, self.rows),
            dense=True,
        )

    def counts(self) -> NDArray[np.int64]:
        """How many rows name each item."""
        if isinstance(self.rows, Triangle):
            return self.rows.counts()
        blocks = np.array_split(self.rows, 1 + len(self) // max(2**17, len(self.items)))
        return np.asarray(sum(np.bincount(block, minlength=len(self.items)) for block in blocks))

    @property
    def stored(self) -> NDArray[np.int32]:
        """The array that the rows come down to, for a digest or a file."""
        return np.ascontiguousarray(
            self.rows.starts if isinstance(self.rows, Triangle) else self.rows, np.int32
        )

    def __getitem__(self, at: Any) -> Any:
        return (
            self.items[self.rows[at]]
            if isinstance(at, int | np.integer)
            else Indexed(self.items, self.rows[at])
        )

    def __iter__(self) -> Iterator[T]:
        return map(self.items.__getitem__, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


def _looked_up(table: NDArray[Any], rows: Any) -> NDArray[Any]:
    """`table[rows]`, in blocks, which is three times as fast."""
    rows = np.asarray(rows)
    found = np.empty(len(rows), table.dtype)
    for start in range(0, len(rows), 2**16):
        found[start : start + 2**16] = table.take(rows[start : start + 2**16])
    return found


def distinct(values: Sequence[T]) -> Sequence[T]:
    """For a loop that need not meet an item twice."""
    return values.compact().items if isinstance(values, Indexed) else values
