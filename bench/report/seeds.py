"""Runs that differ only in `train_seed`, as one row of their mean and spread."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean, stdev

from ..contracts.result import FoldResult, Result
from ..metrics.statistics import mean_of_repeats
from ..tasks.lookup import task_of
from . import wording as w
from .evidence import Evidence
from .runs import Run, grouped

KEY = "train_seed"
COUNT, SPREAD = "train_seeds", "train_seed_spread"
"""The figures that such a row adds: how many seeds it has, and the main metric's standard deviation."""


def over_seeds(
    runs: Sequence[Run], evidence: Mapping[Path, Evidence]
) -> tuple[list[Run], dict[Path, Evidence]]:
    """One board's runs, with each set of seeds joined, and their evidence. `runs` are newest first."""
    rows, found = [], dict(evidence)
    for kin in grouped(runs, lambda run: _all_but_the_seed(run, evidence[run.folder])).values():
        by_seed = grouped(kin, _seed)
        if len(by_seed) == 1:
            rows += kin
            continue
        # A seed that was run again counts once, and by its newest run, since the better would flatter.
        counted = [by_seed[seed][0] for seed in sorted(by_seed)]
        first = counted[0]
        others = [one for run in kin for one in (run, *run.repeats) if one is not first]
        rows.append(replace(first, result=_mean_result(counted), repeats=tuple(others), hidden=KEY))
        caveat = _caveat(sorted(by_seed), len(kin) - len(counted), evidence[first.folder])
        found[first.folder] = _mean_evidence([evidence[run.folder] for run in counted], caveat)
    return rows, found


def _seed(run: Run) -> int:
    return int(run.settings.get(KEY, run.result.provenance.seed))


def _all_but_the_seed(run: Run, evidence: Evidence) -> str:
    """Seeds of other code, weights or pictures are another method's, and stay apart."""
    provenance = run.result.provenance
    plugins = {
        key: [plugin.source, *sorted(plugin.files.values())] for key, plugin in provenance.plugins.items()
    }
    shared = [run.without(KEY).config_key, plugins, provenance.data_fingerprint, evidence.scored]
    return json.dumps([*shared, asdict(run.result.conditions)], sort_keys=True)


def _mean_result(runs: Sequence[Run]) -> Result:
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
    each = ", ".join(f"{w.percent(rate)} ({_seed(run)})" for run, rate in zip(runs, rates, strict=True))
    notes = [f"{main.title} for each training seed: {each}.", *(note for r in results for note in r.notes)]
    return replace(first, metrics=metrics, folds=folds, notes=list(dict.fromkeys(notes)))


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


def _caveat(seeds: Sequence[int], superseded: int, evidence: Evidence) -> str:
    sentences = [
        f"The figures are means over {len(seeds)} training seeds ({w.spans(seeds)}). "
        "The interval and the paired tests allow for the spread between seeds."
    ]
    if superseded:
        sentences.append(f"Older runs of these seeds that gave other scores are left out: {superseded}.")
    if evidence.footage:
        sentences.append(f"Each model has its own thresholds, and those of seed {seeds[0]} are shown.")
    return " ".join(sentences)
