"""Two runs on the same trials, of which one loses faces and so resolves only a higher false-accept rate."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from bench import load_result
from bench.cli import main
from bench.result_files.finding import find_run

pytestmark = pytest.mark.slow
FEATURES = ["method=features", "dataset=folder", "tracking.enabled=false", "n_jobs=1"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("made"), np.random.default_rng(0)
    paths = [f"p{p:02}/v{c}/{f}.jpg" for p in range(12) for c in range(4) for f in (1, 2, 3)]
    whole = rng.normal(size=(12, 1, 1, 32)) + 1.3 * rng.normal(size=(12, 4, 1, 32))
    whole = whole + 0.4 * rng.normal(size=(12, 4, 3, 32))
    holes = whole.copy()
    holes[:3, 0] = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("VFBENCH_DATA", raising=False)
        patch.setattr("bench.plots.run.save_plots", lambda *arguments: None)
        for name, vectors in (("whole", whole), ("holes", holes)):
            np.savez(name, paths=paths, features=vectors.reshape(-1, 32))
            assert main([*FEATURES, f"method.path={name}.npz", "protocol=all_pairs", f"name={name}"]) == 0
        mains = [load_result(find_run(name)).main_metric for name in ("whole", "holes")]
    assert mains == ["tar_at_far_0.001", "tar_at_far_0.01"]
    return folder


@pytest.fixture
def space(workspace, made, monkeypatch):
    monkeypatch.delenv("VFBENCH_DATA", raising=False)
    shutil.copytree(made, ".", dirs_exist_ok=True)
    return workspace


def rows(folder, pattern):
    (path,) = Path(folder).glob(pattern)
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("runs", [["holes", "whole"], ["whole", "holes"], ["holes"]])
def test_errors_judges_every_run_at_one_rate(space, runs):
    def errors(*options):
        outcome = space.vfbench("errors", *runs, *options)
        return outcome.out, rows(find_run(runs[0]), "errors*.csv")

    out, table = errors()
    assert (out, table) == errors("--far", "0.01")
    assert {row["runs"] for row in table} == {"2"}


@pytest.mark.parametrize("options", [[], ["--threshold", "0.3"]])
def test_a_run_that_cannot_be_judged_alike_is_left_out_and_counted(space, options):
    assert space.vfbench("errors", "whole", *options).code == 0
    assert {row["runs"] for row in rows(find_run("whole"), "errors.csv")} == {"1"}
    assert "leave out 1 other run" in (find_run("whole") / "faces/errors.html").read_text()


def test_the_report_and_compare_use_the_rate_that_both_have(space):
    rates = {name: load_result(find_run(name)).metrics["tar_at_far_0.01"] for name in ("whole", "holes")}
    assert space.vfbench("report").code == 0
    board = rows("results/report/tables", "*-leaderboard.csv")
    assert {row["run"]: float(row[row["main_metric"]]) for row in board} == rates
    (test,) = rows("results/report/tables", "*-paired-*.csv")
    assert float(test["difference"]) == pytest.approx(rates["whole"] - rates["holes"])
    out = space.vfbench("compare", "whole", "holes").out
    assert f"By tar_at_far_0.01, NEW is {100 * float(test['difference']):.2f} points better" in out
    assert f"to {100 * float(test['interval_high']):+.2f}" in out
    assert space.vfbench("compare", "whole", "holes", "--metric", "tar_at_far_0.001").code == 2


def test_compare_judges_every_rate_that_it_is_given(space):
    new, base = (load_result(find_run(name)).metrics for name in ("holes", "whole"))
    drops = {"eer": new["eer"] - base["eer"], "auc": base["auc"] - new["auc"]}
    mild, harsh = sorted(drops, key=drops.get)
    compare = ["compare", "holes", "whole", "--fail-if-worse", str(50 * sum(drops.values()))]
    assert space.vfbench(*compare, "--metric", mild).code == 0
    for first, second in ((mild, harsh), (harsh, mild)):
        outcome = space.vfbench(*compare, "--metric", first, "--metric", second)
        assert (outcome.code, f"Failed: NEW is worse in {harsh} by" in outcome.out) == (1, True)


def test_frames_are_identified_from_features_alone_and_on_the_same_trials_without_faces(space):
    for name in ("whole", "holes"):
        keys = [f"method.path={name}.npz", "protocol=frame_identification", "protocol.draws=4"]
        assert space.vfbench(*FEATURES, *keys, "results_dir=frames").code == 0
    whole, holes = space.results("frames")
    assert (whole.metrics["frames_total"], whole.metrics["rank_1"]) == (12, 1)
    assert holes.conditions.trials == whole.conditions.trials
    assert holes.metrics["rank_1"] < 1


def test_runs_that_differ_only_in_a_setting_of_the_data_set_have_their_own_names(space):
    for policy in ([], ["dataset.frame_policy=first:1"]):
        assert space.vfbench(*FEATURES, "method.path=whole.npz", "protocol=all_pairs", *policy).code == 0
    plain, first = "features path=whole.npz", "features path=whole.npz dataset.frame_policy=first:1"
    assert space.vfbench("runs", "--csv", "--columns", "name").out.splitlines()[-2:] == [plain, first]
    assert f"NEW   {first} " in space.vfbench("compare", first, plain).out
    assert space.vfbench("report", "--name", first, "One frame").code == 0
