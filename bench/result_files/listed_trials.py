"""Scores that were imported without a data set: whether their file shows which trials they are of."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.indexed import Indexed, distinct
from ..contracts.result import Conditions, Result
from ..contracts.scores import FoldScores

NAMED_SOURCE = "scores"
"""`conditions.source` of a run whose file names its trials, so that `conditions.trials` tells them."""
_UNKNOWN = "unknown trials "
_DIGITS = re.compile("[0-9]+")


def has_unknown_trials(conditions: Conditions) -> bool:
    return conditions.source.startswith(_UNKNOWN)


def set_apart(result: Result, folds: Sequence[FoldScores]) -> Result:
    """If nothing shows what the run's trials are, give it a source that only its own file has.

    Equal labels show nothing: many benchmarks have ten folds of 300 genuine and 300 impostor pairs.
    """
    conditions, provenance = result.conditions, result.provenance
    if conditions.source != NAMED_SOURCE:
        return result
    if conditions.data.get("people") != "unnamed" and not (folds and _only_counted(folds)):
        return result
    # Earlier releases fused such runs, and recorded the first one's file.
    origin = provenance.data_fingerprint, provenance.config.get("method", {}).get("runs")
    source = _UNKNOWN + xxhash.xxh3_64_hexdigest(ascii(origin).encode())
    return replace(result, conditions=replace(conditions, source=source))


def _only_counted(folds: Sequence[FoldScores]) -> bool:
    """Whether the names merely count the pairs, or the rows and columns of a matrix."""
    if _have_many_patterns(f.probe_ids for f in folds) or _have_many_patterns(f.reference_ids for f in folds):
        return False
    sides = dict[str, int](), dict[str, int]()
    rows = np.concatenate([_numbered(fold.probe_ids, sides[0]) for fold in folds])
    columns = np.concatenate([_numbered(fold.reference_ids, sides[1]) for fold in folds])
    probes, references = map(len, sides)
    pairs = 1 + np.count_nonzero(np.diff(np.sort(rows * references + columns)))
    if pairs == probes == references:
        return True
    is_matrix = pairs in (probes * references, probes * (probes - 1), probes * (probes + 1) // 2)
    return is_matrix and all(map(_consecutive, sides))


def _have_many_patterns(lists: Iterable[Sequence[str]]) -> bool:
    """Genuine and impostor pairs may each have one, as in `same_7_a.jpg` and `diff_7_a.jpg`."""
    patterns = set()
    for name in chain.from_iterable(map(distinct, lists)):
        patterns.add(_DIGITS.sub("#", name))
        if len(patterns) > 2:
            return True
    return False


def _numbered(names: Sequence[str], numbers: dict[str, int]) -> NDArray[np.int64]:
    return Indexed.of(names).compact().array(lambda name: numbers.setdefault(name, len(numbers)), np.int64)


def _consecutive(names: Collection[str]) -> bool:
    numbers = {int("".join(_DIGITS.findall(name))[-18:] or 0) for name in names}
    return max(numbers) - min(numbers) + 1 == len(names)
