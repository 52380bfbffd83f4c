"""Faces whose place a data set lists. The detector only adds landmarks."""

from collections.abc import Sequence
from functools import partial

from ..cache import memo_rows
from ..contracts.clip import Clip, originals, row_keys, whole_of
from ..contracts.detector import Detection, FaceBox
from .finder import Finder
from .found import WithLandmarks, is_blank
from .sightings import Sightings


def with_landmarks_found(clip: Clip, finder: Finder) -> Clip | None:
    """The frames in whose box the detector finds a face, with its landmarks."""
    whole = whole_of(clip)
    (rows,) = memo_rows(partial(_faces_in, finder), [whole], row_keys, Clip.select)
    faces = {number: face for number, face in zip(whole.numbers, rows, strict=True) if face}
    return _only(clip.over(WithLandmarks(clip._source, Sightings.of(faces))), list(faces))


def without_blanks(clip: Clip) -> Clip | None:
    whole = whole_of(clip)
    (rows,) = memo_rows(_blanks_in, [whole], row_keys, Clip.select)
    return _only(clip, [number for number, blank in zip(whole.numbers, rows, strict=True) if not blank])


def _faces_in(finder: Finder, clips: Sequence[Clip]) -> list[list[Detection | None]]:
    detector = finder.landmark_source
    found = (
        [detector.look_closely(frame.picture, FaceBox(*frame.face)) for frame in originals(clip)]
        for clip in clips
    )
    return [[face if face and not face.is_upside_down else None for face in faces] for faces in found]


def _blanks_in(clips: Sequence[Clip]) -> list[list[bool]]:
    return [[is_blank(frame.picture) for frame in originals(clip)] for clip in clips]


def _only(clip: Clip, numbers: list[int]) -> Clip | None:
    """As if it had these frames alone. Any choice of frames that the data set made stays."""
    chosen = set(clip.numbers)
    positions = [position for position, number in enumerate(numbers) if number in chosen]
    if not positions:
        return None
    whole = Clip(clip._source, numbers)
    return whole if len(positions) == len(numbers) else whole.select(positions)
