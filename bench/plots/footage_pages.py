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
from .faces import spread
from .footage_pictures import Pictures, Spot
from .pages import MOST_PICTURES, Card, Section, Side, errors_page
from .timeline import timeline_page

TIMELINE, FACES = "timeline.html", "faces/errors.html"


class Case(NamedTuple):
    """A card without its pictures."""

    spots: list[Spot]
    face: tuple[str, str]
    """The captions of the spots."""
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
            spots = pictures.thumbnails(spot for case in cases for spot in case.spots)
        except InputError as error:
            notes = [*notes, f"Pictures are missing: {error}."]
    lead = [meaning, *task_of(result).caveats([alarms])]

    def card(case: Case) -> Card:
        sides = [Side(*case.face, [spots[spot] for spot in case.spots if spot in spots])]
        sides += [Side(role, who, [photos[who]] if who in photos else []) for role, who in case.photos]
        return Card(sides, case.text)

    content: dict[str, Any] = {
        "title": f"{title} of {result.name or result.method}",
        "notes": [*lead, *notes] if parts else [*lead, f"There are no {title.lower()}."],
        "sections": [Section(*part[:3], list(map(card, part.cases))) for part in parts],
    }
    files = {
        TIMELINE: timeline_page(result, alarms, threshold, missed, lead),
        FACES: errors_page(result, csv=f"{listed}.csv", listed=listed, timeline=TIMELINE, **content),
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
    own = "Right person" if math.isnan(miss.own_score) else f"Right person: {miss.own_score:.4g}"
    photos, text = [(own, person)], _when(path, appearances.starts[row], appearances.ends[row])
    if (
        miss.track != NOBODY
        and miss.reason != UNDER_THRESHOLD
        and alarms.candidates[miss.track] not in ("", person)
    ):
        photos.insert(0, (f"Chosen: {alarms.scores[miss.track]:.4g}", alarms.candidates[miss.track]))
    if miss.track != NOBODY and alarms.tied[miss.track]:
        text += ". The highest score is tied"
    times = alarms.watched.recordings[path].times
    start, end = appearances.starts[row], appearances.ends[row]
    if miss.track != NOBODY:
        spots, role = _spots(alarms, miss.track, start, end), _track(alarms, miss.track)
    elif trails := appearances.trails:
        boxes = spread(range(trails.starts[row], trails.starts[row + 1]), MOST_PICTURES)
        frames = trails.frames[boxes] - alarms.followed.offsets[appearances.recordings[row]]
        rectangles = map(tuple, trails.rectangles[boxes])
        spots, role = (
            [Spot(path, *place) for place in zip(frames.tolist(), rectangles, strict=True)],
            "Annotated",
        )
    else:
        spots, role = [Spot(path, int(times[1:-1].searchsorted((start + end) / 2, "right")))], "No track"
    return Case(spots, (role, _shown_times(times, spots)), photos, text)


def _false_alarms(alarms: Alarms, threshold: float, top: int) -> Iterator[Part]:
    raised = alarms.is_false & (alarms.scores >= threshold)
    annotated = alarms.boxes.on_annotated_face if alarms.boxes else np.ones_like(raised)
    advice = " If a track does show the chosen person, that appearance is missing from the annotations."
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
        lead = (
            "Each enrolled person's best-matching track, with the highest scores first. A stranger also "
            "has a best match, so check each one by eye."
        )
        yield _part("Candidates", lead, len(best), [_alarm(alarms, row) for row in list(best.values())[:top]])


def _highest_first(alarms: Alarms, flags: np.ndarray) -> list[int]:
    rows = np.flatnonzero(flags)
    return list(rows[np.argsort(-alarms.scores[rows], kind="stable")].tolist())


def _alarm(alarms: Alarms, row: int) -> Case:
    track = alarms.watched.tracks[row]
    times = alarms.watched.recordings[track.path].times
    start, end = alarms.followed.starts[row], alarms.followed.ends[row]
    spots, person, chosen = _spots(alarms, row, start, end), alarms.people[row], alarms.candidates[row]
    face = _track(alarms, row), ", ".join(filter(None, [person, _shown_times(times, spots)]))
    photos = [(f"Chosen: {alarms.scores[row]:.4g}", chosen)]
    if person != chosen and person in alarms.watched.enrolled:
        photos.append(("Right person", person))
    why = f": {alarms.face_of(row)}" if alarms.is_annotated else ""
    return Case(spots, face, photos, _when(track.path, start, end) + why)


def _spots(alarms: Alarms, row: int, start: float, end: float) -> list[Spot]:
    """A few of the track's detected faces between two times or, if it has none there, the nearest."""
    track = alarms.watched.tracks[row]
    times = alarms.watched.recordings[track.path].times[track.frames]
    within = np.flatnonzero((start <= times) & (times < end)).tolist()
    shown = spread(within, MOST_PICTURES) or [int(np.abs(times - (start + end) / 2).argmin())]
    return [Spot(track.path, int(track.frames[at]), tuple(track.rectangles[at])) for at in shown]


def _shown_times(times: np.ndarray, spots: Sequence[Spot]) -> str:
    first, last = (clock(times[spot.frame]) for spot in (spots[0], spots[-1]))
    return f"at {first}" if first == last else f"{first} to {last}"


def _track(alarms: Alarms, row: int) -> str:
    return f"Track {alarms.watched.tracks[row].number}"


def _when(path: str, start: float, end: float) -> str:
    return f"{path}, {clock(start)} to {clock(end)}"
