"""The quality of each side of a run's genuine pairs. NaN stands for a side that has none."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.clip import Clip
from ..contracts.embedding import EmbeddingMethod
from ..contracts.method import Method
from ..contracts.quality import Quality
from ..contracts.registration import name_of
from ..errors import InputError, Unavailable, counted, some_of
from ..faces.quality import confidences_of, qualities_of_each
from ..lists import csv_headings
from ..progress import chunks
from ..runner.clips import ClipSet
from ..runner.preparing import Source
from ..runner.quality import NO_CONFIDENCES, lack
from ..runner.rehearsal import rehearsing_method, rehearsing_quality
from .attributes import attribute_rows, read_attributes
from .genuine import Genuine
from .groups import people_of
from .run_data import RunData

Floats = NDArray[np.float64]
_CLIPS_AT_ONCE = 256
_ONE_LENGTH = 0.01
"""Vectors that a network has scaled to unit length differ by less, even in bfloat16."""
_NO_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none")


def by_measure(quality: Quality, source: Source, sides: Sequence[ClipSet]) -> Floats:
    if reason := lack(quality, source.faces, source.crop):
        raise Unavailable(reason)
    clips = (clip for side in sides for clip in side)
    if "confidences" in quality.needs and all(confidences_of(clip) is None for clip in clips):
        raise Unavailable(NO_CONFIDENCES)
    with rehearsing_quality(quality, source):
        return _mean_over_frames(sides, name_of(quality), partial(qualities_of_each, quality))


def by_norm(method: Method[Any] | None, source: Source, sides: Sequence[ClipSet]) -> Floats:
    """The length of the frames' vectors, before they are pooled."""
    if method is None:
        raise Unavailable("the run's scores came with no method that could give their vectors")
    if not isinstance(method, EmbeddingMethod):
        raise Unavailable(f"{name_of(method)} does not make one vector for each frame")
    if method.learns:
        raise Unavailable(f"{name_of(method)} learns, so its vectors differ from fold to fold")
    with rehearsing_method(method, source):
        norms = _mean_over_frames(
            sides, "norm", lambda chunk: [features.norms.mean(axis=1) for features in method.features(chunk)]
        )
    if np.nanmax(norms) - np.nanmin(norms) <= _ONE_LENGTH * np.nanmax(norms):
        raise Unavailable(f"the vectors of {name_of(method)} all have one length")
    return norms


def _mean_over_frames(
    sides: Sequence[ClipSet], label: str, measure: Callable[[list[Clip]], Sequence[Floats]]
) -> Floats:
    clips, sums = {clip.key: clip for side in sides for clip in side}, dict[str, float]()
    for keys in chunks(list(clips), _CLIPS_AT_ONCE, label):
        found = measure([clips[key] for key in keys])
        sums.update(zip(keys, (float(values.sum()) for values in found), strict=True))
    means = [sum(sums[clip.key] for clip in side) / sum(map(len, side)) if side else np.nan for side in sides]
    # In single precision, so that rounding in a mean does not part faces of one quality.
    return np.array(means, np.float32).astype(np.float64)


def by_columns(path: Path, genuine: Genuine, data: RunData | None) -> tuple[dict[str, Floats], list[str]]:
    """For each column of numbers in an attribute file; and notes on all of the file that is not used.

    A template of several samples gets the mean of those that have a value.
    """
    samples = genuine.samples(data)
    people = {name: side.person for side, names in zip(genuine.sides, samples, strict=True) for name in names}
    dataset = data.source.dataset if data else None
    attributes, notes = read_attributes(path, people_of(genuine.result) | people, dataset)
    if unused := sorted({name for values in attributes.values() for name in values} - people.keys()):
        notes.append(
            f"{path}: samples in no genuine pair are left out ({len(unused):,}): {some_of(unused, 3)}."
        )
    headings = csv_headings(path, [attribute_rows(path).key])
    found, others = {}, []
    for column, values in attributes.items():
        heading = headings.get(column, column)
        numbers = {name: value for name, value in values.items() if not isinstance(value, str)}
        words = {
            name: v for name, v in values.items() if isinstance(v, str) and v.casefold() not in _NO_VALUE
        }
        if len(numbers) <= len(words):
            others.append(heading)
            continue
        for name, word in words.items():
            raise InputError(
                f"{path}: the {heading} of {name} is {word}, which is no finite number. Leave the cell "
                "empty if the quality is not known."
            )
        given = ([numbers[name] for name in names if name in numbers] for names in samples)
        found[heading] = np.array([sum(own) / len(own) if own else np.nan for own in given])
        if missing := [name for name in people if name not in numbers]:
            notes.append(
                f"{path}: it gives no {heading} for {len(missing):,} of {counted(len(people), 'sample')}: "
                f"{some_of(missing, 3)}."
            )
    if others:
        notes.append(f"{path}: columns of text, or with no values, are left out: {some_of(others)}.")
    return found, notes
