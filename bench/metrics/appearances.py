"""Appearances in uncut footage, and which track belongs to which. See docs/surveillance-figures.md."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..contracts.surveillance import Boxes, Span, Watched
from .trails import Overlaps, Rows, Trails, couples, most_often, most_paired
from .verification import Floats

Flags = NDArray[np.bool_]
LONGEST_GAP = 2.0
"""In seconds."""
NOBODY = -1
"""In place of an appearance's or a track's row."""
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Followed:
    """All tracks as arrays. Frames are numbered through all recordings, with one more at each one's end."""

    times: Floats
    """Of each frame, within its recording."""
    frame_ends: Floats
    """When each stops showing."""
    offsets: Rows
    """Of each recording's first frame."""
    lengths: Floats
    """Of each recording, in seconds."""
    recordings: Rows
    trails: Trails

    @classmethod
    def of(cls, watched: Watched) -> Followed:
        times, tracks = [recording.times for recording in watched.recordings.values()], watched.tracks
        offsets = np.cumsum([0, *map(len, times)])[:-1]
        numbers = {path: number for number, path in enumerate(watched.recordings)}
        recordings = np.array([numbers[track.path] for track in tracks], np.int64)
        starts = np.cumsum([0, *(len(track.frames) for track in tracks)])
        frames = _frames(track.frames for track in tracks) + np.repeat(offsets[recordings], np.diff(starts))
        trails = Trails(starts, frames, _rectangles(track.rectangles for track in tracks))
        ends = np.concatenate(list(map(_frame_ends, times)))
        return cls(
            np.concatenate(times), ends, offsets, np.array([one[-1] for one in times]), recordings, trails
        )

    @cached_property
    def starts(self) -> Floats:
        return self.times[self.trails.first]

    @cached_property
    def ends(self) -> Floats:
        return self.frame_ends[self.trails.last]


@dataclass(frozen=True, eq=False)
class Appearances:
    """A row each, by recording and start."""

    recordings: Rows
    people: Sequence[str]
    starts: Floats
    ends: Floats
    trails: Trails | None = None
    """Their annotated boxes."""

    def __len__(self) -> int:
        return len(self.people)


@dataclass(frozen=True, eq=False)
class BoxCounts:
    """What only annotations with boxes tell."""

    on_annotated_face: Flags
    """Of each track. The face may be a nameless stranger's, who has no appearance."""
    interpolated: int
    """Tracks that lie between two annotated boxes, and were matched with the boxes in between."""
    seen_by: Rows
    """For each appearance, the track that overlaps it most often, whoever that belongs to."""
    annotated: int
    covered: int
    identified: int
    """The annotated boxes that are of an appearance."""
    tracked: int
    """The tracks' boxes in annotated frames, less those on nameless strangers."""
    overlaps: tuple[Rows, Rows]
    """The appearance and the track of each overlap."""

    def idf1(self) -> float | None:
        return 2 * most_paired(*self.overlaps) / (self.identified + self.tracked) if self.identified else None


def by_boxes(watched: Watched, followed: Followed) -> tuple[Appearances, Rows, BoxCounts]:
    """The appearances, and each track's."""
    truth = [cast(Any, watched.truth).get(path) for path in watched.recordings]
    listed: list[tuple[int, Boxes]] = [(number, boxes) for number, boxes in enumerate(truth) if boxes]
    frames = _frames(boxes.frames + followed.offsets[number] for number, boxes in listed)
    rectangles = _rectangles(boxes.rectangles for _, boxes in listed)
    appearances, owners = _appearances(listed, frames, rectangles, followed, set(watched.enrolled))
    tracks, nameless = followed.trails, len(appearances)
    overlaps = tracks.overlaps(frames, rectangles)

    belonging = np.full(len(watched.tracks), NOBODY)
    matched, theirs = most_often(overlaps.trails, owners[overlaps.boxes], overlaps.ious)
    belonging[matched] = theirs
    between, theirs = _between_boxes(tracks, belonging == NOBODY, cast(Trails, appearances.trails))
    belonging[between] = theirs

    named = Overlaps(*(column[owners[overlaps.boxes] != nameless] for column in overlaps))
    seen, by = most_often(owners[named.boxes], named.trails, named.ious)
    seen_by = np.full(len(appearances), NOBODY)
    seen_by[seen] = by
    annotated = np.unique(frames)
    tracked = (annotated.searchsorted(tracks.last, "right") - annotated.searchsorted(tracks.first)).sum()
    on_any, on_named = (len(couples(some.trails, frames[some.boxes])[0]) for some in (overlaps, named))
    counts = BoxCounts(
        on_annotated_face=belonging != NOBODY,
        interpolated=len(between),
        seen_by=seen_by,
        annotated=len(frames),
        covered=int(np.count_nonzero(np.bincount(overlaps.boxes))),
        identified=int(np.count_nonzero(owners != nameless)),
        tracked=int(tracked) - (on_any - on_named),
        overlaps=(owners[named.boxes], named.trails),
    )
    return appearances, np.where(belonging == nameless, NOBODY, belonging), counts


def _appearances(
    listed: Sequence[tuple[int, Boxes]],
    frames: Rows,
    rectangles: Floats,
    followed: Followed,
    enrolled: set[str],
) -> tuple[Appearances, Rows]:
    """With each box's appearance. Boxes of nameless strangers get the number after the last."""
    numbers: dict[tuple[int, str, str], int] = {}
    spelt = [
        numbers.setdefault((recording, person, "" if person in enrolled else identity), len(numbers))
        for recording, boxes in listed
        for person, identity in zip(boxes.people, boxes.identities, strict=True)
    ]
    who, keys, times = np.array(spelt, np.int64), list(numbers), followed.times
    ends = followed.frame_ends
    is_someone = np.array([person in enrolled or bool(identity) for _, person, identity in keys], bool)
    rows = np.flatnonzero(is_someone[who])
    rows = rows[np.lexsort((frames[rows], who[rows]))]
    is_first = np.diff(who[rows], prepend=-1) != 0
    is_first[1:] |= times[frames[rows[1:]]] - ends[frames[rows[:-1]]] > LONGEST_GAP + _ROUNDING
    # Numbered by their first frames, and not by person.
    places = np.argsort(np.argsort(frames[rows[is_first]], kind="stable"))
    owners = np.full(len(frames), len(places))
    owners[rows] = places[np.cumsum(is_first) - 1]
    rows = rows[np.argsort(owners[rows], kind="stable")]
    trails = Trails(owners[rows].searchsorted(np.arange(len(places) + 1)), frames[rows], rectangles[rows])
    theirs = [keys[number] for number in who[rows[trails.starts[:-1]]].tolist()]
    recordings, people = np.array([key[0] for key in theirs], np.int64), [key[1] for key in theirs]
    return Appearances(recordings, people, times[trails.first], ends[trails.last], trails), owners


def _between_boxes(tracks: Trails, unmatched: Flags, appearances: Trails) -> tuple[Rows, Rows]:
    """Those of the tracks that lie between two boxes of an appearance and overlap it there, and which."""
    rows = np.flatnonzero(unmatched[tracks.owners])
    theirs, boxes, ious = appearances.overlaps(tracks.frames[rows], tracks.rectangles[rows])
    ours = tracks.owners[rows[boxes]]
    first, last = tracks.first[ours], tracks.last[ours]
    before = appearances.row_before(theirs, last)
    kept = appearances.frames[before] < first
    return most_often(ours[kept], theirs[kept], ious[kept])


def by_times(watched: Watched, followed: Followed, candidates: Sequence[str]) -> tuple[Appearances, Rows]:
    """The appearances, and each track's: that of its candidate which it overlaps longest."""
    found: list[tuple[int, float, float, str]] = []
    for number, path in enumerate(watched.recordings):
        spans: Sequence[Span] = cast(Any, watched.truth or {}).get(path, ())
        found += sorted((number, start, end, person) for person, start, end in _merged(spans))
    rows = defaultdict[tuple[int, str], list[int]](list)
    for row, (number, _, _, person) in enumerate(found):
        rows[number, person].append(row)
    belonging, enrolled = np.full(len(candidates), NOBODY), set(watched.enrolled)
    tracks = followed.recordings.tolist(), candidates, followed.starts.tolist(), followed.ends.tolist()
    for track, (number, candidate, start, end) in enumerate(zip(*tracks, strict=True)):
        theirs, longest = rows.get((number, candidate), []) if candidate in enrolled else [], 0.0
        place = bisect_right(theirs, start, key=lambda row: found[row][2])
        while place < len(theirs) and (span := found[theirs[place]])[1] < end:
            if (shared := min(end, span[2]) - max(start, span[1])) > longest + _ROUNDING:
                belonging[track], longest = theirs[place], shared
            place += 1
    recordings, starts, ends = np.array([span[:3] for span in found], float).reshape(-1, 3).T
    return Appearances(recordings.astype(np.int64), [span[3] for span in found], starts, ends), belonging


def _merged(spans: Sequence[Span]) -> list[Span]:
    """Each named person's spans, joined across short gaps."""
    merged: list[Span] = []
    for span in sorted(spans):
        last = merged[-1] if merged and span.person and merged[-1].person == span.person else None
        if last and span.start - last.end <= LONGEST_GAP + _ROUNDING:
            merged[-1] = last._replace(end=max(last.end, span.end))
        else:
            merged.append(span)
    return merged


def _frame_ends(times: Floats) -> Floats:
    """When the next frame comes. Before a pause in the recording, a frame lasts as long as most do."""
    steps = np.diff(times)
    usual = np.median(steps)
    return np.append(np.where(steps - usual > LONGEST_GAP, times[:-1] + usual, times[1:]), times[-1])


def _frames(parts: Iterable[Rows]) -> Rows:
    return np.concatenate([np.empty(0, np.int64), *parts])


def _rectangles(parts: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty((0, 4)), *(np.reshape(part, (-1, 4)) for part in parts)])
