"""The pictures behind a run on uncut footage."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..contracts.clip import Clip, Frame, originals
from ..contracts.dataset import Crop
from ..contracts.surveillance import Recording
from ..errors import InputError
from ..media.footage import Footage
from ..media.images import Whole
from ..media.timeline import Timeline
from ..parallel import map_threads
from .pages import around, face_thumbnail, thumbnail


class Spot(NamedTuple):
    """A place in the footage."""

    path: str
    frame: int
    rectangle: tuple[float, ...] | None = None
    """`None` for the whole picture."""


@dataclass(frozen=True)
class Pictures:
    recordings: Mapping[str, Recording]
    footage_of: Callable[[str], Footage]
    photo_of: Callable[[str], Clip | None]
    """Of a person in the gallery."""

    def frames(self, path: str, positions: Sequence[int]) -> Iterator[Frame]:
        """Whole, and never degraded. The positions must rise."""
        recording, footage = self.recordings[path], self.footage_of(path)
        count = len(recording.times) - 1
        numbers, timeline = footage.numbers(count), Timeline(count, key_frames=recording.key_frames)
        if len(numbers) != count:
            raise InputError(f"{footage}: it has {len(numbers):,} frames, and had {count:,} in the run")
        source = footage.source(Whole(), Crop(None, recording.height, recording.width), timeline)
        return (original.picture for original in source.originals([numbers[at] for at in positions]))

    def thumbnails(self, spots: Iterable[Spot]) -> dict[Spot, str]:
        """Each video is gone through once."""
        wanted = defaultdict[str, dict[int, set[Spot]]](lambda: defaultdict(set))
        for spot in spots:
            wanted[spot.path][spot.frame].add(spot)

        def of(path: str) -> list[tuple[Spot, str]]:
            positions = sorted(wanted[path])
            pictures = zip(positions, self.frames(path, positions), strict=True)
            return [(spot, _cut(picture, spot)) for at, picture in pictures for spot in wanted[path][at]]

        return dict(pair for pairs in map_threads(of, list(wanted)) for pair in pairs)

    def photos(self, people: Iterable[str]) -> dict[str, str]:
        clips = {person: self.photo_of(person) for person in set(people)}
        middles = {person: clip.select([len(clip) // 2]) for person, clip in clips.items() if clip}
        return {person: face_thumbnail(next(originals(clip))) for person, clip in middles.items()}


def _cut(picture: Frame, spot: Spot) -> str:
    if spot.rectangle is None:
        return thumbnail(picture)
    left, top, width, height = spot.rectangle
    return thumbnail(around(picture, left + width / 2, top + height / 2, max(width, height)))
