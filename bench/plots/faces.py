"""Sheets of the crops that the method saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import TypeVar

import cv2
import numpy as np

from .. import metrics
from ..contracts.clip import Clip, Frame
from ..contracts.indexed import distinct
from ..contracts.protocol import Entry, Fold
from ..contracts.result import Result
from ..contracts.scores import Shortlists, release
from ..media.kept_crops import cached
from ..tasks.lookup import task_of
from .canvas import RIGHT, WRONG, canvas, headed, shortened
from .sheet import PIXEL, Box, Pen, Sheet

A = TypeVar("A")
ClipsOf = Callable[[Entry], Sequence[Clip]]
_SIDE, _GAP, _CAPTION = 104, 8, 30
_COLUMNS, _ROWS, _MATCHES = 8, 10, 5


@dataclass(frozen=True)
class _Tile:
    frame: Frame | None
    caption: str
    border: str | None = None


def contact_sheet(result: Result, fold: Fold, probes_of: ClipsOf, clips_of: ClipsOf) -> Sheet:
    """Some test clips from start to end, one a row; or a grid of them, if they are stills."""
    sides = dict.fromkeys(distinct(fold.probes), probes_of)
    sides |= {entry: clips_of for entry in distinct(fold.references) if entry not in sides}
    singles = ((Entry.of(e.samples[0], part=e.part), sides[e]) for e in spread(list(sides), 4 * _COLUMNS))
    clips = [(entry.id, clip) for entry, of in singles for clip in of(entry)]
    return _sheet(_clip_rows(clips), partial(canvas, result, f"Crops from fold {result.scores[0].fold}"))


def preview_sheet(title: str, clips: Mapping[str, Clip | None]) -> Sheet:
    """The same for clips by id, with a blank for one that shows no face."""
    return _sheet(
        _clip_rows(list(clips.items())), partial(headed, ["Crops as the method gets them", title, ""])
    )


def _clip_rows(clips: Sequence[tuple[str, Clip | None]]) -> list[list[_Tile]]:
    if all(clip is None or len(clip) == 1 for _, clip in clips):
        tiles = [
            _Tile(_picture([clip] if clip else []), shortened(name, 16) + ("" if clip else "\nno face"))
            for name, clip in clips
        ]
        return [tiles[start : start + _COLUMNS] for start in range(0, len(tiles), _COLUMNS)]
    rows = []
    for name, clip in spread(clips, _ROWS):
        shown = clip and cached(clip.select(spread(range(len(clip)), _COLUMNS)))
        captions = [f"frame {number}" for number in shown.numbers] if shown else ["no face"]
        captions[0] += "\n" + shortened(name, 60)
        rows.append(list(map(_Tile, shown.frames() if shown else [None], captions)))
    return rows


def top_matches(
    result: Result,
    fold: Fold,
    probes_of: ClipsOf,
    clips_of: ClipsOf,
    distractors: Sequence[Sequence[Clip]] = (),
) -> Sheet:
    """Probes beside their best matches: some that are right at rank 1, then some that are wrong."""
    task, trials = task_of(result), result.scores[0]
    ranks = metrics.ranks_in(trials)
    right = spread(np.flatnonzero(ranks == 1).tolist(), _ROWS)
    wrong = spread(np.flatnonzero((ranks > 1) & np.isfinite(ranks)).tolist(), _ROWS)
    turns = [row for pair in zip_longest(right, wrong) for row in pair if row is not None][:_ROWS]
    probes = {entry.id: entry for entry in fold.probes}
    rows = []
    for row in sorted(turns, key=lambda row: ranks[row]):
        name, number = task.split_probe_id(trials.probe_ids[row])
        probe = _picture(probes_of(probes[name]), number)
        tiles = [_Tile(probe, f"{shortened(trials.probe_people[row], 16)}\nprobe, rank {ranks[row]:.0f}")]
        scores, mates = trials.scores[row], trials.labels[row]
        # As in the ranks, the mate loses a tie.
        for column in np.lexsort((mates, -scores))[:_MATCHES]:
            place = trials.places[row, column] if isinstance(trials, Shortlists) else column
            if place < 0:
                break
            enrolled = len(fold.references)
            clips = clips_of(fold.references[place]) if place < enrolled else distractors[place - enrolled]
            caption = f"{shortened(trials.reference_at(row, column)[1], 16)}\n{scores[column]:.4g}"
            border = RIGHT if mates[column] else WRONG if len(tiles) == 1 else None
            tiles.append(_Tile(_picture(clips), caption, border))
        rows.append(tiles)
    release(trials.scores)
    return _sheet(
        rows,
        partial(canvas, result, "Probes and top matches (blue: the right person; orange: a wrong first)"),
    )


def _picture(clips: Sequence[Clip], number: int | None = None) -> Frame | None:
    """The frame with this number, or else the middle one of the first clip."""
    for clip in clips:
        if number is None or number in clip.numbers:
            position = len(clip) // 2 if number is None else clip.numbers.index(number)
            return next(cached(clip.select([position])).frames())
    return None


def spread(items: Sequence[A], count: int) -> list[A]:
    return [items[round(i)] for i in np.linspace(0, len(items) - 1, min(count, len(items)))]


def _sheet(rows: Sequence[Sequence[_Tile]], blank: Callable[[float, float], Sheet]) -> Sheet:
    columns = max(map(len, rows), default=0)
    width, height = max(_MATCHES + 1, columns) * (_SIDE + _GAP) + _GAP, len(rows) * (_SIDE + _CAPTION) + _GAP
    sheet = blank(width * PIXEL, height * PIXEL)
    sheet.backdrop = mosaic = np.full((height, width, 3), 255, np.uint8)
    for i, row in enumerate(rows):
        for j, tile in enumerate(row):
            x, y = _GAP + j * (_SIDE + _GAP), _GAP // 2 + i * (_SIDE + _CAPTION)
            h = w = _SIDE
            if tile.frame is not None:
                h, w = (max(1, side * _SIDE // max(tile.frame.shape[:2])) for side in tile.frame.shape[:2])
                mosaic[y : y + h, x : x + w] = cv2.resize(tile.frame, (w, h), interpolation=cv2.INTER_AREA)
            box = Box(*(PIXEL * side for side in (x, height - y - h, x + w, height - y)))
            if tile.border:
                sheet.draw(*box.corners(), Pen(tile.border, 3))
            sheet.write(box.left, box.bottom - 8.5, tile.caption, 7)
    return sheet
