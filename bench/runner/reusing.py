"""A run with the model of an earlier one: whom it may test, and what its result must then say."""

from dataclasses import replace

from ..contracts.protocol import Entry, Fold, Training
from ..contracts.result import Result
from ..errors import some_of
from ..names import plain_name
from .clips import Clips
from .loading import ClipTable
from .planning import CheckedPlan
from .preparing import refuse_idle_settings
from .saved_model import OpenedModel
from .threshold import Threshold
from .trainees import as_saved, copies_of, input_of, labels_digest, pixels_digest

_INSTEAD = "Leave them out with dataset.exclude=FILE, or fit with dataset@train=, which trains without them."


class Reuse:
    """A fold whose training set is the model's, label for label and pixel for pixel, is the model's own, and
    has passed the protocol's checks. Every other fold must have strangers only.
    """

    def __init__(self, opened: OpenedModel, plan: CheckedPlan) -> None:
        self._opened, self._notes = opened, list(opened.notes)
        self._trainees = opened.trainees.of_model(opened.place)
        self._trained = set(map(plain_name, set(self._trainees.people.tolist())))
        self._plan = replace(plan, distractors=replace(plan.distractors, learned=self._trainees))
        model, needs_threshold = opened.model, plan.task.needs_threshold(plan.whole.rate)
        self.threshold = None
        """The model's own, if this run needs one and it has one."""
        if needs_threshold and model.threshold is not None:
            self.threshold = Threshold(model.threshold, model.figures, tuple(model.notes))
        self._sets_threshold = needs_threshold and self.threshold is None
        trainings = {fold.training for fold in plan.whole.folds}
        alike = {training for training in trainings if labels_digest(training) == model.labels}
        own = [number for number, fold in enumerate(plan.whole.folds) if fold.training in alike]
        # Folds that are closed to learning have not been checked for leaks.
        self._own = [] if self._sets_threshold or plan.whole.no_learning else own
        self._refuse_known_people()
        self._refuse_known_distractors()
        if not self._sets_threshold and not plan.folds.keys() & self._own:
            idle = dict.fromkeys(("training_pairs", "restricted"), "fitted= supplies the model")
            refuse_idle_settings("protocol", plan.protocol, idle)

    @property
    def plan(self) -> CheckedPlan:
        """Without training sets, unless their pairs must set a threshold."""
        if self._sets_threshold:
            return self._plan
        nothing = Training.empty()
        return replace(
            self._plan, folds={n: replace(f, training=nothing) for n, f in self._plan.folds.items()}
        )

    def check(self, clips: ClipTable) -> None:
        """What can be known only once the clips are read."""
        opened, source = self._opened, clips.source
        self._notes += opened.check_input(input_of(source, clips.tested))
        own = next((fold.training for number, fold in self._plan.folds.items() if number in self._own), None)
        if own and pixels_digest(own, Clips(source, own.entries)) != opened.model.pixels:
            self._own = []
            self._refuse_known_people()
        if not (others := self._other_folds()):
            return
        found = clips.tested.acquired()
        samples = (sample for fold in others for entry in self._judged(fold) for sample in entry.samples)
        tested = {sample: found[sample.id] for sample in samples if sample.id in found}
        if copies := copies_of(self._trainees, source, tested):
            name, person = next(iter(copies.items()))
            raise opened.fault(
                f"this run has clips with a picture that the model was trained on: {len(copies):,}, such as "
                f"{name}, which was there as {person}. {_INSTEAD}"
            )
        if "people" in source.dataset.conditions() or "people" in opened.run.conditions.data:
            self._notes.append(
                "A list names no people, so those of training were told only by their pictures."
            )

    def marked(self, result: Result) -> Result:
        """With the labels and the data that the model has had."""
        opened, then = self._opened, self._opened.run.conditions
        is_foreign = bool(self._other_folds()) and not self._knows_only_training_people(result)
        trained_on = then.trained_on or (opened.run.dataset if is_foreign else None)
        conditions = replace(
            result.conditions,
            supervision=then.supervision,
            outside_data=then.outside_data or result.conditions.outside_data or trained_on is not None,
            trained_on=trained_on,
            degraded_training=then.degraded_training,
        )
        fold = f"fold {opened.model.folds[0]} of " if len(opened.models) > 1 else ""
        notes = [
            f"The model is that of {fold}{opened.folder.name}, trained on {trained_on or result.dataset}."
        ]
        if self.threshold:
            notes.append("The threshold is the one that was set with the model, on its training data.")
        elif self._sets_threshold:
            notes.append("The model has no threshold, so each fold's was set on its training pairs here.")
        if opened.given.synthetic and trained_on:
            notes.append("The training data are synthetic.")
        config = {k: v for k, v in result.provenance.config.items() if k != "fitted_fold"} | opened.config
        provenance = replace(result.provenance, config=config)
        notes = [*notes, *self._notes, *result.notes]
        return replace(result, conditions=conditions, provenance=provenance, notes=notes)

    def _knows_only_training_people(self, result: Result) -> bool:
        """Whether the model was fitted on this data set, and on people whom every fold may train on."""
        if self._plan.whole.no_learning or not _is_same_data_set(self._opened.run, result):
            return False
        trainings = {fold.training for fold in self._other_folds()}
        return bool(self._trained) and all(
            self._trained <= {plain_name(entry.person) for entry in training.entries}
            for training in trainings
        )

    def _other_folds(self) -> list[Fold]:
        return [fold for number, fold in self._plan.folds.items() if number not in self._own]

    def _judged(self, fold: Fold) -> list[Entry]:
        """A threshold too must come from scores that the model was not fitted on."""
        return [*fold.tested(), *(fold.training.entries if self._sets_threshold else ())]

    def _refuse_known_distractors(self) -> None:
        """A model may reject those whom it has seen more easily than strangers."""
        entries = self._plan.distractors.entries
        if known := [entry.id for entry in entries if plain_name(entry.person) in self._trained]:
            raise self._opened.fault(
                f"the model was trained on the people of some distractors: {len(known):,}, such as "
                f"{some_of(known, 3)}. Use other distractors, or fit with dataset@train= and this "
                "dataset@distractors, which trains without them."
            )

    def _refuse_known_people(self) -> None:
        opened, others, uncut = self._opened, self._other_folds(), self._plan.whole.uncut
        people = {entry.person for fold in others for entry in self._judged(fold) if entry.person}
        if others and uncut and uncut.annotations:
            people.update(uncut.annotations.people)
        if known := sorted(person for person in people if plain_name(person) in self._trained):
            use = "test, or set its threshold on," if self._sets_threshold else "test"
            advice = _INSTEAD
            if self._own:
                folds = ",".join(map(str, self._own))
                advice = f"For the trials that it was fitted for, set 'protocol.folds=[{folds}]'."
            raise opened.fault(
                f"this run would {use} people whom the model was trained on: {len(known):,}, such as "
                f"{some_of(known, 3)}. {advice}"
            )


def _is_same_data_set(first: Result, second: Result) -> bool:
    """By the pictures that both tested, or else by its settings. Other frames of a clip are no other data."""
    if first.dataset != second.dataset:
        return False
    ours, theirs = (
        as_saved(run.provenance.config["dataset"]) | {"frame_policy": ""} for run in (first, second)
    )
    return ours == theirs or first.conditions.source == second.conditions.source != ""
