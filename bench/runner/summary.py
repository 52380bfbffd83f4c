"""Step 7: a run's result, with the conditions that its metrics hold under."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import xxhash

from .. import metrics
from ..contracts.dataset import Dataset
from ..contracts.indexed import distinct
from ..contracts.registration import name_of
from ..contracts.result import Conditions, Result
from ..contracts.scores import FoldScores, Shortlists, release
from ..parallel import map_threads
from .intruders import notes_on_intruders
from .leaks import genuine_trials_within
from .loading import ClipTable
from .measuring import Measured, with_metrics
from .planning import CheckedPlan
from .trials_digest import trials_digest


def summarise(
    blank: Result,
    plan: CheckedPlan,
    clips: ClipTable,
    folds: Sequence[Measured],
    figures: Mapping[str, float],
    notes: Sequence[str],
) -> Result:
    crop = clips.source.crop
    data = ({"crop": f"{crop.height}x{crop.width}"} if crop.height else {}) | (
        {"margin": str(float(crop.margin))} if crop.margin else {}
    )
    known = plan_conditions(plan, clips.source.dataset, blank.conditions, clips.copies)
    conditions = replace(
        known, supervision=clips.supervision, data=data | known.data | clips.source.faces.conditions()
    )
    conditions = _with_distractors(conditions, clips)
    fingerprint = "+".join(side.fingerprint for side in dict.fromkeys([clips.tested, clips.trained]))
    # A data set may have more to say now that its clips have been read.
    notes = [*plan.notes, *clips.source.dataset.notes(), *clips.notes, *notes]
    result = with_metrics(replace(blank, conditions=conditions, notes=notes), folds, plan.whole.rate)
    notes = list(result.notes)
    if look_like_distances(result.scores):
        notes.append(
            "Impostors score higher than genuine trials do, far more often than by chance. If the `score` "
            f"of {blank.method} gives distances, negate them."
        )
    notes += notes_on_intruders(result.scores)
    if _is_official_benchmark(plan) and (count := _within_scenes(plan)):
        notes.append(
            f"Official genuine pairs whose two clips come from one scene, which makes them easier: {count:,}."
        )
    return replace(
        result,
        metrics={**result.metrics, **figures, **clips.figures},
        notes=list(dict.fromkeys(notes)),
        faceless=clips.faceless,
        provenance=replace(blank.provenance, data_fingerprint=fingerprint),
    )


def plan_conditions(
    plan: CheckedPlan, dataset: Dataset, blank: Conditions, copies: Sequence[tuple[str, str]] = ()
) -> Conditions:
    """The conditions that no method changes, which decide a run's leaderboard."""
    whole, same_scene = plan.whole, not _is_official_benchmark(plan) and _within_scenes(plan)
    if copies and whole.splits != "official":
        originals = {copy: first for first, copy in reversed(copies)}
        same_scene += genuine_trials_within(plan.folds.values(), lambda s: originals.get(s.id, s.id))
    tested = {s.id: s for fold in plan.folds.values() for entry in fold.tested() for s in entry.samples}
    samples = map(tested.__getitem__, sorted(tested))
    origins = map_threads(dataset.origin, samples) if dataset.has_images else ["lists"]
    if (other := plan.distractors.source) and other.faces.dataset.has_images:
        firsts = (entry.samples[0] for entry in plan.distractors.entries)
        origins += map_threads(other.faces.dataset.origin, firsts)
    counts = {"excluded": plan.excluded, "distractors": len(plan.distractors)}
    return replace(
        blank,
        splits=whole.splits,
        trials=trials_of(plan),
        source=xxhash.xxh3_64_hexdigest(ascii(origins).encode()) if all(origins) else "",
        same_scene=bool(same_scene),
        partial=len(plan.folds) < len(whole.folds),
        overlapping_folds=whole.overlapping,
        index=None if plan.index is None else name_of(plan.index),
        data=dataset.conditions() | {name: str(count) for name, count in counts.items() if count},
    )


def _with_distractors(conditions: Conditions, clips: ClipTable) -> Conditions:
    """With how many were left out and, if their footage has no digest, with that of their crops."""
    others = clips.distractors
    if others.left_out:
        conditions = replace(
            conditions, data=conditions.data | {"distractors_left_out": str(others.left_out)}
        )
    if conditions.source or not others.fingerprint:
        return conditions
    crops = clips.tested.fingerprint + others.fingerprint
    return replace(conditions, source=xxhash.xxh3_64_hexdigest(crops.encode()))


def _is_official_benchmark(plan: CheckedPlan) -> bool:
    """Everyone who reports on a published list has its pairs within a scene, so they set no run apart."""
    return plan.whole.splits == "official" and bool(plan.task.compares_pairs or plan.whole.rate)


def _within_scenes(plan: CheckedPlan) -> int:
    return genuine_trials_within(plan.folds.values(), lambda sample: (sample.person, sample.scene))


def trials_of(plan: CheckedPlan) -> str:
    """Distractors count too. Uncut footage has its labels in the annotations, and its clock counts."""
    digest, uncut = trials_digest(plan.protocol.task, plan.folds), plan.whole.uncut
    others = plan.distractors.identity()
    if uncut is None:
        return xxhash.xxh3_64_hexdigest(ascii((digest, others)).encode()) if others else digest
    labels = uncut.annotations and uncut.annotations.digest
    return xxhash.xxh3_64_hexdigest(ascii((digest, labels, uncut.frame_rate, others)).encode())


def look_like_distances(folds: Sequence[FoldScores]) -> bool:
    areas, people = [], set[str]()
    for fold in folds:
        if isinstance(fold, Shortlists):  # The best rivals may well beat the mate.
            continue
        rows = slice(None, None, fold.scores.size // 200_000 + 1)
        scores, labels = fold.scores[rows].ravel(), fold.labels[rows].ravel()
        scored = ~np.isnan(scores)
        release(fold.scores)
        if 0 < labels[scored].sum() < scored.sum():
            areas.append(metrics.auc(scores[scored], labels[scored]))
            people.update(distinct(fold.probe_people))
    # By chance, the area's deviation from a half is below 0.3 / √people.
    return bool(areas) and bool(np.mean(areas) < 0.5 - max(0.03, 0.6 / len(people) ** 0.5))
