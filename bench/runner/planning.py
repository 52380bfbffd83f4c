"""Step 1: the protocol's folds, checked before any pixel is read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..cache.sources import is_outside
from ..contracts.dataset import Dataset, Use
from ..contracts.indexed import Triangle
from ..contracts.protocol import Fold, Plan, Protocol, Training
from ..contracts.registration import name_of
from ..errors import InputError
from ..memory import require_memory
from .cross_training import check_crops
from .excluding import read_exclusions, without
from .leaks import group_fault, leak
from .preparing import Source, refuse_idle_settings
from .roles import for_testing, role_notes, training_notes

MAX_FOLD_TRIALS = 500_000_000
"""A fold's scores are held in memory once: 4.5 GB at this size."""


@dataclass(frozen=True)
class CheckedPlan:
    protocol: Protocol
    whole: Plan
    folds: Mapping[int, Fold]
    """Those to run, by number."""
    notes: list[str]
    excluded: int


def plan_folds(
    protocol: Protocol, source: Source, train: Source | None, seed: int, exclude: Path | str | None = None
) -> CheckedPlan:
    """Every fold is checked, so that a partial run cannot hide a bad list."""
    dataset = source.dataset
    notes = check_crops(train.crop, source.crop) if train and source.preprocessor.uses_dataset_crop else []
    excluded: list[str] = []
    if exclude:
        excluded, remarks = read_exclusions(Path(exclude).expanduser(), dataset)
        notes += remarks
    kept = without(dataset, excluded) if excluded else dataset
    plan = protocol.plan(for_testing(kept), seed)
    if not isinstance(plan, Plan):
        raise InputError(f"{type(protocol).__name__}.plan must return a bench.Plan")
    origin = plan.source or f"protocol={name_of(protocol)}"
    if not plan.folds:
        raise InputError(f"{origin}: there are no folds")
    notes += role_notes(kept, plan, protocol.task, train is not None)
    if train is not None:
        notes += training_notes(train.dataset)
    numbers = range(len(plan.folds)) if protocol.folds is None else protocol.folds
    if max(numbers) >= len(plan.folds):
        raise InputError(f"protocol.folds={list(numbers)}: the folds are numbered 0 to {len(plan.folds) - 1}")
    for find in (_pair_fault if protocol.task == "verification" else _gallery_fault, _unfairness):
        for number, fold in enumerate(plan.folds):
            # A method that learns nothing cannot leak through training, and no other gets these folds.
            fold = replace(fold, training=Training.empty()) if plan.no_learning else fold
            if fault := find(fold, protocol):
                raise InputError(f"{origin}: fold {number} {fault}")
    largest = max(plan.folds[number].size for number in numbers)
    require_memory(
        6 * largest, f"A fold of {largest:,} trials", "lower protocol.people or protocol.probe_clips"
    )
    _refuse_idle_settings(plan, protocol, dataset, train.dataset if train else None)
    folds = {number: plan.folds[number] for number in numbers}
    return CheckedPlan(protocol, plan, folds, [*notes, *plan.notes, *dataset.notes()], len(excluded))


def _unfairness(fold: Fold, protocol: Protocol) -> str | None:
    return leak(fold, protocol) or group_fault(fold.training)


def _pair_fault(fold: Fold, _: Protocol) -> str | None:
    if fold.same is None or not len(fold.probes) == len(fold.references) == len(fold.same):
        return "needs a probe, a reference and a label for each pair"
    if np.all(fold.same) or not np.any(fold.same):
        lacking = "impostor" if np.any(fold.same) else "genuine"
        return f"has only one class: it has no {lacking} pair, and needs both kinds"
    return None


def _gallery_fault(fold: Fold, protocol: Protocol) -> str | None:
    if fold.same is not None:
        return f"has pair labels, which the task {protocol.task} does not take"
    if fold.size > MAX_FOLD_TRIALS:
        return (
            f"has {len(fold.probes):,} probes × {len(fold.references):,} people, over the limit of "
            f"{MAX_FOLD_TRIALS:,} trials a fold. Lower protocol.people or protocol.probe_clips"
        )
    for names, what in (
        ((entry.person for entry in fold.references), "the gallery person"),
        ((entry.id for entry in fold.references), "the gallery id"),
        ((entry.id for entry in fold.probes), "the probe"),
    ):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            return f"has {what} {twice[0]} twice"
    if len(non_mated := fold.non_mated()) == len(fold.probes):
        return "has no probe of a person in the gallery"
    if protocol.task == "watchlist":
        return None if non_mated else "has no non-mated probe, so no false positive can be measured"
    if non_mated:
        advice = "protocol=watchlist allows that"
        return f"has the probe {non_mated[0].id}, but its person is not in the gallery ({advice})"
    return "has too few people: a gallery needs two" if len(fold.references) < 2 else None


def _refuse_idle_settings(plan: Plan, protocol: Protocol, dataset: Dataset, train: Dataset | None) -> None:
    lists: Any = "identification_unseen" if protocol.unseen_people else "identification"
    lists = {"verification": "pairs", "watchlist": "watchlist"}.get(protocol.task, lists)
    lists = "all_pairs" if isinstance(getattr(plan.folds[0].probes, "rows", None), Triangle) else lists
    use = Use(None if plan.splits == "drawn" else lists, train is not None)
    uses: list[tuple[str, Protocol | Dataset, Use]] = [("protocol", protocol, use)]
    if not is_outside(type(protocol).__module__):  # Only then is it known which lists were read.
        uses.append(("dataset", dataset, use))
    if train is not None:
        uses.append(("train", train, Use("pairs", cross_trained=True)))
    for key, plugin, use in uses:
        refuse_idle_settings(key, plugin, plugin.idle_settings(use))
