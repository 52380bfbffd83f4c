"""True and false alarms in uncut footage, and the thresholds that hold the false ones to a rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..contracts.scores import FoldScores, release
from ..contracts.surveillance import Watched
from .appearances import NOBODY, Appearances, BoxCounts, Flags, Followed, by_boxes, by_times
from .trails import Rows
from .verification import Floats

HOUR = 3600
RATES = (1, 10, 100)
"""In false alarms an hour."""
_BLOCK_TRIALS = 2_000_000


class Counts(NamedTuple):
    misses: int
    false_alarms: int
    unannotated: int | None
    """Those of the false alarms on no annotated face; `None` without boxes."""


@dataclass(frozen=True, eq=False)
class Alarms:
    """Each track's top candidate, set against the annotations."""

    watched: Watched
    followed: Followed
    gallery: Sequence[str]
    columns: Rows
    """Of each track's candidate in the gallery, if it has a score."""
    scores: Floats
    tied: Flags
    """Whether another person has the same score."""
    appearances: Appearances
    belonging: Rows
    """Each track's appearance."""
    boxes: BoxCounts | None

    @classmethod
    def of(cls, trials: FoldScores, watched: Watched) -> Alarms:
        followed, gallery = Followed.of(watched), list(trials.reference_people)
        columns, scores, tied = _top(trials)
        if watched.truth is not None and watched.has_boxes:
            appearances, belonging, boxes = by_boxes(watched, followed)
        else:
            (appearances, belonging), boxes = by_times(watched, followed, _named(gallery, columns)), None
        return cls(watched, followed, gallery, columns, scores, tied, appearances, belonging, boxes)

    @property
    def is_annotated(self) -> bool:
        return self.watched.truth is not None

    @property
    def hours(self) -> float:
        return math.fsum(self.followed.lengths) / HOUR

    @cached_property
    def candidates(self) -> list[str]:
        return _named(self.gallery, self.columns)

    @cached_property
    def people(self) -> list[str]:
        """Of each track, as annotated."""
        return _named(self.appearances.people, self.belonging)

    @cached_property
    def wanted(self) -> Rows:
        """The appearances of enrolled people."""
        return np.flatnonzero([person in self._enrolled for person in self.appearances.people])

    @cached_property
    def is_true(self) -> Flags:
        """Whether each track's alarm would be true."""
        agree = [ours == theirs for ours, theirs in zip(self.candidates, self.people, strict=True)]
        return np.array(agree, bool) & np.isin(self.belonging, self.wanted) & ~self.tied

    @cached_property
    def is_false(self) -> Flags:
        return ~self.is_true & (self.columns != NOBODY)

    @cached_property
    def best_true(self) -> Floats:
        """For each appearance, the highest score of a true alarm; NaN if it has none."""
        best = np.full(len(self.appearances), np.nan)
        np.fmax.at(best, self.belonging[self.is_true], self.scores[self.is_true])
        return best

    def missed(self, threshold: float | Floats) -> Flags:
        """Of each of `wanted`."""
        return ~(self.best_true[self.wanted] >= threshold)

    def counts(self, threshold: float) -> Counts:
        false = self.is_false & (self.scores >= threshold)
        unannotated = int(np.count_nonzero(false & ~self.boxes.on_annotated_face)) if self.boxes else None
        return Counts(int(self.missed(threshold).sum()), int(false.sum()), unannotated)

    def face_of(self, track: int) -> str:
        """What the annotations tell of a track whose alarm is false."""
        if self.people[track] == self.candidates[track]:
            return "a tie"
        if self.boxes is None:
            return "its candidate is not in view"
        if not self.boxes.on_annotated_face[track]:
            return "not annotated"
        return "the wrong person" if self.people[track] in self._enrolled else "a stranger"

    @cached_property
    def _enrolled(self) -> set[str]:
        return set(self.watched.enrolled)

    def threshold_at(self, rate: float) -> float | None:
        """For at most so many false alarms an hour; `None` if one would be more."""
        return threshold_for(self.scores, self.is_false, allowed(rate, self.hours))

    @property
    def lowest_rate(self) -> int | None:
        """The lowest of `RATES` that the footage resolves."""
        return next((rate for rate in RATES if self.is_annotated and allowed(rate, self.hours)), None)

    @cached_property
    def threshold(self) -> float:
        """The run's operating point: the user's, or that of `lowest_rate`, or else minus infinity."""
        if self.watched.threshold is not None:
            return self.watched.threshold
        found = self.threshold_at(self.lowest_rate) if self.lowest_rate else None
        return -math.inf if found is None else found

    def curve(self) -> tuple[Floats, Floats]:
        """Each number of false alarms an hour, with the lowest share of misses at no more than that."""
        rejected = np.sort(self.scores[self.is_false])[::-1]
        true = np.sort(self.best_true[self.wanted])
        true = true[~np.isnan(true)]
        found = np.append(len(true) - true.searchsorted(rejected, "right"), len(true))
        return np.arange(len(found)) / self.hours, 1 - found / len(self.wanted)

    def delays(self, threshold: float) -> Floats:
        """For each appearance, the seconds until a track so far would raise a true alarm; NaN if never."""
        delays, starts = np.full(len(self.appearances), np.nan), self.appearances.starts
        for row in np.flatnonzero(np.isin(self.belonging, self.wanted) & ~self.tied).tolist():
            track, appearance = self.watched.tracks[row], self.belonging[row]
            frames = [
                frame
                for frame, candidate, score in track.guesses
                if candidate == self.people[row] and score >= threshold
            ]
            if frames:
                delay = self.watched.recordings[track.path].times[min(frames)] - starts[appearance]
                delays[appearance] = np.fmin(delays[appearance], max(delay, 0))
        return delays

    @cached_property
    def track_counts(self) -> Rows:
        """Of each appearance."""
        return np.bincount(self.belonging[self.belonging != NOBODY], minlength=len(self.appearances))


@dataclass(frozen=True)
class FootageScores(FoldScores):
    """Tracks × gallery, with all else that the figures of uncut footage come from."""

    alarms: Alarms

    @classmethod
    def of(cls, trials: FoldScores, watched: Watched) -> FootageScores:
        """With each track's annotated person, and the labels that follow."""
        if list(trials.probe_ids) != [track.id for track in watched.tracks]:
            raise ValueError("the scores are not those of the tracks")
        alarms, labels = Alarms.of(trials, watched), np.zeros(trials.scores.shape, bool)
        columns = {person: column for column, person in enumerate(alarms.gallery)}
        rows = np.flatnonzero(np.isin(alarms.belonging, alarms.wanted))
        labels[rows, [columns[alarms.people[row]] for row in rows.tolist()]] = True
        references = trials.reference_ids, trials.reference_people
        return cls(trials.fold, trials.probe_ids, alarms.people, *references, trials.scores, labels, alarms)


def alarms_of(trials: FoldScores) -> Alarms:
    if not isinstance(trials, FootageScores):
        raise ValueError("scores alone do not say where and when their tracks are")
    return trials.alarms


def allowed(rate: float, hours: float) -> int:
    """The most false alarms that stay within a rate."""
    return math.floor(min(rate * hours, 1e18) + 1e-9)


def threshold_for(scores: Floats, is_false: Flags, most: int) -> float | None:
    """A short number that lets through all that can be with `most` false alarms; `None` if that is none."""
    if most < 1:
        return None
    false = np.sort(scores[is_false])
    if len(false) <= most:
        return -math.inf
    rejected = float(false[-most - 1])
    ceiling = scores[scores > rejected].min(initial=math.inf)
    for digits in range(4, 17):
        context = Context(digits, ROUND_FLOOR)
        short = float(context.next_plus(context.create_decimal_from_float(rejected)))
        if rejected < short <= ceiling:
            return short
    return math.nextafter(rejected, math.inf)


def _top(trials: FoldScores) -> tuple[Rows, Floats, Flags]:
    """Each row's first highest column, its score, and whether another column has that too."""
    count, people = trials.scores.shape
    columns, scores, tied = np.empty(count, np.int64), np.empty(count), np.empty(count, bool)
    step = max(1, _BLOCK_TRIALS // people)
    for rows in (slice(start, start + step) for start in range(0, count, step)):
        scores[rows] = top = np.fmax.reduce(trials.scores[rows], axis=1)
        is_top = trials.scores[rows] == top[:, None]
        columns[rows], tied[rows] = is_top.argmax(axis=1), np.count_nonzero(is_top, axis=1) > 1
        release(trials.scores)
    return np.where(np.isnan(scores), NOBODY, columns), scores, tied


def _named(names: Sequence[str], rows: Rows) -> list[str]:
    return ["" if row == NOBODY else names[row] for row in rows.tolist()]
