"""A recording with its tracks' boxes and names drawn in."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_rgb
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from ..contracts.clip import Frame
from ..errors import InputError
from ..metrics.alarms import Alarms
from ..metrics.trails import Trails
from .canvas import FAINT, RIGHT, one_line, shortened

_MISSED, _FALSE = "#e69f00", "#882255"
"""As on the timeline."""
_TICKS = 90_000
"""In a second."""


class Tag(NamedTuple):
    trails: Trails
    row: int
    colour: str
    text: str


def write_video(
    path: Path, frames: Iterable[Frame], alarms: Alarms, recording: str, threshold: float
) -> None:
    """As MP4, with each frame at its own time. `frames` are all of the recording's."""
    import av  # slow to import

    about = alarms.watched.recordings[recording]
    # The ticks rise even where frames are closer than one.
    ticks = np.round(about.times * _TICKS).astype(np.int64) - np.arange(len(about.times))
    ticks = np.maximum.accumulate(ticks) + np.arange(len(ticks))
    size = about.width + about.width % 2, about.height + about.height % 2
    rate = Fraction((len(ticks) - 1) * _TICKS, int(ticks[-1])).limit_denominator(1001) or Fraction(1)
    options = {"preset": "veryfast", "crf": "20", "bf": "0"}
    try:
        with av.open(f"file:{path}", "w", "mp4") as container:
            stream = container.add_stream("libx264", rate, options, time_base=Fraction(1, _TICKS))
            (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"

            def store(frame: av.VideoFrame | None) -> None:
                for packet in stream.encode(frame):
                    at = int(ticks.searchsorted(packet.pts or 0))
                    packet.duration = int(ticks[at + 1] - ticks[at])
                    container.mux(packet)

            for tick, picture in zip(ticks, _drawn(frames, alarms, recording, threshold), strict=False):
                below, beside = (max(0, a - b) for a, b in zip(size[::-1], picture.shape, strict=False))
                padded = cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE)
                frame = av.VideoFrame.from_ndarray(np.asarray(padded, np.uint8), "rgb24")
                frame.pts, frame.time_base = int(tick), Fraction(1, _TICKS)
                store(frame)
            store(None)
    except av.codec.codec.UnknownCodecError:
        raise InputError("--video: this PyAV has no H.264 encoder. Install its wheel from PyPI") from None
    except av.FFmpegError as error:
        raise InputError(f"{recording}: cannot write its video: {error.strerror}") from None


def _drawn(frames: Iterable[Frame], alarms: Alarms, recording: str, threshold: float) -> Iterator[Frame]:
    number = list(alarms.watched.recordings).index(recording)
    tags = list(_tags(alarms, number, threshold))
    spans = [(tag.trails.first[tag.row], tag.trails.last[tag.row]) for tag in tags]
    waiting, shown = sorted(range(len(tags)), key=spans.__getitem__, reverse=True), list[int]()
    for frame, picture in enumerate(frames, alarms.followed.offsets[number]):
        while waiting and spans[waiting[-1]][0] <= frame:
            shown.append(waiting.pop())
        shown, picture = sorted(at for at in shown if spans[at][1] >= frame), picture.copy()
        _draw(picture, [tags[at] for at in shown], frame)
        yield picture


def _tags(alarms: Alarms, recording: int, threshold: float) -> Iterator[Tag]:
    for row in np.flatnonzero(alarms.followed.recordings == recording).tolist():
        colour, text = FAINT, ""
        if alarms.scores[row] >= threshold:
            text = f"{shortened(alarms.candidates[row], 30)} {alarms.scores[row]:.3g}"
            colour, text = (
                (_FALSE, f"false: {text}") if alarms.is_annotated and alarms.is_false[row] else (RIGHT, text)
            )
        yield Tag(alarms.followed.trails, row, colour, text)
    appearances = alarms.appearances
    for row in alarms.wanted[alarms.missed(threshold)].tolist():
        if appearances.trails and appearances.recordings[row] == recording:
            yield Tag(appearances.trails, row, _MISSED, f"missed: {shortened(appearances.people[row], 30)}")


def _draw(picture: Frame, tags: Sequence[Tag], frame: int) -> None:
    """The names lie over all boxes."""
    height, width = picture.shape[:2]
    rectangles = [tag.trails.at(np.array([tag.row]), np.array([frame]))[0] for tag in tags]
    placed = list(zip(tags, np.round(rectangles).astype(int).tolist(), strict=True))
    for tag, (x, y, across, down) in placed:
        cv2.rectangle(picture, (x, y), (x + across, y + down), _rgb(tag.colour), max(2, height // 360))
    taken = np.zeros((height, width), bool)
    for tag, (x, y, _, down) in placed:
        if not tag.text:
            continue
        label = _label(tag.text, tag.colour, max(12, height // 40))[:height, :width]
        rows, columns = label.shape[:2]
        left = int(np.clip(x, 0, width - columns))
        # Over the box or under it, and further off if another name is there.
        tops = np.clip([y - rows, y + down, y - 2 * rows, y + down + rows], 0, height - rows)
        places = [np.s_[top : top + rows, left : left + columns] for top in tops]
        place = min(places, key=lambda place: np.count_nonzero(taken[place]))
        picture[place], taken[place] = label, True


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in to_rgb(colour))


@functools.lru_cache(256)
def _label(text: str, colour: str, size: int) -> Frame:
    text, file = _legible(one_line(text))
    font = ImageFont.truetype(file, size)
    image = Image.new("RGB", (round(font.getlength(text)) + 6, sum(font.getmetrics()) + 2), colour)
    ImageDraw.Draw(image).text((3, 1), text, "black" if colour == _MISSED else "white", font)
    return np.asarray(image)


def _legible(text: str) -> tuple[str, str]:
    """The text and a font that has all its letters. Failing that, some are given by their numbers."""
    usual = font_manager.findfont("DejaVu Sans")
    installed = sorted(
        {font.fname for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name}
    )
    for file in (usual, *installed):
        if _letters(file).issuperset(map(ord, text)):
            return text, file
    return "".join(c if ord(c) in _letters(usual) else f"[U+{ord(c):04X}]" for c in text), usual


@functools.cache
def _letters(file: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(file).get_charmap())
    except (OSError, RuntimeError):  # It has been removed or damaged since matplotlib listed it.
        return frozenset()
