"""Making a run of scores that were computed elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from .. import metrics
from ..cache.files import file_digest
from ..contracts.dataset import Dataset, Pairs
from ..contracts.indexed import Indexed
from ..contracts.protocol import Entry, Fold
from ..contracts.registration import name_of, settings_of
from ..contracts.result import Conditions, Result
from ..contracts.scores import FoldScores
from ..errors import InputError, Skip
from ..resolver import Resolver
from ..result_files.listed_trials import NAMED_SOURCE, has_unknown_trials, set_apart
from ..runner.labels import labelled
from ..runner.planning import CheckedPlan, plan_folds
from ..runner.provenance import provenance_now, with_choices
from ..runner.summary import look_like_distances, plan_conditions
from ..tasks.lookup import task_named
from .run_data import source_of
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
        plugins = {**plugins, "dataset": _readable(plugins["dataset"], listed)}
        plan = plan_folds(plugins["protocol"], source_of(plugins), None, seed, exclude)
        folds = (_by_name if listed.names else _by_place)(listed, plan, plugins["dataset"])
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
        data = {} if listed.names or listed.people else {"people": "unnamed"}
        conditions = replace(
            conditions,
            splits="listed",
            trials=xxhash.xxh3_64_hexdigest(trials.encode()),
            source=NAMED_SOURCE,
            data=data,
        )
        notes = []
    if all(map(_holds_labels, folds)):
        raise InputError(
            f"{listed.path}: its scores are just the labels of the trials. Give the scores that the method "
            "computed"
        )
    thresholds: Sequence[float | None] = [None] * len(folds)
    if task_named(conditions.task).needs_threshold(rate):
        if len(folds) > 1:
            thresholds = [_threshold(listed.path, [*folds[:i], *folds[i + 1 :]]) for i in range(len(folds))]
            notes.append(
                "Each fold's threshold was chosen on the other folds' scores. That assumes that all folds "
                "use one scale."
            )
        else:
            rate = _RATE
            notes.append(
                "No accuracy is reported, because there is no second fold to choose a threshold on. "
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
    blank = Result("finished", "imported", *names, conditions=conditions, provenance=provenance, name=name)
    blank = set_apart(blank, folds)
    if has_unknown_trials(blank.conditions):
        notes.append(
            "Nothing in its file shows which trials these are, so it is compared with no other run. "
            "Name the pairs in the file, or give their data set, as in dataset=lfw."
        )
    blank = replace(blank, notes=[*notes, *listed.notes])
    total = sum(fold.scores.size for fold in folds)
    return save_run(
        with_choices(blank, {}, exclude), map(ScoredFold, folds, thresholds), total, rate, results_dir
    )


def _readable(dataset: Dataset, listed: ScoreList) -> Dataset:
    """If its images are absent, the file's names stand for them, as the paths of a file of features do."""
    try:
        dataset.listed_samples()
    except (InputError, Skip):
        paths = {name.replace("\\", "/").removeprefix("./") for name in chain(*listed.names or ())}
        with suppress(InputError, Skip):
            if (other := dataset.without_images(sorted(paths))).listed_samples():
                return other
        raise
    return dataset


def _holds_labels(fold: FoldScores) -> bool:
    return any(np.array_equal(fold.scores, np.where(fold.labels, 1, impostor)) for impostor in (0, -1))


def _scored(path: Path, folds: Sequence[FoldScores]) -> tuple[NDArray[Any], NDArray[Any]]:
    scores, labels = np.concatenate([f.scores for f in folds]), np.concatenate([f.labels for f in folds])
    scores, labels = scores[~np.isnan(scores)], labels[~np.isnan(scores)]
    if labels.all() or not labels.any():
        raise InputError(f"{path}: it needs scores of both genuine and impostor pairs, in every fold")
    return scores, labels


def _threshold(path: Path, others: Sequence[FoldScores]) -> float:
    """A pair with no score is wrong at any threshold, and so has no say."""
    scores, labels = _scored(path, others)
    return metrics.choose_threshold(scores, labels, float(labels.mean()))


def _equal_errors(path: Path, fold: FoldScores) -> str:
    """As bob.measure counts them: among the trials that have a score."""
    scores, labels = _scored(path, [fold])
    far, tar, levels = metrics.roc(scores, labels)
    at, genuine, impostor = int(np.abs(far + tar - 1)[1:].argmin()) + 1, labels.sum(), (~labels).sum()
    note = (
        f"At the equal-error threshold, {levels[at : at + 2].mean():.4g}, "
        f"{far[at] * impostor:,.0f} of {impostor:,} impostor pairs are accepted, and "
        f"{(1 - tar[at]) * genuine:,.0f} of {genuine:,} genuine pairs rejected."
    )
    if unscored := len(fold.scores) - len(scores):
        note += f" {unscored:,} more have no score; the metrics count the genuine ones as rejected."
    return note


def _as_listed(listed: ScoreList) -> Iterator[FoldScores]:
    if listed.labels is None:
        advice = "it has no labels. Add a column named label, or name its trials, as in dataset=lfw."
        raise InputError(" ".join([f"{listed.path}:", advice, *listed.notes]))
    count = len(listed.scores)
    names = listed.names or ([f"{i}a" for i in range(count)], [f"{i}b" for i in range(count)])
    every = Indexed.of(chain([""], *names, *listed.people or ()))  # So a name that is not given is 0.
    probes, references, *given = every.rows[1:].reshape(-1, count)
    people, others = given or (probes, references)
    people = np.where(people, people, probes)
    others = np.where(listed.labels, people, np.where(others, others, references))
    texts = np.array(every.items, object)

    def named(codes: NDArray[Any]) -> Indexed[str]:
        used, rows = np.unique(codes, return_inverse=True)
        return Indexed(texts[used].tolist(), rows.astype(np.int32), dense=True)

    numbers = np.zeros(count, int) if listed.folds is None else listed.folds
    for number in np.unique(numbers).tolist():
        at = np.flatnonzero(numbers == number)
        yield FoldScores(
            number,
            named(probes[at]),
            named(people[at]),
            named(references[at]),
            named(others[at]),
            listed.scores[at],
            listed.labels[at],
        )


def _by_place(listed: ScoreList, plan: CheckedPlan, dataset: Dataset) -> list[FoldScores]:
    first = next(iter(plan.folds.values()))
    is_list = plan.task.lists_read(plan.protocol, first) == "pairs"
    official = (
        dataset.official_pairs() if is_list and plan.whole.splits != "drawn" and not plan.excluded else None
    )
    if official is None:
        raise InputError(
            f"{listed.path}: it does not name its trials, so its scores can only be matched with a whole "
            "pair list of the data set, and this run does not use one. Give a CSV file with the columns "
            "probe, reference, score and fold"
        )
    if listed.reordered:
        raise InputError(
            f"{listed.path}: it names no trials, and its first column shows that its rows have been moved "
            "or left out. Save them all, in the pair list's order"
        )
    blocks = [Pairs.of(official.blocks[i]) for i in official.tested]
    starts = np.cumsum([0, *map(len, blocks)])
    if extra := len(listed.scores) - starts[-1]:
        reason = (
            f"{listed.path}: it has {len(listed.scores):,} scores, and "
            f"{official.source} has {starts[-1]:,} pairs: "
            f"{abs(extra):,} are {'extra' if extra > 0 else 'missing'}"
        )
        raise InputError(f"{reason}. {' '.join(listed.notes)}" if listed.notes else reason)
    places = [
        np.arange(*starts[i : i + 2]) if block.places is None else block.places
        for i, block in enumerate(blocks)
    ]
    if listed.folds is not None:
        numbers = [tuple(np.unique(listed.folds[rows])) for rows in places]
        if len(set(numbers)) < len(numbers) or any(len(found) > 1 for found in numbers):
            raise InputError(f"{listed.path}: its folds are not those of {official.source}")
    return [_checked(listed, number, fold, places[number]) for number, fold in plan.folds.items()]


def _resolved(listed: ScoreList, plan: CheckedPlan, dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Each row's probe and reference, by their ids. In a search, the reference may be a person."""
    assert listed.names
    probes, references = listed.names
    people: Sequence[str] = ()
    if not plan.task.compares_pairs:
        if listed.people and all(listed.people[1]):
            people = listed.people[1]
        elif set(references) <= {entry.person for fold in plan.folds.values() for entry in fold.references}:
            people = references
    samples = dataset.listed_samples()
    paths = [(path, sample.id) for sample in samples for path in dataset.paths(sample)]
    # A template of several samples has an id of its own.
    templates = {entry.id for fold in plan.folds.values() for entry in fold.tested()}
    paths += [(name, name) for name in sorted(templates - {sample.id for sample in samples})]
    places: dict[str, str] = {}
    for line, *names in zip(listed.lines, probes, *([] if people else [references]), strict=True):
        for name in names:
            if name not in places:
                places[name] = f"{listed.path}, line {line}"
    ids = dict(zip(places, Resolver(paths).resolve(places, "sample", "the data set"), strict=True))
    return zip(map(ids.__getitem__, probes), people or map(ids.__getitem__, references), strict=True)


def _by_name(listed: ScoreList, plan: CheckedPlan, dataset: Dataset) -> list[FoldScores]:
    assert listed.names
    if plan.task.method_chooses_rows:
        raise InputError(
            f"protocol={name_of(plan.protocol)}: its trials depend on which frames a method keeps, so their "
            "scores cannot be imported"
        )
    pairs = plan.task.compares_pairs
    if listed.folds is None and not pairs and len(plan.folds) > 1:
        raise InputError(f"{listed.path}: each draw has a gallery of its own, so it needs a column fold")
    waiting: dict[tuple[int | None, str, str], list[int]] = {}
    for row, names in enumerate(_resolved(listed, plan, dataset)):
        fold = None if listed.folds is None else int(listed.folds[row])
        waiting.setdefault((fold, *names), []).append(row)

    def take(number: int, probe: Entry, reference: Entry) -> int:
        fold = None if listed.folds is None else number
        other = (fold, reference.id, probe.id) if pairs else (fold, probe.id, reference.person)
        rows = waiting.get((fold, probe.id, reference.id)) or waiting.get(other)
        return rows.pop(0) if rows else -1

    places, missing, example = {}, 0, ""
    for number, planned in plan.folds.items():
        if planned.size > 2 * len(listed.scores):
            raise InputError(
                f"{listed.path}: it has {len(listed.scores):,} trials, and fold "
                f"{number} alone has {planned.size:,}"
            )
        sides = planned.probes, planned.references
        trials = list(zip(*sides, strict=True) if pairs else product(*sides))
        places[number] = np.array([take(number, *trial) for trial in trials])
        absent = np.flatnonzero(places[number] < 0)
        if len(absent) and not missing:
            probe, reference = trials[absent[0]]
            example = f", such as {probe.id} with {reference.id}"
        missing += len(absent)
    extra = [row for rows in waiting.values() for row in rows]
    if missing or extra:
        stray = ", such as {} with {}".format(*(side[extra[0]] for side in listed.names)) if extra else ""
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
