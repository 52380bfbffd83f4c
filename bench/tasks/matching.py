"""How the built-in tasks score a fold's trials. Of all their code, only this joins a fold's cache key.

A trial with an empty set of clips, in which no face was found, gets NaN.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.clip import Clip
from ..contracts.embedding import averages_stored, inherits
from ..contracts.indexed import Indexed, Triangle
from ..contracts.method import overrides
from ..progress import chunks

if TYPE_CHECKING:
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet

CHUNK = 512
"""Templates to a call of `encode_many`, and probes or pairs to a call that scores."""
TEMPLATE_BUDGET = 512 * 2**20
"""The most bytes of templates that are kept in case they are wanted again."""
_FRAME_CLIPS = 16
_BLOCK_TRIALS = 8_000_000
_LONG_LIST, _MOST_CELLS_A_PAIR = 100_000, 200
"""From 100,000 pairs of embeddings, a kernel scores them, unless their matrix has over 200 cells a pair."""


@dataclass
class Scored:
    """What a task's `run` returns."""

    scores: NDArray[np.floating]
    probe_templates: list[Any] = field(default_factory=list)
    """For the method's diagnostics."""
    rows: list[tuple[int, int | None]] | None = None
    """If the rows are frames: each one's probe, and its position in that or `None` for no face."""
    figures: dict[str, float] = field(default_factory=dict)
    details: Any = None
    """Anything else that the cache is to keep with the scores."""


def score_pairs(
    calls: Calls, probes: Sequence[ClipSet], references: Sequence[ClipSet], rng: np.random.Generator
) -> Scored:
    """Score listed pairs. Lists put genuine pairs first and a pair's clips side by side: hide both."""
    left, right = Indexed.of(probes), Indexed.of(references)
    if isinstance(left.rows, Triangle):
        return _score_triangle(calls, left.items, right.items, left.rows, rng)
    plain = inherits(calls.method, "score", "score_pairs")
    if plain and len(left) >= max(_LONG_LIST, len(left.items) * len(right.items) / _MOST_CELLS_A_PAIR):
        return _score_long_list(calls, left, right, rng)
    order = rng.permutation(len(left))
    order = order[(left.array(bool) & right.array(bool))[order]]
    clip_sets = [*left.items, *right.items]
    sides = np.concatenate([left.rows[order], right.rows[order] + len(left.items)])
    mixed = sides[rng.permutation(len(sides))]
    needed = mixed[np.sort(np.unique(mixed, return_index=True)[1])].tolist()
    templates = dict(zip(needed, calls.encode([clip_sets[i] for i in needed]), strict=True))
    first, second = (Indexed(templates, rows) for rows in np.split(sides, 2))  # type: ignore[arg-type,var-annotated]
    scores = np.full(len(left), np.nan)
    for chunk in chunks(range(len(order)), CHUNK, "scoring"):
        part = slice(chunk[0], chunk[-1] + 1)
        scores[order[part]] = calls.score_pairs(first[part], second[part])
    return Scored(scores, list(first) if overrides(calls.method, "diagnostics") else [])


def _score_triangle(
    calls: Calls,
    probes: Sequence[ClipSet],
    references: Sequence[ClipSet],
    pairs: Triangle,
    rng: np.random.Generator,
) -> Scored:
    templates, scored = _templates(calls, probes, rng), Scored(np.zeros(len(pairs), np.float32))
    others = templates if probes == references else _templates(calls, references, rng)
    for rows in chunks(range(len(templates)), _rows_a_block(len(templates)), "scoring"):
        first = int(pairs.starts[rows[0]])
        block = _block(calls, scored, [templates[i] for i in rows], others[first:], rng)
        for i, row in zip(rows, block, strict=True):
            scored.scores[pairs.offsets[i] : pairs.offsets[i + 1]] = row[pairs.starts[i] - first :]
    return scored


def _score_long_list(
    calls: Calls, left: Indexed[ClipSet], right: Indexed[ClipSet], rng: np.random.Generator
) -> Scored:
    """For an embedding's own `score`, from which no order need be hidden."""
    from .listed_scores import listed_scores

    ours, theirs = (_templates(calls, side.items, rng) for side in (left, right))
    found = [template for template in ours if template is not None]
    blank = np.full(np.shape(found[0]), np.nan, np.float32)
    both = np.array([blank if template is None else template for template in (*ours, *theirs)])
    first, second = np.split(both if both.dtype == np.float32 else both.astype(np.float64), [len(ours)])
    with calls.meter.matching(len(left)):
        scored = Scored(listed_scores(first, second, left.rows, right.rows, calls.method.euclidean))  # type: ignore[attr-defined]
    keep_templates(calls, scored, found)
    return scored


def _rows_a_block(columns: int) -> int:
    return max(1, min(CHUNK, _BLOCK_TRIALS // columns))


def _templates(calls: Calls, clip_sets: Sequence[ClipSet], rng: np.random.Generator) -> list[Any]:
    """`None` for a failure to acquire."""
    order = shuffled(clip_sets, rng)
    if averages_stored(calls.method, clip_sets):  # There is nobody to hide the order from.
        order.sort()
    made = dict(zip(order, calls.encode([clip_sets[i] for i in order]), strict=True))
    return [made.get(i) for i in range(len(clip_sets))]


def _block(
    calls: Calls, scored: Scored, probes: list[Any], references: list[Any], rng: np.random.Generator
) -> Any:
    """Their matrix. The method gets both sides shuffled, since neighbours are often one person's."""
    rows, columns = (shuffled([t is not None for t in side], rng) for side in (probes, references))
    if not rows or not columns:
        return np.full((len(probes), len(references)), np.nan, np.float32)
    shuffled_probes = [probes[i] for i in rows]
    found = calls.score(shuffled_probes, [references[i] for i in columns])
    scored.scores = scored.scores.astype(np.result_type(scored.scores, found), copy=False)
    keep_templates(calls, scored, shuffled_probes)
    for axis, (order, side) in enumerate(((rows, probes), (columns, references))):
        places = np.zeros(len(side), np.intp)
        places[order] = np.arange(len(order))
        found = found.take(places, axis)
        found.swapaxes(0, axis)[[template is None for template in side]] = np.nan
    return found


def score_matrix(
    calls: Calls, probes: Sequence[ClipSet], references: Sequence[ClipSet], rng: np.random.Generator
) -> Scored:
    """Score every probe against every reference, holding only a chunk of probe templates at a time."""
    rows, columns = shuffled(probes, rng), shuffled(references, rng)
    gallery = calls.encode([references[i] for i in columns], "encoding the gallery")
    scored = Scored(np.full((len(probes), len(references)), np.nan, np.float32))
    for chunk in chunks(rows if columns else [], CHUNK, "searching"):
        templates = calls.encode([probes[i] for i in chunk])
        block = calls.score(templates, gallery)
        scored.scores = scored.scores.astype(np.result_type(scored.scores, block), copy=False)
        scored.scores[np.ix_(chunk, columns)] = block
        keep_templates(calls, scored, templates)
    return scored


def score_frames(
    calls: Calls, probes: Sequence[ClipSet], references: Sequence[ClipSet], rng: np.random.Generator
) -> Scored:
    """Score each kept probe frame against each reference, by the best of that reference's kept frames."""
    columns = shuffled(references, rng)
    gallery: list[Any] = []
    starts: dict[int, int] = {}
    for chunk in chunks(_clips_of(references, columns), _FRAME_CLIPS, "encoding the gallery"):
        for (owner, _), frames in zip(chunk, calls.encode_frames([c for _, c in chunk]), strict=True):
            starts.setdefault(owner, len(gallery))
            gallery += list(frames.templates)

    scored = Scored(np.empty(0))
    rows: list[tuple[int, int | None]] = [(i, None) for i, clips in enumerate(probes) if not clips]
    blocks = [np.full((len(rows), len(references)), np.nan)]
    for chunk in chunks(_clips_of(probes, shuffled(probes, rng)), _FRAME_CLIPS, "searching"):
        templates: list[Any] = []
        for (owner, _), frames in zip(chunk, calls.encode_frames([c for _, c in chunk]), strict=True):
            rows += [(owner, int(position)) for position in frames.positions]
            templates += list(frames.templates)
        block = np.full((len(templates), len(references)), np.nan)
        for start in range(0, len(templates) if gallery else 0, CHUNK):
            nearest = calls.score(templates[start : start + CHUNK], gallery)
            block[start : start + CHUNK, columns] = np.maximum.reduceat(
                nearest, list(starts.values()), axis=1
            )
        blocks.append(block)
        keep_templates(calls, scored, templates)

    order = sorted(range(len(rows)), key=lambda i: rows[i][0])
    scored.scores, scored.rows = np.concatenate(blocks)[order], [rows[i] for i in order]
    total = sum(sum(map(len, clips)) or 1 for clips in probes)
    scored.figures = {
        "frames_total": total,
        "frames_kept_share": len(rows) / total,
        "gallery_frames": len(gallery),
    }
    return scored


def shuffled(clip_sets: Sequence[object], rng: np.random.Generator) -> list[int]:
    return [i for i in rng.permutation(len(clip_sets)).tolist() if clip_sets[i]]


def _clips_of(clip_sets: Sequence[ClipSet], order: Sequence[int]) -> list[tuple[int, Clip]]:
    return [(i, clip) for i in order for clip in clip_sets[i]]


def keep_templates(calls: Calls, scored: Scored, templates: Sequence[Any]) -> None:
    """Hold probe templates for the method's diagnostics, while they fit the budget."""
    if overrides(calls.method, "diagnostics"):
        size = calls.method.template_bytes(templates[0])
        if len(scored.probe_templates) * size < TEMPLATE_BUDGET:
            scored.probe_templates += templates
