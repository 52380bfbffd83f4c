"""A CSV file that lists a user's clips, with their people and perhaps their recordings, faces and roles."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bench import InputError, Sample
from bench.disjoint import DisjointSet
from bench.errors import some_of
from bench.lists import bare_name, csv_columns, csv_rows, integer
from bench.media.files import natural
from bench.names import composed, name_fault, plain_name

from .folder_index import Place, box_around, holds_frames, is_footage
from .manifest_columns import ROLES, unread_columns
from .manifest_faces import BOX, LANDMARK, box_columns, landmark_columns, read_box, read_landmarks
from .manifest_stretches import STRETCH, check_overlaps, read_stretch, stretch_columns

Rows = Mapping[int, Mapping[str, str]]
"""Each row's cells, by its line."""

_REQUIRED = ("path", "person")
_SCENE = re.compile(
    r"(source|original|orig)?(scene|video|vid|recording|session|sitting|take|shoot|media)s?"
    r"(id|name|no|number|num|index|file|filename|path|url)?"
)
_COLUMNS = re.compile("|".join(p.pattern for p in (_SCENE, BOX, LANDMARK, STRETCH)) + "|bbox|box|frame|role")


class Manifest(NamedTuple):
    clips: dict[Sample, Place]
    notes: list[str]
    lines: dict[str, int]
    """By each sample's id."""


def read_manifest(manifest: Path, on_disk: bool = True) -> dict[Sample, Place]:
    return parse_manifest(manifest, on_disk).clips


def parse_manifest(manifest: Path, on_disk: bool = True) -> Manifest:
    rows = dict(csv_rows(manifest, _REQUIRED, also=_COLUMNS, may_be_empty=["person"]))
    if not rows:
        raise InputError(f"{manifest}: lists no clips")
    places, used = _places(manifest, rows, on_disk)
    people = _people(manifest, rows)
    files = _lines_by_file(manifest, rows, places)
    for lines in files:
        if len(lines) > 1 and (uncut := [line for line in lines if not people[line]]):
            raise InputError(
                f"{manifest}, line {min(set(lines) - {uncut[0]})}: is part of the uncut footage on line "
                f"{uncut[0]}, so it would be matched with itself. Take it from another recording"
            )
        check_overlaps(manifest, [(line, people[line], places[line]) for line in lines])
    columns = csv_columns(manifest, _REQUIRED)
    notes = unread_columns(manifest, {c: v for c, v in columns.items() if bare_name(c) not in used}, places)
    names = _names(manifest, places)
    scenes = _scenes(rows, people, names, [f for f in files if any(places[line].stretch for line in f)])
    # Sorted, so that the rows' order has no say in drawn splits.
    order = sorted(rows, key=lambda line: (natural(people[line]), natural(names[line])))
    clips = {Sample(names[line], people[line], scenes[line]): places[line] for line in order}
    return Manifest(clips, notes, {name: line for line, name in names.items()})


def _places(manifest: Path, rows: Rows, on_disk: bool) -> tuple[dict[int, Place], set[str]]:
    """What each line lists, and the columns that are used."""
    located = [(f"{manifest}, line {line}", row) for line, row in rows.items()]
    columns = list(located[0][1])
    points, cuts = landmark_columns(manifest, columns), stretch_columns(manifest, columns)
    corners = box_columns(located[0][0], [column for column in columns if column not in points])
    named = [manifest.parent / row["path"].replace("\\", "/") for row in rows.values()]
    paths = _listed_paths(manifest, rows) if on_disk else named
    marked = {where: row for where, row in located if row["person"] or any(row[p] for p in points)}
    landmarks = dict(zip(marked, read_landmarks(list(marked.items()), points), strict=True))
    roles, places = _roles(manifest, rows), {}
    for line, (where, row), path in zip(rows, located, paths, strict=True):
        box, stretch = read_box(where, row, corners), read_stretch(where, row, cuts)
        places[line] = Place(path, box, roles.get(line, ""), stretch, landmarks.get(where))
        if not row["person"].strip():
            _check_uncut(where, places[line])
        _check_place(where, places[line], row.get("frame", ""))
    used = {*_REQUIRED, "role", *points, *cuts.values(), *corners.values()}
    used |= set(filter(_SCENE.fullmatch, columns))
    framed = [place for line, place in places.items() if rows[line].get("frame") and not place.is_still]
    if framed and all(place.box for place in framed):
        used.add("frame")
    return places, used


def _check_uncut(where: str, place: Place) -> None:
    if place.role != "probe" or place.is_still:
        hint = "" if place.is_still else ". Only uncut footage, with role=probe, has no person"
        raise InputError(f"{where}: the person cell is empty{hint}")
    if place.face:
        raise InputError(f"{where}: uncut footage takes no face box. Give its boxes in dataset.annotations")
    if place.stretch:
        raise InputError(
            f"{where}: uncut footage is searched whole, so its start and end must be empty. Say when people "
            "appear in dataset.annotations"
        )


def _check_place(where: str, place: Place, frame: str) -> None:
    name, stretch = place.path.name, place.stretch
    if stretch and place.is_still:
        raise InputError(f"{where}: {name} is a still, so its start and end must be empty")
    if stretch and place.is_folder and not stretch.in_frames:
        raise InputError(
            f"{where}: start and end are seconds, and {name} is a folder of frames, which have no time "
            "stamps. Give start_frame and end_frame instead"
        )
    if place.landmarks and not place.is_still:
        raise InputError(
            f"{where}: five landmarks describe one picture, but {name} has many frames. List its frames as "
            "stills, or give a face box instead"
        )
    box = place.box
    if place.landmarks and box and math.dist(box_around(place.landmarks)[:2], box[:2]) > box.side / 2:
        raise InputError(f"{where}: the landmarks lie outside the face box. Give both in the picture")
    if place.box and frame and not place.is_still:
        first: list[float | None] = [0, 1]
        if stretch and stretch.start:
            first = [stretch.start] if stretch.in_frames else []
        if integer(frame) not in first:
            raise InputError(f"{where}: the box is of frame {frame}; give each clip's box in its first frame")


def _people(manifest: Path, rows: Rows) -> dict[int, str]:
    people = {line: " ".join(row["person"].split()) for line, row in rows.items()}
    first_lines: dict[str, int] = {}
    for line, person in people.items():
        if fault := name_fault(person):
            raise InputError(f"{manifest}, line {line}: {person!r}: {fault}")
        first = first_lines.setdefault(plain_name(person), line)
        if people[first] != person:
            raise InputError(
                f"{manifest}, line {line}: is {person!r} the {people[first]!r} of line {first}? Spell each "
                "person one way, and add a number to tell two people apart"
            )
    return people


def _lines_by_file(manifest: Path, rows: Rows, places: Mapping[int, Place]) -> list[list[int]]:
    """The lines of each video, image or folder. Nothing may be listed twice."""
    files: dict[Path, list[int]] = defaultdict(list)
    first_lines: dict[object, int] = {}
    for line, place in places.items():
        path = place.path.resolve()
        if (first := first_lines.setdefault((path, place.face, place.stretch), line)) != line:
            raise InputError(f"{manifest}, line {line}: {rows[line]['path']} is a duplicate of line {first}")
        files[path].append(line)
    for path, lines in files.items():
        if path.parent in files:
            raise InputError(
                f"{manifest}, line {lines[0]}: is a frame of the clip on line {files[path.parent][0]}"
            )
    return list(files.values())


def _names(manifest: Path, places: Mapping[int, Place]) -> dict[int, str]:
    lines: dict[str, int] = {}
    for line, place in places.items():
        name = composed(Path(os.path.relpath(place.path, manifest.parent)).as_posix())
        if place.stretch:
            name += f"@{place.stretch}"
        if name in lines:  # A picture may show several people.
            if (face := place.face) is None:
                raise InputError(f"{manifest}, line {line}: needs a face box, as line {lines[name]} has")
            name += f"@{face.x:g},{face.y:g}"
        if lines.setdefault(name, line) != line:
            raise InputError(f"{manifest}, line {line}: marks the same face as line {lines[name]}")
    return {line: name for name, line in lines.items()}


def _scenes(
    rows: Rows, people: Mapping[int, str], names: Mapping[int, str], cut: list[list[int]]
) -> dict[int, str]:
    """A clip with no scene given has its own name, or that of its person's first stretch of the video."""
    joined, scenes = DisjointSet(), dict(names)

    def join(labels: list[str]) -> None:
        for label in labels:
            joined.add(label)
            joined.merge(labels[0], label)

    for line, row in rows.items():
        # Clips are of one scene if any of these columns says so.
        given = [column for column in row if _SCENE.fullmatch(column) and row[column]]
        if labels := [f"{people[line]}:{column}:{plain_name(row[column])}" for column in given]:
            join(labels)
            scenes[line] = labels[-1]
    for lines in cut:
        by_person = defaultdict(list)
        for line in lines:
            by_person[people[line]].append(line)
        for stretches in by_person.values():
            labels = [scenes[line] for line in stretches if scenes[line] in joined]
            join(labels)
            scene = labels[0] if labels else min((names[line] for line in stretches), key=natural)
            scenes |= dict.fromkeys(stretches, scene)
    return scenes | {line: joined[scene] for line, scene in scenes.items() if scene in joined}


def _roles(manifest: Path, rows: Rows) -> dict[int, str]:
    if not any(row.get("role") for row in rows.values()):
        return {}
    roles = {}
    for line, row in rows.items():
        role = next((role for role, words in ROLES.items() if re.fullmatch(words, row["role"].lower())), None)
        if role is None:
            raise InputError(
                f"{manifest}, line {line}: the role is {row['role']!r}, and must be gallery, probe, train or "
                "test. If the column only describes the clips, rename it to note_role"
            )
        roles[line] = role
    lines = {role: line for line, role in reversed(roles.items())}
    if "test" in lines and lines.keys() & {"gallery", "probe"}:
        raise InputError(
            f"{manifest}, line {lines['test']}: the role is test, and other rows say gallery or probe. Say "
            "which of those it is"
        )
    return roles


def _listed_paths(manifest: Path, rows: Rows) -> list[Path]:
    paths, missing = [], []
    for line, row in rows.items():
        path = _on_disk(f"{manifest}, line {line}", manifest.parent, row["path"])
        if path is None:
            missing.append((line, row["path"]))
        elif holds_frames(path) if path.is_dir() else is_footage(path):
            paths.append(path)
        else:
            raise InputError(
                f"{manifest}, line {line}: {path} is not a video, an image or a folder of frames"
            )
    if missing:
        raise InputError(
            f"{manifest}, line {missing[0][0]}: {len(missing):,} of the {len(rows):,} clips "
            f"{'are' if missing[1:] else 'is'} missing: {some_of([text for _, text in missing], 3)} "
            "(paths are relative to the manifest)"
        )
    return paths


def _on_disk(where: str, folder: Path, written: str) -> Path | None:
    """A backslash separates folders only if the path is not there as it is written."""
    for text in map(os.path.expanduser, (written, written.replace("\\", "/"))):
        spellings = dict.fromkeys(folder / unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
        found = [path for path in spellings if os.path.exists(path)]
        if len(found) > 1 and not found[0].samefile(found[1]):
            raise InputError(
                f"{where}: {written} fits two names that differ only in Unicode form; rename one"
            )
        if found:
            return found[0]
    return None
