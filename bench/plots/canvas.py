"""The heading and colours that a run's plots share."""

import re

from ..contracts.result import Result
from ..errors import counted
from .sheet import Box, Sheet

RIGHT, WRONG, FAINT = "#0072b2", "#d55e00", "#b0b0b0"
"""Told apart under the common kinds of colour blindness."""
_HEADING = 61.2


def canvas(result: Result, title: str, width: float, height: float) -> Sheet:
    """A sheet of this many points, under a heading that names the plot, the run and its marks."""
    cell = f"{result.method} on {result.dataset}, {result.protocol}, {result.conditions.splits} splits"
    if count := result.conditions.distractors:
        cell += f", {counted(count, 'distractor')}"
    return headed([title, cell, " · ".join(result.conditions.marks)], width, height)


def headed(texts: list[str], width: float, height: float) -> Sheet:
    """A sheet under a title, a subtitle and a line of marks."""
    sheet = Sheet(Box(0, 0, width, height + _HEADING))
    looks = (12, "black", 41), (9, "#444444", 25), (9, WRONG, 11)
    for text, (size, colour, rise) in zip(texts, looks, strict=True):
        sheet.write(width / 2, height + rise, shortened(one_line(text), 200), size, colour, "center")
    return sheet


def shortened(name: str, length: int) -> str:
    """A name on one line. The middle goes, since ids differ at their ends."""
    name = " ".join(name.split())
    return name if len(name) <= length else f"{name[: length - 1 - length // 3]}…{name[-(length // 3) :]}"


def one_line(text: str) -> str:
    """Control characters would break a table's row, and are not allowed in SVG."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", text)
