"""From the names in a list of pairs to a data set's samples."""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from bench import Sample
from bench.contracts.dataset import Pairs
from bench.contracts.indexed import Indexed

FOR_A_PART = "For a part of the data set, use protocol.splits=drawn"
UNNAMED = {"people": "unnamed"}
"""The condition of a data set whose people are known only through its genuine pairs."""


class ListedPair(NamedTuple):
    where: str
    first: str
    second: str
    same: bool


@dataclass(frozen=True)
class PairList:
    names: Mapping[str, str]
    """Each name, with the place that first has it."""
    rows: NDArray[np.int32]
    """n × 2 positions in `names`."""
    same: NDArray[np.bool_]
    folds: NDArray[np.int64]
    notes: Sequence[str] = ()

    @staticmethod
    def of(pairs: Iterable[ListedPair]) -> PairList:
        numbers, places, cells, alone = dict[str, int](), dict[str, str](), array("i"), []
        for where, first, second, same in pairs:
            for name in (first, second):
                places.setdefault(name, where)
                cells.append(numbers.setdefault(name, len(numbers)))
            cells.append(same)
            if first == second:
                alone.append(f"{first} ({where.rpartition(', ')[2]})")
        table = np.array(cells, np.int32).reshape(-1, 3)
        notes = [f"Pairs of an image with itself: {len(alone):,}, such as {alone[0]}."] if alone else []
        return PairList(places, table[:, :2], table[:, 2] == 1, np.zeros(len(table), np.int64), notes)

    @staticmethod
    def of_folds(folds: Sequence[Sequence[ListedPair]]) -> PairList:
        return replace(
            PairList.of(chain(*folds)), folds=np.repeat(np.arange(len(folds)), list(map(len, folds)))
        )

    def blocks(self, samples: Sequence[Sample]) -> list[Pairs]:
        """`samples` has one for each name."""
        order = np.argsort(self.folds, kind="stable")
        return [
            Pairs(Indexed(samples, self.rows[at, 0]), Indexed(samples, self.rows[at, 1]), self.same[at], at)
            for at in np.split(order, np.bincount(self.folds).cumsum()[:-1])
        ]


def linked(count: int, *links: NDArray[Any]) -> list[int]:
    """The connected component of each item, numbered from 1, given rows that each link two items."""
    first, second = np.concatenate(links).T
    graph = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return (scipy.sparse.csgraph.connected_components(graph, directed=False)[1] + 1).tolist()


def repeats(keys: Iterable[object]) -> NDArray[np.intp]:
    """For `linked`: each position, beside the first that has the same key."""
    first: dict[object, int] = {}
    return np.array([(i, first.setdefault(key, i)) for i, key in enumerate(keys)], np.intp).reshape(-1, 2)


def list_digest(folds: Sequence[Sequence[ListedPair]] | Sequence[Pairs]) -> str:
    """A digest of the list's pairs, whatever its format. It tells a published list from an altered copy."""
    if sum(map(len, folds)) > 100_000:
        return ""
    content = [
        sorted(
            (*sorted(str(getattr(side, "id", side)).lower() for side in (p.first, p.second)), p.same)
            for p in fold
        )
        for fold in folds
    ]
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]
