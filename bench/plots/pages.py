"""A run's pages, in the report's style. Each is one file, and makes no request."""

from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from ..contracts.clip import Frame, Original
from ..contracts.result import Result

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_PICTURES = 4
"""On one side of a card."""
_SIDE, _MARGIN = 128, 1.4


class Side(NamedTuple):
    role: str
    name: str
    pictures: list[str]


class Card(NamedTuple):
    sides: list[Side]
    text: str
    verdict: str = ""
    """How other runs fare on the same trial."""


class Section(NamedTuple):
    """A part of the page `errors`."""

    title: str
    lead: str
    total: int
    cards: list[Card]


def templates(*packages: str, escape: bool = True) -> "Environment":
    """Those of these packages, and this one's, such as `style.css`."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined  # slow to import

    return Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, __package__)]),
        autoescape=escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def page(template: str, result: Result, *packages: str, **content: Any) -> str:
    return templates(*packages).get_template(f"{template}.html.jinja").render(result=result, **content)


def errors_page(result: Result, sections: Sequence[Section], **content: Any) -> str:
    """Its cards are as wide as their pictures need."""
    cards = [card for section in sections for card in section.cards]
    has_frames = any(len(side.pictures) > 1 for card in cards for side in card.sides)
    sides = max((len(card.sides) for card in cards), default=2)
    width = sides * (180 if has_frames else 120)
    return page("errors", result, sections=sections, card_width=width, **content)


def face_thumbnail(original: Original) -> str:
    return thumbnail(around(original.picture, *original.face))


def around(picture: Frame, x: float, y: float, side: float) -> Frame:
    """A face of this centre and side, with a margin."""
    reach = max(1, round(_MARGIN * side / 2))
    row, column = np.clip([round(y), round(x)], 0, np.array(picture.shape[:2]) - 1).tolist()
    return picture[max(0, row - reach) : row + reach, max(0, column - reach) : column + reach]


def thumbnail(picture: Frame) -> str:
    """A small JPEG in base 64."""
    size = np.maximum(1, np.array(picture.shape[1::-1]) * _SIDE // max(picture.shape[:2])).tolist()
    interpolation = cv2.INTER_AREA if max(picture.shape) > _SIDE else cv2.INTER_LINEAR
    small = cv2.resize(picture, size, interpolation=interpolation)
    return b64encode(cv2.imencode(".jpg", small[..., ::-1])[1].tobytes()).decode()
