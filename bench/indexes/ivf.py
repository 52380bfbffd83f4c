"""An inverted file, on FAISS.

K-means divides the gallery into lists, and a probe meets only the entries of its nearest lists, as codes of
two bits a number. An entry is in several lists, which finds more mates for the same number of codes read.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..contracts.index import BuiltIndex, Floats, Index
from ..contracts.registration import register
from ..errors import InputError, Unavailable
from ..parallel import map_threads

LEAST_ENTRIES = 64
_FEWEST_SEARCHED, _SEARCHED_ONE_IN = 16, 40
_NARROW = 32
"""Vectors of so few numbers get four bits a number, or too many entries would have one code."""
_TRAINING_A_LIST, _LEAST_TRAINING, _STEPS = 32, 4096, 5
_ENTRIES_AT_ONCE, _PROBES_AT_ONCE = 2**14, 1024


@register("ivf")
@dataclass(eq=False, kw_only=True)
class Ivf(Index):
    """Score only the candidates that an inverted file finds. It needs the extra `faiss`.

    Args:
        lists: How many lists the gallery is divided into; null for twice the square root of its size.
        searched: How many lists a probe is sought in; null for one in 40, and at least 16. More are slower,
            and keep more of the exact answers.
        copies: How many lists each entry is in.
        candidates: The most entries of those lists, the best by their codes, that the method then scores.
    """

    lists: Annotated[int, Field(ge=1, le=2**20)] | None = None
    searched: Annotated[int, Field(ge=1, le=2**20)] | None = None
    copies: Annotated[int, Field(ge=1, le=16)] = 8
    candidates: Annotated[int, Field(ge=1, le=4096)] = 21

    def check(self, entries: int) -> None:
        if find_spec("faiss") is None:
            raise Unavailable("index=ivf needs FAISS. Install it with: pip install faiss-cpu")
        if entries < LEAST_ENTRIES:
            raise InputError(
                f"index=ivf: the gallery has {entries} people, and an index needs at least {LEAST_ENTRIES}. "
                "Add distractors, or use index=exact"
            )
        lists = self._lists_for(entries)
        if lists > entries:
            raise InputError(f"index.lists={lists}: the gallery has only {entries:,} people to put in them")
        for name, value in (("searched", self.searched), ("copies", self.copies)):
            if value is not None and value > lists:
                raise InputError(f"index.{name}={value}: there are only {lists:,} lists (index.lists)")

    def build(self, vectors: Floats, offsets: NDArray[np.floating], seed: int) -> BuiltIndex:
        self.check(len(vectors))
        import faiss

        rng, lists = np.random.default_rng(seed), self._lists_for(len(vectors))
        space = _Space(vectors, offsets, rng)
        # Equal codes are told apart by their order, which must not favour the first entries.
        order = rng.permutation(len(vectors))
        centres = faiss.IndexFlatL2(space.width)
        nibbles = space.width if space.width <= _NARROW else space.width // 2
        index: Any = faiss.IndexIVFPQ(centres, space.width, lists, nibbles, 4)
        index.by_residual = False
        for clustering in (index.cp, index.pq.cp):
            clustering.min_points_per_centroid, clustering.seed = 1, int(rng.integers(2**31))
        index.cp.niter = _STEPS
        with _one_thread():
            index.train(space.of_entries(order[: max(_LEAST_TRAINING, _TRAINING_A_LIST * lists)]))

        def file(start: int) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
            points = space.of_entries(order[start : start + _ENTRIES_AT_ONCE])
            with _one_thread():
                return centres.search(points, self.copies)[1].astype(np.int32), index.pq.compute_codes(points)

        filed = map_threads(file, range(0, len(order), _ENTRIES_AT_ONCE))
        homes, codes = (np.concatenate(parts) for parts in zip(*filed, strict=True))
        del filed
        members = np.argsort(homes, axis=None, kind="stable") // self.copies
        for number, own in enumerate(np.split(members, np.bincount(homes.ravel()).cumsum()[:-1])):
            if len(own):
                places, its_codes = order[own].astype(np.int64), codes[own]
                index.invlists.add_entries(number, len(own), *map(faiss.swig_ptr, (places, its_codes)))
        index.ntotal = homes.size
        with _one_thread():
            packed = faiss.IndexIVFPQFastScan(index)
        packed.orig_invlists = None
        packed.nprobe = self.searched or min(lists, max(_FEWEST_SEARCHED, lists // _SEARCHED_ONE_IN))
        size = homes.size * (codes.shape[1] + 8) + 4 * lists * space.width
        # The more lists are searched, the more often an entry is met in several of them.
        asked = math.ceil(self.candidates * (1 + (self.copies - 1) * math.sqrt(packed.nprobe / lists)))
        return _InvertedFile(packed, centres, space.projection(), asked, self.candidates, size)

    def _lists_for(self, entries: int) -> int:
        return self.lists or round(2 * math.sqrt(entries))


class _Space:
    """Points whose distances order the entries as their products and offsets do.

    p · r + offset is −|p − r|² / 2 and a constant, once r has one more number, whose square makes up the
    difference, and p has 0 there. A random rotation then spreads the variance evenly over the codes.
    """

    def __init__(self, vectors: Floats, offsets: NDArray[np.floating], rng: np.random.Generator) -> None:
        self._vectors = vectors
        sample = vectors[:: 1 + len(vectors) // _LEAST_TRAINING].astype(np.float64)
        self._centre, self._unit = sample.mean(axis=0), float(np.sqrt(sample.var(axis=0).sum())) or 1.0
        starts = range(0, len(vectors), _ENTRIES_AT_ONCE)
        blocks = (vectors[start : start + _ENTRIES_AT_ONCE].astype(np.float64) for start in starts)
        excess = 2 * offsets + np.concatenate([np.vecdot(block, block) for block in blocks])
        extra = np.sqrt(excess.max() - excess) / self._unit
        self._extra = extra if extra.max() > 0.01 else None
        numbers = vectors.shape[1] + (self._extra is not None)
        self.width = numbers + numbers % 2
        self._rotation = np.linalg.qr(rng.normal(size=(self.width, self.width)))[0][:numbers]

    def projection(self) -> "_Projection":
        matrix = self._rotation[: len(self._centre)] / self._unit
        return _Projection(self._centre.astype(np.float32), matrix.astype(np.float32))

    def of_entries(self, places: NDArray[np.intp]) -> Floats:
        points = self.projection()(self._vectors[places])
        if self._extra is not None:
            points += self._extra[places, None] * self._rotation[-1]
        return points


@dataclass(frozen=True)
class _Projection:
    centre: Floats
    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.centre) @ self.matrix, np.float32)


@dataclass(frozen=True)
class _InvertedFile(BuiltIndex):
    index: Any
    centres: Any
    """The index points to them, and does not keep them alive."""
    projection: _Projection
    asked: int
    kept: int
    size: int

    def candidates(self, probes: Floats) -> NDArray[np.int64]:
        def search(start: int) -> NDArray[np.int64]:
            with _one_thread():
                points = self.projection(probes[start : start + _PROBES_AT_ONCE])
                return _first_distinct(self.index.search(points, self.asked)[1], self.kept)

        starts = range(0, len(probes), _PROBES_AT_ONCE)
        return np.concatenate(map_threads(search, starts)) if len(starts) > 1 else search(0)


def _first_distinct(places: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Of each row, filled up with -1."""
    order = np.argsort(places, axis=1, kind="stable")
    rising = np.take_along_axis(places, order, 1)
    rising[:, 1:][rising[:, 1:] == rising[:, :-1]] = -1
    np.put_along_axis(places, order, rising, 1)
    return np.take_along_axis(places, np.argsort(places < 0, axis=1, kind="stable")[:, :count], 1)


@contextmanager
def _one_thread() -> Iterator[None]:
    """With more, FAISS would divide its work by their number, and its answers could depend on that."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
