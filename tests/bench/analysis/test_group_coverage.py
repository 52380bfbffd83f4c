"""Over fresh draws of people, a group's interval covers the mean of its rate."""

from collections import defaultdict

import numpy as np
import pytest

from bench import metrics
from bench.analysis.decisions import operating_point
from bench.analysis.groups import group_tables, people_of
from bench.contracts.indexed import Indexed
from bench.contracts.result import Conditions, FoldResult, Result
from bench.contracts.scores import FoldScores

pytestmark = pytest.mark.slow


def faces(rng, people, clips, noise):
    """Unit vectors. Some people's vary more than others'."""
    who = np.arange(people).repeat(clips)
    spread = noise * np.exp(0.1 * rng.normal(size=people))[who, None]
    vectors = rng.normal(size=(people, 16))[who] + spread * rng.normal(size=(len(who), 16))
    ids, names = [f"s{i}" for i in range(len(who))], [f"p{person}" for person in who]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), who, ids, names


def run(task, main, folds, thresholds=(None,)):
    results = [FoldResult(i, {}, threshold) for i, threshold in enumerate(thresholds)]
    conditions = Conditions(task=task)
    return Result(
        "finished", "m", "d", "p", main_metric=main, folds=results, conditions=conditions, scores=folds
    )


def pair_fold(number, drawn, i, j):
    vectors, who, ids, names = drawn
    sides = Indexed(ids, i), Indexed(names, i), Indexed(ids, j), Indexed(names, j)
    return FoldScores(number, *sides, (vectors @ vectors.T)[i, j], who[i] == who[j])


def all_pairs(rng, people=60, noise=0.45):
    drawn = faces(rng, people, 4, noise)
    return run("verification", "tar_at_far_0.001", [pair_fold(0, drawn, *np.triu_indices(4 * people, 1))])


def listed_pairs(rng, people=200, noise=0.9, folds=5):
    """Each fold has the threshold that the others set."""
    drawn, scores = faces(rng, people, 4, noise), []
    for number, clips in enumerate(np.arange(4 * people).reshape(folds, -1)):
        mates, others = clips // 4 * 4 + (clips + 1) % 4, np.roll(clips, 4)
        scores.append(pair_fold(number, drawn, np.tile(clips, 2), np.append(mates, others)))
    training = ([other for other in scores if other is not fold] for fold in scores)
    thresholds = [
        metrics.choose_threshold(np.hstack([f.scores for f in rest]), np.hstack([f.labels for f in rest]))
        for rest in training
    ]
    return run("verification", "accuracy", scores, thresholds)


def watchlist(rng, enrolled=80, strangers=60, noise=0.5):
    vectors, who, ids, names = faces(rng, enrolled + strangers, 4, noise)
    gallery = 4 * np.arange(enrolled)
    probes = np.setdiff1d(np.arange(len(who)), gallery)
    sides = [[side[i] for i in rows] for rows in (probes, gallery) for side in (ids, names)]
    fold = FoldScores(0, *sides, vectors[probes] @ vectors[gallery].T, who[probes, None] == who[gallery])
    return run("watchlist", "fnir_at_fpir_0.01", [fold])


def coverage(make, draws, **point):
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(draws):
        result = make(rng)
        kinds = {name: "many" if int(p[1:]) % 4 else "few" for name, p in people_of(result).items()}
        (table,) = group_tables(result, operating_point(result, **point), {"kind": kinds})
        for record in table.records:
            if record["interval_low"] is not None:
                figures = [record[key] for key in ("rate", "interval_low", "interval_high")]
                found[record["group"], record["measure"]].append(figures)
    columns = {key: np.transpose(rows) for key, rows in found.items()}
    return {key: np.mean((low <= r.mean()) & (r.mean() <= high)) for key, (r, low, high) in columns.items()}


@pytest.mark.parametrize(
    ("make", "draws", "point"),
    [(all_pairs, 60, {"far": 0.0001}), (watchlist, 60, {}), (listed_pairs, 40, {})],
)
def test_intervals_allow_for_a_threshold_that_came_from_the_data(make, draws, point):
    covered = coverage(make, draws, **point)
    assert len(covered) >= 4
    assert min(covered.values()) >= 0.88
