"""The data behind a finished run, opened again for their pictures and attributes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..cache.sources import is_outside
from ..contracts.clip import Clip, originals, whole_of
from ..contracts.dataset import Dataset, Sample
from ..contracts.indexed import distinct
from ..contracts.protocol import Entry, Fold, Training
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..errors import InputError
from ..faces.finder import Finder
from ..metrics.alarms import alarms_of
from ..plots.faces import spread
from ..plots.footage_pictures import Pictures
from ..plots.pages import MOST_PICTURES, face_thumbnail
from ..registry.axes import FINDERS, OTHER_DATA
from ..runner.clips import third_of
from ..runner.degrading import Degradation, degraded
from ..runner.distractors import PREFIX
from ..runner.footage_pictures import pictures_of
from ..runner.planning import plan_folds
from ..runner.preparing import Source, chosen_preprocessor, declared_preprocessor, face_search
from ..runner.summary import plan_conditions, trials_of
from .unchanged import Changed, require_unchanged


def source_of(plugins: Mapping[str, Any]) -> Source:
    """As the method got it or, with no method, by the data set's own crop."""
    dataset, method = plugins["dataset"], plugins.get("method")
    if method is None:
        return Source.plain(dataset)
    protocol = plugins["protocol"]
    chosen = chosen_preprocessor(method, plugins.get("preprocess"), protocol)
    preprocessor = chosen or declared_preprocessor(method)
    finder = Finder.of(face_search(preprocessor, protocol), plugins.get("detector"), plugins.get("tracker"))
    return Source.of(
        dataset, preprocessor, method, "dataset", finder, protocol.frame_policy, plugins.get("quality")
    )


def _beside(source: Source, dataset: Dataset) -> Source:
    """Another data set of the run. A file of features says which samples it has, if its images are gone."""
    adapted = dataset if source.crop.height else source.preprocessor.adapt(dataset, None)
    return replace(source, faces=replace(source.faces, dataset=adapted))


def _require_same_faces(result: Result, plugins: Mapping[str, Any], source: Source) -> None:
    for node in FINDERS:
        require_unchanged(result, node, getattr(source.faces.finder, node))
    if source.faces.policy.kind == "best":
        require_unchanged(result, "quality", plugins.get("quality"))
    if not source.crop.height:  # Its file of features says which frames there are.
        require_unchanged(result, "method", plugins.get("method"))


def _require_same_crops(result: Result, plugins: Mapping[str, Any], source: Source) -> None:
    require_unchanged(result, "dataset", plugins["dataset"])
    if (method := plugins.get("method")) is None:
        return
    if "preprocess" in result.provenance.plugins:
        require_unchanged(result, "preprocess", source.preprocessor)
    elif is_outside(type(source.preprocessor).__module__):  # The method brings its own.
        require_unchanged(result, "method", method)
    size = f"{source.crop.height}x{source.crop.width}"
    then = result.conditions.preprocess, result.conditions.data.get("crop", size)
    if then != (name_of(source.preprocessor), size):
        raise Changed(f"the crop that method={name_of(method)} asks for")


def _part_of(clip: Clip, entry: Entry, source: Source) -> Clip:
    if isinstance(entry.part, int):
        whole = whole_of(clip)
        return whole.select([whole.numbers.index(entry.part)]) if entry.part in whole.numbers else clip
    offered = whole_of(clip) if source.faces.policy.kind == "best" else clip
    return (
        clip if entry.part == "whole" or len(offered) < 3 else source.best_of(third_of(offered, entry.part))
    )


@dataclass(frozen=True)
class RunData:
    source: Source
    folds: Mapping[int, Fold]
    probe: Degradation
    seed: int
    footage: Pictures | None = None
    """Of a run on uncut footage."""
    distractors: "RunData | None" = None
    """Those of another data set, as the references of its fold 0."""

    @classmethod
    def of(
        cls,
        result: Result,
        plugins: Mapping[str, Any],
        exclude: Path | str | None,
        same_crops: bool = False,
    ) -> "RunData":
        """Refused if the pictures have changed since the run, or anything that chose among their faces.

        `same_crops` is for a caller that measures the crops, and so needs all that made them unchanged too.
        """
        source, seed = source_of(plugins), result.provenance.seed
        _require_same_faces(result, plugins, source)
        if same_crops:
            _require_same_crops(result, plugins, source)
        train, distractors = (plugins.get(key) and _beside(source, plugins[key]) for key in OTHER_DATA)
        plan = plan_folds(plugins["protocol"], source, train, seed, exclude, distractors)
        if trials_of(plan) != result.conditions.trials:
            raise InputError("the data set no longer gives the run's trials")
        probe, footage = Degradation(**result.provenance.config.get("probe", {})), None
        is_known = result.conditions.source and result.conditions.scores_from == "method"
        has_pictures = "crop" in result.conditions.data and source.dataset.has_images
        must_match = plan.task.tracks_footage or (is_known and (same_crops or has_pictures))
        if (
            must_match
            and plan_conditions(plan, source.dataset, result.conditions).source != result.conditions.source
        ):
            raise Changed("the footage or a photo")
        if plan.task.tracks_footage:
            recordings = alarms_of(result.scores[0]).watched.recordings
            footage = pictures_of(recordings, plan, source, {})
        entries = [replace(entry, id=PREFIX + entry.id) for entry in plan.distractors.entries]
        gallery = {0: Fold(Training.empty(), [], entries)}
        others = cls(distractors, gallery, Degradation(), seed) if distractors else None
        return cls(source, plan.folds, probe, seed, footage, others)

    @cached_property
    def samples(self) -> dict[str, Sample]:
        return {s.id: s for entries in self._entries.values() for e in entries.values() for s in e.samples}

    def samples_of(self, fold: int, name: str, probe: bool) -> list[Sample]:
        if self._is_distractor(fold, name, probe):
            return [Sample(name, name, name)]
        return list(self.entry(fold, name, probe).samples)

    def clip(self, sample: Sample, degrade: bool = False) -> Clip | None:
        """The frames that show its face. In boxes that the data set lists, no landmarks are sought."""
        source = degraded(self.source, self.probe, self.seed) if degrade else self.source
        if not source.dataset.has_images or source.faces.policy.kind == "best":
            return source.clip(sample)
        faces = source.faces
        if faces.only_adds_landmarks:
            faces = replace(faces, finder=replace(faces.finder, needs="box"))
        return faces.clip(sample)

    def pictures(self, fold: int, name: str, probe: bool, degrade: bool) -> list[str]:
        """A few of the frames that a template was made from, as JPEGs in base 64."""
        if self._is_distractor(fold, name, probe):
            return self.distractors.pictures(0, name, probe, degrade) if self.distractors else []
        if not self.source.dataset.has_images:
            return []
        entry, found = self.entry(fold, name, probe), list[str]()
        samples = spread(entry.samples, MOST_PICTURES)
        for number, sample in enumerate(samples):
            if clip := self.clip(sample, degrade) or self.source.faces.all_frames(sample):
                clip = _part_of(clip, entry, self.source)
                shown = clip.select(spread(range(len(clip)), (MOST_PICTURES + number) // len(samples)))
                found += map(face_thumbnail, originals(shown))
        return found

    def _is_distractor(self, fold: int, name: str, probe: bool) -> bool:
        return name.startswith(PREFIX) and name not in self._entries[fold, probe]

    def entry(self, fold: int, name: str, probe: bool) -> Entry:
        entries = self._entries[fold, probe]
        if name in entries:
            return entries[name]
        clip, _, frame = name.rpartition("#")
        return replace(entries[clip], part=int(frame))

    @cached_property
    def _entries(self) -> dict[tuple[int, bool], dict[str, Entry]]:
        return {
            (number, probe): {entry.id: entry for entry in distinct(side)}
            for number, fold in self.folds.items()
            for probe, side in ((True, fold.probes), (False, fold.references))
        }
