import csv
import shlex

import pytest

from bench.result_files.finding import find_run

pytestmark = pytest.mark.slow
PLUGIN = """
import numpy as np
import bench

@bench.register("lucky")
class Lucky(bench.EmbeddingMethod):
    learned = ("weights",)

    def fit(self, train):
        self.weights = np.random.default_rng(train.seed).random(3) ** 4

    def embed(self, frames):
        return ((frames - 128.0) * self.weights).reshape(len(frames), -1)

@bench.register("still")
class Still(Lucky):
    fit, weights = bench.Method.fit, 1
"""
ONE_FOLD = ["method=lucky", "protocol.folds=[0]"]


@pytest.fixture(autouse=True)
def lucky(workspace):
    (workspace.folder / "plugins" / "lucky.py").write_text(PLUGIN)


def test_last_is_recorded_as_its_folder_and_a_rerun_follows_a_move(workspace):
    assert workspace.toy(*ONE_FOLD, "train_seed=3").code == 0
    origin = find_run("last")
    assert workspace.toy(*ONE_FOLD, "fitted=last", "name=again").code == 0
    first, second = workspace.results()
    assert second.folds == first.folds
    assert "train_seed=3" in shlex.split(first.provenance.command)
    assert f"fitted={origin}" in shlex.split(second.provenance.command)
    (workspace.folder / "results").rename("moved")
    for run in (origin.name, "again"):
        outcome = workspace.vfbench("rerun", run, "results_dir=moved", "tracking.enabled=false")
        assert (outcome.code, "The scores are the same." in outcome.out) == (0, True)
    missing = workspace.toy(*ONE_FOLD, "fitted=nothing")
    assert (missing.code > 0, "fitted=nothing: " in missing.err) == (True, True)


def test_every_cell_of_a_sweep_has_the_same_last_run(workspace, no_report):
    workspace.toy(*ONE_FOLD)
    origin = find_run("last")
    outcome = workspace.toy("-m", "isolate=false", *ONE_FOLD, "fitted=last", "probe.noise=1,2")
    assert (outcome.code, "2 finished" in outcome.out) == (0, True)
    assert [run.provenance.config.get("fitted") for run in workspace.results()] == [
        None,
        str(origin),
        str(origin),
    ]


def test_a_sweep_over_seeds_has_one_row_for_each_method(workspace, monkeypatch):
    monkeypatch.setattr("bench.report._MAX_DRAWN", 0)
    assert "has no effect" in workspace.toy("method=still", "train_seed=1").err
    outcome = workspace.toy("-m", "isolate=false", "method=lucky,still", "train_seed=0,1")
    assert (outcome.code, "4 finished" in outcome.out) == (0, True)
    (table,) = workspace.folder.glob("results/report/tables/*-leaderboard.csv")
    rows = csv.DictReader(table.read_text().splitlines())
    assert {row["run"]: row["train_seeds"] for row in rows} == {"lucky": "2", "still": ""}
