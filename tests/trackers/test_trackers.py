from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

from bench import Crop, FaceBox, InputError
from bench.contracts.detector import in_grey
from bench.contracts.preprocessor import FaceSearch
from bench.contracts.sources import sources_behind
from bench.detectors import viola_jones
from bench.detectors.viola_jones import ViolaJones
from bench.faces.checks import CheckedDetector
from bench.faces.cutting import cut_track
from bench.faces.finder import Finder
from bench.faces.frame_policy import FramePolicy
from bench.faces.main_face import main_track
from bench.faces.searching import searched
from bench.faces.survey import searches, survey
from bench.media.footage import Footage
from bench.media.images import FaceBoxes
from bench.media.segments import Segment
from bench.media.timeline import Stamp
from bench.media.video import LazyFrame


@dataclass(frozen=True, kw_only=True)
class InMemory(Footage):
    pictures: object
    is_continuous: bool = True
    content = None

    def segments(self):
        return [Segment(1)]

    def lazy_frames(self, start=None):
        return (LazyFrame(picture.view, Stamp(0)) for picture in self.pictures)

    def source(self, region, crop, timeline):
        return region

    def numbers(self, count):
        return range(count)


def follow_face(frames, start=None, is_continuous=True, **search):
    footage = InMemory(path=Path("memory"), pictures=frames, box=start, is_continuous=is_continuous)
    finder = Finder.of(FaceSearch(**search))
    found = survey(footage, finder, list(map(searched, searches(footage, finder, FramePolicy.parse("all")))))
    if track := main_track(found.tracks):
        *_, source = sources_behind(cut_track(footage, found, track, finder, Crop(1, 64, 64)).clip)
        return source.track
    return FaceBoxes.of({})


def main_faces(pictures):
    return follow_face(pictures, is_continuous=False)


def all_faces(frame):
    return ViolaJones().detect([in_grey(frame)])[0]


def test_missed_frames_are_bridged_from_the_very_start(stage):
    frames = [stage(i, (0, 70 + 2 * i, 40)) for i in range(24)]
    for i in (0, 1, 2, 10, 11, 12, 23):
        frames[i][38:50, 55 + 2 * i : 85 + 2 * i] = frames[i][54, 60 + 2 * i]  # a hand over the eyes
        assert not all_faces(frames[i])
    track = follow_face(frames)
    assert track.numbers.tolist() == list(range(24))
    assert np.abs(track.boxes[:, 0] - (70 + 2 * np.arange(24))).max() < 5


@pytest.mark.slow
@pytest.mark.parametrize("in_front", [False, True])
def test_a_larger_passer_by_does_not_take_the_track(stage, in_front):
    frames = []
    for i in range(60):
        faces = [(0, 100, 40), (5, 8 * (i - 15), 50)] if 15 <= i <= 40 else [(0, 100, 40)]
        frames.append(stage(i, *(faces if in_front else faces[::-1])))
    track = follow_face(frames)
    assert np.abs(track.boxes[:, 0] - 100).max() < 10
    assert {*range(22), *range(34, 60)} <= set(track.numbers.tolist())
    if in_front:
        assert not {27, 28} & set(track.numbers.tolist())


def test_a_cutaway_to_someone_else_is_a_gap(stage):
    frames = [stage(i, (5, 100, 40), room=1) if 8 <= i < 14 else stage(i, (0, 100, 40)) for i in range(20)]
    assert follow_face(frames).numbers.tolist() == [*range(8), *range(14, 20)]


def test_no_face_gives_an_empty_track(stage):
    assert len(follow_face([stage(i) for i in range(3)]).numbers) == 0
    assert len(follow_face([np.zeros((2, 3, 3), np.uint8)] * 2).numbers) == 0


def test_boxes_are_in_the_pixels_of_a_large_source(stage):
    picture = cv2.resize(stage(0, (0, 120, 44), (5, 30, 30)), None, fx=5, fy=5)
    for find in (follow_face, main_faces):
        assert find([picture]).box(0) == pytest.approx((600, 250, 240), abs=30)


@pytest.mark.parametrize("find", [follow_face, main_faces])
def test_the_central_face_goes_before_a_larger_one_at_the_edge(stage, find):
    assert find([stage(0, (5, 168, 60), (0, 95, 36))]).box(0).x == pytest.approx(95, abs=5)
    assert find([stage(0, (5, 66, 60), (0, 118, 28))]).box(0).x == pytest.approx(66, abs=5)


@pytest.mark.parametrize("find", [follow_face, main_faces])
def test_a_face_may_fill_the_picture(layouts, find):
    track = find([layouts.picture(0, frame=i, side=72, box=96) for i in range(3)])
    assert track.boxes == pytest.approx(np.tile([36, 36, 100], (3, 1)), abs=15)


@pytest.mark.slow
def test_a_small_face_is_found_in_4k_with_few_slow_searches(layouts, monkeypatch):
    def frames(count):
        for i in range(count):
            picture = np.full((2160, 3840, 3), 120, np.uint8)
            picture[900:1040, 2400 + 4 * i :][:, :140] = layouts.picture(0, frame=i, side=140, box=70)
            yield picture

    assert main_faces(frames(1)).box(0) == pytest.approx((2470, 970, 74), abs=10)
    widths, detect = [], viola_jones.scan
    monkeypatch.setattr(viola_jones, "scan", lambda g, *rest: widths.append(g.shape[1]) or detect(g, *rest))
    assert follow_face(frames(9)).boxes[:, 0] == pytest.approx(2470 + 4 * np.arange(9), abs=8)
    assert sum(width > 640 for width in widths) == 1


def test_someone_else_in_the_same_place_and_room_is_a_gap(stage):
    frames = [stage(i, (3 if 8 <= i < 14 else 0, 100, 40)) for i in range(20)]
    assert follow_face(frames).numbers.tolist() == [*range(8), *range(14, 20)]


def test_a_person_split_by_cuts_outweighs_a_bystander_with_one_long_shot(stage):
    # Three different faces stand for looks of one person that cannot be told to belong together.
    shots = [(0, 50, 4), (1, 50, 4), (5, 40, 8), (2, 50, 4)]
    frames = [stage(i, (who, 100, side), room=who) for who, side, count in shots for i in range(count)]
    numbers = set(follow_face(frames).numbers.tolist())
    assert numbers
    assert not numbers & set(range(8, 16))


def test_the_marked_face_is_followed_in_the_users_framing(stage):
    frames = [stage(i, (5, 110, 56), (0, 30 + i, 36)) for i in range(12)]
    track = follow_face(frames, FaceBox(30, 46, 54))
    assert track.box(0) == pytest.approx((30, 46, 54))
    assert track.boxes == pytest.approx(np.array([(30 + i, 46, 54) for i in range(12)]), abs=5)


@pytest.mark.slow
def test_a_marked_face_needs_no_detector_even_after_a_cutaway(stage):
    frames = [stage(i, (0, 40 + i // 2, 40))[::-1].copy() for i in range(100)]
    frames[85:90] = [stage(i, (5, 82, 40), room=1) for i in range(5)]
    assert not all_faces(frames[0])
    track = follow_face(frames, FaceBox(40, 50, 40))
    assert track.numbers.tolist() == [*range(85), *range(90, 100)]
    assert track.boxes[:, 0] == pytest.approx(40 + track.numbers // 2, abs=4)


@pytest.mark.slow
def test_a_passer_by_does_not_take_the_mark(stage):
    frames = [stage(i, (0, 100, 40), *[(5, 8 * (i - 3), 50)] * (3 <= i <= 28)) for i in range(32)]
    track = follow_face(frames, FaceBox(100, 50, 40))
    assert np.abs(track.boxes[:, 0] - 100).max() < 10
    assert {*range(10), *range(22, 32)} <= set(track.numbers.tolist())


@pytest.mark.slow
@pytest.mark.parametrize("tracker", ["appearance", "overlap"])
def test_every_face_gets_a_track_which_ends_at_a_cut(stage, tracker):
    frames = [stage(i, (0, 50 + i, 40), (5, 150 - i, 44)) for i in range(8)]
    frames += [stage(i, (3, 57, 40), room=1) for i in range(4)]
    tracks = Finder.of(FaceSearch(tracker=tracker)).tracks(frames)
    spans = sorted((min(t.faces), max(t.faces), round(t.faces[min(t.faces)].box.x, -1)) for t in tracks)
    assert spans == [(0, 7, 50), (0, 7, 150), (8, 11, 60)]


@pytest.mark.parametrize("tracker", ["appearance", "overlap"])
@pytest.mark.parametrize("start", [None, FaceBox(70, 50, 40)])
def test_frames_between_detections_are_filled_in(stage, monkeypatch, tracker, start):
    frames, seen = [stage(i, (0, 70 + 2 * i, 40)) for i in range(13)], []
    prepared = CheckedDetector._prepared
    monkeypatch.setattr(CheckedDetector, "_prepared", lambda self, p: seen.append(p) or prepared(self, p))
    track = follow_face(frames, start, tracker=tracker, every=4)
    assert track.numbers.tolist() == list(range(13))
    assert np.abs(track.boxes[:, 0] - (70 + 2 * np.arange(13))).max() < 5
    looked_at = {i for i in range(13) for p in seen if np.array_equal(in_grey(p), in_grey(frames[i]))}
    assert looked_at == {0, 4, 8, 12}


def test_overlap_leaves_a_gap_where_the_detector_misses(stage):
    frames = [stage(i, (0, 70 + i, 40)) for i in range(8)]
    for i in (3, 4):
        frames[i][38:50, 55:90] = frames[i][54, 60]
    assert follow_face(frames, tracker="overlap").numbers.tolist() == [0, 1, 2, 5, 6, 7]


def test_an_opencv_without_the_detector_is_explained(stage, monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with ThreadPoolExecutor(1) as fresh, pytest.raises(InputError, match="pip install --force-reinstall"):
        fresh.submit(main_faces, [stage(0)]).result()
