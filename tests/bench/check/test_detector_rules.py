import os
import threading
import time

import numpy as np
import pytest

import bench
from bench import Detection
from bench.check import findings
from bench.check.detector_rules import RULES
from bench.detectors.viola_jones import ViolaJones
from bench.detectors.yunet import YuNet

FINDS, REPEATS, SIZES, BATCH, SHIFT, SCALING, MIRROR, LANDMARKS, SHORTCUTS, PICKLING, THREADS = RULES
POINTS = np.array([(0.3, 0.35), (0.7, 0.35), (0.5, 0.55), (0.35, 0.75), (0.65, 0.75)])


def square_at(left, top):
    picture = np.zeros((120, 120, 3), np.uint8)
    picture[top : top + 30, left : left + 30] = 255
    return picture


PICTURES = [square_at(40, 40), square_at(20, 20), square_at(10, 30)]


class Bright(bench.Detector):
    """Takes whatever is bright for a face."""

    takes_grey = True

    def detect(self, pictures):
        return [self.faces_in(picture) for picture in pictures]

    def faces_in(self, picture):
        rows, columns = np.nonzero(picture > 127)
        if not 100 < len(rows) < picture.size:
            return []
        return [self.face(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1, picture)]

    def face(self, left, top, width, height, picture):
        return Detection(left, top, width, height, 1)


class Marks(Bright):
    has_landmarks = thread_safe = True
    points = POINTS

    def face(self, left, top, width, height, picture):
        return Detection(left, top, width, height, 1, self.points * (width, height) + (left, top))


def boxed(change):
    class Changed(Bright):
        def face(self, *box):
            return Detection(*change(*box), 1)

    return Changed()


def marked(points):
    detector = Marks()
    detector.points = points
    return detector


class Flat(Bright):
    def detect(self, pictures):
        return [face for faces in super().detect(pictures) for face in faces]


class Jitters(Bright):
    calls = 0

    def face(self, left, top, width, height, picture):
        self.calls += 1
        return Detection(left + self.calls % 2, top, width, height, 1)


class NeedsRoom(Bright):
    def faces_in(self, picture):
        return super().faces_in(picture) if picture[4, 4] >= 0 else []


class RatesWithinTheBatch(Bright):
    def detect(self, pictures):
        found = super().detect(pictures)
        return [[face._replace(confidence=1 / len(pictures)) for face in faces] for faces in found]


class QuickAtHalfSize(Bright):
    def detect_quickly(self, picture):
        return self.faces_in(picture[::2, ::2])


class BlindNearby(Bright):
    def detect_near(self, picture, box):
        return []


class Locked(Bright):
    def detect(self, pictures):
        self.lock = threading.Lock()
        return super().detect(pictures)


class SharesItsInput(Bright):
    thread_safe = True

    def faces_in(self, picture):
        self.input = picture
        time.sleep(0.002)
        return super().faces_in(self.input)


BROKEN = {
    "one flat list": (Flat(), FINDS, "bench.Detection"),
    "normalised": (boxed(lambda *box: np.divide(box[:4], len(box[4]))), FINDS, "in pixels"),
    "outside": (boxed(lambda x, y, w, h, _: (x + 500, y, w, h)), FINDS, "outside"),
    "random": (Jitters(), REPEATS, "second time"),
    "tiny": (NeedsRoom(), SIZES, "IndexError"),
    "batch": (RatesWithinTheBatch(), BATCH, "other pictures"),
    "swapped": (boxed(lambda x, y, w, h, _: (y, x, h, w)), SHIFT, "swapped"),
    "far corner": (boxed(lambda x, y, w, h, _: (x, y, x + w, y + h)), SHIFT, "far corner"),
    "fixed size": (boxed(lambda x, y, w, h, _: (x, y, 30, 30)), SCALING, "twice"),
    "centre": (boxed(lambda x, y, w, h, _: (x + w / 2, y + h / 2, w, h)), MIRROR, "not its centre"),
    "eyes": (marked(POINTS[[1, 0, 2, 3, 4]]), LANDMARKS, "out of order"),
    "landmarks as y, x": (marked(POINTS[:, ::-1]), LANDMARKS, "out of order"),
    "quick": (QuickAtHalfSize(), SHORTCUTS, "detect_quickly"),
    "near": (BlindNearby(), SHORTCUTS, "detect_near"),
    "lock": (Locked(), PICKLING, "cached_property"),
    "threads": (SharesItsInput(), THREADS, "thread_safe"),
}


@pytest.mark.parametrize(("detector", "rule", "advice"), BROKEN.values(), ids=BROKEN)
def test_each_fault_breaks_its_rule_first(detector, rule, advice):
    first = next(found for found in findings(detector, pictures=PICTURES) if found.problem)
    assert first.rule == rule
    assert advice in first.problem


def test_every_rule_has_a_detector_that_breaks_it():
    assert {rule for _, rule, _ in BROKEN.values()} == set(RULES)


@pytest.mark.parametrize("detector", [Bright(), Marks()])
def test_a_sound_detector_passes_every_rule(detector):
    assert [found.problem for found in findings(detector, pictures=PICTURES)] == [None] * len(RULES)


def test_a_detector_that_finds_no_drawn_face_is_not_passed():
    class Blind(bench.Detector):
        def detect(self, pictures):
            return [[] for _ in pictures]

    with pytest.raises(AssertionError, match=r"(?s)not shown to keep the detector contract.*--pictures"):
        bench.check_method(Blind())


@pytest.mark.slow
def test_viola_jones_keeps_the_contract():
    bench.check_method(ViolaJones())


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("VFBENCH_DATA"), reason="needs YuNet's weights")
def test_yunet_keeps_the_contract():
    bench.check_method(YuNet())
