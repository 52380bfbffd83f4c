"""The clips of a run's distractors, without those that show no face or that the run knows already."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.clip import Clip, whole_of
from ..contracts.dataset import Sample
from ..contracts.protocol import Entry, Fold
from ..contracts.sources import is_stored
from ..errors import InputError, some_of
from ..faces import vectors
from ..pairing import by_person
from ..tasks.large_gallery import StoredRows
from .clips import Clips, ClipSet
from .distractors import Distractors, ReadyVectors
from .leaks import copies_across
from .preparing import Source
from .trainees import copies_of

_AXES = 12
_COPY, _NARROW_COPY = 3e-3, 1e-6
"""How far a copy may lie from its vector, as a share of the vectors' spread. The first allows for
16-bit floats. Vectors of fewer than `_AXES` numbers come that close by chance."""


@dataclass(frozen=True)
class DistractorClips:
    clips: Sequence[ClipSet] = ()
    """For each that was chosen; empty for one that is left out."""
    left_out: int = 0
    notes: list[str] = field(default_factory=list)
    fingerprint: str = ""


def load_distractors(
    chosen: Distractors, folds: Collection[Fold], known: Mapping[Clips, Source]
) -> DistractorClips:
    """`known` are the clips that the folds test and train on."""
    if not len(chosen):
        return DistractorClips()
    trainees = [entry for training in {fold.training for fold in folds} for entry in training.entries]
    entries = [*trainees, *(entry for fold in folds for entry in fold.tested())]
    if chosen.ready:
        sketches = [part for side in known for part in _sketches(_stored(side, entries))]
        if chosen.learned and "vectors" in chosen.learned.sketches:
            sketches.append(chosen.learned.sketches["vectors"])
        loaded = _of_file(chosen.ready, np.concatenate(sketches))
    else:
        loaded = _of_dataset(chosen, known, entries)
    count = f"Distractors in the gallery: {len(chosen) - loaded.left_out:,}."
    return replace(loaded, notes=[*loaded.notes, count])


def _of_dataset(
    chosen: Distractors, sides: Mapping[Clips, Source], entries: Sequence[Entry]
) -> DistractorClips:
    assert chosen.source
    clips, copies = Clips(chosen.source, chosen.entries), dict[str, str]()
    for known, source in sides.items():
        copies |= {other: name for name, other in copies_across(source, known, chosen.source, clips)}
        ours, theirs = _stored(known, entries), _stored(clips, chosen.entries)
        copies |= {other.id: sample.id for sample, other in vectors.copies_between(ours, theirs)}
    if chosen.learned:
        found = {entry.samples[0]: own[0] for entry in chosen.entries if (own := clips.of(entry))}
        learned = copies_of(chosen.learned, chosen.source, found)
        copies |= {name: f"a training clip of {person}" for name, person in learned.items()}
    notes = []
    if copies:
        notes.append(_note_on_copies(len(copies), *min(copies.items())))
    if failures := clips.failures():
        notes.append(f"Distractors left out, with no face found ({len(failures):,}): {some_of(failures)}.")
    kept = [() if entry.id in copies else clips.of(entry) for entry in chosen.entries]
    return DistractorClips(kept, len(copies) + len(failures), notes, clips.fingerprint)


def _stored(clips: Clips, entries: Iterable[Entry]) -> Mapping[Sample, Clip]:
    """Those that hold features instead of pictures."""
    found = {name: clip for name, clip in clips.acquired().items() if is_stored(clip)}
    samples = {sample.id: sample for entry in entries for sample in entry.samples}
    return {samples[name]: clip for name, clip in found.items() if name in samples}


def _note_on_copies(count: int, name: str, original: str) -> str:
    return f"Distractors left out as copies of what is tested or trained on: {count:,}; {name} is {original}."


def _of_file(ready: ReadyVectors, sketches: NDArray[np.floating]) -> DistractorClips:
    is_copy, is_zero = _screened(ready, sketches)
    notes = [
        f"Distractors left out {why}: {len(rows):,}, such as row {rows[0]} of {ready.file.name}."
        for why, rows in (
            ("as copies of what is tested or trained on", ready.rows[is_copy]),
            ("as rows of zeros, which stand for no face", ready.rows[is_zero]),
        )
        if len(rows)
    ]
    is_kept = ~(is_copy | is_zero)
    return DistractorClips(
        StoredRows(ready.table, ready.rows, is_kept), int(np.count_nonzero(~is_kept)), notes
    )


def _screened(
    ready: ReadyVectors, sketches: NDArray[np.floating]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each chosen row, whether it is one of the sketched vectors, and whether it is all zeros.

    A sketch is a projection on `vectors.sketch_axes`. In its first few numbers, a tree finds a copy at once.
    """
    table, points = ready.table, np.asarray(sketches[:, :_AXES], np.float64)
    axes = np.ascontiguousarray(vectors.sketch_axes(table.vectors(ready.rows[:1]).shape[1])[:, :_AXES])
    reach = (_COPY if len(axes) >= _AXES else _NARROW_COPY) * np.sqrt(points.var(axis=0).sum())
    tree = scipy.spatial.KDTree(np.unique(points, axis=0))
    is_copy, is_zero = np.zeros((2, len(ready.rows)), bool)
    for numbers, block in StoredRows(table, ready.rows, np.ones(len(ready.rows), bool)).blocks():
        block = block.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            lengths = np.sqrt(np.vecdot(block, block))
        if len(bad := numbers[~(lengths < np.finfo(np.float32).max)]):
            raise InputError(f"{ready.file}: row {ready.rows[bad[0]]} holds NaN or infinity")
        is_zero[numbers], projected = lengths == 0, block @ axes
        if not table.euclidean:
            projected /= np.where(lengths == 0, 1, lengths)[:, None]
        is_copy[numbers] = np.isfinite(tree.query(projected, distance_upper_bound=reach + 1e-30)[0])
    return is_copy & ~is_zero, is_zero


def _sketches(clips: Mapping[Sample, Clip]) -> Iterator[NDArray[np.float32]]:
    """Of every frame, of each clip's means, and of each person's."""
    for clip in clips.values():
        yield vectors.sketches(clip, whole_of(clip))
    for person, samples in by_person(list(clips)).items():
        if person and len(samples) > 1:
            yield vectors.sketches_of_means([clips[sample] for sample in samples])
