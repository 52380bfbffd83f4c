"""From a track to a clip of its face."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..contracts.clip import Clip, FrameSource, Original
from ..contracts.dataset import Crop
from ..contracts.sources import Wrapper
from ..media.footage import Footage
from ..media.images import Around, FaceBoxes, Region, Whole
from .duplicates import WithThumbnail
from .finder import Finder
from .found import Sighted, WithLandmarks
from .frame_policy import FramePolicy
from .searching import FoundTrack, is_taken_whole
from .sightings import Sightings
from .survey import Survey
from .visits import kept_of_visit


@dataclass(frozen=True)
class Tracked:
    clip: Clip
    sightings: Sightings
    """In each of its frames, by their numbers."""
    positions: Sequence[int]
    """Of those frames in the footage."""
    seen: Sightings
    """In the frames that were searched, by their positions."""
    is_upright: bool
    opening: int = 0
    """How many of the clip's first frames are no choice of the policy's: see `kept_of_visit`."""


def cut_track(
    footage: Footage,
    found: Survey,
    track: FoundTrack,
    finder: Finder,
    crop: Crop,
    policy: FramePolicy | None = None,
) -> Tracked | None:
    """`None` if no frame of it has what the preprocessor needs. A `policy` is for uncut footage."""
    is_whole = is_taken_whole(footage, finder)
    has_landmarks = bool(footage.landmarks) or (finder.needs == "landmarks" and not is_whole)
    seen = track.sightings.with_landmarks() if has_landmarks else track.sightings
    if track.is_upside_down or not seen:
        return None
    placed, opening = seen, 0
    if policy:
        placed, opening = kept_of_visit(seen, found.searched, policy)
    elif len(found.searched) < len(found.numbers):
        placed = seen.filled_in(found.searched)
    sightings = placed.renumbered(found.numbers_at(placed.numbers))
    region: Region = Whole() if is_whole else Around(_boxes(footage, sightings, found), crop.margin or 1)
    source: FrameSource = footage.source(region, crop, found.timeline)
    source = Sighted(source, None if is_whole else sightings, found.timeline.times, footage.frame_rate)
    if has_landmarks:
        source = WithLandmarks(source, sightings)
    if track.thumbnail and not policy:
        source = WithThumbnail(source, track.thumbnail)
    return Tracked(
        Clip(source, sightings.numbers), sightings, placed.numbers.tolist(), seen, track.is_upright, opening
    )


def _boxes(footage: Footage, sightings: Sightings, found: Survey) -> FaceBoxes:
    """They keep a user's framing, which may be wider or higher than the detector's."""
    boxes = sightings.squares
    if footage.box:
        boxes += (footage.box - boxes[0]) * boxes[:, 2:] / boxes[0, 2]
        boxes[:, :2] = boxes[:, :2].clip(0, np.array(found.shape[1::-1]))
    return FaceBoxes(sightings.numbers, boxes)


@dataclass(frozen=True, eq=False)
class LookedAtClosely(Wrapper):
    """A source whose frames get their landmarks from a close look as they are read, so that others cost none.

    Where that look misses the face, the track's own landmarks stand.
    """

    sightings: Sightings
    finder: Finder
    is_upright: bool

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        detector = self.finder.checked_detector
        for number, original in zip(numbers, self.inner.originals(numbers), strict=True):
            box = self.sightings.box(number)
            face = detector.look_closely(original.picture, box, self.is_upright)
            if face and face.box.coincides(box) and not face.is_upside_down:
                original = original._replace(landmarks=face.landmarks)
            yield original

    def code(self) -> object:
        return self.inner.code(), LookedAtClosely, self.finder, self.is_upright
