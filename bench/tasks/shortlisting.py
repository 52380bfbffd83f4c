"""Searching a gallery that is too large for a matrix of scores. Like `matching`, it joins a fold's cache key.

A place is an entry's number in the gallery: first the enrolled people, then the distractors. The method and
the index get the gallery shuffled, and a position is a number in that order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..contracts.embedding import EmbeddingMethod, inherits
from ..contracts.index import BuiltIndex, Index, InnerProduct
from ..progress import chunks
from .large_gallery import Gallery, encode_gallery
from .matching import CHUNK, Scored, keep_templates, shuffled

if TYPE_CHECKING:
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet

RIVALS = 20
"""How many of the best other people are kept for each probe."""
HITS_KEPT, BEST_KEPT = "index_hits_kept", "index_best_kept"
_BLOCK_TRIALS, _BLOCK_COLUMNS, _VECTORS_AT_ONCE = 2**26, 2**13, 2**13
_FEWEST_TO_SCAN = 20_000_000
"""Fewer trials are scored sooner than the kernel is loaded."""


class Found(NamedTuple):
    """For each probe, its mate and then its best rivals. An empty entry is -1, with the score NaN."""

    entries: NDArray[np.integer]
    scores: NDArray[np.floating]
    ranks: NDArray[np.float64]
    """Of the mate; +inf if it has no score."""


@dataclass(frozen=True)
class Search:
    """Takes the place of a task's `run`. Its `Scored.details` are the places and the ranks."""

    mates: NDArray[np.intp]
    """Each probe's place, or -1. They choose what is kept of the scores, and no plugin learns of them."""
    distractors: Sequence[ClipSet]
    index: Index | None

    def __call__(
        self, calls: Calls, probes: Sequence[ClipSet], references: Sequence[ClipSet], rng: np.random.Generator
    ) -> Scored:
        rows, gallery = shuffled(probes, rng), encode_gallery(calls, references, self.distractors, rng)
        built = None if self.index is None else _build(calls, self.index, gallery, int(rng.integers(2**32)))
        places = np.full((len(probes), 1 + RIVALS), -1, np.int32)
        scored, ranks = Scored(np.full(places.shape, np.nan, np.float32)), np.full(len(probes), np.inf)
        is_exact_hit, has_best = np.zeros((2, len(probes)), bool)
        size = _VECTORS_AT_ONCE if gallery.holds_vectors else CHUNK
        for chunk in map(list, chunks(rows, size, "searching")):
            templates = calls.encode([probes[i] for i in chunk])
            mates = np.where(self.mates[chunk] < 0, -1, gallery.positions[self.mates[chunk]])
            if built is None:
                found = _exactly(calls, templates, gallery, mates)
            else:
                found, candidates = _by_index(calls, built, templates, gallery, mates)
                exact = _for_comparison(calls, templates, gallery, mates)
                is_exact_hit[chunk] = exact.ranks == 1
                best = np.where(exact.ranks == 1, exact.entries[:, 0], exact.entries[:, 1])
                has_best[chunk] = (candidates == best[:, None]).any(axis=1)
            scored.scores = scored.scores.astype(np.result_type(scored.scores, found.scores), copy=False)
            scored.scores[chunk], ranks[chunk] = found.scores, found.ranks
            places[chunk] = np.where(found.entries < 0, -1, gallery.places[found.entries])
            keep_templates(calls, scored, templates)
        places[:, 0], scored.details = self.mates, (places, ranks)
        if built is not None:
            hits, mated = np.count_nonzero(is_exact_hit), np.count_nonzero(self.mates >= 0)
            scored.figures = {"exact_rank_1": float(hits / mated), "index_bytes": built.size}
            for name, kept in ((HITS_KEPT, ranks[is_exact_hit] == 1), (BEST_KEPT, has_best[rows])):
                if len(kept):
                    scored.figures[name] = float(kept.mean())
        return scored


def _rows_a_block(gallery: Gallery) -> int:
    return max(1, min(CHUNK, _BLOCK_TRIALS // len(gallery.places)))


def _exactly(calls: Calls, probes: list[Any], gallery: Gallery, mates: NDArray[np.intp]) -> Found:
    trials, templates = len(probes) * len(gallery.places), gallery.templates
    if gallery.holds_vectors and templates.dtype == np.float32 and trials >= _FEWEST_TO_SCAN:
        from ..indexes.scan import scan  # slow to import

        vectors, euclidean = np.array(probes), cast(EmbeddingMethod, calls.method).euclidean
        scan(vectors[:1], templates[:1], np.array([-1]), RIVALS, euclidean)  # Loading it is not scoring.
        with calls.meter.matching(trials):
            entries, scores, ahead = scan(vectors, templates, mates, RIVALS, euclidean)
        return Found(entries, scores, np.where(mates < 0, np.inf, ahead + 1.0))
    if len(probes) > (step := _rows_a_block(gallery)):
        starts = range(0, len(probes), step)
        return _joined(
            [_exactly(calls, probes[at : at + step], gallery, mates[at : at + step]) for at in starts]
        )
    step = len(templates) if calls.method.needs_gallery else _BLOCK_COLUMNS
    blocks = [calls.score(probes, templates[at : at + step]) for at in range(0, len(templates), step)]
    everyone, step = np.arange(len(templates)), max(1, 2**20 // len(templates))
    parts = []
    for start in range(0, len(probes), step):
        scores = np.concatenate([block[start : start + step] for block in blocks], axis=1)
        parts.append(
            _shortlists(scores, np.broadcast_to(everyone, scores.shape), mates[start : start + step])
        )
    return _joined(parts)


def _joined(parts: Sequence[Found]) -> Found:
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


def _for_comparison(calls: Calls, probes: list[Any], gallery: Gallery, mates: NDArray[np.intp]) -> Found:
    """The exact answers. Their time is no part of the index's."""
    meter = calls.meter
    with meter.stage("exact_search"):
        calls.meter = type(meter)()
        try:
            return _exactly(calls, probes, gallery, mates)
        finally:
            calls.meter = meter


def _shortlists(scores: NDArray[np.floating], entries: NDArray[Any], mates: NDArray[np.intp]) -> Found:
    """Of each probe's scores with some entries. One of -1 is none. The mate loses a tie."""
    is_mate = (entries == mates[:, None]) & (entries >= 0)
    own = np.fmax.reduce(np.where(is_mate, scores, np.nan), axis=1)
    rivals = np.where(is_mate | (entries < 0), -np.inf, scores)
    ranks = np.where(np.isnan(own), np.inf, 1.0 + np.count_nonzero(rivals >= own[:, None], axis=1))
    count = min(RIVALS, rivals.shape[1])
    best = np.argpartition(-rivals, count - 1, axis=1)[:, :count]
    best_scores, best_entries = (np.take_along_axis(array, best, 1) for array in (rivals, entries))
    falling = np.lexsort((best_entries, -best_scores))
    found = Found(
        np.full((len(own), 1 + RIVALS), -1), np.full((len(own), 1 + RIVALS), -np.inf, own.dtype), ranks
    )
    found.entries[:, 0], found.scores[:, 0] = mates, own
    found.entries[:, 1 : 1 + count] = np.take_along_axis(best_entries, falling, 1)
    found.scores[:, 1 : 1 + count] = np.take_along_axis(best_scores, falling, 1)
    is_empty = np.isinf(found.scores)
    found.entries[is_empty], found.scores[is_empty] = -1, np.nan
    return found


def _build(calls: Calls, index: Index, gallery: Gallery, seed: int) -> BuiltIndex:
    offsets: NDArray[np.floating]
    with calls.meter.stage("index"):
        if gallery.holds_vectors:
            vectors, offsets = gallery.templates, np.zeros(len(gallery.places))
            if cast(EmbeddingMethod, calls.method).euclidean:
                offsets = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64) / -2
        else:
            vectors, offsets = cast(InnerProduct, calls.method).reference_vectors(gallery.templates)
            shape = (len(gallery.places), *np.shape(vectors)[-1:])
            vectors = calls.checked("reference_vectors", vectors, shape, "a vector a reference")
            offsets = calls.checked("reference_vectors", offsets, shape[:1], "an offset a reference")
        return index.build(np.asarray(vectors, np.float32), offsets, seed)


def _by_index(
    calls: Calls, built: BuiltIndex, probes: list[Any], gallery: Gallery, mates: NDArray[np.intp]
) -> tuple[Found, NDArray[np.int64]]:
    """The method scores the index's candidates, which are returned too. A mate outside them has no score."""
    method, templates = calls.method, gallery.templates
    with calls.meter.matching(len(probes) * len(templates)):
        if gallery.holds_vectors:
            vectors = np.array(probes)
        else:
            answer = cast(InnerProduct, method).probe_vectors(probes)
            shape = (len(probes), *np.shape(answer)[-1:])
            vectors = calls.checked("probe_vectors", answer, shape, "a vector a probe")
        candidates = built.candidates(np.asarray(vectors, np.float32))
        (rows, columns), parts = np.nonzero(candidates >= 0), [np.empty(0, np.float32)]
        for start in range(0, len(rows), CHUNK):
            ours = rows[start : start + CHUNK]
            theirs = candidates[ours, columns[start : start + CHUNK]]
            if gallery.holds_vectors and inherits(method, "score_pairs"):
                answer = method.score_pairs(cast(Any, vectors[ours]), templates[theirs])
            else:
                answer = method.score_pairs([probes[i] for i in ours], [templates[i] for i in theirs])
            parts.append(calls.checked("score_pairs", answer, ours.shape, "one score a pair"))
        listed = np.concatenate(parts)
        scores = np.zeros(candidates.shape, listed.dtype)
        scores[rows, columns] = listed
        return _shortlists(scores, candidates, mates), candidates
