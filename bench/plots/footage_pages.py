"""The pages of a run on uncut footage: its timeline, and its errors as faces beside enrolment photos."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ..contracts.result import Result
from ..errors import InputError, counted
from ..metrics.alarm_wording import clock
from ..metrics.alarms import Alarms, FootageScores
from ..metrics.appearances import NOBODY
from ..metrics.misses import REASONS, UNDER_THRESHOLD, Miss, misses
from ..tasks.lookup import task_of
from .footage_pictures import Pictures, Spot
from .pages import Card, Section, Side, page
from .timeline import timeline_page

TIMELINE, FACES = "timeline.html", "faces/errors.html"


class Case(NamedTuple):
    """A card without its pictures."""

    spot: Spot
    face: tuple[str, str]
    """The captions of the spot."""
    photos: list[tuple[str, str]]
    """Each one's role and person."""
    text: str


class Part(NamedTuple):
    title: str
    lead: str
    total: int
    cases: list[Case]


class FootagePages(NamedTuple):
    files: dict[str, str]
    """By their paths in the run's folder."""
    totals: dict[str, int]
    """Of each kind of error."""
    notes: Sequence[str]


def footage_pages(
    result: Result,
    threshold: float,
    meaning: str,
    pictures: Pictures | None,
    top: int = 24,
    notes: Sequence[str] = (),
) -> FootagePages:
    """`meaning` is the threshold's, `top` the most cases in a section, and `notes` are on the pictures."""
    trials = cast(FootageScores, result.scores[0])
    alarms, missed = trials.alarms, misses(trials, threshold)
    if alarms.is_annotated:
        parts = [*_misses(alarms, missed, top), *_false_alarms(alarms, threshold, top)]
        title, listed = "Errors", "errors"
    else:
        parts, title, listed = list(_likeliest(alarms, threshold, top)), "Candidates", "searches"
    cases = [case for part in parts for case in part.cases]
    spots, photos = dict[Spot, str](), dict[str, str]()
    if pictures:
        try:
            photos = pictures.photos(person for case in cases for _, person in case.photos)
            spots = pictures.thumbnails(case.spot for case in cases)
        except InputError as error:
            notes = [*notes, f"Pictures are missing: {error}."]
    lead = [meaning, *task_of(result).caveats([alarms])]

    def card(case: Case) -> Card:
        sides = [(*case.face, spots.get(case.spot)), *((*one, photos.get(one[1])) for one in case.photos)]
        return Card([Side(role, name, [one] if one else []) for role, name, one in sides], case.text)

    content: dict[str, Any] = {
        "title": f"{title} of {result.name or result.method}",
        "notes": [*lead, *notes] if parts else [*lead, f"There are no {title.lower()}."],
        "card_width": 340 if any(len(case.photos) > 1 for case in cases) else 270,
        "sections": [Section(*part[:3], list(map(card, part.cases))) for part in parts],
    }
    files = {
        TIMELINE: timeline_page(result, alarms, threshold, missed, lead),
        FACES: page("errors", result, csv=f"{listed}.csv", listed=listed, timeline=TIMELINE, **content),
    }
    return FootagePages(files, {part.title: part.total for part in parts}, notes)


def _part(title: str, lead: str, total: int, cases: list[Case]) -> Part:
    shown = f" The first {len(cases)} are shown." if len(cases) < total else ""
    return Part(title, lead + shown, total, cases)


def _misses(alarms: Alarms, missed: Sequence[Miss], top: int) -> Iterator[Part]:
    for reason in REASONS:
        if some := [miss for miss in missed if miss.reason == reason]:
            some.sort(key=lambda miss: math.inf if math.isnan(miss.own_score) else miss.own_score)
            lead = f"{len(some):,} of {counted(len(alarms.wanted), 'appearance')}."
            if len(some) > 1 and not math.isnan(some[1].own_score):
                lead += " The lowest scores come first."
            yield _part(f"Missed: {reason}", lead, len(some), [_miss(alarms, miss) for miss in some[:top]])


def _miss(alarms: Alarms, miss: Miss) -> Case:
    appearances, row = alarms.appearances, miss.appearance
    person, path = appearances.people[row], list(alarms.watched.recordings)[appearances.recordings[row]]
    own = "Enrolled" if math.isnan(miss.own_score) else f"Own: {miss.own_score:.4g}"
    photos, text = [(own, person)], _when(path, appearances.starts[row], appearances.ends[row])
    if (
        miss.track != NOBODY
        and miss.reason != UNDER_THRESHOLD
        and alarms.candidates[miss.track] not in ("", person)
    ):
        photos.append((f"First: {alarms.scores[miss.track]:.4g}", alarms.candidates[miss.track]))
    if miss.track != NOBODY and alarms.tied[miss.track]:
        text += ". The highest score is tied"
    times = alarms.watched.recordings[path].times
    middle = (appearances.starts[row] + appearances.ends[row]) / 2
    if miss.track != NOBODY:
        spot, role = _spot(alarms, miss.track, middle), _track(alarms, miss.track)
    elif trails := appearances.trails:
        box = (trails.starts[row] + trails.starts[row + 1]) // 2
        frame = int(trails.frames[box] - alarms.followed.offsets[appearances.recordings[row]])
        spot, role = Spot(path, frame, tuple(trails.rectangles[box])), "Annotated"
    else:
        spot, role = Spot(path, int(times[1:-1].searchsorted(middle, "right"))), "No track"
    return Case(spot, (role, f"at {clock(times[spot.frame])}"), photos, text)


def _false_alarms(alarms: Alarms, threshold: float, top: int) -> Iterator[Part]:
    raised = alarms.is_false & (alarms.scores >= threshold)
    annotated = alarms.boxes.on_annotated_face if alarms.boxes else np.ones_like(raised)
    advice = " If one shows the person whom it names, the annotations lack them."
    for title, flags, more in (
        ("False alarms", raised & annotated, "" if alarms.boxes else advice),
        ("False alarms on faces that are not annotated", raised & ~annotated, advice),
    ):
        if rows := _highest_first(alarms, flags):
            cases = [_alarm(alarms, row) for row in rows[:top]]
            yield _part(
                title, f"{counted(len(rows), 'track')}, the highest score first.{more}", len(rows), cases
            )


def _likeliest(alarms: Alarms, threshold: float, top: int) -> Iterator[Part]:
    best: dict[str, int] = {}
    for row in _highest_first(alarms, alarms.scores >= threshold):
        best.setdefault(alarms.candidates[row], row)
    if best:
        lead = "Each candidate's best track, the highest score first. A stranger's track has a candidate too."
        yield _part("Candidates", lead, len(best), [_alarm(alarms, row) for row in list(best.values())[:top]])


def _highest_first(alarms: Alarms, flags: np.ndarray) -> list[int]:
    rows = np.flatnonzero(flags)
    return list(rows[np.argsort(-alarms.scores[rows], kind="stable")].tolist())


def _alarm(alarms: Alarms, row: int) -> Case:
    track = alarms.watched.tracks[row]
    times = alarms.watched.recordings[track.path].times
    start, end = alarms.followed.starts[row], alarms.followed.ends[row]
    spot = _spot(alarms, row, (start + end) / 2)
    face = (
        _track(alarms, row),
        ", ".join(filter(None, [alarms.people[row], f"at {clock(times[spot.frame])}"])),
    )
    photos = [(f"Named: {alarms.scores[row]:.4g}", alarms.candidates[row])]
    why = f": {alarms.face_of(row)}" if alarms.is_annotated else ""
    return Case(spot, face, photos, _when(track.path, start, end) + why)


def _spot(alarms: Alarms, row: int, time: float) -> Spot:
    """The track's detected face that is nearest to a time."""
    track = alarms.watched.tracks[row]
    at = np.abs(alarms.watched.recordings[track.path].times[track.frames] - time).argmin()
    return Spot(track.path, int(track.frames[at]), tuple(track.rectangles[at]))


def _track(alarms: Alarms, row: int) -> str:
    return f"Track {alarms.watched.tracks[row].number}"


def _when(path: str, start: float, end: float) -> str:
    return f"{path}, {clock(start)} to {clock(end)}"
