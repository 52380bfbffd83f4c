"""A page with a timeline of each video: who appears, and what became of it. It shows no face."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..contracts.result import Result
from ..errors import counted
from ..metrics.alarm_wording import clock
from ..metrics.alarms import Alarms
from ..metrics.appearances import NOBODY
from ..metrics.misses import Miss
from .pages import page

_PLACES = 400
"""Marks of one kind that start within one such part of a row are drawn as one."""
_MOST_ROWS, _MOST_MARKS, _MOST_VIDEOS = 40, 30_000, 1000
_TICK_STEPS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_KINDS = {
    "stranger": "a stranger's appearance",
    "quiet": "a track under the threshold",
    "hit": "hit",
    "alarm": "a track, in the row of its best match; darker for a higher score",
    "miss": "miss",
    "false": "false alarm, in the row of the person it named",
}
"""In the order of drawing."""


class Event(NamedTuple):
    person: str
    kind: str
    start: float
    end: float
    text: str
    score: float = -math.inf


class Mark(NamedTuple):
    kind: str
    left: float
    width: float
    shade: float
    """From 0 for white to 1 for its whole colour."""
    text: str


class Row(NamedTuple):
    name: str
    marks: list[Mark]
    best: str


class Video(NamedTuple):
    path: str
    summary: str
    ticks: list[tuple[float, str]]
    rows: list[Row]


def timeline_page(
    result: Result, alarms: Alarms, threshold: float, missed: Sequence[Miss], notes: Sequence[str]
) -> str:
    events = defaultdict[int, list[Event]](list)
    for recording, event in (
        _judged(alarms, threshold, missed) if alarms.is_annotated else _raw(alarms, threshold)
    ):
        events[recording].append(event)
    scores = [event.score for some in events.values() for event in some if event.kind == "alarm"]
    shades = (min(scores), max(scores)) if scores else (0, 0)
    videos, marks, paths = list[Video](), 0, list(alarms.watched.recordings)
    while len(videos) < min(len(paths), _MOST_VIDEOS) and marks < _MOST_MARKS:
        its, seconds = events[len(videos)], alarms.followed.lengths[len(videos)]
        rows = _rows(its, seconds, shades)
        videos.append(Video(paths[len(videos)], _summary(its, seconds), _ticks(seconds), rows))
        marks += sum(len(row.marks) for row in rows)
    if left_out := len(paths) - len(videos):
        notes = [
            *notes,
            f"This page has no room for the last {counted(left_out, 'video')}: see searches.csv.",
        ]
    shown = {event.kind for some in events.values() for event in some}
    key = {kind: meaning for kind, meaning in _KINDS.items() if kind in shown}
    return page("timeline", result, videos=videos, key=key, notes=notes)


def _judged(alarms: Alarms, threshold: float, missed: Sequence[Miss]) -> Iterator[tuple[int, Event]]:
    appearances, reasons = alarms.appearances, {miss.appearance: miss.reason for miss in missed}
    wanted = set(alarms.wanted.tolist())
    for row, person in enumerate(appearances.people):
        if row in reasons:
            name, kind, text = person, "miss", f"{person} missed: {reasons[row]}"
        elif row in wanted:
            name, kind, text = person, "hit", f"{person} found, score {alarms.best_true[row]:.4g}"
        else:
            name, kind, text = "", "stranger", person or "A stranger"
        yield (
            appearances.recordings[row],
            Event(name, kind, appearances.starts[row], appearances.ends[row], text),
        )
    starts, ends = alarms.followed.starts, alarms.followed.ends
    for row in np.flatnonzero(alarms.is_false & (alarms.scores >= threshold)).tolist():
        text = f"Taken for {alarms.candidates[row]}, score {alarms.scores[row]:.4g}: {alarms.face_of(row)}"
        yield (
            alarms.followed.recordings[row],
            Event(alarms.candidates[row], "false", starts[row], ends[row], text),
        )


def _raw(alarms: Alarms, threshold: float) -> Iterator[tuple[int, Event]]:
    starts, ends = alarms.followed.starts, alarms.followed.ends
    for row in np.flatnonzero(alarms.columns != NOBODY).tolist():
        person, score = alarms.candidates[row], alarms.scores[row]
        name, kind = (person, "alarm") if score >= threshold else ("", "quiet")
        text = f"Track {alarms.watched.tracks[row].number}: {person}, score {score:.4g}"
        yield alarms.followed.recordings[row], Event(name, kind, starts[row], ends[row], text, score)


def _rows(events: Sequence[Event], seconds: float, shades: tuple[float, float]) -> list[Row]:
    """A row for each person: first those who appear, by time, or else the likeliest."""
    by_person = defaultdict[str, list[Event]](list)
    for event in sorted(events, key=lambda event: (event.kind == "false", -event.score, event.start)):
        by_person[event.person].append(event)
    nameless, rows = by_person.pop("", []), list(by_person.items())
    if len(rows) > _MOST_ROWS:
        rest = rows[_MOST_ROWS - 1 :]
        rows[_MOST_ROWS - 1 :] = [(f"{len(rest):,} others", [event for _, some in rest for event in some])]
    if nameless:
        rows.append(("Strangers" if nameless[0].kind == "stranger" else "No alarm", nameless))
    return [
        Row(
            name,
            _marks(some, seconds, shades),
            f"{some[0].score:.4g}" if math.isfinite(some[0].score) else "",
        )
        for name, some in rows
    ]


def _marks(events: Sequence[Event], seconds: float, shades: tuple[float, float]) -> list[Mark]:
    together, (low, high), marks = defaultdict[tuple[int, int], list[Event]](list), shades, []
    for event in events:
        together[list(_KINDS).index(event.kind), int(_PLACES * event.start / seconds)].append(event)
    for _, some in sorted(together.items()):
        first, start, end = some[0], min(e.start for e in some), max(e.end for e in some)
        text = f"{clock(first.start)} to {clock(first.end)}. {first.text}"
        if len(some) > 1:
            text += f"; and {len(some) - 1:,} more"
        is_shaded = first.kind == "alarm" and low < high
        shade = 0.2 + 0.8 * (first.score - low) / (high - low) if is_shaded else 1
        marks.append(Mark(first.kind, 100 * start / seconds, 100 * (end - start) / seconds, shade, text))
    return sorted(marks, key=lambda mark: mark.shade)


def _summary(events: Sequence[Event], seconds: float) -> str:
    nouns = {"hit": ("hit",), "miss": ("miss", "misses"), "false": ("false alarm",), "alarm": ("alarm",)}
    counts = {noun: sum(event.kind == kind for event in events) for kind, noun in nouns.items()}
    return ", ".join([clock(seconds), *(counted(count, *noun) for noun, count in counts.items() if count)])


def _ticks(seconds: float) -> list[tuple[float, str]]:
    step = next((step for step in _TICK_STEPS if seconds / step <= 8), seconds / 8)
    times = np.arange(0, 0.95 * seconds, step).tolist()
    return [(100 * time / seconds, clock(time).removesuffix(".0")) for time in times]
