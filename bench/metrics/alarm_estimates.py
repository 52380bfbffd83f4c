"""How sure the figures of uncut footage are: estimates over people, and thresholds tried on other footage."""

import math
from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np

from .alarms import HOUR, Alarms, Counts, allowed, threshold_for
from .appearances import NOBODY, Flags
from .statistics import Estimate, Numbers, gallery_influence, jackknife

STRETCHES = 10
_REACH = 4
_DISTRACTOR_GROUPS = 4096


def appearance_estimate(alarms: Alarms, counted: Flags) -> Estimate:
    """The share of the enrolled people's appearances that are `counted`."""
    who = _numbers(alarms, [alarms.appearances.people[row] for row in alarms.wanted.tolist()])
    people = len(alarms.watched.enrolled) + _DISTRACTOR_GROUPS
    estimate = jackknife(np.full(len(who), 1 / len(who)), counted, who, who, people)
    return replace(estimate, people=len(np.unique(who)))


def miss_estimate(alarms: Alarms, rate: float) -> Estimate:
    """FNIR at a rate that the footage resolves, with the leeway of its threshold.

    Each false alarm raises the threshold, and costs misses by the curve's slope on a log axis. It is counted
    under the person whom it names, since a stranger who comes back is taken for the same person again.
    """
    most, threshold = allowed(rate, alarms.hours), alarms.threshold_at(rate)
    assert threshold is not None
    estimate, misses = appearance_estimate(alarms, alarms.missed(threshold)), alarms.curve()[1]
    false = np.flatnonzero(alarms.is_false)
    # The highest false score that is rejected sets the threshold, so it is one of them.
    setters = false[np.argsort(-alarms.scores[false], kind="stable")[: most + 1]]
    if not len(setters):
        return estimate
    strict, lax = math.ceil(len(setters) / _REACH), _REACH * len(setters)
    slope = (misses[strict - 1] - misses[min(lax, len(misses)) - 1]) / math.log(lax / strict)
    named = _numbers(alarms, [alarms.candidates[row] for row in setters.tolist()])
    shares = np.bincount(_numbers(alarms, alarms.gallery), minlength=len(estimate.shifts)) / len(
        alarms.gallery
    )
    costs = np.full(len(named), slope / len(named))
    return estimate + gallery_influence(costs, named, named, shares)


def _numbers(alarms: Alarms, people: Sequence[str]) -> Numbers:
    """The same in every run on this footage. Distractors go by group, since a detector may lose some."""
    enrolled = {person: number for number, person in enumerate(sorted(alarms.watched.enrolled))}
    groups = (len(enrolled) + crc32(ascii(person).encode()) % _DISTRACTOR_GROUPS for person in people)
    return np.fromiter(map(enrolled.get, people, groups), np.int32)


def held_out(alarms: Alarms, rate: float) -> Counts | None:
    """The errors if each of `STRETCHES` equal parts of the footage gets its threshold from the others.

    `None` if those do not resolve the rate. An appearance lies where it starts, with all its tracks.
    """
    most = allowed(rate, alarms.hours * (STRETCHES - 1) / STRETCHES)
    if most < 1:
        return None
    followed, appearances, belonging = alarms.followed, alarms.appearances, alarms.belonging
    before = np.cumsum(followed.lengths) - followed.lengths
    theirs, ours = (
        np.minimum(
            (before[some.recordings] + some.starts) * STRETCHES // (alarms.hours * HOUR), STRETCHES - 1
        ).astype(np.int64)
        for some in (appearances, followed)
    )
    ours[belonging != NOBODY] = theirs[belonging[belonging != NOBODY]]
    others = (ours != part for part in range(STRETCHES))
    thresholds = np.array(
        [threshold_for(alarms.scores[rows], alarms.is_false[rows], most) for rows in others]
    )
    false = alarms.is_false & (alarms.scores >= thresholds[ours])
    return Counts(int(alarms.missed(thresholds[theirs[alarms.wanted]]).sum()), int(false.sum()), None)
