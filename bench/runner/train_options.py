"""`train.degrade` and `train.labels`: what the runner does to the training set, whichever data it is of."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from ..contracts.dataset import Dataset
from ..contracts.method import Method
from ..contracts.registration import settings_of
from ..contracts.settings import check_arguments, settings_in
from ..errors import IdleSetting, InputError, some_of
from ..faces.degrading import Degradation
from .degrading import DegradedClips
from .loading import ClipTable
from .planning import CheckedPlan
from .preparing import Source


@dataclass(frozen=True)
class TrainOptions:
    """What is done to the training set.

    Args:
        degrade: Degrade the training clips as `probe.*` does the probes.
        labels: With `identities`, `dataset@train` gives its people's names, and not only pairs.
    """

    degrade: bool = False
    labels: Literal["auto", "identities"] = "auto"

    config_group = "train"

    def __post_init__(self) -> None:
        check_arguments(TrainOptions, vars(self))

    @property
    def settings(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(TrainOptions, name)}


def check_options(
    options: TrainOptions, plan: CheckedPlan, method: Method[Any], train: Source | None, probe: Degradation
) -> None:
    """Refuse an option that would have no effect."""
    if options.degrade and not probe.settings:
        raise IdleSetting("train.degrade", "true", "no probe.KEY says how to degrade")
    if options.labels == "identities":
        _check_names(plan, train.dataset if train else None)
    reason = None
    if not (method.learns or plan.task.needs_threshold(plan.whole.rate)):
        reason = "the method learns nothing, and this protocol fits no threshold"
    elif train is None and not any(fold.training.entries for fold in plan.folds.values()):
        reason = "there are no training clips"
    for name, value in options.settings.items():
        if reason:
            raise IdleSetting(f"train.{name}", str(value).lower(), reason)


def _check_names(plan: CheckedPlan, train: Dataset | None) -> None:
    if train is None:
        reason = "it is for dataset@train, and none is given"
        if plan.protocol.restricted:
            reason += " (protocol.restricted=false gives the names of the protocol's own training people)"
        raise IdleSetting("train.labels", "identities", reason)
    if "people" in train.conditions():
        raise InputError("train.labels=identities: the training data name no people. Leave it out.")
    official = train.official_pairs()
    if (official is None or official.rate is not None) and not plan.protocol.restricted:
        raise IdleSetting("train.labels", "identities", "this training set gives its names anyway")
    # One key could not record both.
    own = settings_in(type(train)).get("labels")
    if own and (value := settings_of(train).get("labels", own.default)) != own.default:
        raise InputError(f"train.labels cannot be both identities and {value}. Choose one.")


def with_degraded_training(clips: ClipTable, source: Source, probe: Degradation) -> ClipTable:
    """`source` is that of the training clips. Those that are also in a gallery stay clean there."""
    trainings = dict.fromkeys(fold.training for fold in clips.folds.values())
    entries = [entry for training in trainings for entry in training.entries]
    if all(len(clip) == 1 for entry in entries for clip in clips.trained.of(entry)):
        probe = replace(probe, frames=None)
        if not probe.settings:
            raise IdleSetting("train.degrade", "true", "every training clip has one frame")
    trained, notes = DegradedClips(source, entries, clips.trained, probe, clips.seed), list(clips.notes)
    if lost := sorted(set(trained.failures()) - set(clips.trained.failures())):
        notes.append(f"Training clips with no face once degraded, left out ({len(lost):,}): {some_of(lost)}.")
    return replace(clips, trained=trained, notes=notes)
