"""Scores for a list whose images are not on disk."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from bench import InputError, evaluate
from bench.analysis.importing import import_scores
from bench.analysis.score_lists import read_scores
from bench.datasets.folder import Folder
from bench.methods.features import Features
from bench.protocols.all_pairs import AllPairs
from bench.protocols.verification import Verification

PATHS = [f"P{person}/{letter}.jpg" for person in range(6) for letter in "abc"]
GENERATOR = np.random.default_rng(0)
VECTORS = np.repeat(GENERATOR.normal(size=(6, 32)), 3, axis=0) + GENERATOR.normal(size=(18, 32))
UNIT = dict(zip(PATHS, VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True), strict=True))
TRIALS = pd.DataFrame(
    [(a, b, int(a[:2] == b[:2]), UNIT[a] @ UNIT[b]) for a, b in combinations(PATHS, 2)],
    columns=["path1", "path2", "label", "score"],
)


@pytest.fixture
def imported(tmp_path, no_plots):
    np.savez(tmp_path / "f.npz", paths=PATHS, features=VECTORS)
    TRIALS.drop(columns="score").to_csv(tmp_path / "pairs.csv", index=False)
    pd.DataFrame({"path": PATHS, "person": [p[:2] for p in PATHS]}).to_csv(tmp_path / "m.csv", index=False)

    def run(table, dataset, protocol):
        table.to_csv(tmp_path / "s.csv", index=False)
        options = {"exclude": None, "seed": 0, "outside_data": True, "command": "", "name": "X"}
        plugins = {"dataset": dataset, "protocol": protocol}
        return import_scores(read_scores(tmp_path / "s.csv"), plugins, results_dir=tmp_path, **options).result

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lists", "protocol"),
    [
        ({"pairs": "pairs.csv"}, Verification),
        ({"pairs": "pairs.csv", "manifest": "m.csv"}, Verification),
        ({"manifest": "m.csv"}, AllPairs),
    ],
)
def test_the_trials_are_those_of_a_run_on_features(imported, lists, protocol, tmp_path):
    settings = {key: str(tmp_path / name) for key, name in lists.items()}
    expected = evaluate(Features(tmp_path / "f.npz"), Folder(**settings), protocol())
    found = imported(TRIALS, Folder(**settings), protocol())
    assert found.conditions.trials == expected.conditions.trials
    assert found.metrics["auc"] == pytest.approx(expected.metrics["auc"])


def test_a_header_that_passes_for_a_score_is_named(imported, tmp_path):
    dataset = Folder(manifest=str(tmp_path / "m.csv"), pairs=tmp_path / "pairs.csv")
    with pytest.raises(InputError, match=r"1 are extra\. The 0 in line 1 .* not as a header"):
        imported(pd.DataFrame({0: TRIALS["score"]}), dataset, Verification())
