"""A finished run's genuine pairs, and the frames behind each of their sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.indexed import Indexed, distinct
from ..contracts.result import Result
from ..contracts.scores import release
from ..errors import InputError
from ..metrics.discard import GenuinePairs
from ..parallel import map_threads
from ..runner.clips import Clips, ClipSet
from ..runner.degrading import DegradedClips, degraded
from ..tasks.lookup import task_of
from .run_data import RunData


class Side(NamedTuple):
    """One template of a pair."""

    fold: int
    name: str
    person: str
    is_probe: bool


@dataclass(frozen=True, eq=False)
class Genuine:
    """In a search, a pair is a probe and its own person's template in the gallery."""

    result: Result
    pairs: GenuinePairs
    sides: Sequence[Side]
    places: NDArray[np.intp]
    """Shape (2, pairs): each pair's probe and reference among the sides."""

    @classmethod
    def of(cls, result: Result) -> "Genuine":
        sides, places, scores = list[Side](), [], []
        for fold in result.scores:
            trials = np.nonzero(fold.labels)
            scores.append(np.asarray(fold.scores[trials], np.float64))
            release(fold.scores)
            people, both = Indexed.of(fold.probe_people)[trials[0]], []
            if len(trials) == 1:
                references = Indexed.of(fold.reference_ids)[trials[0]]
            else:
                enrolled = dict(zip(fold.reference_people, fold.reference_ids, strict=True))
                references = Indexed.of(map(enrolled.__getitem__, people))
            for names, is_probe in ((Indexed.of(fold.probe_ids)[trials[0]], True), (references, False)):
                _, firsts, rows = np.unique(names.rows, return_index=True, return_inverse=True)
                both.append(rows + len(sides))
                sides += [Side(fold.fold, names[i], people[i], is_probe) for i in firsts.tolist()]
            places.append(np.array(both, np.intp))
        if not sides:
            raise InputError("it has no genuine pairs")
        joined, scales = np.hstack(places), np.repeat(np.arange(len(scores)), list(map(len, scores)))
        if not has_a_scale_for_each_fold(result):
            scales[:] = 0
        return cls(
            result, GenuinePairs(np.concatenate(scores), scales, _people(sides, joined)), sides, joined
        )

    def lower_of(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """From a value for each side to one for each pair. It is NaN if either side's is."""
        return np.asarray(values[self.places].min(axis=0))

    def samples(self, data: RunData | None) -> list[list[str]]:
        """The ids of each side's samples. A track stands for itself."""
        task, found = task_of(self.result), []
        for side in self.sides:
            name = task.split_probe_id(side.name)[0] if side.is_probe else side.name
            if data is None or (side.is_probe and task.tracks_footage):
                found.append([name])
            else:
                found.append([sample.id for sample in data.samples_of(side.fold, name, side.is_probe)])
        return found

    def clips(self, data: RunData) -> list[ClipSet]:
        """Each side's frames as the method got them, so those of a probe are degraded as in the run."""
        task, folds = task_of(self.result), data.folds.values()
        entries = [entry for fold in folds for entry in distinct(fold.references)]
        probe_entries = [] if task.tracks_footage else [e for fold in folds for e in distinct(fold.probes)]
        references = probes = Clips(data.source, entries + probe_entries)
        if data.probe.settings and probe_entries:
            probes = DegradedClips(data.source, probe_entries, references, data.probe, data.seed)
        tracks = self._tracks(data) if task.tracks_footage else {}

        def of(side: Side) -> ClipSet:
            if not side.is_probe:
                return references.of(data.entry(side.fold, side.name, False))
            if task.tracks_footage:
                return tracks[side.name]
            name, frame = task.split_probe_id(side.name)
            clips = probes.of(data.entry(side.fold, name, True))
            if frame is None:
                return clips
            return tuple(clip.select([clip.numbers.index(frame)]) for clip in clips if frame in clip.numbers)

        return list(map(of, self.sides))

    def _tracks(self, data: RunData) -> dict[str, ClipSet]:
        (fold,), source = data.folds.values(), degraded(data.source, data.probe, data.seed)
        footage = [sample for entry in fold.probes for sample in entry.samples]
        with source.faces.searching(footage, are_uncut=True):
            found = map_threads(source.tracks, footage)
        tracks: dict[str, ClipSet] = {
            f"{sample.id}#{number}": (track.clip.select(range(track.opening, len(track.clip))),)
            for sample, (_, tracked) in zip(footage, found, strict=True)
            for number, track in enumerate(tracked)
        }
        if tracks.keys() != set(self.result.scores[0].probe_ids):
            raise InputError("the detector and tracker no longer give the run's tracks")
        return tracks


def has_a_scale_for_each_fold(result: Result) -> bool:
    """Whether each fold's scores come from a model of its own, so that no one threshold suits them all."""
    fits_each = "fit" in result.timings and result.conditions.trained_on is None
    return len(result.folds) > 1 and (fits_each or result.conditions.scores_from == "fused")


def _people(sides: Sequence[Side], places: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each pair's person. Pairs that share a sample have one, even where imported scores name nobody."""
    nodes: dict[tuple[str, str], int] = {}
    samples = np.array([nodes.setdefault(("sample", side.name), len(nodes)) for side in sides])
    people = np.array([nodes.setdefault(("person", side.person), len(nodes)) for side in sides])
    probes, references = samples[places]
    links = np.append(samples, probes), np.append(people, references)
    graph = scipy.sparse.coo_array((np.ones(len(links[0]), bool), links), (len(nodes), len(nodes)))
    linked = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.unique(linked[probes], return_inverse=True)[1]
