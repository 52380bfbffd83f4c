"""The rules of the detector contract. Each returns what is wrong and how to fix it, or `None`."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import cloudpickle
import numpy as np

from ..contracts.detector import Detection, Detector, FaceBox, Picture, in_grey, shrunk
from ..faces.finder import CheckedDetector

Faces = Sequence[Sequence[Detection]]
"""For each picture."""
NOTHING_PROVED = "nothing was proved"
_IN_PIXELS = "Give `left`, `top`, `width` and `height` in the pixels of the picture that `detect` got."


@dataclass
class Trial:
    detector: Detector
    pictures: Sequence[Picture]

    @property
    def checked(self) -> CheckedDetector:
        return CheckedDetector(self.detector)

    @cached_property
    def faces(self) -> Faces:
        return self.checked.detect(self.pictures)

    @cached_property
    def surest(self) -> list[tuple[Picture, Detection]]:
        """Each picture that has a face, with its most prominent one."""
        return [
            (picture, max(faces, key=lambda face: face.weight(picture.shape)))
            for picture, faces in zip(self.pictures, self.faces, strict=True)
            if faces
        ]

    def mostly(self, holds: Callable[[Picture, Detection], bool]) -> bool:
        """Whether it holds for at least half of the faces. A sound detector may miss one that has moved."""
        return 2 * sum(holds(*pair) for pair in self.surest) >= len(self.surest)

    def finds(self, picture: Picture, face: Detection) -> bool:
        return _is_among(face, self.checked.detect([picture])[0])


def finds_faces(trial: Trial) -> str | None:
    if any(trial.faces):
        return None
    pictures = [in_grey(picture) if trial.detector.takes_grey else picture for picture in trial.pictures]
    if any(map(len, trial.detector.detect(pictures))):
        return f"Every box lies outside its picture. {_IN_PIXELS}"
    return (
        f"It found no face in {len(pictures)} pictures, so {NOTHING_PROVED}. A network may fail to see a "
        "face in a drawing. Give it photographs: `--pictures FILE ...` or `dataset=NAME "
        "dataset.root=PATH`; in Python, `check_method(detector, pictures=...)` or `check_method(detector, "
        "dataset)`."
    )


def repeats_itself(trial: Trial) -> str | None:
    if _differ(trial.checked.detect(trial.pictures), trial.faces):
        return (
            "The same pictures gave other faces the second time. Keep no state, and draw no random numbers."
        )
    return None


def takes_any_pictures(trial: Trial) -> str | None:
    sizes = (1, 1), (2, 3), (8, 300), (300, 8), (121, 161)
    odd = [np.full((*size, 3), level, np.uint8) for size in sizes for level in (0, 255)]
    trial.checked.detect([*odd, trial.pictures[0]])
    for picture in odd:
        trial.checked.detect([picture])
    return None


def ignores_the_batch(trial: Trial) -> str | None:
    alone = [trial.checked.detect([picture])[0] for picture in trial.pictures]
    rows, columns = trial.pictures[0].shape[:2]
    larger = np.zeros((rows + 50, 2 * columns, 3), np.uint8)
    backwards = trial.checked.detect([larger, *trial.pictures[::-1]])[:0:-1]
    if _differ(alone, trial.faces) or _differ(backwards, trial.faces):
        return (
            "A picture's faces change with the other pictures of the batch. Keep the pictures' order, and "
            "scale or pad each by its own size."
        )
    return None


def follows_a_shift(trial: Trial) -> str | None:
    def follows(picture: Picture, face: Detection) -> bool:
        # Every canvas has one size, so that a detector which resizes its input sees the face at one size.
        room = round(face.box.side)
        for left, top in ((room, 0), (0, room)):
            canvas = np.pad(picture, ((top, room - top), (left, room - left), (0, 0)), "edge")
            if not trial.finds(canvas, face.placed(1, left, top)):
                return False
        return True

    if not trial.mostly(follows):
        return (
            "When the face moves right or down, its box or landmarks do not move alike. Are x and y swapped, "
            f"or is the far corner given for the size? {_IN_PIXELS}"
        )
    return None


def follows_a_scaling(trial: Trial) -> str | None:
    if not trial.mostly(lambda picture, face: trial.finds(shrunk(picture, 1 / 2), face.placed(2))):
        return f"In a picture of twice the size, its box or landmarks are not twice as large. {_IN_PIXELS}"
    return None


def follows_a_mirroring(trial: Trial) -> str | None:
    def follows(picture: Picture, face: Detection) -> bool:
        mirrored = face._replace(left=picture.shape[1] - face.left - face.width, landmarks=None)
        return trial.finds(picture[:, ::-1].copy(), mirrored)

    if not trial.mostly(follows):
        return (
            "In a mirrored picture, its box is not mirrored, so it lies beside the face. `left` and `top` "
            "are the box's corner, not its centre."
        )
    return None


def orders_landmarks(trial: Trial) -> str | None:
    def is_in_order(_: Picture, face: Detection) -> bool:
        if face.landmarks is None:
            return True
        x, y = face.landmarks.T
        return bool(x[0] < x[1] and x[3] < x[4] and y[:2].mean() < y[2] < y[3:].mean())

    if not trial.mostly(is_in_order):
        return (
            "The landmarks are out of order. Give x and y of the eyes, the nose and the mouth's corners, "
            "with the one on the picture's left first in each pair."
        )
    return None


def shortcuts_agree(trial: Trial) -> str | None:
    def quickly(picture: Picture, face: Detection) -> bool:
        found = trial.checked.detect_quickly(picture)
        return not found or _is_among(face, found)

    if not trial.mostly(quickly):
        return f"`detect_quickly` and `detect` put the faces in different places. {_IN_PIXELS}"
    if not trial.mostly(
        lambda picture, face: _has_box(face.box, trial.checked.detect_near(picture, face.box))
    ):
        return f"`detect_near` does not find a face at the box that `detect` gave. {_IN_PIXELS}"
    return None


def survives_pickling(trial: Trial) -> str | None:
    try:
        copies = copy.deepcopy(trial.detector), cloudpickle.loads(cloudpickle.dumps(trial.detector))
    except (TypeError, AttributeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
        return f"It cannot be pickled after use: {error}. Load the model in a `functools.cached_property`."
    if any(_differ(CheckedDetector(each).detect(trial.pictures), trial.faces) for each in copies):
        return "A copy of it finds other faces. Keep the constructor's arguments on `self`."
    return None


def shares_itself(trial: Trial) -> str | None:
    if not trial.detector.thread_safe:
        return None
    # At several sizes, since the size is what a network most often keeps between two calls.
    pictures = [shrunk(picture, scale) for picture in trial.pictures for scale in (1, 0.8)]
    expected = [trial.checked.detect([picture])[0] for picture in pictures]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda picture: trial.checked.detect([picture])[0], pictures * 3))
    if _differ(found, expected * 3):
        return "Called from several threads, it finds other faces. Set `thread_safe = False`."
    return None


def _has_box(box: FaceBox, faces: Sequence[Detection]) -> bool:
    return any(box.coincides(face.box) for face in faces)


def _is_among(expected: Detection, faces: Sequence[Detection]) -> bool:
    """Whether a face has this box and these landmarks, give or take a detector's jitter."""
    return any(_gap(expected, face) < 0.3 * expected.box.side for face in faces)


def _differ(found: Faces, expected: Faces) -> bool:
    """Whether the faces differ, in any order, by more than a network's rounding."""

    def is_same(a: Detection, b: Detection) -> bool:
        return _gap(a, b) < 0.5 and abs((a.confidence or 0) - (b.confidence or 0)) < 0.01

    return not all(
        len(ours) == len(theirs) and all(any(is_same(a, b) for b in theirs) for a in ours)
        for ours, theirs in zip(found, expected, strict=True)
    )


def _gap(a: Detection, b: Detection) -> float:
    """The largest difference in a corner, a size or a landmark, in pixels."""
    gap = float(np.abs(np.subtract(a[:4], b[:4])).max())
    if a.landmarks is None or b.landmarks is None:
        return gap
    return max(gap, float(np.abs(a.landmarks - b.landmarks).max()))


RULES: dict[str, Callable[[Trial], str | None]] = {
    "it finds faces, in one list for each picture": finds_faces,
    "same pictures, same faces": repeats_itself,
    "tiny, blank and mixed pictures work": takes_any_pictures,
    "a picture's faces do not depend on the batch": ignores_the_batch,
    "boxes follow a shift": follows_a_shift,
    "boxes follow a scaling": follows_a_scaling,
    "boxes follow a mirroring": follows_a_mirroring,
    "landmarks, if any, are in order": orders_landmarks,
    "detect_quickly and detect_near agree with detect": shortcuts_agree,
    "it survives pickling": survives_pickling,
    "threads can share it, if it says so": shares_itself,
}
