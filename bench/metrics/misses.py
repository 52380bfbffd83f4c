"""Why each appearance in uncut footage was missed."""

from typing import NamedTuple

import numpy as np

from ..contracts.scores import release
from .alarms import Alarms, FootageScores
from .appearances import NOBODY
from .trails import Rows

NOT_DETECTED, WRONG_PERSON, UNDER_THRESHOLD, SHARED_TRACK, NOT_ENROLLED = REASONS = (
    "not detected",
    "the wrong person",
    "under the threshold",
    "its track belongs to another appearance",
    "no face in the enrolment photo",
)


class Miss(NamedTuple):
    appearance: int
    reason: str
    track: int
    """The row of the track that came nearest, if any."""
    own_score: float
    """That track's, against the person who was missed."""


def misses(trials: FootageScores, threshold: float) -> list[Miss]:
    alarms = trials.alarms
    columns = {person: column for column, person in enumerate(alarms.gallery)}
    scored = np.flatnonzero(alarms.columns != NOBODY)
    # Of an appearance's tracks the last stays: a true one if there is any, and the highest of those.
    order = scored[np.lexsort((alarms.scores[scored], alarms.is_true[scored]))]
    own = dict(zip(alarms.belonging[order].tolist(), order.tolist(), strict=True))
    nearby, found = alarms.boxes.seen_by if alarms.boxes else _in_view(alarms), []
    for appearance in alarms.wanted[alarms.missed(threshold)].tolist():
        column, track = (
            columns[alarms.appearances.people[appearance]],
            own.get(appearance, nearby[appearance]),
        )
        if len(scored) and np.isnan(trials.scores[scored[0], column]):
            reason = NOT_ENROLLED
        elif track == NOBODY or alarms.columns[track] == NOBODY:
            reason = NOT_DETECTED
        elif appearance in own:
            reason = UNDER_THRESHOLD if alarms.is_true[track] else WRONG_PERSON
        else:
            reason = SHARED_TRACK if alarms.boxes or alarms.columns[track] == column else WRONG_PERSON
        score = np.nan if track == NOBODY else float(trials.scores[track, column])
        found.append(Miss(appearance, reason, int(track), score))
    release(trials.scores)
    return found


def _in_view(alarms: Alarms) -> Rows:
    """For each appearance without boxes, a track of that time which has not named someone else in view."""
    followed, appearances = alarms.followed, alarms.appearances
    found, starts, ends = np.full(len(appearances), NOBODY), followed.starts, followed.ends
    order = np.lexsort((starts, followed.recordings))
    recordings, place = followed.recordings[order].tolist(), 0
    # Of the tracks that start before an appearance ends, the one that ends last overlaps it if any does.
    latest: dict[tuple[int, str], int] = {}
    for row in np.lexsort((appearances.ends, appearances.recordings)).tolist():
        recording, end = int(appearances.recordings[row]), appearances.ends[row]
        while place < len(order) and (recordings[place], starts[order[place]]) < (recording, end):
            track, key = order[place], (recordings[place], alarms.people[order[place]])
            latest[key] = max(track, latest.get(key, track), key=ends.__getitem__)
            place += 1
        for person in ("", appearances.people[row]):
            track = latest.get((recording, person), NOBODY)
            if track != NOBODY and ends[track] > appearances.starts[row]:
                found[row] = track
    return found
