"""Copying finished folders to MLflow. No other package imports it.

A run reaches MLflow only once its folder is whole, and stands as KILLED until all of it has arrived.
So however a process ends, no run is left RUNNING, or FINISHED with parts missing.
"""

import itertools
import logging
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from filelock import FileLock

from ..errors import InputError
from ..result_files import load_result
from ..result_files.records import SWEEP_TABLE, RunRecord, SweepRecord, sweep_folder
from . import store as tracking_store
from . import values as tracking_values
from .blank import blank_store
from .connection import Connection, Experiment, Run
from .database import Database
from .store import local_store, without_password
from .view import experiment_tags, start_page

if TYPE_CHECKING:
    from .client import Client

QUIET_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # MLflow's own defaults spend minutes on a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}
RESULTS_VARIABLE = "_VFBENCH_UI_RESULTS"
FOLDER_TAG = "vfbench.folder"
_WHOLE_TAG = "vfbench.uploaded"
_FACES_TAG = "vfbench.faces"
_MAX_ARTIFACT_BYTES = 200 * 10**6
_MAX_EXPERIMENT_NAME = 250
GREETING_SECONDS = 10
_FILE_SECONDS, _SLOWEST_BYTES_PER_SECOND = 60, 10**5


class TrackingError(InputError):
    """MLflow could not be reached, or refused. The results on disk are untouched."""


class Tracker:
    """The MLflow store of a results folder. Sending a folder twice changes nothing."""

    def __init__(self, results_dir: Path, upload_faces: bool = False) -> None:
        self._results = results_dir.absolute()
        self._uri = tracking_store.store_uri(self._results)
        self._upload_faces = upload_faces
        self._is_connected = False
        self._store: Connection
        self._experiment: Experiment

    def log_run(self, folder: Path) -> bool:
        """Send a run's folder. Returns whether anything new was sent."""
        result = load_result(folder, scores=False)
        record = RunRecord.load(folder) or RunRecord(
            result.name or f"{result.method} / {result.dataset} / {result.protocol}"
        )
        started = result.provenance.started
        start = int(1000 * (datetime.fromisoformat(started).timestamp() if started else time.time()))
        end = max(start, int(1000 * (folder / "result.json").stat().st_mtime))
        with self._session():
            earlier = self._find(folder)
            if earlier is not None and (_WHOLE_TAG in earlier.tags or earlier.is_deleted):
                return not self._stays_here(earlier) and self._log_faces(earlier, folder)
            tags = tracking_values.tags(result)
            if record.interrupted:
                tags["status"] = "interrupted"
            if record.settings:
                tags["settings"] = record.settings[:4000]
            if record.sweep and (parent := self._sweep_run(sweep_folder(self._results, record.sweep))):
                tags |= {"mlflow.parentRunId": parent.id, "sweep": record.sweep}
            state = tags["status"]
            name = record.name if state == "finished" else f"({state}) {record.name}"
            run = earlier or self._create(folder, name, start, tags)
            self._store.log_values(
                run, tracking_values.parameters(result), tracking_values.metrics(result), end
            )
            if fingerprint := result.provenance.data_fingerprint:
                self._store.log_dataset(run, tracking_values.short_name(result.dataset), fingerprint[:32])
            self._log_files(run, folder, {path.name for path in folder.iterdir()} - {"faces", "fitted"})
            self._log_faces(run, folder)
            self._end(run, state, end)
        return True

    def log_sweep(self, folder: Path) -> bool:
        """Send an ended sweep's status, table and report to the run that groups its cells."""
        record = SweepRecord.load(folder)
        if record is None or record.status == "unfinished":
            return False
        with self._session():
            run = self._sweep_run(folder)
            if run is None or _WHOLE_TAG in run.tags or run.is_deleted:
                return False
            counts = {f"cells/{status}": count for status, count in record.cells.items()}
            self._store.log_values(run, {}, counts, int(1000 * record.ended))
            self._log_files(run, folder, {"report", SWEEP_TABLE})
            self._store.tag_run(run, "status", record.status)
            self._end(run, record.status, int(1000 * record.ended))
        return True

    def open(self) -> str:
        """Create the store and the experiment if need be, and return the experiment's id."""
        with self._session():
            return self._experiment.id

    def update_view(self) -> None:
        """Save the table of cells as a view of the experiment, which may have been created without it."""
        with self._session():
            self._store.tag_experiment(self._experiment.id, experiment_tags())

    @contextmanager
    def _session(self) -> Iterator[None]:
        with talking_to(tracking_store.store_name(self._results), self._results):
            if not self._is_connected:
                with request_timeout(GREETING_SECONDS):
                    self._connect()
            yield

    def _connect(self) -> None:
        is_local, own_artifacts = self._uri == local_store(self._results), self._results / "mlartifacts"
        database = self._local_database() if is_local else None
        self._store = database or open_client(self._uri)
        experiment = self._choose_experiment()
        old, new = experiment.artifacts, own_artifacts.as_uri()
        if is_local and old != new and old.startswith("file:") and old.endswith("/mlartifacts"):
            tracking_store.follow_move(self._results, old, new)
            experiment = experiment._replace(artifacts=new)
        if database and experiment.artifacts != new:
            self._store = open_client(self._uri)
        self._experiment, self._is_connected = experiment, True

    def _local_database(self) -> Database | None:
        """Create the results folder's store if need be. `None` if only MLflow's client may write to it."""
        blank, file = blank_store(), self._results / "mlflow.db"
        if not file.exists():
            (draft := self._results / ".mlflow.db.draft").write_bytes(blank.content)
            with closing(Database(draft)) as database:
                database.renew_default_experiment()
            draft.replace(file)
        database = Database(file)
        is_usual = database.revision() == blank.revision and len(_wanted_name()) <= _MAX_EXPERIMENT_NAME
        return database if blank.is_direct and is_usual else None

    def _choose_experiment(self) -> Experiment:
        # A deleted experiment keeps its name, and takes no runs.
        name, numbers = _wanted_name(), itertools.count(2)
        while (experiment := self._store.find_experiment(name)) and experiment.is_deleted:
            name = f"{_wanted_name()}-{next(numbers)}"
        if experiment is None:
            root = tracking_store.artifact_root(self._uri, self._results)
            experiment = self._store.create_experiment(name, root)
            self._store.tag_experiment(experiment.id, experiment_tags())
        return experiment

    def _find(self, folder: Path) -> Run | None:
        return self._store.find_run(self._experiment.id, FOLDER_TAG, folder_id(folder))

    def _create(self, folder: Path, name: str, start: int, tags: Mapping[str, str]) -> Run:
        tags = {**tags, FOLDER_TAG: folder_id(folder)}
        return self._store.create_run(self._experiment, tracking_values.short_name(name), start, tags)

    def _sweep_run(self, folder: Path) -> Run | None:
        record = SweepRecord.load(folder)
        if record is None:
            return None
        tags = {
            "status": "unfinished",
            "sweep": folder.name,
            "command": without_password(record.command)[:4000],
        }
        return self._find(folder) or self._create(folder, record.name, int(1000 * record.started), tags)

    def _end(self, run: Run, state: str, end: int) -> None:
        # MLflow has no word for a skipped run, which neither finished nor failed.
        status = {"finished": "FINISHED", "failed": "FAILED"}.get(state, "KILLED")
        self._store.end_run(run, status, end)
        self._store.tag_run(run, _WHOLE_TAG, "true")

    def _stays_here(self, run: Run) -> bool:
        return tracking_store.stays_here(run.artifacts, self._uri, self._results)

    def _log_faces(self, run: Run, folder: Path) -> bool:
        """Send the pictures of faces if they may go where this run's artifacts go, and have not yet."""
        due = _FACES_TAG not in run.tags and not run.is_deleted
        if not (due and (self._upload_faces or self._stays_here(run)) and (folder / "faces").is_dir()):
            return False
        self._log_files(run, folder, {"faces"})
        self._store.tag_run(run, _FACES_TAG, "true")
        return True

    def _log_files(self, run: Run, folder: Path, names: set[str]) -> None:
        for file in sorted(folder.rglob("[!.]*")):
            parts = file.relative_to(folder).parts
            if parts[0] in names and file.is_file() and (size := file.stat().st_size) <= _MAX_ARTIFACT_BYTES:
                # A server answers only once it has passed the whole file on to its own storage.
                with request_timeout(_FILE_SECONDS + size // _SLOWEST_BYTES_PER_SECOND):
                    self._store.log_file(run, file, "/".join(parts[:-1]) or None)


def ui_app() -> Any:
    """MLflow's own server for uvicorn, and `/vfbench`, which leads to the table of cells.

    The results folder is that in the variable `RESULTS_VARIABLE`.
    """
    from mlflow import server

    results = Path(os.environ[RESULTS_VARIABLE])
    os.environ[server.BACKEND_STORE_URI_ENV_VAR] = tracking_store.store_uri(results)
    os.environ[server.ARTIFACT_ROOT_ENV_VAR] = (results / "mlartifacts").as_uri()
    page = start_page(Tracker(results).open())
    server.app.add_url_rule("/vfbench", "vfbench", lambda: page)
    from mlflow.server.fastapi_app import app

    # An extra that is not installed. MLflow tries it at each search, and other requests trip over that.
    try:
        import_module(extra := "mlflow.server.auth")
    except ImportError:
        sys.modules[extra] = None  # type: ignore[assignment]

    return app


def open_client(uri: str) -> "Client":
    import sqlalchemy  # Both are slow to import.

    from .client import Client

    if tracking_store.is_database_server(uri):  # MLflow would retry for minutes.
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
    return Client(uri)


@contextmanager
def talking_to(store: str, results_dir: Path) -> Iterator[None]:
    """Hold the results folder's lock, and turn any failure into a message that names the store."""
    for name, value in QUIET_DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    try:
        # Processes that meet an empty database together crash in its migration.
        with FileLock(results_dir / ".mlflow.lock"):
            yield
    except InputError:
        raise
    except Exception as error:  # MLflow lets through the errors of every store and transport.
        raise TrackingError(f"MLflow at {store}: {without_password(_cause(error))}") from error


@contextmanager
def request_timeout(seconds: int) -> Iterator[None]:
    """Limit how long a request may wait, unless the user has set a limit."""
    name = "MLFLOW_HTTP_REQUEST_TIMEOUT"
    was_unset = name not in os.environ
    os.environ.setdefault(name, str(seconds))
    try:
        yield
    finally:
        if was_unset:
            del os.environ[name]


def _wanted_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "vfbench"


def folder_id(folder: Path) -> str:
    """The folder's name, fit to stand between quotes in a query."""
    return quote(folder.name)


def _cause(error: BaseException) -> str:
    """The innermost reason, such as `Connection refused`."""
    text = str(error)
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    if isinstance(error, OSError) and not error.filename:
        text = error.strerror or str(error)
    return " ".join(text.split())[:300]
