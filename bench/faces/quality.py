"""The quality of each frame of a clip, and its time."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ..cache import memo_rows
from ..contracts.clip import Clip, details, originals, recorded, row_keys, start_of
from ..contracts.named_files import named_files
from ..contracts.quality import Evidence, Faces, Quality
from ..errors import InputError
from ..parallel import cpu_seconds, map_threads

Doubles = NDArray[np.float64]
_BATCH = 64
_TIMED_FACES = 16
_NO_LANDMARKS = np.full((5, 2), np.nan)
_one_at_a_time = threading.Lock()


def qualities_of(quality: Quality, clip: Clip) -> Doubles:
    """One for each frame."""
    return qualities_of_each(quality, [clip])[0]


def qualities_of_each(quality: Quality, clips: Sequence[Clip]) -> list[Doubles]:
    """The cache keeps them if pictures have to be read."""
    if all(_known(quality, clip).keys() == set(quality.needs) for clip in clips):
        return measured_anew(quality, (), clips)
    measure = partial(measured_anew, quality, list(named_files(quality).values()))
    found = memo_rows(measure, clips, partial(_row_keys, quality), Clip.select)
    return [np.asarray(rows, np.float64) for rows in found]


def measured_anew(quality: Quality, files: Sequence[str], clips: Sequence[Clip]) -> list[Any]:
    """`files` are the digests of the measure's files, for the cache's key."""

    def of(clip: Clip) -> Doubles:
        return np.concatenate([measured(quality, faces) for faces in faces_of(quality, clip)])

    return map_threads(of, clips)


def measured(quality: Quality, faces: Faces) -> Doubles:
    """The measure's answer, checked. A face without the landmarks that it needs gets 0 instead."""
    shown: Any = np.ones(len(faces), bool)
    found = np.zeros(len(faces))
    if "landmarks" in quality.needs:
        shown = ~np.isnan(faces.landmarks).any(axis=(1, 2))
    if shown.any():
        copies = Faces(**{name: array[shown] for name, array in vars(faces).items()})
        with nullcontext() if quality.thread_safe else _one_at_a_time:
            answer = quality.measure(copies)
        found[shown] = _checked(answer, f"{type(quality).__name__}.measure", int(shown.sum()))
    return found


def faces_of(quality: Quality, clip: Clip) -> Iterator[Faces]:
    """The clip's frames in batches. No picture is read for what the track or the data set's list says."""
    known = _known(quality, clip)
    unknown = [name for name in quality.needs if name not in known]
    crops = clip.frames() if "crops" in unknown else iter(())
    pictures = originals(clip) if set(unknown) - {"crops"} else ()
    places = ((one.face_width, _NO_LANDMARKS if one.landmarks is None else one.landmarks) for one in pictures)
    for start in range(0, len(clip), _BATCH):
        arrays: dict[str, Any] = {name: values[start : start + _BATCH] for name, values in known.items()}
        batch = list(islice(places, _BATCH))
        if "crops" in unknown:
            arrays["crops"] = np.stack(list(islice(crops, _BATCH)))
        if "widths" in unknown:
            arrays["widths"] = np.array([width for width, _ in batch], np.float64)
        if "landmarks" in unknown:
            arrays["landmarks"] = np.array([points for _, points in batch], np.float64)
        yield Faces(**arrays)


def check_needs(quality: Quality) -> None:
    needs: Any = quality.needs
    if not (
        isinstance(needs, tuple | list | set | frozenset) and needs and {*needs} <= {*get_args(Evidence)}
    ):
        raise InputError(
            f"{type(quality).__name__}.needs={needs!r}: expected a tuple of one or more of "
            f"{', '.join(get_args(Evidence))}"
        )


def confidences_of(clip: Clip) -> Doubles | None:
    """Those that the clip's source lists or else the track's; `None` if there is no sign of any."""
    listed, tracked = details(clip)[0], recorded(clip, "confidences")
    if (listed != 1).any():
        return np.asarray(listed, np.float64)
    return None if tracked is None or np.isnan(tracked).all() else np.nan_to_num(tracked)


def times_of(clip: Clip) -> Doubles | None:
    """Each frame's seconds after the clip's start; `None` if its footage has no clock."""
    if len(clip) == 1:
        return np.zeros(1)
    times = recorded(Clip(clip._source, sorted({start_of(clip), *clip.numbers})), "times")
    return None if times is None else times[-len(clip) :] - times[0]


def seconds_per_face(quality: Quality, clips: Iterable[Clip]) -> float:
    """The measure's processor time on the first few faces of these clips, which no cache has a part in.

    It is timed apart, since a run measures faces while other threads decode and detect.
    """
    batches, room = list[Faces](), _TIMED_FACES
    for clip in clips:
        batches += faces_of(quality, clip.select(range(min(len(clip), room))))
        if not (room := room - len(batches[-1])):
            break
    if not batches:
        return 0.0
    faces = Faces(**{name: np.concatenate([vars(one)[name] for one in batches]) for name in vars(batches[0])})
    measured(quality, batches[0])  # It may have a network to load.
    start = cpu_seconds()
    measured(quality, faces)
    return (cpu_seconds() - start) / len(faces)


def _known(quality: Quality, clip: Clip) -> dict[str, Doubles]:
    """What the measure needs, as far as it is known without reading a picture."""
    known = {}
    if "confidences" in quality.needs:
        confidences = confidences_of(clip)
        if confidences is None:  # A list may give every frame of a clip full confidence, but a track none.
            confidences = np.full(len(clip), float(recorded(clip, "confidences") is None))
        known["confidences"] = confidences
    for name in ("widths", "landmarks"):
        if name in quality.needs and (values := recorded(clip, name)) is not None:
            known[name] = values
    return known


def _row_keys(quality: Quality, clip: Clip) -> tuple[object, list[tuple[str, str]]]:
    """A crop's key leaves out what else is known of its face."""
    (code, keys), known = row_keys(clip), _known(quality, clip).values()
    return code, [
        (entry, "".join(chain([key], (values[row].tobytes().hex() for values in known))))
        for row, (entry, key) in enumerate(keys)
    ]


def _checked(answer: Any, name: str, count: int) -> Doubles:
    wanted = f"It must return one number for each of the {count} faces."
    try:
        values = np.asarray(answer)
    except (TypeError, ValueError, RuntimeError):
        values = np.asarray(None)
    if values.dtype.kind not in "fiub":
        raise InputError(f"{name} returned a {type(answer).__name__} that is no array of numbers. {wanted}")
    if values.shape != (count,):
        raise InputError(f"{name} returned shape {values.shape}. {wanted}")
    if not np.isfinite(values).all():
        raise InputError(f"{name} returned NaN or infinity. Give 0 for a face that it cannot measure.")
    if (values < 0).any():
        raise InputError(
            f"{name} returned {float(values.min()):.3g}. A quality may serve as a weight, so it must be 0 or "
            "more. Return np.exp of a score that can be negative, which keeps its order."
        )
    return values.astype(np.float64)
