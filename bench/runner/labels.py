"""Step 6: putting names and labels back on a fold's scores."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ..contracts.indexed import Indexed, Triangle
from ..contracts.protocol import Fold
from ..contracts.scores import FoldScores
from .clips import Clips
from .fold import RawScores

_BLOCK = 2**16


def label(number: int, fold: Fold, raw: RawScores, clips: Clips) -> FoldScores:
    if raw.rows is None:
        return labelled(number, fold, raw.scores)
    numbers = [[n for clip in clips.of(entry) for n in clip.numbers] for entry in fold.probes]
    frames = [
        replace(fold.probes[i], id=fold.probes[i].id + ("" if at is None else f"#{numbers[i][at]}"))
        for i, at in raw.rows
    ]
    return labelled(number, replace(fold, probes=frames), raw.scores)


def labelled(number: int, fold: Fold, scores: NDArray[np.floating]) -> FoldScores:
    if fold.same is not None:
        sides = [Indexed.of(side).compact() for side in (fold.probes, fold.references)]
        first, people, second, others = (
            side.map(attrgetter(key)) for side in sides for key in ("id", "person")
        )
        same = np.asarray(fold.same)
        return FoldScores(number, first, people, second, _agreeing(people, others, same), scores, same)
    ids, names = [entry.id for entry in fold.probes], [entry.person for entry in fold.probes]
    column = {entry.person: i for i, entry in enumerate(fold.references)}
    labels = np.array([column.get(name, -1) for name in names])[:, None] == np.arange(len(column))
    return FoldScores(number, ids, names, [e.id for e in fold.references], list(column), scores, labels)


def _agreeing(probes: Indexed[str], references: Indexed[str], same: np.ndarray) -> Sequence[str]:
    """Other tools tell a pair's class from its two names, so these must agree with a corrected label."""
    if isinstance(probes.rows, Triangle):
        return references
    numbers: dict[str, int] = {}
    first, second = (
        np.array([numbers.setdefault(name, len(numbers)) for name in side.items])
        for side in (probes, references)
    )
    named_alike = np.empty(len(same), bool)
    for start in range(0, len(same), _BLOCK):
        part = slice(start, start + _BLOCK)
        named_alike[part] = first.take(probes.rows[part]) == second.take(references.rows[part])
    wrong = np.flatnonzero(named_alike != same)
    if not len(wrong):
        return references
    mended = Indexed.of(probes[i] + ("" if same[i] else " (another)") for i in wrong)
    rows = references.rows.copy()
    rows[wrong] = mended.rows + len(references.items)
    return Indexed([*references.items, *mended.items], rows)
