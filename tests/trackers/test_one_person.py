"""A track holds one person, and holds on to them, whether every frame is searched or few."""

import cv2
import numpy as np
import pytest

from bench import Detection, Detector, FaceBox
from bench.trackers.appearance import Appearance
from bench.trackers.following.look import Look, _patterns
from bench.trackers.overlap import Overlap

both_trackers = pytest.mark.parametrize("tracker", [Appearance(), Overlap()], ids=["appearance", "overlap"])
intervals = pytest.mark.parametrize("every", [1, 4])


class Told(Detector):
    """Knows the faces in each picture, and misses one that is mostly hidden."""

    def __init__(self, frames, casts, confidence):
        self.casts = {frame.tobytes(): cast for frame, cast in zip(frames, casts, strict=True)}
        self.confidence = confidence

    def detect(self, pictures):
        return [self.faces(self.casts[picture.tobytes()]) for picture in pictures]

    def detect_near(self, picture, box):
        return [face for face in self.detect([picture])[0] if face.box.distance(box) < 0.5]

    def faces(self, cast):
        return [
            Detection.around(FaceBox(x, 50, side), self.confidence)
            for place, (_, x, side) in enumerate(cast)
            if all(abs(x - front) > 0.6 * side for _, front, _ in cast[place + 1 :])
        ]


def people(tracker, frames, casts, every=1, confidence=1.0):
    """Who is in each track. A cast lists a frame's faces as the stage takes them."""
    frames, casts = frames[::every], casts[::every]
    tracks = tracker.track(frames, Told(frames, casts, confidence), every)
    return sorted(
        sorted({nearest(casts[at], face) for at, face in track.faces.items() if face.confidence})
        for track in tracks
    )


def nearest(cast, face):
    return min(reversed(cast), key=lambda entry: abs(entry[1] - face.box.x))[0]


def staged(stage, casts):
    return [stage(i, *cast) for i, cast in enumerate(casts)]


@both_trackers
@intervals
def test_a_cut_ends_a_track(stage, tracker, every):
    casts = [[(0 if i < 8 else 3, 100, 40)] for i in range(16)]
    frames = [stage(i, *cast, room=i // 8) for i, cast in enumerate(casts)]
    assert people(tracker, frames, casts, every) == [[0], [3]]


@both_trackers
@intervals
def test_another_face_in_the_same_place_and_room_starts_a_track(stage, tracker, every):
    casts = [[(person, 100, 40)] for person in (0, 3, 1) for _ in range(5)]
    assert people(tracker, staged(stage, casts), casts, every) == [[0], [1], [3]]


@both_trackers
@intervals
def test_one_tile_of_a_video_wall_cuts_and_the_others_go_on(stage, tracker, every):
    casts = [[(0, 35, 36), (5 if i < 8 else 1, 100, 36), (3, 165, 36)] for i in range(16)]
    frames = staged(stage, casts)
    for i in range(8, 16):
        frames[i][15:85, 70:130] = stage(i, *casts[i], room=1)[15:85, 70:130]
    assert people(tracker, frames, casts, every) == [[0], [1], [3], [5]]


@both_trackers
@intervals
def test_two_people_who_cross_keep_their_tracks(stage, tracker, every):
    casts = [[(0, 40 + 5 * i, 36), (5, 160 - 5 * i, 40)] for i in range(25)]
    assert people(tracker, staged(stage, casts), casts, every) == [[0], [5]]


@both_trackers
@pytest.mark.parametrize("every", [4, 8])
def test_a_walker_is_kept_whose_boxes_never_overlap(stage, tracker, every):
    casts = [[(0, 30 + 8 * i, 30)] for i in range(17)]
    assert people(tracker, staged(stage, casts), casts, every) == [[0]]


def test_a_doubtful_face_must_be_seen_twice(stage):
    casts = [[(0, 50, 40)], [(0, 50, 40), (5, 150, 40)], [(0, 50, 40)]]
    frames = staged(stage, casts)
    assert people(Overlap(), frames, casts, confidence=0.6) == [[0]]
    assert people(Overlap(), frames, casts, confidence=0.9) == [[0], [5]]
    assert people(Overlap(sure=0), frames, casts, confidence=0.6) == [[0], [5]]
    assert people(Overlap(), frames[1:2], casts[1:2], confidence=0.6) == [[0], [5]]


def test_patterns_give_the_mean_of_two_correlations():
    first, second = np.random.default_rng(0).uniform(0, 255, (2, 24, 24)).astype(np.float32)
    detail = [grey - cv2.GaussianBlur(grey, (0, 0), 1.25) for grey in (first, second)]
    literal = [
        np.corrcoef(ours[y : y + 20, x : x + 20].ravel(), theirs[2:22, 2:22].ravel())[0, 1]
        for ours, theirs in ((first, second), detail)
        for y in range(5)
        for x in range(5)
    ]
    expected = np.reshape(literal, (2, 25)).mean(axis=0)
    assert _patterns(first) @ _patterns(second)[12] == pytest.approx(expected, abs=1e-5)


def test_a_blank_box_at_the_edge_resembles_no_face(stage):
    blank = Look.of(np.zeros((100, 200, 3), np.uint8), FaceBox(1, 1, 40))
    assert 0 <= blank.resemblance(Look.of(stage(0, (0, 100, 40)), FaceBox(100, 50, 40))) < 0.3


@both_trackers
def test_a_head_that_turns_between_two_searches_is_kept(stage, tracker):
    casts = [[(0, 100, 40)]] * 4
    turns = (cv2.getRotationMatrix2D((100, 50), degrees, 1) for degrees in (-15, 0, 15, 30))
    frames, drawn = [stage(i) for i in range(4)], staged(stage, casts)
    for frame, picture, turn in zip(frames, drawn, turns, strict=True):
        frame[15:85, 70:130] = cv2.warpAffine(picture, turn, (200, 100))[15:85, 70:130]
    (track,) = tracker.track(frames, Told(frames, casts, 1.0), 8)
    assert list(track.faces) == [0, 1, 2, 3]
