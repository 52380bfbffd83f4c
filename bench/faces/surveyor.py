"""A run's surveys. Even without the cache, it goes through each piece of footage once."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ..media.footage import Footage
from ..parallel import has_cluster, map_threads
from ..progress import counting_frames
from .degrading import Change
from .finder import Finder
from .frame_policy import FramePolicy
from .main_face import main_track
from .searching import FoundTrack, Search
from .survey import Survey, search_all, searches, survey


@dataclass(frozen=True, eq=False)
class Surveyor:
    """Faces are sought in the frames as a `change` leaves them."""

    finder: Finder
    policy: FramePolicy
    needs_looks: bool
    compared: Container[Path]
    """The footage whose look is compared with others of its person."""
    _surveys: dict[object, Survey] = field(default_factory=dict)
    _intervals: set[int] = field(default_factory=set)

    def survey(self, footage: Footage, change: Change | None = None, densely: bool = False) -> Survey:
        if (key := _key(footage, change, densely)) not in self._surveys:
            self._surveys[key] = survey(
                footage, self.finder, search_all(self._searches(footage, change, densely))
            )
        return self._surveys[key]

    def main_track(self, footage: Footage, change: Change | None = None) -> tuple[Survey, FoundTrack | None]:
        """If the frame policy's few frames show the face too seldom, all are searched."""
        found = self.survey(footage, change)
        track = main_track(found.tracks)
        is_by_policy = not (self.finder.detect_every or self.finder.per_second)
        is_thinned = is_by_policy and len(found.searched) < len(found.numbers)
        if is_thinned and len(track.sightings if track else ()) < self.policy.count:
            found = self.survey(footage, change, densely=True)
            track = main_track(found.tracks)
        return found, track

    @contextmanager
    def searching(self, footage: Sequence[Footage], change: Change | None = None) -> Iterator[None]:
        """The context in which this footage is surveyed, which shows the progress.

        Stills are searched beforehand, in batches, and so is all that a cluster can take. Other footage is
        searched when it is asked for, so that its crops can be cut from the frames at hand.
        """
        keys = map_threads(lambda one: _key(one, change), footage)
        new = {key: one for key, one in zip(keys, footage, strict=True) if key not in self._surveys}
        planned = map_threads(lambda one: self._searches(one, change), new.values())
        early = [parts for parts in planned if has_cluster() or parts[0].segment.length == 1]
        with counting_frames("finding faces", sum(search.segment.length for search in chain(*planned))):
            done = iter(search_all(list(chain(*early))))
            for parts in early:
                one = parts[0].footage
                self._surveys[_key(one, change)] = survey(one, self.finder, list(islice(done, len(parts))))
            yield

    @property
    def intervals(self) -> str:
        """Every how many frames the detector has looked, such as `4` or `2 to 8`."""
        intervals = sorted(self._intervals) or [self.finder.detect_every or 1]
        return " to ".join(map(str, sorted({intervals[0], intervals[-1]})))

    def _searches(self, footage: Footage, change: Change | None, densely: bool = False) -> list[Search]:
        policy = FramePolicy.parse("all") if densely else self.policy
        needs_look = self.needs_looks and change is None
        found = searches(footage, self.finder, policy, change, needs_look, footage.path in self.compared)
        if found[0].segment.length > 1:
            self._intervals.add(found[0].every)
        return found


def _key(footage: Footage, change: Change | None, densely: bool = False) -> object:
    return footage.__cache_key__(), change, densely
