"""Series between two rulers, and their legend, on a sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .canvas import FAINT, one_line
from .painting import text_width
from .rulers import Ruler
from .sheet import LINE_HEIGHT, Box, Pen, Sheet

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and three of Tol's.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255"]
_MARKERS = "osD^vP"
DASHED, DOTTED = (3.7, 1.6), (1, 1.65)
_DASHES = [DASHED, DOTTED, (6.4, 1.6, 1, 1.6), (6, 2, 1, 2, 1, 2)]
_GRID, _EDGE = Pen("#e6e6e6"), Pen("#8a929b")
_GAP, _SLANT, _BAR_GAP = 5, 30, 2


@dataclass(frozen=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    style: int
    """Picks the colour and marker, so that a run looks the same in every chart."""
    draw: Literal["steps", "line", "points", "joined points"] = "line"
    published: bool = False
    faint: bool = False
    """Whether it is only a backdrop to the others, as a fold is to the mean."""
    bounds: tuple[ArrayLike, ArrayLike] | None = None
    bars: Sequence[tuple[float, float, float]] = ()
    """Intervals of y at some x, which need not be among the series' own."""
    level: float | None = None
    """A value of y to hold the series against, drawn as a dotted line."""

    @property
    def pen(self) -> Pen:
        turn, colour = divmod(self.style, len(_COLOURS))
        pen = Pen(_COLOURS[colour], 1.6, _DASHES[(turn - 1) % len(_DASHES)] if turn else ())
        if self.published:
            pen = Pen("#7a828b", 0.9, _DASHES[self.style % len(_DASHES)])
        if self.faint:
            pen = replace(pen, colour=FAINT, width=0.7)
        if "points" in self.draw:
            pen = replace(pen, marker=_MARKERS[self.style % len(_MARKERS)])
        return replace(pen, width=0, dashes=()) if self.draw == "points" else pen


class Plot:
    """The part of a sheet between two rulers, which must have limits."""

    def __init__(self, sheet: Sheet, box: Box, x: Ruler, y: Ruler, size: float) -> None:
        """Draw the rulers, with text of this size."""
        self.sheet, self.box, self._x, self._y, self._size = sheet, box, x, y, size
        self.bottom = self._rule_x()
        """Where the texts under the box end."""
        self._rule_y()
        sheet.draw([box.left, box.left, box.right], [box.top, box.bottom, box.bottom], _EDGE)

    @classmethod
    def of(cls, sheet: Sheet, box: Box, x: Ruler, y: Ruler, series: Sequence[Series], size: float) -> "Plot":
        """With the series drawn. The first lies on top, and published and faint ones under all."""
        xs = [one.x for one in series]
        ys = [part for one in series for part in (one.y, one.bounds, one.level) if part is not None]
        plot = cls(sheet, box, x.around(_joined(xs)), y.around(_joined(ys)), size)
        for one in sorted(series, key=lambda one: (not (one.published or one.faint), -one.style)):
            plot._draw_series(one)
        return plot

    def across(self, values: ArrayLike) -> NDArray[np.float64]:
        return self.box.left + (self.box.right - self.box.left) * self._x.shares(values)

    def up(self, values: ArrayLike) -> NDArray[np.float64]:
        return self.box.bottom + (self.box.top - self.box.bottom) * self._y.shares(values)

    def draw(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        """In the rulers' units."""
        self.sheet.draw(self.across(x), self.up(y), pen, self.box)

    def _draw_series(self, series: Series) -> None:
        x, y, pen = np.asarray(series.x, np.float64), np.asarray(series.y, np.float64), series.pen
        if series.bounds is not None:
            ends = np.column_stack([*series.bounds, np.full(len(x), np.nan)])
            self.draw(np.repeat(x, 3), ends.ravel(), Pen(pen.colour, 1, opacity=0.6))
        for at, low, high in series.bars:
            # Side by side, since every series has them at the same x.
            place = float(self.across(at)) + _BAR_GAP * ((series.style + 1) // 2) * (-1) ** series.style
            self.sheet.draw([place] * 2, self.up([low, high]), Pen(pen.colour, 1, opacity=0.6))
        if series.level is not None and self._x.limits:
            self.draw(self._x.limits, [series.level] * 2, Pen(pen.colour, 1.1, DOTTED))
        if series.draw == "steps":
            x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
        self.draw(x, y, pen)

    def _rule_x(self) -> float:
        box, size, ticks = self.box, self._size, self._x.labelled_ticks()
        places, texts = self.across(list(ticks)), list(ticks.values())
        self._grid(np.repeat(places, 3), [box.bottom, box.top, np.nan] * len(places))
        baseline = box.bottom - _GAP - 0.76 * size
        if self._x.categories and len(texts) * max(map(len, texts)) > 50:
            for place, text in zip(places, texts, strict=True):
                self.sheet.write(place + 0.3 * size, baseline, text, size, align="right", angle=_SLANT)
            baseline -= math.sin(math.radians(_SLANT)) * text_width("\n".join(texts), size)
        else:
            free = -math.inf
            for place, text in sorted(zip(places, texts, strict=True)):
                if place - (half := text_width(text, size) / 2) > free or self._x.categories:
                    self.sheet.write(place, baseline, text, size, align="center")
                    free = place + half + 0.3 * size
        baseline -= size + _GAP
        self.sheet.write((box.left + box.right) / 2, baseline, one_line(self._x.label), size, align="center")
        return baseline - 0.24 * size

    def _rule_y(self) -> None:
        box, size, ticks = self.box, self._size, self._y.labelled_ticks()
        places = self.up(list(ticks))
        self._grid([box.left, box.right, np.nan] * len(places), np.repeat(places, 3))
        for place, text in zip(places, ticks.values(), strict=True):
            self.sheet.write(box.left - _GAP, place - 0.36 * size, text, size, align="right")
        left = box.left - 2 * _GAP - text_width("\n".join(ticks.values()), size) - 0.24 * size
        self.sheet.write(
            left, (box.bottom + box.top) / 2, one_line(self._y.label), size, "black", "center", 90
        )

    def _grid(self, x: ArrayLike, y: ArrayLike) -> None:
        if np.size(x):
            self.sheet.draw(x, y, _GRID)


def legend(
    sheet: Sheet, left: float, top: float, entries: Sequence[tuple[str, Pen]], size: float, columns: int = 1
) -> None:
    """A sample of each pen with its name, column by column."""
    rows = max(1, math.ceil(len(entries) / columns))
    for start in range(0, len(entries), rows):
        column, y = entries[start : start + rows], top
        for name, pen in column:
            height = (name.count("\n") + 1) * LINE_HEIGHT * size
            _sample(sheet, left, left + 2.4 * size, y - height / 2, pen)
            sheet.write(left + 3.2 * size, y - 0.92 * size, name, size)
            y -= height + 0.5 * size
        left += 5.2 * size + max(text_width(name, size) for name, _ in column)


def _sample(sheet: Sheet, left: float, right: float, y: float, pen: Pen) -> None:
    if pen.fills:
        sheet.draw(*Box(left, y - 3.5, right, y + 3.5).corners(), pen)
        return
    sheet.draw([left, right], [y, y], replace(pen, marker=""))
    if pen.marker:
        sheet.draw([(left + right) / 2], [y], replace(pen, width=0, dashes=()))


def _joined(parts: Sequence[ArrayLike | tuple[ArrayLike, ArrayLike]]) -> NDArray[np.float64]:
    return np.concatenate([np.empty(0), *(np.asarray(part, np.float64).ravel() for part in parts)])
