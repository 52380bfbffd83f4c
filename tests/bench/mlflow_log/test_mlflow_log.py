import dataclasses
import os
import shutil
import socket
import sqlite3
import threading
import zipfile
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import sqlalchemy

from bench.contracts.result import FoldResult, Provenance, Result
from bench.mlflow_log import Tracker, TrackingError
from bench.mlflow_log import values as tracking_values
from bench.mlflow_log.blank import _blank_store, blank_store, contents
from bench.mlflow_log.database import Database
from bench.mlflow_log.store import artifact_root, local_store, stays_here
from bench.result_files import save_result
from bench.result_files.records import RunRecord, SweepRecord

pytestmark = pytest.mark.slow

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
def results(empty_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(empty_store, tmp_path / "José's 100%25 (1)?")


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
        "odd_key_1_-6e394b07": 1.0,
        "fold_0/accuracy": 0.5,
        "fold_0/threshold": 0.1,
        "fold_1/accuracy": 1.0,
        "fold_1/threshold": 0.2,
        "seconds_cached/fit": 0.01,
        "seconds/score": 2.0,
        "encode_ms_per_frame": 3.0,
    }
    for key in run.data.metrics:
        assert len(client_of(results).get_metric_history(run.info.run_id, key)) == 1
    assert {file.name for file in (results / "mlartifacts").rglob("*.png")} == {"roc.png", "sheet.png"}
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert list(results.parent.iterdir()) == [results]


def test_the_main_score_puts_the_best_first_and_a_run_shows_its_mean_and_command(results):
    provenance = dataclasses.replace(FINISHED.provenance, command="vfbench method=toy")
    runs = [("a", "verification", "accuracy", 0.75), ("b", "watchlist", "fnir_at_fpir_0.1", 0.125)]
    for name, task, metric, rate in runs:
        fields = {"metrics": {metric: rate}, "main_metric": metric, "provenance": provenance}
        fields["conditions"] = dataclasses.replace(FINISHED.conditions, task=task)
        Tracker(results).log_run(saved(results, name, dataclasses.replace(FINISHED, **fields)))
    a, b = (runs_in(results)[name].data for name in "ab")
    assert (a.metrics["main_score"], a.tags["main_metric"]) == (0.75, "accuracy")
    assert (b.metrics["main_score"], b.tags["main_metric"]) == (0.875, "1 - fnir_at_fpir_0.1")
    assert a.tags["command"] == "vfbench method=toy"
    words = ("0.7500** is the mean of 2 folds", "vfbench method=toy")
    assert all(text in a.tags["mlflow.note.content"] for text in words)


def test_the_store_of_an_earlier_release_gets_the_view_and_keeps_its_runs_as_they_are(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[1] / "result_files/format_1/results.zip").extractall(tmp_path)
    tracker = Tracker(results := tmp_path / "results")
    experiment = tracker.open()
    before = {name: run.data.to_dictionary() for name, run in runs_in(results).items()}
    tracker.update_view()
    assert "mlflow.sharedViewState.vfbench" in client_of(results).get_experiment(experiment).tags
    assert {name: run.data.to_dictionary() for name, run in runs_in(results).items()} == before
    assert sum(bool(data["params"]) for data in before.values()) == 2


def test_names_that_mlflow_would_merge_stay_apart_and_do_not_depend_on_each_other(results):
    names = ["a<b", "a>b", "a_b", "x" * 300, "x" * 301, "threshold", "fold_0/a_b", "seconds/score", "../up"]
    figures = {name: float(number) for number, name in enumerate(names, 10)}
    config = {"method": {"name": "toy", "map": {"a<b": 10, "a>b": 11, "c.d": 12, "c": {"d": 13}}}}
    result = dataclasses.replace(
        FINISHED, metrics=figures, folds=[FoldResult(0, figures, 0.5)], provenance=Provenance(config)
    )
    Tracker(results).log_run(saved(results, "a", result))
    logged = runs_in(results)["a"].data
    assert sorted(logged.metrics.values()) == sorted([0.01, 0.5, 2, 3, *2 * list(figures.values())])
    assert {"10", "11", "12", "13"} <= set(logged.params.values())
    for name, value in figures.items():
        alone = dataclasses.replace(FINISHED, metrics={name: value}, folds=[])
        assert all(logged.metrics[key] == value for key, value in tracking_values.metrics(alone).items())


def test_long_names_fit_the_schema_and_keep_both_ends(results):
    folder = saved(results, "a", dataclasses.replace(FINISHED, dataset="d" * 600))
    RunRecord(f"toy {'size=1 ' * 2000}/ lfw / verification", "s", settings="size=1 " * 2000).save(folder)
    SweepRecord("sweep: " + "size × " * 2000, "vfbench " * 2000, 1.0).save(results / "sweeps" / "s")
    Tracker(results).log_run(folder)
    sweep, run = sorted(runs_in(results))
    assert (len(sweep), run[:10], run[-20:]) == (250, "toy size=1", "/ lfw / verification")
    with closing(sqlite3.connect(results / "mlflow.db")) as database:
        for table in ("runs", "tags", "params", "metrics", "datasets"):
            for _, column, kind, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                if kind.startswith("VARCHAR(") and column != "artifact_uri":
                    (longest,) = database.execute(f'SELECT max(length("{column}")) FROM {table}').fetchone()
                    assert (longest or 0) <= int(kind[8:-1]), (table, column)


@pytest.mark.parametrize("name", ["My Data", "José #1", "a%20b", "what?x=1"])
def test_the_store_is_in_the_results_folder_whatever_its_name(tmp_path, name):
    (tmp_path / name).mkdir()
    sqlalchemy.create_engine(local_store(tmp_path / name), poolclass=sqlalchemy.NullPool).connect().close()
    assert list(tmp_path.rglob("*")) == [tmp_path / name, tmp_path / name / "mlflow.db"]


def test_every_database_keeps_its_artifacts_in_the_results_folder():
    for uri in ("postgresql+psycopg://db/runs", "mysql://db/runs", "sqlite+pysqlite:///team.db"):
        assert artifact_root(uri, Path("/results")) == "file:///results/mlartifacts"
    assert artifact_root("https://server", Path("/results")) is None
    with pytest.raises(ValueError, match="too long for the database"):
        artifact_root("postgresql://db/runs", Path("/" + "r" * 140))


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
        patch.setattr("shutil.copy2", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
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


@pytest.fixture
def received(results):
    """The files that reach a server on which the local store's experiment keeps its artifacts."""
    files = {}

    class Artifacts(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            files[self.path.partition("/artifacts/")[2]] = int(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Artifacts) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        os.environ.update(MLFLOW_EXPERIMENT_NAME="team", no_proxy="127.0.0.1")
        client_of(results).create_experiment("team", f"http://127.0.0.1:{server.server_port}/mlartifacts")
        yield files
        server.shutdown()


def test_faces_go_to_a_remote_artifact_root_only_when_asked_even_later_and_only_once(results, received):
    folder = saved(results, "a")
    Tracker(results).log_run(folder)
    assert set(received) == {"result.json", "roc.png", "run.json"}
    received.clear()
    assert [Tracker(results, asked).log_run(folder) for asked in (False, True, True)] == [False, True, False]
    assert (set(received), len(runs_in(results))) == ({"faces/sheet.png"}, 1)


@pytest.mark.parametrize(
    ("store", "artifacts", "stays"),
    [
        ("sqlite:///team.db", "/elsewhere/1", True),
        ("sqlite:///team.db", "s3://bucket/1", False),
        ("sqlite:///team.db", "file://host/share/1", False),
        ("postgresql://db/runs", "file:///my%20results/mlartifacts/1", True),
        ("postgresql://db/runs", "/mnt/team/1", False),
        ("http://127.0.0.1:5000", "mlflow-artifacts:/1", False),
    ],
)
def test_which_artifact_roots_stay_with_the_user(store, artifacts, stays):
    assert stays_here(artifacts, store, Path("/my results")) == stays


def test_an_upload_may_take_longer_the_larger_it_is_unless_the_user_set_a_limit(results, received):
    folder = saved(results, "a")
    (folder / "scores.npz").write_bytes(bytes(2 * 10**6))
    Tracker(results).log_run(folder)
    assert (received["roc.png"], received["scores.npz"]) == (60, 80)
    assert "MLFLOW_HTTP_REQUEST_TIMEOUT" not in os.environ
    os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = "33"
    Tracker(results).log_run(saved(results, "b"))
    assert received["roc.png"] == 33


def test_a_server_that_never_answers_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.mlflow_log.GREETING_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        os.environ["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        with pytest.raises(TrackingError, match="timed out"):
            Tracker(tmp_path).open()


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
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(KeyboardInterrupt):
        Tracker(tmp_path).open()
    assert not list(tmp_path.rglob("*.db"))


def test_writing_directly_gives_the_rows_and_files_that_mlflows_client_does(results, tmp_path, monkeypatch):
    SweepRecord("sweep: seeds", "vfbench -m", 1.0, "finished", 2.0, {"finished": 2}).save(
        results / "sweeps/s"
    )
    failed = dataclasses.replace(FINISHED, status="failed", reason="it's ×\nso", metrics={}, folds=[])
    runs = [saved(results, "a", sweep="s"), saved(results, "b é", sweep="s"), saved(results, "c", failed)]
    found, blank = [], blank_store()
    assert blank.is_direct
    for is_direct in (True, False):
        monkeypatch.setattr("bench.mlflow_log.blank_store", partial(blank._replace, is_direct=is_direct))
        (results / "mlflow.db").unlink()
        tracker = Tracker(results)
        assert [*map(tracker.log_run, runs * 2), tracker.log_sweep(results / "sweeps/s")].count(True) == 4
        assert isinstance(tracker._store, Database) == is_direct
        artifacts = shutil.move(results / "mlartifacts", tmp_path / str(is_direct))
        files = sorted(path.relative_to(artifacts).parts[1:] for path in artifacts.rglob("*"))
        with closing(sqlite3.connect(results / "mlflow.db")) as database:
            times = database.execute("SELECT name, start_time, end_time FROM runs ORDER BY name").fetchall()
        found.append((contents(results / "mlflow.db"), files, times))
    assert found[0] == found[1]


def test_mlflows_client_takes_over_where_it_writes_other_rows(tmp_path, monkeypatch):
    from mlflow import MlflowClient

    create = MlflowClient.create_run
    monkeypatch.setattr(
        MlflowClient,
        "create_run",
        lambda self, e, start, tags, name: create(self, e, start, tags | {"new": "1"}, name),
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Tracker(tmp_path).log_run(saved(tmp_path, "a"))
    assert runs_in(tmp_path)["a"].data.tags["new"] == "1"


def test_a_store_of_another_revision_is_left_to_mlflow(results):
    with closing(sqlite3.connect(results / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(TrackingError, match="later"):
        Tracker(results).log_run(saved(results, "a"))


def test_a_damaged_empty_store_is_made_again(tmp_path, monkeypatch):
    blank, made = blank_store(), []
    monkeypatch.setattr("bench.mlflow_log.blank._made", lambda: made.append(1) or blank)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for content in (b"", blank.content[:300_000], blank.content, blank.content):
        _blank_store.cache_clear()
        assert blank_store() == blank
        (file,) = tmp_path.glob("vfbench/*")
        file.write_bytes(content)
    assert len(made) == 3


def test_a_deleted_run_that_was_cut_short_stays_deleted(results):
    Tracker(results).log_run(folder := saved(results, "a"))
    client, run = client_of(results), runs_in(results)["a"].info.run_id
    client.delete_tag(run, "vfbench.uploaded")
    client.delete_run(run)
    assert not Tracker(results).log_run(folder)
    assert not runs_in(results)
