"""Runs that differ only in `train_seed`, as one row of their mean and spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

from ..contracts.result import Conditions, FoldResult, Result
from ..metrics.statistics import mean_of_repeats
from ..tasks.lookup import task_of
from . import wording as w
from .evidence import Evidence
from .lineage import KEY, lineage
from .runs import Run, grouped

COUNT, SPREAD = "train_seeds", "train_seed_spread"
"""The figures that such a row adds: how many seeds it has, and the main metric's standard deviation."""
MARK = "mean of"
_MOST_NAMES = 3
Seed = tuple[int, ...]


@dataclass(frozen=True)
class _MeanConditions(Conditions):
    seeds: int = 0

    @property
    def marks(self) -> list[str]:
        return [f"{MARK} {self.seeds} seeds", *super().marks]


def over_seeds(
    runs: Sequence[Run], evidence: Mapping[Path, Evidence]
) -> tuple[list[Run], dict[Path, Evidence]]:
    """One board's runs, with each set of seeds joined, and their evidence. `runs` are newest first."""
    rows, found = [], dict(evidence)
    made = {run.folder: lineage(run) for run in runs}
    for kin in grouped(runs, lambda run: (made[run.folder].rest, evidence[run.folder].scored)).values():
        by_seed = grouped(kin, lambda run: made[run.folder].seeds)
        if len(by_seed) == 1:
            rows += kin
            continue
        # A seed that was run again counts once, and by its newest run, since the better would flatter.
        counted = [by_seed[seed][0] for seed in sorted(by_seed)]
        first = counted[0]
        others = [one for run in kin for one in (run, *run.repeats) if one is not first]
        rows.append(
            replace(first, result=_mean_result(counted, sorted(by_seed)), repeats=tuple(others), hidden=KEY)
        )
        caveat = _caveat(sorted(by_seed), len(kin) - len(counted), evidence[first.folder])
        found[first.folder] = _mean_evidence([evidence[run.folder] for run in counted], caveat)
    return rows, found


def _spelt(seed: Seed) -> str:
    return "+".join(map(str, seed))


def _name(runs: Sequence[Run]) -> str | None:
    """One seed's name would pass the mean off as that run's figure."""
    method = runs[0].result.method
    names = list(dict.fromkeys(run.name or method for run in runs))
    if not any(run.name for run in runs):
        return None
    return " / ".join(names) if len(names) <= _MOST_NAMES else method


def _mean_result(runs: Sequence[Run], seeds: Sequence[Seed]) -> Result:
    results = [run.result for run in runs]
    first, task = results[0], task_of(results[0])
    folds = [
        FoldResult(same[0].fold, _means([fold.metrics for fold in same]), trials=same[0].trials)
        for same in zip(*(result.folds for result in results), strict=True)
    ]
    # The error over folds is that of the folds' means, which is less than the mean of the seeds' errors.
    over_folds = task.average(
        [fold.metrics for fold in folds], overlapping=first.conditions.overlapping_folds
    )
    metrics = _means([result.metrics for result in results])
    metrics |= {key: value for key, value in over_folds.items() if task.is_spread(key)}
    main = task.ranking_metric(first)
    rates = [result.metrics[main.name] for result in results]
    metrics |= {COUNT: len(runs), SPREAD: stdev(rates)}
    each = ", ".join(f"{w.percent(rate)} ({_spelt(seed)})" for seed, rate in zip(seeds, rates, strict=True))
    notes = [f"{main.title} for each training seed: {each}.", *(note for r in results for note in r.notes)]
    marked = replace(
        first, name=_name(runs), conditions=_MeanConditions(**vars(first.conditions), seeds=len(runs))
    )
    return replace(marked, metrics=metrics, folds=folds, notes=list(dict.fromkeys(notes)))


def _means(figures: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Of each figure that all have."""
    shared = (key for key in figures[0] if all(key in each for each in figures))
    return {key: fmean(each[key] for each in figures) for key in shared}


def _mean_evidence(seeds: Sequence[Evidence], caveat: str) -> Evidence:
    first = seeds[0]
    estimates = {
        name: mean_of_repeats([seed.estimates[name] for seed in seeds])
        for name in first.estimates
        if all(name in seed.estimates for seed in seeds)
    }
    curves = {
        name: replace(curve, folds=[seed.curves[name].mean() for seed in seeds], bars=()).averaged()
        for name, curve in first.curves.items()
        if all(name in seed.curves for seed in seeds)
    }
    people = {
        person: (sum(s.per_person[person][0] for s in seeds), sum(s.per_person[person][1] for s in seeds))
        for person in first.per_person
    }
    caveats = [caveat, *dict.fromkeys(text for seed in seeds for text in seed.caveats)]
    return replace(first, estimates=estimates, curves=curves, per_person=people, caveats=caveats)


def _caveat(seeds: Sequence[Seed], superseded: int, evidence: Evidence) -> str:
    listed = w.spans([seed[0] for seed in seeds]) if len(seeds[0]) == 1 else ", ".join(map(_spelt, seeds))
    sentences = [
        f"The figures are means over {len(seeds)} training seeds ({listed}). "
        "The interval and the paired tests allow for the spread between seeds."
    ]
    if superseded:
        sentences.append(f"Older runs of these seeds that gave other scores are left out: {superseded}.")
    if evidence.footage:
        sentences.append(
            f"Each model has its own thresholds, and those of seed {_spelt(seeds[0])} are shown."
        )
    return " ".join(sentences)
