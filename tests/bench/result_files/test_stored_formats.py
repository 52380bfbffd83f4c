"""What releases 0.1.0 (format 1) and 0.2.0 (format 2) stored opens whole.

Each archive holds a results folder, less its pictures and reports.
"""

import csv
import dataclasses
import json
import zipfile
from pathlib import Path

import pytest

from bench import InputError, evaluate, load_result, metrics
from bench.analysis.saved import finished, require_same_trials
from bench.cli import main
from bench.contracts.result import flattened
from bench.datasets.synthetic import Synthetic
from bench.methods.vdp import Vdp
from bench.mlflow_log import Tracker
from bench.plots.charts import Drawing
from bench.protocols.verification import Verification
from bench.report import write_report
from bench.result_files import save_result


@pytest.fixture
def results(stored, tmp_path, monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    zipfile.ZipFile(Path(__file__).parent / stored / "results.zip").extractall(tmp_path)
    return tmp_path / "results"


@pytest.mark.parametrize(("stored", "runs"), [("format_1", 4), ("format_2", 9)])
def test_its_scores_give_its_metrics_and_survive_saving_again(runs, results, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.result_files.MAX_CSV_TRIALS", 0)
    folders = sorted(results.glob("runs/*"))
    assert len(folders) == runs
    for folder in folders:
        result = load_result(folder)
        save_result(result, tmp_path / folder.name)
        again = load_result(tmp_path / folder.name)
        recorded = flattened(json.loads((folder / "result.json").read_bytes()))
        loaded = flattened(dataclasses.asdict(load_result(tmp_path / folder.name, scores=False)))
        changed = {key for key in recorded if key != "folds" and recorded[key] != loaded.get(key)}
        assert changed == {"format"} | ({"conditions.source"} if result.dataset == "scores" else set())
        assert len(result.scores) == len(recorded["folds"])
        for fold, old, new in zip(result.folds, result.scores, again.scores, strict=True):
            found = metrics.fold_metrics(result.conditions.task, old, fold.threshold)
            if "auc" in found:  # The releases summed trapezoids, which rounds the last digit otherwise.
                assert found.pop("auc") == pytest.approx(fold.metrics["auc"], rel=0, abs=1e-15)
            assert found.items() <= fold.metrics.items()
            assert old.probe_ids[0].startswith(old.probe_people[0])
            for names in ("probe_ids", "probe_people", "reference_ids", "reference_people"):
                assert getattr(new, names) == getattr(old, names)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "rows", "failures"), [("format_1", [1, 1, 1, 2], 0), ("format_2", [1, 1, 1, 1, 1, 4], 1)]
)
def test_its_runs_share_a_leaderboard_with_new_ones(rows, failures, results, monkeypatch):
    monkeypatch.setattr("bench.report.document.draw", lambda chart: Drawing("<svg/>", b""))
    data = Synthetic(people=20, clips=3, frames=1, size=16)
    evaluate(Vdp(grid=4), data, Verification(n_folds=2), folder=results / "runs/new")
    report = write_report(results)

    def lengths(kind):
        texts = (path.read_text("utf-8") for path in report.glob(f"tables/*{kind}.csv"))
        return sorted(len(list(csv.DictReader(text.splitlines()))) for text in texts)

    assert (lengths("-leaderboard"), sum(lengths("missing"))) == (rows, failures)


@pytest.mark.parametrize("stored", ["format_2"])
def test_its_imports_that_name_no_pairs_are_not_compared(results):
    with pytest.raises(InputError, match="nothing shows"):
        require_same_trials([finished(folder) for folder in results.glob("runs/*-imported-*")])


@pytest.mark.slow
@pytest.mark.parametrize(("stored", "sent", "total"), [("format_1", 2, 5), ("format_2", 0, 10)])
def test_its_mlflow_store_opens_and_gets_no_run_twice(sent, total, results, capsys):
    assert main(["upload", str(results)]) == 0
    assert f"Sent {sent} of {total - 1} runs" in capsys.readouterr().out
    from mlflow import MlflowClient

    client, experiments = MlflowClient(f"sqlite:///{results}/mlflow.db"), [Tracker(results).open()]
    assert len(client.search_runs(experiments)) == total
    (run,) = client.search_runs(experiments, "params.protocol = 'identification'")
    result = load_result(next(results.glob("runs/*-identification-*")))
    assert run.data.metrics["rank_1"] == result.metrics["rank_1"]
    steps = sorted(client.get_metric_history(run.info.run_id, "fold/rank_1"), key=lambda metric: metric.step)
    assert [metric.value for metric in steps] == [fold.metrics["rank_1"] for fold in result.folds]
    assert "scores.csv" in [file.path for file in client.list_artifacts(run.info.run_id)]
