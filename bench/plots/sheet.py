"""A picture as a list of shapes and texts. Lengths are in points, and y rises."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

LINE_HEIGHT = 1.2
"""In sizes of the font."""
PIXEL = 0.72
"""The side of a PNG file's pixel."""


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def corners(self) -> tuple[list[float], list[float]]:
        """The x and the y of a line around it."""
        left, bottom, right, top = self
        return [left, right, right, left, left], [bottom, bottom, top, top, bottom]


@dataclass(frozen=True)
class Pen:
    colour: str
    width: float = 0.8
    """Zero draws no line."""
    dashes: tuple[float, ...] = ()
    """The lengths of ink and of gaps, in widths."""
    marker: str = ""
    """One of matplotlib's, for each point."""
    fills: bool = False
    opacity: float = 1


@dataclass(frozen=True)
class Shape:
    points: NDArray[np.float64]
    """Rows of x and y. NaN lifts the pen."""
    pen: Pen
    clip: Box | None = None


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    """Of its baseline."""
    text: str
    size: float
    colour: str
    align: Literal["left", "center", "right"]
    angle: float
    """In degrees, anticlockwise."""


@dataclass
class Sheet:
    box: Box
    """It grows to hold any text that lies outside this."""
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    """They lie over the shapes."""
    backdrop: NDArray[np.uint8] | None = None
    """RGB pixels with their lower left corner at the origin, for a PNG file only."""

    def draw(self, x: ArrayLike, y: ArrayLike, pen: Pen, clip: Box | None = None) -> None:
        self.shapes.append(Shape(np.column_stack([x, y]).astype(np.float64), pen, clip))

    def write(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        colour: str = "black",
        align: Literal["left", "center", "right"] = "left",
        angle: float = 0,
    ) -> None:
        """`y` is the first line's baseline."""
        for number, line in enumerate(text.split("\n")):
            if line:
                self.labels.append(
                    Label(x, y - number * LINE_HEIGHT * size, line, size, colour, align, angle)
                )
