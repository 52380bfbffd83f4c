import pytest

import bench
from bench import Track
from bench.check import findings
from bench.check.tracker_rules import RULES
from bench.trackers.appearance import Appearance
from bench.trackers.overlap import Overlap

pytestmark = pytest.mark.slow

PLACES, EVERYONE, APART, EVERY, FORGETS, ANY_VIDEO, FOLLOWS, PICKLING = RULES


def changed(change):
    class Changed(Overlap):
        def track(self, frames, detector, every):
            return change(super().track(frames, detector, every), every)

    return Changed()


def renumbered(number):
    return changed(
        lambda tracks, every: [
            Track({number(position, every): face for position, face in track.faces.items()})
            for track in tracks
        ]
    )


class HalfSize(Overlap):
    def track(self, frames, detector, every):
        return super().track((frame[::2, ::2] for frame in frames), detector, every)


class SkipsAgain(Overlap):
    def track(self, frames, detector, every):
        return super().track(list(frames)[::every], detector, every)


class Remembers(Overlap):
    earlier = ()

    def track(self, frames, detector, every):
        tracks = super().track(frames, detector, every)
        type(self).earlier, earlier = tracks, self.earlier
        return [*tracks, *(Track({0: track.faces[0]}) for track in earlier if 0 in track.faces)]


class NeedsAFrame(Overlap):
    def track(self, frames, detector, every):
        frames = list(frames)
        return super().track([frames[0], *frames[1:]], detector, every)


class FollowsTheLongest(Overlap):
    def follow(self, frames, detector, every, start):
        return max(self.track(frames, detector, every), key=lambda track: len(track.faces))


class OnlyCopies(Overlap):
    def __deepcopy__(self, memo):
        return self

    def __reduce__(self):
        raise TypeError("it holds a native model")


def joined(tracks, every):
    stays, *others = sorted(tracks, key=lambda track: -len(track.faces))
    return [stays, Track({position: face for track in others for position, face in track.faces.items()})]


def in_pieces(tracks, every):
    return [Track({position: face}) for track in tracks for position, face in track.faces.items()]


BROKEN = {
    "none": (changed(lambda tracks, every: []), PLACES, "no track"),
    "from 1": (renumbered(lambda position, every: position + 1), PLACES, "from 0 to 32"),
    "half size": (HalfSize(), PLACES, "where no face is"),
    "one face": (changed(lambda tracks, every: tracks[:1]), EVERYONE, "every face"),
    "pieces": (changed(in_pieces), EVERYONE, "more than 1"),
    "joined": (changed(joined), APART, "two people"),
    "every frame": (SkipsAgain(), EVERY, "among the frames that were given"),
    "all frames": (renumbered(lambda position, every: position * every), EVERY, "by their positions"),
    "state": (Remembers(), FORGETS, "after another video"),
    "empty": (NeedsAFrame(), ANY_VIDEO, "IndexError"),
    "follow": (FollowsTheLongest(), FOLLOWS, "`start`"),
    "pickle": (OnlyCopies(), PICKLING, "native model"),
}


@pytest.mark.parametrize(("tracker", "rule", "advice"), BROKEN.values(), ids=BROKEN)
def test_each_fault_breaks_its_rule_first(tracker, rule, advice):
    first = next(found for found in findings(tracker) if found.problem)
    assert first.rule == rule
    assert advice in first.problem


def test_every_rule_has_a_tracker_that_breaks_it():
    assert {rule for _, rule, _ in BROKEN.values()} == set(RULES)


@pytest.mark.parametrize("tracker", [Appearance(), Overlap()])
def test_the_built_in_trackers_keep_the_contract(tracker):
    bench.check_method(tracker)
