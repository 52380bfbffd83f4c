"""CVAT's "for video" XML of one task or job.

Its frames are the video's own, from 0, whatever the task's first frame and step.
"""

from __future__ import annotations

import math
import re
from array import array
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np

from bench import InputError
from bench.errors import some_of
from bench.lists import bare_name, integer

from .extent import Extent
from .people import name_in_label
from .rows import Remarks, Rows, Texts, check_count, repeated

_NAME = re.compile("(person|subject|identity)(name|id)?|name|who")
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_META = ("name", "source", "start_frame", "stop_frame", "frame_filter", "width", "height")
_DEEPEST = 20
_SAME_SHAPE = 0.01


class _Box(NamedTuple):
    frame: int
    line: int
    is_outside: bool
    corners: list[float]
    person: str


class CvatFile:
    """Parsed as a stream, and with no document type, so that no entity is expanded or fetched."""

    def __init__(self, path: Path) -> None:
        self._path, self._meta, self._counts = path, dict[str, str](), Counter[str]()
        self._unused: set[str] = set()
        self._open: list[tuple[str, Mapping[str, str]]] = []
        self._text: list[str] = []
        self._track: list[_Box] = []
        self._has_name, self._tracks = False, 0
        self._people: dict[str, int] = {}
        self._integers, self._corners = array("i"), array("d")
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = lambda *_: self._refuse("has a DOCTYPE, which CVAT never writes")
        try:
            with path.open("rb") as file:
                parser.ParseFile(file)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(
                f"{path}, line {error.lineno}: the XML is incomplete or invalid: {cause}"
            ) from None
        except (ValueError, LookupError):
            raise InputError(f"{path}: its encoding cannot be read; save the file as UTF-8") from None
        del self._parser

    @property
    def videos(self) -> list[str]:
        """The name of the file that was annotated, and that of the task, if it states them."""
        return [self._meta[key] for key in ("source", "name") if self._meta.get(key)]

    @property
    def source(self) -> str | None:
        return self._meta.get("source") or None

    def read(self, video: str, extent: Extent) -> tuple[Rows, Remarks]:
        """In the pixels of this footage."""
        lines, tracks, frames, people = np.array(self._integers, np.int32).reshape(-1, 4).T
        boxes = np.array(self._corners).reshape(-1, 4)
        boxes[:, 2:] -= boxes[:, :2]
        files, paths = repeated(str(self._path), len(lines)), repeated(video, len(lines))
        rows = Rows(files, lines, paths, Texts(people, list(self._people)), tracks, frames, boxes)
        notes = {what: f"{count:,}" for what, count in sorted(self._counts.items())}
        if unused := sorted(self._unused):
            notes["Attributes that are not used"] = f"{len(unused):,} ({some_of(unused, 30)})"
        notes |= self._coverage(video, extent)
        width, height = self._stated("width"), self._stated("height")
        if width and height and (width, height) != (extent.width, extent.height):
            sizes = f"annotated at {width}×{height} pixels, and {video} has {extent.width}×{extent.height}"
            if not math.isclose(width / height, extent.width / extent.height, rel_tol=_SAME_SHAPE):
                raise InputError(f"{self._path}: was {sizes}, which is another shape")
            rows = replace(rows, numbers=boxes * np.tile([extent.width / width, extent.height / height], 2))
            notes["Boxes that are scaled to the video's size"] = f"those made at {width}×{height}"
        return rows, notes

    def _coverage(self, video: str, extent: Extent) -> Remarks:
        first, last, notes = self._stated("start_frame") or 0, self._stated("stop_frame"), {}
        if last is not None and last >= extent.frames * extent.slack:
            raise InputError(
                f"{self._path}: its last frame is {last:,}, and {video} has {extent.frames:,} frames. Was it "
                "made on another cut of it, or at another frame rate?"
            )
        if last is not None and (first > 0 or (last + self._step) * extent.slack < extent.frames):
            what = (
                "Annotation files that cover only a part of their video (outside those parts, every alarm "
                "counts as false)"
            )
            notes[what] = f"frames {first:,} to {last:,} of {extent.frames:,}"
        if self._step > 1:
            notes["The step between annotated frames"] = f"{self._step:,}"
        return notes

    def _stated(self, key: str) -> int | None:
        text = self._meta.get(key, "")
        if text and integer(text) is None:
            raise InputError(f"{self._path}: its {key} is {text[:100]!r}. Give a whole number")
        return integer(text)

    @property
    def _step(self) -> int:
        match = re.search(r"step\s*=\s*([1-9][0-9]{0,8})", self._meta.get("frame_filter", ""))
        return int(match[1]) if match else 1

    def _refuse(self, fault: str) -> NoReturn:
        raise InputError(f"{self._path}, line {self._parser.CurrentLineNumber}: {fault}")

    def _start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent, depth = self._open[-1][0] if self._open else "", len(self._open)
        self._open.append((tag, attributes))
        self._text.clear()
        if (parent, depth) == ("track", 2):
            if tag == "box":
                self._track.append(self._box(attributes))
                self._has_name = False
            else:
                self._counts["Shapes that are not boxes, and are left out"] += 1
        elif (depth == 0 and tag != "annotations") or depth > _DEEPEST:
            self._refuse(f"<{tag[:100]}> does not belong here in CVAT's XML")
        elif (parent, tag) == ("meta", "project"):
            self._refuse(
                "is the export of a whole project, which numbers frames across all its videos. Export each "
                "task by itself"
            )
        elif (depth, tag) == (1, "image"):
            self._refuse('is "CVAT for images". Export it as "CVAT for video"')
        elif depth == 1 and tag not in ("version", "meta", "track"):
            self._counts["Elements that are not tracks, and are left out"] += 1

    def _end(self, tag: str) -> None:
        _, attributes = self._open.pop()
        parent, depth = self._open[-1][0] if self._open else "", len(self._open)
        if (tag, parent, depth) == ("attribute", "box", 3) and self._open[1][0] == "track":
            self._attribute(attributes.get("name", ""), "".join(self._text).strip())
        elif (tag, depth) == ("track", 1):
            self._end_track()
        elif tag in _META and parent in ("meta", "task", "job", "original_size"):
            self._meta[tag] = "".join(self._text).strip()

    def _box(self, attributes: Mapping[str, str]) -> _Box:
        frame, outside = integer(attributes.get("frame", "")), attributes.get("outside", "0")
        try:
            corners = [float(attributes[name]) for name in _CORNERS]
            is_turned = float(attributes.get("rotation", 0)) % 180 != 0
        except (KeyError, ValueError):
            corners, is_turned = [math.nan], False
        if frame is None or frame >= 2**31 or outside not in ("0", "1") or not sum(map(abs, corners)) < 2**31:
            self._refuse("a box needs a frame, numbers in xtl, ytl, xbr and ybr, and 0 or 1 in outside")
        if is_turned and outside == "0":
            self._counts["Boxes that are rotated, and are used without their rotation"] += 1
        if attributes.get("occluded") == "1" and outside == "0":
            self._counts["Boxes that are marked as occluded, and count like any other"] += 1
        label = name_in_label(self._open[1][1].get("label", ""))
        return _Box(frame, self._parser.CurrentLineNumber, outside == "1", corners, label)

    def _attribute(self, name: str, value: str) -> None:
        if not _NAME.fullmatch(bare_name(name.casefold())):
            self._unused.add(name)
        elif value not in ("", "__undefined__"):
            if self._has_name and value != self._track[-1].person:
                self._refuse(f"the box has two names, {self._track[-1].person!r} and {value!r}")
            self._track[-1], self._has_name = self._track[-1]._replace(person=value), True

    def _end_track(self) -> None:
        """CVAT writes every frame. Where a file has key frames alone, the rest is filled in as CVAT would."""
        boxes, step, self._track = sorted(self._track), self._step, []
        for box, following in zip(boxes, [*boxes[1:], None], strict=False):
            if box.is_outside:
                continue
            self._add(box)
            if following is None or following.frame - box.frame <= step:
                continue
            frames = range(box.frame + step, following.frame, step)
            check_count(self._path, len(self._corners) // 4 + len(frames))
            self._counts["Boxes that are interpolated between key frames"] += len(frames)
            for frame in frames:
                share = (frame - box.frame) / (following.frame - box.frame)
                corners = [a + share * (b - a) for a, b in zip(box.corners, following.corners, strict=True)]
                self._add(box._replace(frame=frame, corners=corners))
        last = self._stated("stop_frame")
        if boxes and not boxes[-1].is_outside and last is not None and boxes[-1].frame + step <= last:
            self._counts["Tracks that are never marked as outside, and are ended at their last box"] += 1
        check_count(self._path, len(self._corners) // 4)
        self._tracks += 1

    def _add(self, box: _Box) -> None:
        person = self._people.setdefault(box.person, len(self._people))
        self._integers.extend((box.line, self._tracks, box.frame, person))
        self._corners.extend(box.corners)
