import dataclasses
import os
import shutil
import socket

import pytest

from bench.result import FoldResult, Provenance, Result
from bench.result_files import save_result
from bench.tracking import Tracker, TrackingError, local_store
from bench.tracking_records import RunRecord, SweepRecord

CONFIG = {
    "method": {"name": "toy", "scales": [1, 2], "long": "x" * 9000},
    "train": {"name": "lfw"},
    "seed": 3,
}
FINISHED = Result(
    "finished",
    "toy",
    "faces",
    "verification",
    metrics={"accuracy": 0.75, "odd@key[1]": 1.0, "undefined": float("nan")},
    folds=[FoldResult(0, {"accuracy": 0.5}, 0.1), FoldResult(1, {"accuracy": 1.0}, 0.2)],
    timings={"fit": 0.01, "score": 2.0, "encode_ms_per_frame": 3.0},
    cached=["fit"],
    provenance=Provenance(CONFIG, 3, data_fingerprint="f" * 65, started="2026-01-02T03:04:05+00:00"),
)


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")})


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    """Made once, since that is slow. Each test then has a store that was moved from where it was made."""
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        Tracker(folder).open()
    return folder


@pytest.fixture
def results(empty_store, tmp_path):
    return shutil.copytree(empty_store, tmp_path / "José's 100% (1)")


def saved(results, name, result=FINISHED, **record):
    folder = results / "runs" / name
    save_result(result, folder)
    RunRecord(name, **record).save(folder)
    (folder / "faces").mkdir()
    for picture in ("roc.png", "faces/sheet.png"):
        (folder / picture).write_bytes(b"picture")
    return folder


def client_of(results):
    from mlflow import MlflowClient

    return MlflowClient(local_store(results))


def runs_in(results, query=""):
    client = client_of(results)
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return {run.info.run_name: run for run in client.search_runs(experiments, query)}


def test_a_run_arrives_whole_and_once(results):
    folder = saved(results, "it's")
    assert [Tracker(results).log_run(folder) for _ in range(2)] == [True, False]
    (run,) = runs_in(results, "params.method = 'toy'").values()
    assert (run.info.status, run.info.start_time) == ("FINISHED", 1767323045000)
    assert {"method.scales": "[1,2]", "train": "lfw", "seed": "3"}.items() <= run.data.params.items()
    assert run.data.metrics == {
        "accuracy": 0.75,
        "odd_key_1_": 1.0,
        "fold/accuracy": 1.0,
        "fold/threshold": 0.2,
        "seconds_cached/fit": 0.01,
        "seconds/score": 2.0,
        "encode_ms_per_frame": 3.0,
    }
    history = client_of(results).get_metric_history(run.info.run_id, "fold/accuracy")
    assert [(metric.step, metric.value) for metric in history] == [(0, 0.5), (1, 1.0)]
    assert {file.name for file in (results / "mlartifacts").rglob("*.png")} == {"roc.png", "sheet.png"}
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_statuses_are_true_and_a_sweep_groups_its_runs(results):
    record = SweepRecord("sweep: seeds", "vfbench -m", 1.0, "failed", 2.0, {"failed": 1})
    record.save(results / "sweeps" / "s")
    tracker = Tracker(results)
    for name, status in [("a", "failed"), ("b", "skipped"), ("c", "failed")]:
        result = dataclasses.replace(FINISHED, status=status, reason="why", metrics={}, folds=[])
        tracker.log_run(saved(results, name, result, sweep="s", interrupted=name == "c"))
    tracker.log_sweep(results / "sweeps" / "s")
    runs = runs_in(results)
    parent = runs.pop("sweep: seeds")
    statuses = {name: run.info.status for name, run in runs.items()}
    assert statuses == {"(failed) a": "FAILED", "(skipped) b": "KILLED", "(interrupted) c": "KILLED"}
    assert {run.data.tags["mlflow.parentRunId"] for run in runs.values()} == {parent.info.run_id}
    assert parent.info.status == "FAILED"


def test_an_upload_cut_short_is_neither_running_nor_finished_and_is_completed_later(results, monkeypatch):
    folder = saved(results, "a")
    Tracker(results).open()
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.log_artifact", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            Tracker(results).log_run(folder)
    cut = runs_in(results)["a"]
    assert cut.info.status == "KILLED"
    Tracker(results).log_run(folder)
    whole = runs_in(results)["a"]
    assert (whole.info.run_id, whole.info.status) == (cut.info.run_id, "FINISHED")


def test_a_deleted_experiment_does_not_stop_logging(results):
    client_of(results).delete_experiment(Tracker(results).open())
    Tracker(results).log_run(saved(results, "a"))
    assert client_of(results).get_experiment(runs_in(results)["a"].info.experiment_id).name == "vfbench-2"


@pytest.mark.parametrize("asked", [False, True])
def test_faces_go_to_a_server_only_if_asked(results, monkeypatch, asked):
    client, sent = client_of(results), []
    monkeypatch.setattr(client, "log_artifact", lambda run, file, path: sent.append(os.path.basename(file)))
    monkeypatch.setattr("mlflow.MlflowClient", lambda uri: client)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")
    Tracker(results, upload_faces=asked).log_run(saved(results, "a"))
    assert "roc.png" in sent
    assert ("sheet.png" in sent) == asked


def test_a_server_that_is_down_is_named_without_its_password(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(TrackingError, match=r"^MLflow at http://127\.0\.0\.1:\d+: Connection refused$"):
            Tracker(tmp_path).log_run(saved(tmp_path, "a"))


def test_a_store_whose_making_was_cut_short_is_not_left_behind(tmp_path, monkeypatch):
    def stop(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("alembic.command.upgrade", stop)
    with pytest.raises(KeyboardInterrupt):
        Tracker(tmp_path).open()
    assert not (tmp_path / "mlflow.db").exists()
