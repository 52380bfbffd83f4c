"""Step 1: the protocol's folds, made from labels and scenes, and checked before any method runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..cache.sources import is_outside
from ..contracts.dataset import Dataset, Use
from ..contracts.index import Index
from ..contracts.protocol import Fold, Plan, Protocol, Training
from ..contracts.registration import name_of
from ..errors import InputError
from ..memory import require_memory
from ..tasks.base import MAX_FOLD_TRIALS, Task
from ..tasks.lookup import task_named
from .cross_training import check_crops
from .distractors import Distractors, choose_distractors
from .excluding import read_exclusions, without
from .leaks import group_fault, leak
from .preparing import Source, refuse_idle_settings
from .roles import check_footage, for_testing, role_notes, training_notes


@dataclass(frozen=True)
class CheckedPlan:
    protocol: Protocol
    task: Task
    whole: Plan
    folds: Mapping[int, Fold]
    """Those to run, by number."""
    notes: list[str]
    excluded: int
    distractors: Distractors = field(default_factory=Distractors)
    index: Index | None = None
    """`None` for an exact search."""

    @property
    def keeps_shortlists(self) -> bool:
        """Whether they take the place of each fold's matrix of scores."""
        has_more = len(self.distractors) > 0 or self.index is not None
        return (self.task.takes_shortlists and has_more) or _outgrows_a_matrix(self.task, self.whole)


def plan_folds(
    protocol: Protocol,
    source: Source,
    train: Source | None,
    seed: int,
    exclude: Path | str | None = None,
    distractors: Source | None = None,
) -> CheckedPlan:
    """Every fold is checked, so that a partial run cannot hide a bad list."""
    listed = source.faces.dataset
    if listed.needs_recordings and not (exclude or listed.given_roles):
        protocol.check_clip_count(len(listed.listed_samples()))
    dataset, task = source.dataset, task_named(protocol.task)
    notes = check_crops(train.crop, source.crop) if train and source.preprocessor.uses_dataset_crop else []
    excluded: list[str] = []
    if exclude:
        excluded, remarks = read_exclusions(Path(exclude).expanduser(), dataset)
        notes += remarks
    kept = without(dataset, excluded) if excluded else dataset
    check_footage(kept, task)
    plan = protocol.plan(for_testing(kept), seed)
    if not isinstance(plan, Plan):
        raise InputError(f"{type(protocol).__name__}.plan must return a bench.Plan")
    origin = plan.source or f"protocol={name_of(protocol)}"
    if not plan.folds:
        raise InputError(f"{origin}: there are no folds")
    notes += role_notes(kept, plan, task, train is not None)
    if train is not None:
        notes += training_notes(train.dataset)
    numbers = range(len(plan.folds)) if protocol.folds is None else protocol.folds
    if max(numbers) >= len(plan.folds):
        raise InputError(f"protocol.folds={list(numbers)}: the folds are numbered 0 to {len(plan.folds) - 1}")
    for find in (task.check, partial(_unfairness, protocol=protocol)):
        for number, fold in enumerate(plan.folds):
            # A method that learns nothing cannot leak through training, and no other gets these folds.
            fold = replace(fold, training=Training.empty()) if plan.no_learning else fold
            if fault := find(fold):
                raise InputError(f"{origin}: fold {number} {fault}")
    largest = max(plan.folds[number].size for number in numbers)
    if not _outgrows_a_matrix(task, plan):
        keys = [f"protocol.{name}" for name in ("people", "probe_clips") if hasattr(protocol, name)]
        advice = f"lower {' or '.join(keys)}" if keys else "use fewer trials"
        require_memory(6 * largest, f"A fold of {largest:,} trials", advice)
    _refuse_idle_settings(plan, protocol, task, dataset, train.dataset if train else None)
    folds = {number: plan.folds[number] for number in numbers}
    others = choose_distractors(protocol, task, plan, source, train, distractors, seed)
    notes += [*plan.notes, *dataset.notes(), *others.notes]
    return CheckedPlan(protocol, task, plan, folds, notes, len(excluded), others)


def _outgrows_a_matrix(task: Task, plan: Plan) -> bool:
    return task.takes_shortlists and any(fold.size > MAX_FOLD_TRIALS for fold in plan.folds)


def _unfairness(fold: Fold, protocol: Protocol) -> str | None:
    return leak(fold, protocol) or group_fault(fold.training)


def _refuse_idle_settings(
    plan: Plan, protocol: Protocol, task: Task, dataset: Dataset, train: Dataset | None
) -> None:
    lists: Any = None if plan.splits == "drawn" else task.lists_read(protocol, plan.folds[0])
    use = Use(lists, train is not None)
    uses: list[tuple[str, Protocol | Dataset, Use]] = [("protocol", protocol, use)]
    if not is_outside(type(protocol).__module__):  # Only then is it known which lists were read.
        uses.append(("dataset", dataset, use))
    if train is not None:
        uses.append(("train", train, Use("pairs", cross_trained=True)))
    for key, plugin, use in uses:
        refuse_idle_settings(key, plugin, plugin.idle_settings(use))
