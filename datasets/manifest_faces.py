"""Where a manifest says that each face is: its box, and its five landmarks."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from bench import FaceBox, InputError
from bench.contracts.clip import ARCFACE
from bench.media.footage import FivePoints

from .folder_index import box_around

Row = Mapping[str, str]

BOX = re.compile(
    r"(?:face|bbox|box|bb|rect)?(x|y|w|h|width|height|[xy](?:1|2|min|max)|left|top|right|bottom)"
)
_SIZED = [("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height")]
CORNERS = [("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"), ("left", "top", "right", "bottom")]
_PARTS = (
    "lefteye|eyeleft|leye|le",
    "righteye|eyeright|reye|re",
    "nose(?:tip)?",
    "leftmouth(?:corner)?|mouth(?:corner)?left|lmouth",
    "rightmouth(?:corner)?|mouth(?:corner)?right|rmouth",
)
_POINT = "|".join([*_PARTS, "[0-9]{1,3}"])
LANDMARK = re.compile(rf"((?:landmark|lmk?|kp|keypoint|point|pt?)s?)?(?:([xy])({_POINT})|({_POINT})([xy]))")
_MIRRORED = [1, 0, 2, 4, 3]
_LEAST_LIKENESS = 0.6
_LEAST_SIDE = 4


def landmark_columns(manifest: Path, columns: Collection[str]) -> list[str]:
    """The ten columns, point by point; none if the manifest gives no landmarks."""
    families: dict[str, dict[tuple[int, str], str]] = {}
    for column in columns:
        if match := LANDMARK.fullmatch(column):
            point, axis = match[3] or match[4], match[2] or match[5]
            if point.isdigit():
                family, number = match[1] or "", int(point)
            else:
                family, number = "named", next(i for i, p in enumerate(_PARTS) if re.fullmatch(p, point))
            families.setdefault(family, {})[number, axis] = column
    if set(families.get("", {}).values()) <= set(CORNERS[0]):
        families.pop("", None)
    found = sorted(item for family in families.values() for item in family.items())
    if not found:
        return []
    first = found[0][0][0]
    if len(families) > 1 or [key for key, _ in found] != [(first + i, a) for i in range(5) for a in "xy"]:
        raise InputError(
            f"{manifest}: {len(found)} columns look like landmarks, such as {found[-1][1]}. Give five points "
            "as x1, y1 to x5, y5: the eyes, the nose and the mouth's corners. Or rename the columns"
        )
    return [column for _, column in found]


def read_landmarks(rows: Sequence[tuple[str, Row]], columns: Sequence[str]) -> list[FivePoints | None]:
    """For each row, with its file and line. Eyes and mouth corners come from the picture's left."""
    if not any(row[column] for _, row in rows for column in columns):
        return [None] * len(rows)
    fault = "its landmarks need a number in each of the ten columns. Give them for every row or for none"
    points = np.array([_numbers(row, columns, f"{where}: {fault}") for where, row in rows]).reshape(-1, 5, 2)
    for (where, _), face in zip(rows, points, strict=True):
        if (side := box_around(face.tolist()).side) < _LEAST_SIDE:
            raise InputError(f"{where}: the landmarks are of a face {side:.2g} wide. Give them in pixels")
    # Left is the picture's to some tools, and the person's to others. Only one of the two makes a face.
    shapes, template = (p - p.mean(axis=-1, keepdims=True) for p in (points @ (1, 1j), ARCFACE @ (1, 1j)))
    lengths = np.linalg.norm(shapes, axis=1) * np.linalg.norm(template)
    given, mirrored = (np.median(abs(s @ template.conj()) / lengths) for s in (shapes, shapes[:, _MIRRORED]))
    if max(given, mirrored) < _LEAST_LIKENESS:
        raise InputError(
            f"{rows[0][0]}: the landmarks are not arranged like a face. Their order must be the two eyes, "
            "the nose, and the mouth's two corners"
        )
    if mirrored > given:
        points = points[:, _MIRRORED]
    return [tuple((x, y) for x, y in face) for face in points.tolist()]


def box_columns(where: str, columns: Collection[str]) -> dict[str, str]:
    """The column of each of a box's four numbers; none if the manifest gives no boxes."""
    # A bare `width` may be the picture's, so a column that says `face` or `box` wins.
    found = {match[1]: column for column in sorted(columns, key=len) if (match := BOX.fullmatch(column))}
    if form := next((form for form in CORNERS + _SIZED if set(form) <= set(found)), None):
        return {name: found[name] for name in form}
    if stray := sorted((found.keys() - {"w", "h", "width", "height"}) | ({"bbox", "box"} & set(columns))):
        raise InputError(
            f"{where}: is the column {stray[0]} part of a face box? Give the columns x, y, width and "
            "height, or x1, y1, x2 and y2; or rename it"
        )
    return {}


def read_box(where: str, row: Row, columns: Mapping[str, str]) -> FaceBox | None:
    form, names = tuple(columns), list(columns.values())
    if not any(row[name] for name in names[:2]):
        return None
    fault = f"{where}: the face box needs a number in each of {', '.join(form)}"
    x, y, width, height = _numbers(row, names, fault)
    if form in CORNERS:
        width, height = width - x, height - y
    if min(width, height) < _LEAST_SIDE:
        raise InputError(f"{where}: the face box is {width:g}×{height:g}. Give {', '.join(form)} in pixels")
    return FaceBox(x + width / 2, y + height / 2, (width + height) / 2)


def _numbers(row: Row, columns: Sequence[str], fault: str) -> list[float]:
    try:
        numbers = [float(row[column].replace(",", ".")) for column in columns]
    except ValueError:
        raise InputError(fault) from None
    if not all(map(math.isfinite, numbers)):
        raise InputError(fault)
    return numbers
