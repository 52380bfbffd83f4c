"""Finding copies and recordings where there are no pictures, but only their features.

Networks differ in scale and offset, so each squared distance is a share of the `gap` between people.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.aggregator import Doubles, unit
from ..contracts.clip import Clip, Details, details, whole_of
from ..contracts.dataset import Sample
from ..contracts.sources import FeatureTable, stored_rows
from .guessed_scenes import GuessedScenes, people_to_guess

EQUAL, COPY, _RECORDING = 0.001, 0.05, 0.1
"""SFace's medians: 0.02 for a crop saved as JPEG, 0.07 for a video's next frame, 0.43 for another photo."""
_NEARER, _COMPARED = 0.7, 32
_WINDOW, _BLOCK = 256, 512
_OUTLINE, _SORTS = 32, 16


@dataclass(frozen=True)
class _Frames:
    """Some frames of some clips."""

    table: FeatureTable
    rows: NDArray[np.intp]
    owners: NDArray[np.intp]
    """The position of each frame's clip."""

    @classmethod
    def of(cls, clips: Sequence[Clip], count: int) -> "_Frames":
        """Up to `count` frames of each clip, from its first to its last."""
        chosen = []
        for clip in clips:
            table, rows = stored_rows(whole_of(clip))
            if len(rows) > 1:
                rows = rows[rows < len(table.array)]  # A file needs no row for a frame that it passes over.
            steps = min(count, len(rows))
            chosen.append(rows[np.arange(steps) * (len(rows) - 1) // max(steps - 1, 1)])
        return cls(table, np.concatenate(chosen), np.repeat(np.arange(len(clips)), list(map(len, chosen))))

    def points(self, at: NDArray[np.intp] | slice) -> Doubles:
        """The vectors, as they are compared."""
        vectors = np.asarray(self.table.vectors(self.rows[at]), np.float64)
        self.table.release()
        return vectors if self.table.euclidean else unit(vectors)

    def gap(self, people: Sequence[str]) -> tuple[float, float]:
        """The squared distances that one in twenty, and one in two, pairs of two people stay under."""
        at = np.arange(0, len(self.rows), -(-len(self.rows) // 512))
        points, first = np.unique(self.points(at), axis=0, return_index=True)
        labels = np.unique(people, return_inverse=True)[1][self.owners[at[first]]]
        apart = _distances(points)[labels[:, None] < labels]
        low, median = np.quantile(apart, [0.05, 0.5]) if apart.size else (0, 0)
        return float(low), float(median)


def _distances(points: Doubles) -> Doubles:
    """Squared, between every two."""
    centred = points - points.mean(axis=0)
    squares = np.vecdot(centred, centred)
    return np.maximum(squares[:, None] + squares - 2 * centred @ centred.T, 0)


def copies_within(clips: Mapping[Sample, Clip], share: float = COPY) -> list[tuple[Sample, Sample]]:
    """The clips that start with the same vector, or within this share of the gap."""
    if not clips:
        return []
    samples, first = list(clips), _Frames.of(list(clips.values()), 1)
    pairs = {(min(pair), max(pair)) for pair in _matches(first, first, _reach(first, samples, share))}
    return [(samples[a], samples[b]) for a, b in sorted(pairs) if a != b]


def copies_between(ours: Mapping[Sample, Clip], theirs: Mapping[Sample, Clip]) -> list[tuple[Sample, Sample]]:
    """A clip here and one there that share a vector. Up to 100,000 frames a side are compared."""
    if not ours or not theirs:
        return []
    here, there = list(ours), list(theirs)
    sides = [_Frames.of(list(side.values()), max(1, 100_000 // len(side))) for side in (ours, theirs)]
    pairs = set(_matches(sides[0], sides[1], _reach(sides[0], here, COPY)))
    return [(here[a], there[b]) for a, b in sorted(pairs)]


def sketches(clip: Clip, frames: Clip) -> NDArray[np.float32]:
    """A few numbers each, by which the vectors of these `frames` of a clip, and its means, can be known.

    Saved models hold these, so a change to how they are made needs a new format.
    """
    table, rows, _ = _with_vectors(frames)
    means = [_means([clip])] if len(whole_of(clip)) > 1 else []
    return _projected(np.concatenate([*_ways(table, rows), *means]), clip)


def sketches_of_means(clips: Sequence[Clip]) -> NDArray[np.float32]:
    """As `sketches`, of the means over all these clips."""
    return _projected(_means(clips), clips[0])


def _projected(vectors: Doubles, clip: Clip) -> NDArray[np.float32]:
    table = stored_rows(clip)[0]
    table.release()
    return ((vectors if table.euclidean else unit(vectors)) @ sketch_axes(vectors.shape[1])).astype(
        np.float32
    )


def _with_vectors(clip: Clip) -> tuple[FeatureTable, NDArray[np.intp], Details]:
    """A frame that was passed over has no vector."""
    (table, rows), (confidences, media) = stored_rows(clip), details(clip)
    kept = rows < len(table.array)
    return table, rows[kept], (confidences[kept], media[kept])


def _ways(table: FeatureTable, rows: NDArray[np.intp]) -> list[Doubles]:
    """What may stand for each frame: its vector, its mirror image's, or their mean. Each is frames × d."""
    views = np.asarray(table.views(rows), np.float64)
    if table.mirror_halves and not table.euclidean:
        views = np.asarray(np.asarray(table.array)[rows], np.float64).reshape(len(rows), 2, -1)
    if views.shape[1] == 1:
        return [views[:, 0]]
    ways = [views[:, 0], views[:, 1], views.mean(axis=1)]
    return ways if table.euclidean else [*ways, unit(views).mean(axis=1)]


def _means(clips: Sequence[Clip]) -> Doubles:
    """The usual templates of these clips together: of all their frames, and of those that a run chose."""
    wholes, found = [whole_of(clip) for clip in clips], []
    for frames in [wholes] if list(map(len, wholes)) == list(map(len, clips)) else [wholes, clips]:
        tables, rows, facts = zip(*map(_with_vectors, frames), strict=True)
        ways = _ways(tables[0], np.concatenate(rows))
        if len(ways[0]) == 1:
            found += ways
            continue
        weights = _weights(facts)
        found += [weights @ way for way in ways]
        if not tables[0].euclidean:
            found += [weights @ unit(way) for way in ways]
    return np.concatenate(found)


def _weights(clips: Sequence[Details]) -> Doubles:
    """Rows in which each frame, or each video or still, counts alike; both also times the confidences."""
    confidences = np.concatenate([confidences for confidences, _ in clips])
    by_medium = np.concatenate([1 / np.bincount(media)[media] for _, media in clips])
    rows = [np.ones(len(by_medium))]
    if np.ptp(by_medium):
        rows.append(by_medium)
    if np.ptp(confidences):
        rows += [row * confidences for row in rows]
    return np.array([row / row.sum() for row in rows])


def copies_of_sketches(clips: Mapping[Sample, Clip], known: NDArray[np.float32]) -> list[tuple[int, int]]:
    """The positions of a clip and of a sketch that share a vector. Up to 100,000 frames are compared."""
    ours = _Frames.of(list(clips.values()), max(1, 100_000 // len(clips)))
    sides = (side.astype(np.float64) for side in (_sketched(ours), known))
    pairs = _neighbours(next(sides), next(sides), _reach(ours, list(clips), COPY))
    return sorted(set(zip(ours.owners[pairs[:, 0]].tolist(), pairs[:, 1].tolist(), strict=True)))


@cache
def sketch_axes(width: int) -> Doubles:
    """A random projection, which roughly keeps distances. The old generator's numbers never change."""
    return np.asarray(np.random.RandomState(0).normal(size=(width, _OUTLINE)) / _OUTLINE**0.5)


def _sketched(frames: _Frames) -> NDArray[np.float32]:
    axes = sketch_axes(frames.points(slice(1)).shape[1])
    blocks = (frames.points(slice(start, start + _BLOCK)) for start in range(0, len(frames.rows), _BLOCK))
    return np.concatenate([block @ axes for block in blocks]).astype(np.float32)


def _reach(frames: _Frames, samples: Sequence[Sample], share: float) -> float:
    gap, median = frames.gap([sample.person for sample in samples])
    # Vectors that vary in few directions come close by chance, so only equal ones are copies.
    return share * gap if gap > 0.4 * median else 1e-6 * gap


def _matches(ours: _Frames, theirs: _Frames, reach: float) -> Iterator[tuple[int, int]]:
    """The clips of frames within this squared distance. Candidates come from a projection to few numbers."""
    width = ours.points(slice(1)).shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(width, min(width, _OUTLINE))))[0]

    def outlines_of(frames: _Frames) -> Doubles:
        starts = range(0, len(frames.rows), _BLOCK)
        return np.concatenate([frames.points(slice(start, start + _BLOCK)) @ axes for start in starts])

    here = outlines_of(ours)
    pairs = _neighbours(
        here, here if ours is theirs else outlines_of(theirs), 2 * reach * axes.shape[1] / width
    )
    for start in range(0, len(pairs), _BLOCK):
        a, b = pairs[start : start + _BLOCK].T
        steps = ours.points(a) - theirs.points(b)
        close = np.vecdot(steps, steps) <= reach
        yield from zip(ours.owners[a[close]].tolist(), theirs.owners[b[close]].tolist(), strict=True)


def _neighbours(here: Doubles, there: Doubles, reach: float) -> NDArray[np.intp]:
    """Pairs of rows within this squared distance: nearly every row that has one gets one, in n log n time.

    Close points lie on the same sides of most random planes, so sorting by those sides brings them together.
    """
    rng, centre, pairs = np.random.default_rng(0), there.mean(axis=0), []
    for _ in range(_SORTS):
        planes = rng.normal(size=(here.shape[1], 64))
        ours = _sides_of(here, planes, centre)
        theirs = ours if here is there else _sides_of(there, planes, centre)
        order = np.argsort(theirs, kind="stable")
        places = np.searchsorted(theirs[order], ours)
        for shift in (-2, -1, 0, 1, 2):
            others = order[np.clip(places + shift, 0, len(order) - 1)]
            steps = there.take(others, axis=0)
            steps -= here
            close = np.vecdot(steps, steps) <= reach + 1e-20
            if here is there:
                close &= others != np.arange(len(here))
            pairs.append(np.column_stack([np.flatnonzero(close), others[close]]))
    return np.unique(np.concatenate(pairs), axis=0)


def _sides_of(points: Doubles, planes: Doubles, centre: Doubles) -> NDArray[np.uint64]:
    """A bit for each of 64 planes through the centre."""
    return np.packbits(points @ planes > centre @ planes).view(">u8").astype(np.uint64)


def recordings(clips: Mapping[Sample, Clip], given: Container[Sample]) -> list[list[Sample]]:
    """The sets of two or more clips of one person that come from one recording. The `given` have a scene."""
    if not (people := people_to_guess(clips, given)):
        return []
    gap, _ = _Frames.of(list(clips.values()), 1).gap([sample.person for sample in clips])
    series = []
    for person in people:
        samples = person.clips
        _join_close(person, _Frames.of([clips[sample] for sample in samples], 3), _RECORDING * gap)
        series.append(_series([sample for sample in samples if len(whole_of(clips[sample])) == 1]))
    videos = _are_videos(series, clips)
    for person, own in zip(people, series, strict=True):
        for samples in own:
            if videos or 4 * sum(map(person.are_joined, samples, samples[1:])) >= len(samples) - 1:
                for first, second in pairwise(samples):
                    person.join(first, second)
    return [recording for person in people for recording in person.recordings()]


def _join_close(person: GuessedScenes, frames: _Frames, reach: float) -> None:
    """Clips with frames within this squared distance, among at least the next `_WINDOW` of each frame."""
    for start in range(0, max(len(frames.rows) - _WINDOW, 1), _WINDOW):
        window = slice(start, start + 2 * _WINDOW)
        owners = [person.clips[owner] for owner in frames.owners[window]]
        person.join_alike(owners, _distances(frames.points(window)) <= reach)


def _series(stills: Sequence[Sample]) -> list[list[Sample]]:
    """The stills whose names differ only in their last number."""
    series = defaultdict(list)
    for sample in stills:
        series[re.sub("[0-9]+(?=[^0-9]*$)", "", sample.id.rpartition(".")[0] or sample.id)].append(sample)
    return list(series.values())


def _are_videos(people: Sequence[Sequence[Sequence[Sample]]], clips: Mapping[Sample, Clip]) -> bool:
    """Whether the people's series are, on the whole, frames of videos.

    Frames far apart in time differ as much as photos do. But a frame is nearer to the next one than to the
    later ones, or to those of the person's other series, and a photo is not.
    """
    to_later, to_others = [], []
    for series in people[:: -(-len(people) // _WINDOW) or 1]:
        for samples, others in zip(series, [*series[1:], *series[:1]], strict=True):
            if (count := min(len(samples), _COMPARED)) == 1:
                continue
            frames = _Frames.of([clips[sample] for sample in (*samples[:count], *others[:_COMPARED])], 1)
            distances = _distances(frames.points(slice(None)))[:count]
            step = np.diagonal(distances, 1)[: count - 1].mean()
            if count > 3:
                to_later.append(step <= _NEARER * distances[np.triu_indices(count, 2)].mean())
            if others is not samples:
                to_others.append(step <= _NEARER * distances[:, count:].mean())
    return _many(to_later) or _many(to_others)


def _many(votes: Sequence[bool]) -> bool:
    """Over a quarter, and surely more than the one in ten that chance may give."""
    count = sum(votes)
    return bool(4 * count > len(votes) and scipy.special.bdtrc(count - 1, len(votes), 0.1) < 0.001)
