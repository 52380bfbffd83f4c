"""A sheet as PNG, SVG or PDF.

It goes straight to matplotlib's renderers, since an `Axes` takes ten times as long to lay itself out.
"""

import functools
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform

from .sheet import PIXEL, Box, Label, Shape, Sheet

_MARGIN, _MARKER_SIZE = 3, 6
_BEFORE = {"left": 0, "center": 0.5, "right": 1}
"""The share of a text that lies before its anchor."""
_STYLE: dict[Any, Any] = {
    "pdf.compression": 1,
    "svg.fonttype": "none",
    "svg.hashsalt": "vfbench",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
}
_Writer = Callable[[RendererBase, Label, Affine2D], None]


@contextmanager
def _default_style() -> Iterator[None]:
    """A user's own style may send text through TeX."""
    with matplotlib.rc_context(), _any_letters():
        wanted = dict(dict.items(matplotlib.rcParamsDefault)) | _STYLE
        now = dict(dict.items(matplotlib.rcParams))  # Reading `backend` in any other way would start one.
        differing = [key for key in wanted if not key.startswith("backend") and wanted[key] != now[key]]
        matplotlib.rcParams.update({key: wanted[key] for key in differing})
        yield


@contextmanager
def _any_letters() -> Iterator[None]:
    """A name may have letters that the font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def text_width(text: str, size: float) -> float:
    """That of the longest line."""
    return size * max(map(_width, text.split("\n")))


def png(sheet: Sheet) -> bytes:
    with _default_style():
        box = _extent(sheet)
        left, bottom = math.floor(box.left / PIXEL + 1e-6), math.floor(box.bottom / PIXEL + 1e-6)
        width, height = round(box.right / PIXEL) - left, round(box.top / PIXEL) - bottom
        renderer = RendererAgg(width, height, 72 / PIXEL)
        pixels = np.asarray(renderer.buffer_rgba())
        pixels[:] = 255
        if sheet.backdrop is not None:
            rows, columns, _ = sheet.backdrop.shape
            pixels[height + bottom - rows : height + bottom, -left : columns - left, :3] = sheet.backdrop
        _paint(renderer, sheet, Affine2D().scale(1 / PIXEL).translate(-left, -bottom), _write_outlines)
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGR), options)[1].tobytes()


def svg(sheet: Sheet) -> str:
    """It holds text, which the reader's own fonts draw."""
    text = _saved(sheet, "svg", _write_text, ["Date", "Creator", "Format", "Type"]).decode()
    # A hundredth of a point is finer than any printer, and halves the file.
    return re.sub(r' d="[^"<>]*" (?=clip-path)', _rounded, text)


def pdf(sheet: Sheet) -> bytes:
    """Its text is outlines: publishers refuse Type 3 fonts, and embedding another kind is slow."""
    return _saved(sheet, "pdf", _write_outlines, ["CreationDate", "Creator", "Producer"])


def _rounded(path: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d\d)\d+", "", path[0]).replace(" \n", " ")


def _saved(sheet: Sheet, kind: str, write: _Writer, omitted: list[str]) -> bytes:
    from matplotlib.figure import Figure  # slow to import

    class Painter(Artist):
        def draw(self, renderer: RendererBase) -> None:
            _paint(renderer, sheet, Affine2D().translate(-box.left, -box.bottom), write)

    with _default_style():
        box, file = _extent(sheet), io.BytesIO()
        figure = Figure(((box.right - box.left) / 72, (box.top - box.bottom) / 72))
        figure.add_artist(Painter())
        figure.savefig(file, format=kind, metadata=dict.fromkeys(omitted))
    return file.getvalue()


def _extent(sheet: Sheet) -> Box:
    xs, ys = sheet.box.corners()
    for label in sheet.labels:
        width = text_width(label.text, label.size)
        start = -_BEFORE[label.align] * width
        box = Box(start - _MARGIN, -0.24 * label.size - _MARGIN, start + width + _MARGIN, label.size + 1)
        cos, sin = math.cos(math.radians(label.angle)), math.sin(math.radians(label.angle))
        for x, y in zip(*box.corners(), strict=True):
            xs.append(label.x + x * cos - y * sin)
            ys.append(label.y + x * sin + y * cos)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _paint(renderer: RendererBase, sheet: Sheet, place: Affine2D, write: _Writer) -> None:
    for shape in sheet.shapes:
        _paint_shape(renderer, shape, place)
    for label in sheet.labels:
        write(renderer, label, place)


def _paint_shape(renderer: RendererBase, shape: Shape, place: Affine2D) -> None:
    pen, path = shape.pen, Path(shape.points)
    colour = to_rgba(pen.colour, pen.opacity)
    with _context(renderer, colour, pen.width) as context:
        if shape.clip:
            context.set_clip_rectangle(Bbox(place.transform(np.reshape(shape.clip, (2, 2)))))
        if pen.dashes:
            context.set_dashes(0, [pen.width * length for length in pen.dashes])
        elif not pen.fills:
            context.set_capstyle("projecting")
        if pen.width or pen.fills:
            renderer.draw_path(context, path, place, colour if pen.fills else None)
        if pen.marker:
            marker, pixels = MarkerStyle(pen.marker), _MARKER_SIZE * place.get_matrix()[0, 0]
            context.set_linewidth(0)
            scaled = marker.get_transform() + Affine2D().scale(pixels)
            renderer.draw_markers(context, marker.get_path(), scaled, path, place, colour)


@contextmanager
def _context(renderer: RendererBase, colour: Any, width: float = 0) -> Iterator[GraphicsContextBase]:
    context = renderer.new_gc()
    context.set_foreground(colour)
    context.set_linewidth(width)
    yield context
    context.restore()


def _write_text(renderer: RendererBase, label: Label, place: Affine2D) -> None:
    """The renderer takes the anchor from a `Text`, so that the label is aligned in any font."""
    x, y = place.transform((label.x, label.y))
    anchor = Text(x, y, horizontalalignment=label.align, rotation_mode="anchor")
    anchor.set_transform(IdentityTransform())
    with _context(renderer, label.colour) as context:
        from_top = renderer.get_canvas_width_height()[1] - y
        renderer.draw_text(context, x, from_top, label.text, _font(label.size), label.angle, mtext=anchor)


def _write_outlines(renderer: RendererBase, label: Label, place: Affine2D) -> None:
    turned = Affine2D().translate(-_BEFORE[label.align] * _width(label.text), 0).rotate_deg(label.angle)
    placed = turned.scale(label.size).translate(label.x, label.y) + place
    with _context(renderer, label.colour) as context:
        context.set_snap(False)
        renderer.draw_path(context, _outlines(label.text), placed, to_rgba(label.colour))


@functools.cache
def _font(size: float) -> FontProperties:
    with _default_style():
        return FontProperties(size=size)


@functools.lru_cache(4096)
def _width(line: str) -> float:
    """At size 1."""
    with _any_letters():
        return text_to_path.get_text_width_height_descent(line, _font(1), False)[0]


@functools.lru_cache(1024)
def _outlines(line: str) -> Path:
    """At size 1."""
    vertices, codes = text_to_path.get_text_path(_font(1), line)
    return Path(np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE, codes)
