"""Checking that annotations agree with each other, and fit their footage. The rows are in order."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bench import InputError

from .extent import Extent
from .rows import NO_TRACK, Rows

_MOST_OUTSIDE = 0.02
"""Of a video's boxes. A tool may follow a face a little way out of the picture."""
_SHORTEST_SECONDS = 0.02
_CORNER, _ENOUGH_BOXES = 2 / 3, 100
_OVERRUN_SECONDS = 1.0
"""A player rounds a video's length."""


def check_rows(rows: Rows) -> None:
    if rows.has_boxes:
        _check_boxes(rows)
    else:
        _check_spans(rows)


def fitted(rows: Rows, extents: Mapping[str, Extent]) -> tuple[Rows, list[str]]:
    """Without what lies beyond the footage, and with notes on that."""
    table = np.array([extents[path] for path in rows.paths.values], np.float64).reshape(-1, 5)
    frames, seconds, width, height, slack = table.T
    at = rows.paths.codes
    if not rows.has_boxes:
        return _fitted_spans(rows, seconds[at])
    notes = _check_frames(rows, frames.astype(np.int32)[at], np.ceil(frames * slack).astype(np.int32)[at])
    inside, remarks = _inside(rows, width.astype(np.int32)[at], height.astype(np.int32)[at])
    return rows if inside.all() else rows.at(inside), notes + remarks


def _check_boxes(rows: Rows) -> None:
    if (small := rows.numbers[:, 2:].min(axis=1) <= 1).any():
        row = rows.first(small)
        width, height = rows.numbers[row, 2:]
        cause = "Give pixels, not fractions from 0 to 1" if min(width, height) > 0 else "It has no area"
        raise InputError(f"{rows.where(row)}: the box is {width:g}×{height:g}. {cause}")
    same = _repeats(rows.paths.codes, rows.frames, rows.people.codes)
    _refuse_repeat(rows, same & _repeats(*rows.numbers.T), "is a duplicate of")
    _refuse_repeat(rows, same & rows.people.is_filled(), "{} is in two places in one frame, here and on")
    unnamed = rows.at(~rows.people.is_filled() & (rows.tracks != NO_TRACK))
    keys = unnamed.tracks, unnamed.frames, unnamed.files.codes, unnamed.paths.codes
    order = np.lexsort(keys)
    twice = _repeats(*(key[order] for key in keys))
    _refuse_repeat(unnamed.at(order), twice, "its track is in two places in one frame, here and on")


def _check_spans(rows: Rows) -> None:
    start, end = rows.numbers.T
    if (end <= start).any():
        row = rows.first(end <= start)
        raise InputError(
            f"{rows.where(row)}: the end must come after the start, and they are {start[row]:g} and "
            f"{end[row]:g} seconds"
        )
    if len(rows) and (end - start).max() < _SHORTEST_SECONDS:
        raise InputError(
            f"{rows.where(0)}: nobody is in view for even {_SHORTEST_SECONDS} seconds. A spreadsheet may "
            "have saved the times as parts of a day; give seconds, or h:mm:ss"
        )
    same = _repeats(rows.paths.codes, rows.people.codes) & rows.people.is_filled()
    _refuse_repeat(rows, same & _repeats(start, end), "is a duplicate of")
    _refuse_repeat(rows, same & (start < np.roll(end, 1)), "{} is in view twice at one time, here and on")


def _repeats(*columns: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Whether each row equals the one before it."""
    same = np.arange(len(columns[0])) > 0
    for column in columns:
        same[1:] &= column[1:] == column[:-1]
    return same


def _refuse_repeat(rows: Rows, repeats: NDArray[np.bool_], fault: str) -> None:
    if repeats.any():
        row = rows.first(repeats)
        earlier, later = sorted((row - 1, row), key=lambda at: (rows.files.codes[at], rows.lines[at]))
        is_one_file = rows.files.codes[earlier] == rows.files.codes[later]
        other = f"line {rows.lines[earlier]}" if is_one_file else rows.where(earlier)
        more = f". Such rows: {np.count_nonzero(repeats):,}" if np.count_nonzero(repeats) > 1 else ""
        raise InputError(f"{rows.where(later)}: {fault.format(rows.people.text(row))} {other}{more}")


def _check_frames(rows: Rows, counts: NDArray[np.int32], most: NDArray[np.int32]) -> list[str]:
    lacks_frame_0 = len(rows) > 0 and rows.frames.min() > 0
    if (late := rows.frames >= most).any():
        row = rows.first(late)
        cause = "Were they made on another cut of it, or at another frame rate?"
        if lacks_frame_0 and (rows.frames <= counts).all():
            cause = "The frames seem to count from 1, and must count from 0"
        raise InputError(
            f"{rows.where(row)}: the box lies past the end of {rows.paths.text(row)}, which has "
            f"{counts[row]:,} frames. Such boxes: {np.count_nonzero(late):,}. {cause}"
        )
    if lacks_frame_0 and rows.frames.min() == 1:
        return ["The annotations start at frame 1, and none is of frame 0. Frames are taken to count from 0."]
    return []


def _inside(
    rows: Rows, width: NDArray[np.int32], height: NDArray[np.int32]
) -> tuple[NDArray[np.bool_], list[str]]:
    left, top = rows.numbers[:, :2].T
    right, bottom = (rows.numbers[:, :2] + rows.numbers[:, 2:]).T
    outside, at = (left >= width) | (top >= height) | (right <= 0) | (bottom <= 0), rows.paths.codes
    lost, total = np.bincount(at, outside), np.bincount(at)
    if (misfits := outside & (lost > _MOST_OUTSIDE * total)[at]).any():
        row = rows.first(misfits)
        raise InputError(
            f"{rows.where(row)}: the box lies outside the {width[row]}×{height[row]} pixels of "
            f"{rows.paths.text(row)}, as do {lost[at[row]]:,.0f} of its {total[at[row]]:,} boxes. Were they "
            "made at another resolution?"
        )
    notes = rows.counted("Annotated boxes that lie outside the picture, and are left out", outside)
    if len(rows) >= _ENOUGH_BOXES and (right <= _CORNER * width).all() and (bottom <= _CORNER * height).all():
        notes.append(
            f"All {len(rows):,} annotated boxes lie in the top left of the picture. If they were made at a "
            "lower resolution, scale them."
        )
    return ~outside, notes


def _fitted_spans(rows: Rows, seconds: NDArray[np.float64]) -> tuple[Rows, list[str]]:
    start, end = rows.numbers.T
    if (late := (start >= seconds) | (end > seconds + _OVERRUN_SECONDS)).any():
        row = rows.first(late)
        raise InputError(
            f"{rows.where(row)}: {start[row]:g} to {end[row]:g} seconds is past the end of "
            f"{rows.paths.text(row)}, which lasts {seconds[row]:g}. Such rows: {np.count_nonzero(late):,}. "
            "Give seconds from its first frame, and not frames or the time of day"
        )
    notes = rows.counted(
        "Annotated times that end just after their video does, and are shortened to fit", end > seconds + 1e-3
    )
    cut = rows.at(np.arange(len(rows)))
    cut.numbers[:, 1] = np.minimum(end, seconds)
    return cut, notes
