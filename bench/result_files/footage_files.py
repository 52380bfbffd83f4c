"""The files of a run on uncut footage: arrays that hold all of it, and tables for people."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..contracts.surveillance import Boxes, Guess, Recording, SearchedTrack, Span, Watched
from ..metrics.alarms import Alarms, FootageScores
from ..metrics.appearances import NOBODY
from ..metrics.misses import misses
from .records import writing
from .score_files import cell

ARRAYS = "footage.npz"
_ERROR_COLUMNS = (
    "kind",
    "reason",
    "path",
    "start",
    "end",
    "person",
    "track",
    "candidate",
    "score",
    "threshold",
)


def save_footage(trials: FootageScores, folder: Path) -> None:
    alarms = trials.alarms
    with writing(folder / ARRAYS) as path, path.open("wb") as file:
        np.savez(file, **_arrays(alarms.watched))
    write_table(folder / "searches.csv", _searches(alarms))
    write_table(folder / "videos.csv", _videos(alarms))
    if alarms.is_annotated:
        write_table(folder / "appearances.csv", _appearances(alarms))
    save_errors(trials, alarms.threshold, folder)


def save_errors(trials: FootageScores, threshold: float, folder: Path) -> None:
    """Each miss and each false alarm, if there are annotations."""
    alarms, appearances, followed = trials.alarms, trials.alarms.appearances, trials.alarms.followed
    if not alarms.is_annotated:
        return
    paths, starts, ends = list(alarms.watched.recordings), followed.starts.tolist(), followed.ends.tolist()

    def search(row: int) -> tuple[object, ...]:
        if row == NOBODY:
            return None, None, None
        return int(alarms.watched.tracks[row].number), alarms.candidates[row], float(alarms.scores[row])

    def place(recording: int, start: float, end: float) -> tuple[object, ...]:
        return paths[recording], round(float(start), 6), round(float(end), 6)

    rows = []
    for row, reason, track, _ in misses(trials, threshold):
        where = place(appearances.recordings[row], appearances.starts[row], appearances.ends[row])
        rows.append(("miss", reason, *where, appearances.people[row], *search(track), threshold))
    for row in np.flatnonzero(alarms.is_false & (alarms.scores >= threshold)).tolist():
        where = place(followed.recordings[row], starts[row], ends[row])
        rows.append(("false alarm", alarms.face_of(row), *where, alarms.people[row], *search(row), threshold))
    columns = {name: [row[place] for row in rows] for place, name in enumerate(_ERROR_COLUMNS)}
    write_table(folder / "errors.csv", columns)


def write_table(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Numbers keep every digit. `None` and NaN are empty."""

    def spelt(value: object) -> str:
        if isinstance(value, str):
            return cell(value)
        return "" if value is None or value != value else repr(value)

    texts = (map(spelt, c.tolist() if isinstance(c, np.ndarray) else c) for c in columns.values())
    with (
        writing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        file.write(",".join(columns) + "\r\n")
        file.writelines(",".join(row) + "\r\n" for row in zip(*texts, strict=True))


def _searches(alarms: Alarms) -> dict[str, Iterable[Any]]:
    tracks, unknown = alarms.watched.tracks, [None] * len(alarms.scores)
    return {
        "path": [track.path for track in tracks],
        "track": [int(track.number) for track in tracks],
        "first_frame": [int(track.frames[0]) for track in tracks],
        "last_frame": [int(track.frames[-1]) for track in tracks],
        "person": alarms.people,
        "candidate": alarms.candidates,
        "score": alarms.scores,
        "start": alarms.followed.starts.round(6),
        "end": alarms.followed.ends.round(6),
        "tied": alarms.tied.astype(int),
        "appearance": [None if row == NOBODY else row for row in alarms.belonging.tolist()],
        "annotated": alarms.boxes.on_annotated_face.astype(int) if alarms.boxes else unknown,
        "correct": alarms.is_true.astype(int) if alarms.is_annotated else unknown,
    }


def _videos(alarms: Alarms) -> dict[str, Iterable[Any]]:
    recordings = alarms.watched.recordings.values()
    return {
        "path": list(alarms.watched.recordings),
        "frames": [len(recording.times) - 1 for recording in recordings],
        "seconds": alarms.followed.lengths,
        "width": [int(recording.width) for recording in recordings],
        "height": [int(recording.height) for recording in recordings],
    }


def _appearances(alarms: Alarms) -> dict[str, Iterable[Any]]:
    appearances, paths = alarms.appearances, list(alarms.watched.recordings)
    return {
        "appearance": range(len(appearances)),
        "path": [paths[number] for number in appearances.recordings.tolist()],
        "person": appearances.people,
        "enrolled": np.isin(np.arange(len(appearances)), alarms.wanted).astype(int),
        "start": appearances.starts.round(6),
        "end": appearances.ends.round(6),
        "tracks": alarms.track_counts,
        "score": alarms.best_true,
    }


def _arrays(watched: Watched) -> dict[str, Any]:
    """Each kind of row is in one array, with a `_counts` array that says how many each owner has."""
    names: dict[str, int] = {}

    def numbered(texts: Iterable[str]) -> NDArray[np.int32]:
        return np.array([names.setdefault(text, len(names)) for text in texts], np.int32)

    def joined(parts: Iterable[Any], kind: type, *shape: int) -> NDArray[Any]:
        return np.concatenate([np.empty((0, *shape), kind), *(np.reshape(p, (-1, *shape)) for p in parts)])

    tracks, recordings = watched.tracks, watched.recordings.values()
    guesses = [guess for track in tracks for guess in track.guesses]
    key_frames = [np.empty(0, np.int64) if one.key_frames is None else one.key_frames for one in recordings]
    arrays = {
        "times_counts": [len(recording.times) for recording in recordings],
        "times": joined((recording.times for recording in recordings), float),
        "key_counts": [len(keys) for keys in key_frames],
        "key_frames": joined(key_frames, np.int64, 2),
        "track_paths": numbered(track.path for track in tracks),
        "track_numbers": [track.number for track in tracks],
        "track_counts": [len(track.frames) for track in tracks],
        "track_frames": joined((track.frames for track in tracks), np.int64),
        "track_rectangles": joined((track.rectangles for track in tracks), float, 4),
        "guess_counts": [len(track.guesses) for track in tracks],
        "guess_frames": [guess.frame for guess in guesses],
        "guess_candidates": numbered(guess.candidate for guess in guesses),
        "guess_scores": [float(guess.score) for guess in guesses],
    }
    if watched.truth is not None and watched.has_boxes:
        none = Boxes(np.empty(0, np.int64), np.empty((0, 4)), [], [])
        boxes = [cast(Boxes, watched.truth.get(path) or none) for path in watched.recordings]
        arrays |= {
            "box_counts": [len(some.frames) for some in boxes],
            "box_frames": joined((some.frames for some in boxes), np.int64),
            "box_rectangles": joined((some.rectangles for some in boxes), float, 4),
            "box_people": numbered(name for some in boxes for name in some.people),
            "box_identities": numbered(name for some in boxes for name in some.identities),
        }
    elif watched.truth is not None:
        spans = [cast(Sequence[Span], watched.truth.get(path, ())) for path in watched.recordings]
        arrays |= {
            "span_counts": [len(some) for some in spans],
            "span_people": numbered(span.person for some in spans for span in some),
            "span_times": joined(([span[1:] for span in some] for some in spans), float, 2),
        }
    about = {
        "recordings": [
            [path, int(one.width), int(one.height), bool(one.has_time_stamps)]
            for path, one in watched.recordings.items()
        ],
        "names": list(names),
        "enrolled": list(watched.enrolled),
        "threshold": watched.threshold,
        "processor_seconds": watched.processor_seconds,
    }
    return arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)}


def read_watched(path: Path) -> Watched:
    """Read what `save_footage` wrote. A damaged file raises ValueError, KeyError or IndexError."""
    with np.load(path) as archive:
        arrays: dict[str, Any] = dict(archive)
    about = json.loads(arrays["about"].tobytes())
    names = np.array(about["names"], object)

    def parts(kind: str, *columns: Any) -> list[tuple[Any, ...]]:
        ends = np.cumsum([0, *arrays[f"{kind}_counts"]]).tolist()
        return [tuple(column[start:stop] for column in columns) for start, stop in pairwise(ends)]

    def named(key: str) -> list[str]:
        return list(names[arrays[key]])

    listed = zip(
        about["recordings"], parts("times", arrays["times"]), parts("key", arrays["key_frames"]), strict=True
    )
    recordings = {
        path: Recording(path, times, width, height, has_stamps, keys)
        for (path, width, height, has_stamps), (times,), (keys,) in listed
    }
    columns = arrays["guess_frames"].tolist(), named("guess_candidates"), arrays["guess_scores"].tolist()
    tracks = [
        SearchedTrack(path, number, *boxes, *guesses)
        for path, number, boxes, guesses in zip(
            named("track_paths"),
            arrays["track_numbers"].tolist(),
            parts("track", arrays["track_frames"], arrays["track_rectangles"]),
            parts("guess", list(map(Guess, *columns))),
            strict=True,
        )
    ]
    truth: Any = None
    if has_boxes := "box_counts" in arrays:
        boxes = arrays["box_frames"], arrays["box_rectangles"], named("box_people"), named("box_identities")
        truth = {path: Boxes(*part) for path, part in zip(recordings, parts("box", *boxes), strict=True)}
    elif "span_counts" in arrays:
        spans = list(map(Span, named("span_people"), *arrays["span_times"].T.tolist()))
        truth = {path: part for path, (part,) in zip(recordings, parts("span", spans), strict=True)}
    rest = about["threshold"], about["processor_seconds"]
    return Watched(recordings, tracks, about["enrolled"], truth, has_boxes, *rest)
