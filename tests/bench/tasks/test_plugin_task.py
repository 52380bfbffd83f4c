"""A task that one plugin file defines reaches the result, the report and MLflow."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench import Diagnostics, InputError, evaluate, load_result
from bench.cli import main
from bench.datasets.synthetic import Synthetic
from bench.mlflow_log import values
from bench.plots.charts import Drawing
from bench.registry.discovery import discover
from bench.registry.plugin_folder import forget_plugins

DATA = {"people": 12, "clips": 3, "frames": 1, "size": 16, "variation": 0.3}


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    """The plugin's method and protocol."""
    (tmp_path / "plugins").mkdir()
    shutil.copy(Path(__file__).with_name("toy_task.py"), tmp_path / "plugins")
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "VFBENCH_PLUGINS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("bench.report.document.draw", lambda chart: Drawing("<svg/>", b""))
    catalog = discover()
    assert catalog.problems == []
    yield catalog.get("method", "thumbnail").cls, catalog.get("protocol", "shortlists").cls
    forget_plugins()


def table(kind):
    (path,) = Path("results/report/tables").glob(f"*{kind}.csv")
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.mark.slow
def test_it_reaches_the_result_the_ranking_and_mlflow(plugins, capsys):
    from mlflow import MlflowClient

    cell = ["method=thumbnail", "dataset=synthetic", "protocol=shortlists"]
    cell += [f"dataset.{key}={value}" for key, value in DATA.items()]
    assert main([*cell, "name=blind", "method.blind=true"]) == main([*cell, "name=seeing"]) == 0
    folders = {load_result(folder).name: folder for folder in Path("results/runs").iterdir()}
    seeing = load_result(folders["seeing"])
    ahead = [(fold.scores >= fold.scores[fold.labels][:, None]).sum(axis=1) for fold in seeing.scores]
    rate = np.mean(np.array(ahead) > 3)
    assert 0 < rate < 0.5
    assert (seeing.conditions.task, seeing.main_metric) == ("shortlist", "unlisted")
    assert seeing.metrics["unlisted"] == pytest.approx(rate)
    assert f"{rate:.2%} ± " in capsys.readouterr().out
    assert (folders["seeing"] / "lengths.png").exists()

    forget_plugins()  # As in a new process.
    assert main(["report"]) == 0
    first, second = table("leaderboard")
    assert [(row["rank"], row["run"]) for row in (first, second)] == [("1", "seeing"), ("2", "blind")]
    assert float(first["interval_low"]) < rate < float(first["interval_high"])
    assert [row["verdict"] for row in table("paired-unlisted")] == ["A is better"]
    assert "| Not shortlisted |" in Path("results/report/leaderboard.md").read_text("utf-8")
    assert list(Path("results/report/figures").glob("*-lengths.svg"))

    client = MlflowClient(f"sqlite:///{Path.cwd()}/results/mlflow.db")
    experiment = client.get_experiment_by_name("vfbench").experiment_id
    best, worst = client.search_runs([experiment], order_by=["metrics.main_score DESC"])
    assert (best.info.run_name, best.data.tags["main_metric"]) == ("seeing", "1 - unlisted")
    assert (best.data.metrics["unlisted"], worst.data.metrics["main_score"]) == pytest.approx((rate, 0))


@pytest.mark.slow
def test_a_run_whose_task_is_gone_is_named_and_never_misread(plugins, capsys, no_plots):
    method, protocol = plugins
    evaluate(method(), Synthetic(**DATA), protocol(), folder="results/runs/orphan")
    Path("plugins/toy_task.py").unlink()
    forget_plugins()
    assert main(["report"]) == 0
    (row,) = table("missing")
    assert row["folder"] == "orphan"
    assert "the task shortlist is not loaded" in row["reason"]
    for command in ("errors", "groups", "rerun", "export-scores", "upload"):
        capsys.readouterr()
        assert main([command, "results" if command == "upload" else "results/runs/orphan"]) != 0
        assert "orphan: the task shortlist is not loaded" in capsys.readouterr().err


def test_its_check_refuses_a_fold(plugins):
    method, protocol = plugins
    with pytest.raises(InputError, match="fold 0 has too few people for a shortlist"):
        evaluate(method(), Synthetic(**DATA | {"people": 3}), protocol())


def test_a_methods_figure_does_not_replace_its_metric(plugins):
    method, protocol = plugins
    boasting = type("Boasting", (method,), {"diagnostics": lambda *_: Diagnostics({"unlisted": 0.0})})
    result = evaluate(boasting(blind=True), Synthetic(**DATA), protocol())
    assert result.metrics["unlisted"] == 1
    assert any(note.startswith("The figure unlisted is left out") for note in result.notes)


def test_a_main_metric_that_is_no_rate_is_refused(plugins, monkeypatch):
    method, protocol = plugins
    monkeypatch.setattr("bench.plugins.toy_task.Shortlist.metrics", lambda *_: {"unlisted": 40})
    with pytest.raises(InputError, match=r"ranks by unlisted.*from 0 to 1"):
        evaluate(method(), Synthetic(**DATA), protocol())


def test_no_direction_is_assumed_for_a_metric_that_the_task_has_lost(plugins):
    method, protocol = plugins
    result = replace(evaluate(method(), Synthetic(**DATA), protocol()), main_metric="missed")
    with pytest.raises(InputError, match="main_metric=missed is not a rate of its task"):
        values.tags(result)
