"""Step 2: the clips behind a plan. Every file is read here, so that a missing one stops the run early."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..contracts.indexed import Indexed, distinct
from ..contracts.method import Method, TrainingSet
from ..contracts.protocol import Fold, Training
from ..contracts.registration import name_of
from ..errors import InputError, Skip, some_of
from ..tasks.base import FRAMES_WITHOUT_FACE
from .clips import Clips, ClipSet
from .cross_training import cross_training
from .degrading import Degradation, DegradedClips
from .distractor_clips import DistractorClips, load_distractors
from .leaks import copies_in, people_with_duplicate_images
from .lost_frames import lost_share
from .planning import CheckedPlan
from .preparing import Source


@dataclass(frozen=True)
class ClipTable:
    source: Source
    folds: Mapping[int, Fold]
    """The plan's, with the training labels of another data set if there is one."""
    tested: Clips
    probes: Clips
    """The tested clips, unless `probe.*` degrades them."""
    trained: Clips
    faceless: list[str]
    copies: list[tuple[str, str]]
    supervision: str
    """The labels that the method gets."""
    seed: int
    notes: list[str]
    figures: dict[str, float]
    distractors: DistractorClips
    train_seed: int | None = None
    """If the method is to have another seed than the run's."""
    _latest: dict[Training, TrainingSet] = field(default_factory=dict)

    @property
    def method_seed(self) -> int:
        return self.seed if self.train_seed is None else self.train_seed

    def training_set(self, number: int) -> TrainingSet:
        """Successive folds that share their labels get one object, and so share a fit."""
        training = self.folds[number].training
        if training not in self._latest:
            self._latest.clear()
            self._latest[training] = self.trained.training_set(training, self.method_seed)
        return self._latest[training]

    def sides(self, fold: Fold) -> tuple[Sequence[ClipSet], Sequence[ClipSet]]:
        """The fold's probes and references."""
        probes, references = (
            side.compact().map(clips.of) if isinstance(side, Indexed) else list(map(clips.of, side))
            for side, clips in ((fold.probes, self.probes), (fold.references, self.tested))
        )
        return probes, references


def load_clips(
    plan: CheckedPlan,
    source: Source,
    train: Source | None,
    method: Method[Any],
    seed: int,
    probe: Degradation,
    train_labels: str = "auto",
) -> ClipTable:
    folds, notes, figures = plan.folds, [], {}
    entries = [entry for fold in folds.values() for entry in fold.tested()]
    samples = {sample.id: sample for entry in entries for sample in entry.samples}
    if train is None:
        if plan.whole.no_learning and method.learns:
            raise Skip(f"{name_of(method)} learns, and {plan.whole.no_learning}.")
        supervision = _supervision(
            method, folds, "This protocol gives pair labels only (protocol.restricted=false gives identities)"
        )
        if plan.whole.rate and not method.learns:  # Nothing is fitted, not even a threshold.
            nothing = Training.empty()
            folds = {number: replace(fold, training=nothing) for number, fold in folds.items()}
        trainings = dict.fromkeys(fold.training for fold in folds.values())
        trainees = [entry for training in trainings for entry in training.entries]
        tested = trained = Clips(source, entries + trainees)
        known = {sample.id: sample for entry in trainees for sample in entry.samples} | samples
    else:
        tested, known = Clips(source, entries), samples
        duplicated = people_with_duplicate_images(train, source, tested, samples)
        barred = {*duplicated, *plan.distractors.trainees}
        training, removed = cross_training(
            train.dataset, source.dataset, seed, plan.protocol.restricted, barred, train_labels
        )
        folds = {number: replace(fold, training=training) for number, fold in folds.items()}
        supervision = _supervision(
            method,
            folds,
            "The other training set gives pair labels only (train.labels=identities gives names)",
        )
        trained, figures = Clips(train, training.entries), {"train_people_removed": float(removed)}
        # The distractors have a note of their own.
        in_test = removed - len(set(plan.distractors.trainees).difference(duplicated))
        notes.append(
            f"Trained on {name_of(train.dataset)}. People who are also in the test data, and were left out "
            f"of training: {in_test}."
        )
        if duplicated:
            name, other = next(iter(duplicated.values()))
            notes.append(
                f"Of those, {len(duplicated):,} have a picture among the test clips: "
                f"{name} is a copy of {other}."
            )
        if "people" in source.dataset.conditions():
            notes.append(
                "The test data have no names, so a person who is also in the training data is noticed only "
                "if the same picture is in both."
            )
        if train.dataset.synthetic:
            notes.append("The training data are synthetic.")
        if failures := trained.failures():
            notes.append(
                f"No face was found in these training clips, so they were left out: {some_of(failures)}."
            )
    probes = tested
    if probe.settings:
        probes = DegradedClips(
            source, [e for f in folds.values() for e in distinct(f.probes)], tested, probe, seed
        )
    if failures := sorted({*tested.failures(), *probes.failures()}):
        notes.append(f"Clips in which no face was found: {some_of(failures)}.")
    notes += source.notes()
    frames_lost, share = lost_share(probes if probe.changes_pictures else tested)
    if frames_lost:
        figures[FRAMES_WITHOUT_FACE.name] = share
    if frames_lost > len(failures):  # Otherwise they are the stills that were just named.
        notes.append(f"Frames in which no face was found: {frames_lost:,} ({share:.1%}).")
    scenes = {name: (sample.person, sample.scene) for name, sample in samples.items()}
    copies = [(a, b) for a, b in copies_in(source, tested, known) if scenes.get(a, a) != scenes.get(b, b)]
    if copies:
        first, second = copies[0]
        notes.append(
            f"Pairs of clips that show the same picture: {len(copies):,}, such as {first} and {second}."
        )
    for number, fold in folds.items():
        if failures and (lost := plan.task.lost_to_failures(fold, probes.of, tested.of)):
            advice = "If the frames are already cropped faces, set dataset.detect=false."
            if source.dataset.conditions().get("faces", "").startswith("listed"):
                advice = "Are the boxes or landmarks those of these very pictures, at this size and way up?"
            if probe.settings:
                advice = "Degrade the probes less."
            elif not source.crop.height:
                advice = "Their rows of features are all zeros."
            raise InputError(
                f"Fold {number} cannot be measured: {lost} in which no face was found, such as "
                f"{failures[0]}. {advice}"
            )
    others = load_distractors(plan.distractors, folds.values(), {trained: train or source, tested: source})
    notes += others.notes
    return ClipTable(
        source, folds, tested, probes, trained, failures, copies, supervision, seed, notes, figures, others
    )


def _supervision(method: Method[Any], folds: Mapping[int, Fold], lack: str) -> str:
    offered = "pairs" if any(fold.training.identities is None for fold in folds.values()) else "identities"
    if method.supervision == "identities" and offered == "pairs":
        raise Skip(f"{name_of(method)} needs identities to train. {lack}.")
    return "none" if method.supervision == "none" else offered
