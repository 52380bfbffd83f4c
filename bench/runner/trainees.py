"""What a saved model keeps of its training set, so that a later run can tell whether it tests any of it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..cache import memo
from ..contracts.clip import Clip, whole_of
from ..contracts.dataset import Sample
from ..contracts.protocol import Training
from ..contracts.registration import name_of, settings_of
from ..contracts.sources import is_stored, stored_vectors
from ..contracts.state import Arrays
from ..faces import duplicates, vectors
from ..result_files.model_files import Input, Trainees
from .clips import Clips
from .leaks import has_pictures
from .preparing import Source

_SHAPE_NO_CROP = ("detector", "tracker", "detect_every", "confidence", "size")
"""Settings of a preprocessor that only find the face, or that the crop's own size covers."""
_MOST_FRAMES, _MOST_PICTURES = 100_000, 8
"""How many frames are sketched in all, and how many of one clip if they must be decoded for it."""


def labels_digest(training: Training) -> str:
    entries = [(entry.person, entry.part, *(s.id for s in entry.samples)) for entry in training.entries]
    digest = xxhash.xxh3_128(ascii((entries, training.identities is None)).encode())
    for labels in (training.pairs, training.groups):
        digest.update(np.asarray(labels, "<i8").tobytes())
    return digest.hexdigest()


def pixels_digest(training: Training, clips: Clips) -> str:
    keys = [[clip.key for clip in clips.of(entry)] for entry in training.entries]
    return xxhash.xxh3_128_hexdigest(ascii(keys).encode())


def input_of(source: Source, clips: Clips) -> Input:
    crop, settings = source.crop, settings_of(source.preprocessor) if source.crop.height else {}
    shaping = {name: value for name, value in settings.items() if name not in _SHAPE_NO_CROP}
    first = next(iter(clips.acquired().values()), None)
    width = next(iter(stored_vectors([first]))).shape[-1] if first and is_stored(first) else crop.width
    preprocess = as_saved({"name": name_of(source.preprocessor), **shaping})
    return Input(preprocess, crop.margin, crop.height, width, source.dataset.synthetic)


def as_saved(values: Any) -> Any:
    """As they come back from a JSON file."""
    return json.loads(json.dumps(values, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)))


def trainees_of(trainings: Sequence[Training], source: Source, clips: Clips) -> Trainees:
    """A clip without a face taught the model nothing, and is left out."""
    found, used = clips.acquired(), dict[Sample, list[int]]()
    for column, training in enumerate(trainings):
        for sample in (sample for entry in training.entries for sample in entry.samples):
            if sample.id in found:
                used.setdefault(sample, []).append(column)
    samples = sorted(used, key=lambda sample: sample.id)
    table = np.zeros((len(samples), len(trainings)), bool)
    for row, sample in zip(table, samples, strict=True):
        row[used[sample]] = True
    own = [found[sample.id] for sample in samples]
    people, keys = np.array([s.person for s in samples], np.str_), np.array([c.key for c in own], np.bytes_)
    return Trainees(people, keys, table, *_sketches(source, own))


def _sketches(source: Source, clips: list[Clip]) -> tuple[Arrays, NDArray[np.int32]]:
    """With the position of each one's clip."""
    sketches, counts = {}, [0] * len(clips)
    share = max(1, _MOST_FRAMES // max(len(clips), 1))
    if clips and all(map(is_stored, clips)):
        each = [vectors.sketches(clip, _some_frames(clip, share)) for clip in clips]
        sketches, counts = {"vectors": np.concatenate(each)}, list(map(len, each))
    elif clips and has_pictures(source):
        chosen = [_some_frames(clip, min(share, _MOST_PICTURES)) for clip in clips]
        sketches, counts = memo(duplicates.sketches, chosen), list(map(len, chosen))
    return sketches, np.repeat(np.arange(len(clips), dtype=np.int32), counts)


def _some_frames(clip: Clip, count: int) -> Clip:
    """All of a short clip. Of a longer one, its first frame and an even spread of those that were used."""
    whole = whole_of(clip)
    if len(whole) <= count:
        return whole
    used = np.union1d(0, np.flatnonzero(np.isin(whole.numbers, clip.numbers)))
    return whole.select(used[np.linspace(0, len(used) - 1, min(count, len(used))).round().astype(int)])


def copies_of(trainees: Trainees, source: Source, tested: Mapping[Sample, Clip]) -> dict[str, str]:
    """The ids of the tested clips with a picture that is among the trainees', each with whose it was."""
    samples, people, sketches = list(tested), trainees.people.tolist(), trainees.sketches
    places = {key.decode(): row for row, key in enumerate(trainees.keys.tolist())}
    pairs = [(here, places[clip.key]) for here, clip in enumerate(tested.values()) if clip.key in places]
    alike = []
    if people and tested and "vectors" in sketches:
        alike = vectors.copies_of_sketches(tested, sketches["vectors"])
    elif people and tested and sketches and has_pictures(source):
        alike = memo(duplicates.copies_of_sketches, list(tested.values()), sketches)
    pairs += [(here, int(trainees.owners[row])) for here, row in alike]
    return {samples[here].id: people[there] for here, there in sorted(pairs)}
