import cv2
import numpy as np
import pytest

from bench.datasets.detection import all_faces, working_copy
from bench.datasets.tracking import follow_face, main_faces


@pytest.fixture(scope="module")
def stage(layouts):
    """A 200×100 picture with faces given as (person, x, side), the last in front."""

    def draw(frame, *faces, room=0):
        walls = np.random.default_rng(room).integers(40, 200, (3, 7, 3), np.uint8)
        image = cv2.resize(walls, (400, 100))
        for person, x, side in faces:
            half = side * 3 // 4
            head = layouts.picture(person, frame=frame, side=2 * half, box=side)
            oval = cv2.ellipse(np.zeros_like(head), (half, half), (side // 2, half), 0, 0, 360, (1, 1, 1), -1)
            np.copyto(image[50 - half : 50 + half, 100 + x - half : 100 + x + half], head, where=oval > 0)
        return image[:, 100:300].copy()

    return draw


def test_missed_frames_are_bridged_from_the_very_start(stage):
    frames = [stage(i, (0, 70 + 2 * i, 40)) for i in range(24)]
    for i in (0, 1, 2, 10, 11, 12, 23):
        frames[i][38:50, 55 + 2 * i : 85 + 2 * i] = frames[i][54, 60 + 2 * i]  # a hand over the eyes
        assert not all_faces(working_copy(frames[i])[0])
    track = follow_face(frames)
    assert track.numbers.tolist() == list(range(24))
    assert np.abs(track.boxes[:, 0] - (70 + 2 * np.arange(24))).max() < 5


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
