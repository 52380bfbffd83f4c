"""Making a run of scores that were computed elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from .. import metrics
from ..cache.sources import file_digest
from ..contracts.dataset import Dataset, Pairs
from ..contracts.indexed import Indexed, Triangle
from ..contracts.protocol import Entry, Fold
from ..contracts.registration import name_of, settings_of
from ..contracts.result import Conditions, Result
from ..contracts.scores import FoldScores
from ..errors import InputError
from ..resolver import Resolver
from ..runner.labels import labelled
from ..runner.planning import CheckedPlan, plan_folds
from ..runner.provenance import provenance_now, with_choices
from ..runner.summary import look_like_distances, plan_conditions
from .footage import source_of
from .saved import Finished, ScoredFold, save_run
from .score_lists import ScoreList

_RATE = 0.001


def import_scores(
    listed: ScoreList,
    plugins: Mapping[str, Any],
    *,
    exclude: str | None,
    seed: int,
    name: str,
    outside_data: bool,
    command: str,
    results_dir: Path,
) -> Finished:
    """With `plugins`, the scores must be those of their trials. With none, the file's own trials stand."""
    config: dict[str, Any] = {
        key: {"name": name_of(plugin), **settings_of(plugin)} for key, plugin in plugins.items()
    }
    conditions = Conditions(supervision="unknown", outside_data=outside_data, scores_from="imported")
    if plugins:
        plan = plan_folds(plugins["protocol"], source_of(plugins), None, seed, exclude)
        folds = _by_name(listed, plan) if listed.names else _by_place(listed, plan, plugins["dataset"])
        conditions = plan_conditions(
            plan,
            plugins["dataset"],
            replace(conditions, task=plan.protocol.task, synthetic=plugins["dataset"].synthetic),
        )
        notes, rate = list(plan.notes), plan.whole.rate
    else:
        folds, rate = list(_as_listed(listed)), None
        config = {"dataset": {"name": "scores"}, "protocol": {"name": "verification"}}
        trials = ascii([(list(f.probe_ids), list(f.reference_ids), f.labels.tolist()) for f in folds])
        data = {} if listed.names else {"people": "unnamed"}
        conditions = replace(
            conditions,
            splits="listed",
            trials=xxhash.xxh3_64_hexdigest(trials.encode()),
            source="scores",
            data=data,
        )
        notes = []
    thresholds: Sequence[float | None] = [None] * len(folds)
    if conditions.task == "verification" and rate is None:
        if len(folds) > 1:
            thresholds = [_threshold(listed.path, [*folds[:i], *folds[i + 1 :]]) for i in range(len(folds))]
            notes.append(
                "Each fold's threshold comes from the other folds' scores, which must share its scale."
            )
        else:
            rate = _RATE
            notes.append(
                "With one fold, nothing can set a threshold, so there is no accuracy. "
                f"{_equal_errors(listed.path, folds[0])}"
            )
    if look_like_distances(folds):
        raise InputError(
            f"{listed.path}: its impostors score higher than its genuine trials. If it "
            "holds distances, add --distances"
        )
    config |= {"method": {"name": "imported", "file": str(listed.path)}, "seed": seed}
    provenance = replace(provenance_now(config, seed, command), data_fingerprint=file_digest(listed.path))
    names = config["dataset"]["name"], config["protocol"]["name"]
    blank = Result(
        "finished", "imported", *names, notes=notes, conditions=conditions, provenance=provenance, name=name
    )
    total = sum(fold.scores.size for fold in folds)
    return save_run(
        with_choices(blank, {}, exclude), map(ScoredFold, folds, thresholds), total, rate, results_dir
    )


def _scored(path: Path, folds: Sequence[FoldScores]) -> tuple[NDArray[Any], NDArray[Any]]:
    scores, labels = np.concatenate([f.scores for f in folds]), np.concatenate([f.labels for f in folds])
    scores, labels = scores[~np.isnan(scores)], labels[~np.isnan(scores)]
    if labels.all() or not labels.any():
        raise InputError(f"{path}: it needs scores of both genuine and impostor pairs, in every fold")
    return scores, labels


def _threshold(path: Path, others: Sequence[FoldScores]) -> float:
    share = np.concatenate([fold.labels for fold in others]).mean()
    return metrics.choose_threshold(*_scored(path, others), float(share))


def _equal_errors(path: Path, fold: FoldScores) -> str:
    """As bob.measure counts them: among the trials that have a score."""
    scores, labels = _scored(path, [fold])
    far, tar, levels = metrics.roc(scores, labels)
    at, genuine, impostor = int(np.abs(far + tar - 1)[1:].argmin()) + 1, labels.sum(), (~labels).sum()
    return (
        (
            f"At the equal-error threshold, {levels[at : at + 2].mean():.4g}, "
            f"{far[at] * impostor:,.0f} of {impostor:,} "
            f"impostor pairs are accepted, and {(1 - tar[at]) * genuine:,.0f} of "
            f"{genuine:,} genuine pairs rejected."
        )
        + f" {len(fold.scores) - len(scores):,} more have no score; the metrics "
        "count the genuine ones as rejected." * (len(scores) < len(fold.scores))
    )


def _as_listed(listed: ScoreList) -> Iterator[FoldScores]:
    if listed.labels is None:
        raise InputError(f"{listed.path}: it has no labels, so name its trials, as in dataset=lfw")
    names = listed.names or [(f"{i}a", "", f"{i}b", "") for i in range(len(listed.scores))]
    numbers = np.zeros(len(names), int) if listed.folds is None else listed.folds
    for number in np.unique(numbers).tolist():
        rows = np.flatnonzero(numbers == number)
        probes, people, references, others = zip(*(names[i] for i in rows), strict=True)
        people, same = (
            tuple(person or probe for person, probe in zip(people, probes, strict=True)),
            listed.labels[rows],
        )
        others = tuple(
            person if one else other or name
            for person, other, name, one in zip(people, others, references, same, strict=True)
        )
        yield FoldScores(number, probes, people, references, others, listed.scores[rows], same)


def _by_place(listed: ScoreList, plan: CheckedPlan, dataset: Dataset) -> list[FoldScores]:
    first = next(iter(plan.folds.values()))
    is_list = first.same is not None and not isinstance(Indexed.of(first.probes).rows, Triangle)
    official = (
        dataset.official_pairs() if is_list and plan.whole.splits != "drawn" and not plan.excluded else None
    )
    if official is None:
        raise InputError(
            f"{listed.path}: it names no trials, so they must be a whole pair list of "
            "the data set, and these are not. "
            "Give a CSV file with probe_template_id, bio_ref_template_id, score and fold"
        )
    blocks = [Pairs.of(official.blocks[i]) for i in official.tested]
    starts = np.cumsum([0, *map(len, blocks)])
    if extra := len(listed.scores) - starts[-1]:
        raise InputError(
            f"{listed.path}: it has {len(listed.scores):,} scores, and "
            f"{official.source} has {starts[-1]:,} pairs: "
            f"{abs(extra):,} are {'extra' if extra > 0 else 'missing'}"
        )
    places = [
        np.arange(*starts[i : i + 2]) if own.places is None else own.places for i, own in enumerate(blocks)
    ]
    return [_checked(listed, number, fold, places[number]) for number, fold in plan.folds.items()]


def _by_name(listed: ScoreList, plan: CheckedPlan) -> list[FoldScores]:
    assert listed.names
    if plan.protocol.task == "frame_identification":
        raise InputError(
            "protocol=frame_identification: its rows are the frames that a method "
            "keeps, and cannot be imported"
        )
    pairs = plan.protocol.task == "verification"
    if listed.folds is None and not pairs and len(plan.folds) > 1:
        raise InputError(f"{listed.path}: each draw has a gallery of its own, so it needs a column fold")
    entries = [entry for fold in plan.folds.values() for entry in fold.tested()]
    index = Resolver(
        {(path, entry.id) for entry in entries for path in (entry.id, f"{entry.person}/{entry.id}")}
    )

    @cache
    def known(name: str) -> str:
        return found[0] if len(found := index.matches([name])[0]) == 1 else name

    waiting: dict[tuple[Any, str, str], list[int]] = {}
    for row, (probe, _, reference, person) in enumerate(listed.names):
        fold = None if listed.folds is None else int(listed.folds[row])
        waiting.setdefault(
            (fold, known(probe), known(reference) if pairs else person or known(reference)), []
        ).append(row)

    def take(number: int, probe: Entry, reference: Entry) -> int:
        fold = None if listed.folds is None else number
        other = (fold, reference.id, probe.id) if pairs else (fold, probe.id, reference.person)
        rows = waiting.get((fold, probe.id, reference.id)) or waiting.get(other)
        return rows.pop(0) if rows else -1

    places, missing, example = {}, 0, ""
    for number, own in plan.folds.items():
        if own.size > 2 * len(listed.scores):
            raise InputError(
                f"{listed.path}: it has {len(listed.scores):,} trials, and fold "
                f"{number} alone has {own.size:,}"
            )
        trials = list(
            zip(own.probes, own.references, strict=True) if pairs else product(own.probes, own.references)
        )
        places[number] = np.array([take(number, *trial) for trial in trials])
        for at in np.flatnonzero(places[number] < 0):
            missing, example = missing + 1, example or f", such as {trials[at][0].id} with {trials[at][1].id}"
    extra = [row for rows in waiting.values() for row in rows]
    if missing or extra:
        stray = "".join(f", such as {listed.names[row][0]} with {listed.names[row][2]}" for row in extra[:1])
        raise InputError(
            f"{listed.path}: {missing:,} of the protocol's trials are missing{example}; "
            f"and {len(extra):,} are extra{stray}"
        )
    return [_checked(listed, number, fold, places[number]) for number, fold in plan.folds.items()]


def _checked(listed: ScoreList, number: int, fold: Fold, rows: NDArray[Any]) -> FoldScores:
    shape = (-1,) if fold.same is not None else (len(fold.probes), -1)
    found = labelled(number, fold, listed.scores[rows].reshape(shape))
    if listed.labels is not None and len(
        wrong := np.flatnonzero(listed.labels[rows] != found.labels.ravel())
    ):
        raise InputError(
            f"{listed.path}: in fold {number}, {len(wrong):,} of its labels are not "
            "the data set's, such as that of "
            f"trial {rows[wrong[0]] + 1:,} in the file"
        )
    return found
