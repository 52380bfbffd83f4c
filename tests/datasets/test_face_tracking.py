from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from bench import Crop, InputError
from bench.cache import using_cache
from bench.datasets import detection
from bench.datasets.detection import all_faces, working_copy
from bench.datasets.face_tracking import follow_face, main_faces
from bench.datasets.footage import Footage
from bench.media.images import Box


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


@pytest.mark.parametrize("find", [follow_face, main_faces])
def test_the_central_face_goes_before_a_larger_one_at_the_edge(stage, find):
    assert find([stage(0, (5, 168, 60), (0, 95, 36))]).box(0).x == pytest.approx(95, abs=5)
    assert find([stage(0, (5, 66, 60), (0, 118, 28))]).box(0).x == pytest.approx(66, abs=5)


@pytest.mark.parametrize("find", [follow_face, main_faces])
def test_a_face_may_fill_the_picture(layouts, find):
    track = find([layouts.picture(0, frame=i, side=72, box=96) for i in range(3)])
    assert track.boxes == pytest.approx(np.tile([36, 36, 100], (3, 1)), abs=15)


def test_a_small_face_is_found_in_4k_with_few_slow_searches(layouts, monkeypatch):
    def frames(count):
        for i in range(count):
            picture = np.full((2160, 3840, 3), 120, np.uint8)
            picture[900:1040, 2400 + 4 * i :][:, :140] = layouts.picture(0, frame=i, side=140, box=70)
            yield picture

    assert main_faces(frames(1)).box(0) == pytest.approx((2470, 970, 74), abs=10)
    widths, detect = [], detection._detect
    monkeypatch.setattr(detection, "_detect", lambda g, *rest: widths.append(g.shape[1]) or detect(g, *rest))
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
    track = follow_face(frames, Box(30, 46, 54))
    assert track.box(0) == pytest.approx((30, 46, 54))
    assert track.boxes == pytest.approx(np.array([(30 + i, 46, 54) for i in range(12)]), abs=5)


def test_a_marked_face_needs_no_detector_even_after_a_cutaway(stage):
    frames = [stage(i, (0, 40 + i // 2, 40))[::-1].copy() for i in range(100)]
    frames[85:90] = [stage(i, (5, 82, 40), room=1) for i in range(5)]
    assert not all_faces(working_copy(frames[0])[0])
    track = follow_face(frames, Box(40, 50, 40))
    assert track.numbers.tolist() == [*range(85), *range(90, 100)]
    assert track.boxes[:, 0] == pytest.approx(40 + track.numbers // 2, abs=4)


def test_a_passer_by_does_not_take_the_mark(stage):
    frames = [stage(i, (0, 100, 40), *[(5, 8 * (i - 3), 50)] * (3 <= i <= 28)) for i in range(32)]
    track = follow_face(frames, Box(100, 50, 40))
    assert np.abs(track.boxes[:, 0] - 100).max() < 10
    assert {*range(10), *range(22, 32)} <= set(track.numbers.tolist())


def test_footage_cuts_what_each_box_marks(stage, layouts, tmp_path):
    picture, footage = stage(0, (5, 140, 56), (0, 50, 40)), Footage(Crop(1, 40, 40), 1)
    names = {i: layouts.save_image(tmp_path / f"{i}.png", picture).name for i in (3, 4)}
    video = layouts.save_video(tmp_path / "a.mp4", [picture] * 2)
    with using_cache(tmp_path / "cache"):
        for x in (50, 140):
            box = Box(x, 50, 40)
            clips = [
                footage.video(video, box),
                *(footage.images(tmp_path, n, box) for n in (names, {3: "3.png"})),
            ]
            assert [len(clip) for clip in clips] == [2, 2, 1]
            for clip in clips:
                assert (
                    np.abs(next(iter(clip.frames())) - picture[30:70, x - 20 : x + 20].astype(int)).mean() < 5
                )


def test_a_box_that_cannot_be_used_is_refused(stage, layouts, tmp_path):
    crop, video = Crop(1, 40, 40), layouts.save_video(tmp_path / "a.mp4", [stage(0)])
    names = {i: layouts.save_image(tmp_path / f"{i}.png", stage(0)[i:]).name for i in (0, 1)}
    with pytest.raises(InputError, match=r"a\.mp4: the face box does not fit"):
        Footage(crop, 1).video(video, Box(300, 50, 40))
    with pytest.raises(InputError, match=r"a\.mp4: .*detect=false"):
        Footage(crop, None).video(video, Box(50, 50, 40))
    with pytest.raises(InputError, match="differ in size"):
        Footage(crop, 1).images(tmp_path, names, Box(50, 50, 40))


def test_an_opencv_without_the_detector_is_explained(stage, monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with ThreadPoolExecutor(1) as fresh, pytest.raises(InputError, match="pip install --force-reinstall"):
        fresh.submit(main_faces, [stage(0)]).result()
