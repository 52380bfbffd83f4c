"""A segment of footage as it is decoded, once, for a tracker."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, pairwise

from ..contracts.clip import Frame, Original
from ..contracts.detector import FaceBox, shrunk
from ..errors import InputError
from ..media.footage import Footage
from ..media.segments import Segment
from ..media.timeline import Stamp
from ..media.video import LazyFrame
from ..progress import count_frames
from .degrading import Change
from .found import is_blank

_MOST_KEPT, _KEPT_SIDE = 16, 1280
_SHARED_SEARCHES, _SHARED_FRAMES = 3, 24
"""How far a search goes into the next segment, so that their tracks can be joined."""


class Reel:
    """`frames` gives every `every`th frame and the last. The colours of the others are not converted.

    A few frames are kept, evenly spread and with the last. They are the same whatever `every` is.
    """

    def __init__(self, footage: Footage, segment: Segment, every: int, change: Change | None) -> None:
        self.stamps: list[Stamp] = []
        self.positions: list[int] = []
        """In the segment, of each frame given."""
        self.shapes: list[tuple[int, ...]] = []
        """Of each frame given."""
        self.blank: set[int] = set()
        self.kept: dict[int, Frame] = {}
        self._scales: dict[int, float] = {}
        self._footage, self._kept_step = footage, 1
        while segment.length > _MOST_KEPT * self._kept_step:
            self._kept_step *= 2
        self.frames = map(change or (lambda frame: frame), self._decode(segment, every))

    def finish(self) -> None:
        """Whatever was left unread may be damaged, and has to be counted."""
        for _ in self.frames:
            pass

    def original(self, position: int, box: FaceBox | None) -> Original:
        """A kept frame, with a box that is given in the frame's own pixels."""
        scale = self._scales[position]
        return Original.of(self.kept[position], box and FaceBox(*(value / scale for value in box)))

    def _decode(self, segment: Segment, every: int) -> Iterator[Frame]:
        with closing(self._footage.lazy_frames(segment.start)) as frames:
            yield from self._searched(frames, segment, every)

    def _searched(self, decoded: Iterator[LazyFrame], segment: Segment, every: int) -> Iterator[Frame]:
        frames = enumerate(pairwise(chain(decoded, [None])))
        for position, (frame, following) in frames:
            assert frame
            self.stamps.append(frame.stamp)
            ends = following is None or (segment.end is not None and following.stamp.tick >= segment.end)
            is_kept = position % self._kept_step == 0 or ends
            is_searched = position % every == 0 or following is None
            picture = frame.picture() if is_kept or is_searched else None
            count_frames(1)
            if picture is not None and is_kept:
                self._keep(position, picture, ends)
            if picture is not None and is_searched:
                yield self._given(position, picture)
            if ends:
                break
        shared = range(0, min(_SHARED_SEARCHES * every, _SHARED_FRAMES), every)
        for offset, (position, (frame, _)) in zip(range(shared[-1] + 1), frames, strict=False):
            if frame and offset in shared:
                yield self._given(position, frame.picture())

    def _given(self, position: int, picture: Frame) -> Frame:
        if self._footage.box and position == 0:
            _check_box(self._footage, picture)
        if self._footage.is_crop and is_blank(picture):
            self.blank.add(position)
        self.positions.append(position)
        self.shapes.append(picture.shape)
        picture.flags.writeable = False  # The crops may be cut from it.
        return picture

    def _keep(self, position: int, picture: Frame, is_last: bool) -> None:
        self._scales[position] = max(1, max(picture.shape) / _KEPT_SIDE)
        self.kept[position] = shrunk(picture, self._scales[position])
        if len(self.kept) > _MOST_KEPT and not is_last:  # The segment is longer than it was said to be.
            self._kept_step *= 2
            self.kept = {at: kept for at, kept in self.kept.items() if at % self._kept_step == 0}


def _check_box(footage: Footage, frame: Frame) -> None:
    assert footage.box
    (x, y, side), (height, width) = footage.box, frame.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height and 2 <= side <= 2 * max(width, height)):
        raise InputError(f"{footage.path}: the face box does not fit the picture's {width}×{height} pixels")
