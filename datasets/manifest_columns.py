"""Accounting for the columns of a manifest that are not read."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from bench import InputError
from bench.errors import some_of
from bench.lists import bare_name

from .folder_index import Place

ROLES = {
    "gallery": "gallery|reference|enroll?(ment|ed)?",
    "probe": "probe|query",
    "train": "train(ing)?",
    "test": "test(ing)?",
}
_EDGE = "start|begin|end|stop|finish|from|to|until|in|out|first|last|onset|offset"
_UNIT = "t|ts|time|timestamp|timecode|tc|frames?|s|secs?|seconds?|ms|msec|millis(econds)?|min(utes?)?|pts"
_TIME = re.compile(
    rf"(clip|segment|seg|shot|track|video|scene|face)?(({_UNIT})?({_EDGE})(point|pos|at)?({_UNIT}){{0,2}}"
    rf"|(t|ts|time|timestamp|timecode|frame|seconds?|pts)({_UNIT}|range|span)?|segment|interval|span|range)"
    "(no|num|number|id|idx|index|[0-9])?"
)
_LENGTH = re.compile(rf"(clip|segment)?(dur|duration|length|len|n?frames|numframes|framecount)({_UNIT})?")
_SPLIT = re.compile(
    r"(data|eval|cv|k)?(split|set|subset|partition|fold|phase|usage|purpose|role)s?(id|name|no|[0-9]+)?"
    r"|(is|for)?(train|training|test|gallery|probe|query)"
)
CHOICE = re.compile(r"(is)?(exclude|ignore|include)d?|(is)?(skip|drop|discard|use|keep|valid|enabled)")
_TURN = re.compile(r"(rot|rotate|rotated|rotation|orientation)(deg|degrees|angle)?|flip(ped)?|mirror(ed)?")
_FACE = re.compile(
    r"(face)?(landmarks?|lmks?|kps|keypoints|roi|rect|boundingbox|bbox|box)[a-z0-9]{0,6}"
    r"|(face|crop)?(c[xy]|[xy]c|cent(er|re)[xy]|[xy]cent(er|re))|crop([xy]|left|top)[a-z0-9]{0,3}"
    r"|(left|right)eye|facialarea"
)
_NOTHING = re.compile(r"0([.,]0+)?|false|no|none")
_ROLE = re.compile("|".join(ROLES.values()))


def unread_columns(
    manifest: Path, columns: Mapping[str, Mapping[int, str]], places: Mapping[int, Place]
) -> list[str]:
    """A note that names them. One that would change the result, if it were understood, is refused.

    `columns` has each one's filled cells by line, and `places` what each line lists.
    """
    for column, cells in columns.items():
        if cells and (advice := _advice(bare_name(column), cells, places)):
            line = min(cells)
            raise InputError(
                f"{manifest}, line {line}: the column {column} ({cells[line][:40]!r}) cannot be followed. "
                f"{advice}. If it only describes the clips, rename it to note_{bare_name(column)}"
            )
    if not columns:
        return []
    return [f"Columns of {manifest.name} that are not used: {len(columns):,} ({some_of(list(columns), 30)})."]


def _advice(name: str, cells: Mapping[int, str], places: Mapping[int, Place]) -> str | None:
    if name.startswith("note"):
        return None
    values = {cell.casefold() for cell in cells.values()}
    varies = len(values) > 1 or len(cells) < len(places)
    moving = [places[line] for line in cells if not places[line].is_still]
    open_ended = any(place.stretch and place.stretch.end is None for place in moving)
    if (moving and _TIME.fullmatch(name)) or (open_ended and _LENGTH.fullmatch(name)):
        return "To cut a clip, give start and end in seconds, or start_frame and end_frame"
    if varies and (_SPLIT.fullmatch(name) or all(map(_ROLE.fullmatch, values))):
        return (
            "To divide the clips, give a column role of gallery, probe, train or test; for folds of your "
            "own, give dataset.pairs"
        )
    if varies and CHOICE.fullmatch(name):
        return "To leave clips out, delete their rows or give dataset.exclude"
    if name in ("template", "templateid") and len(values) < len(cells):
        return "Each row is one clip: to pool images, put them in one folder and list that"
    if _TURN.fullmatch(name) and not all(map(_NOTHING.fullmatch, values)):
        return "Pictures are turned only as their files say, so save them upright"
    if _FACE.fullmatch(name) and not all(places[line].face for line in cells):
        return "Give a face's box as x, y, width and height, or its landmarks as x1, y1 to x5, y5"
    return None
