"""The heading and colours that a run's plots share."""

from __future__ import annotations

from matplotlib.figure import Figure

from ..result import Conditions, Result

RIGHT, WRONG, FAINT = "#0072b2", "#d55e00", "#b0b0b0"
"""Told apart under the common kinds of colour blindness."""
HEADING_INCHES = 0.85


def marks(conditions: Conditions) -> list[str]:
    """What a reader must not miss about a run."""
    flags = {
        "synthetic data": conditions.synthetic,
        "same-scene": conditions.same_scene,
        "partial run": conditions.partial,
        "outside training data": conditions.outside_data,
    }
    return [name for name, holds in flags.items() if holds]


def canvas(result: Result, title: str, width: float, height: float) -> Figure:
    """A figure of this many inches, whose top `HEADING_INCHES` name the plot, the run and its marks."""
    figure = Figure((width, height), dpi=100)
    cell = f"{result.method} on {result.dataset}, {result.protocol}, {result.conditions.splits} splits"
    lines = ((title, 12, "black"), (cell, 9, "#444444"), (" · ".join(marks(result.conditions)), 9, WRONG))
    for (text, size, colour), inches in zip(lines, (0.28, 0.5, 0.7), strict=True):
        figure.text(0.5, 1 - inches / height, text, size=size, color=colour, ha="center", parse_math=False)
    return figure


def shortened(name: str, length: int) -> str:
    """A name on one line. The middle goes, since ids differ at their ends."""
    name = " ".join(name.split())
    return name if len(name) <= length else f"{name[: length - 1 - length // 3]}…{name[-(length // 3) :]}"
