"""Copying finished folders to MLflow. No other module imports it.

A run reaches MLflow only once its folder is whole, and stands as KILLED until all of it has arrived.
So however a process ends, no run is left RUNNING, or FINISHED with parts missing.
"""

from __future__ import annotations

import itertools
import logging
import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from . import tracking_values
from .errors import InputError
from .result_files import load_result
from .tracking_records import RunRecord, SweepRecord, sweep_folder

QUIET_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # MLflow's own defaults spend minutes on a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}
_FOLDER_TAG = "vfbench.folder"
_WHOLE_TAG = "vfbench.uploaded"
_MAX_ARTIFACT_BYTES = 200 * 10**6


class TrackingError(InputError):
    """MLflow could not be reached, or refused. The results on disk are untouched."""


def local_store(results_dir: Path) -> str:
    """The URI of the store in a results folder."""
    return f"sqlite:///{quote((results_dir / 'mlflow.db').as_posix(), safe='/:')}"


def store_uri(results_dir: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_store(results_dir)


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


class Tracker:
    """The MLflow store of a results folder. Sending a folder twice changes nothing."""

    def __init__(self, results_dir: Path, upload_faces: bool = False) -> None:
        self._results = results_dir.absolute()
        self._uri = store_uri(self._results)
        # An address on loopback may well be a tunnel to another machine.
        self._faces = upload_faces or self._uri.startswith("sqlite:")
        self._client: Any = None
        self._experiment = ""

    def log_run(self, folder: Path) -> bool:
        """Send a run's folder. False if it was there already."""
        result = load_result(folder, scores=False)
        record = RunRecord.load(folder) or RunRecord(
            f"{result.method} / {result.dataset} / {result.protocol}"
        )
        started = result.provenance.started
        start = int(1000 * (datetime.fromisoformat(started).timestamp() if started else time.time()))
        end = max(start, int(1000 * (folder / "result.json").stat().st_mtime))
        with self._session():
            earlier = self._find(folder)
            if earlier is not None and _WHOLE_TAG in earlier.data.tags:
                return False
            tags = tracking_values.tags(result) | ({"status": "interrupted"} if record.interrupted else {})
            tags |= {"settings": record.settings[:4000]} if record.settings else {}
            if record.sweep and (parent := self._sweep_run(sweep_folder(self._results, record.sweep))):
                tags |= {"mlflow.parentRunId": parent.info.run_id, "sweep": record.sweep}
            state = tags["status"]
            name = record.name if state == "finished" else f"({state}) {record.name}"
            run_id = (earlier or self._create(folder, name, start, tags)).info.run_id
            self._log_values(run_id, tracking_values.parameters(result), tracking_values.metrics(result), end)
            self._log_dataset(run_id, result.dataset, result.provenance.data_fingerprint)
            self._log_files(run_id, folder)
            self._end(run_id, state, end)
        return True

    def log_sweep(self, folder: Path) -> bool:
        """Send an ended sweep's status, table and report to the run that groups its cells."""
        record = SweepRecord.load(folder)
        if record is None or record.status == "unfinished":
            return False
        with self._session():
            run = self._sweep_run(folder)
            if _WHOLE_TAG in run.data.tags or run.info.lifecycle_stage != "active":
                return False
            counts = [(f"cells/{status}", count, 0) for status, count in record.cells.items()]
            self._log_values(run.info.run_id, {}, counts, int(1000 * record.ended))
            self._log_files(run.info.run_id, folder, only=("report", "cells.txt"))
            self._client.set_tag(run.info.run_id, "status", record.status)
            self._end(run.info.run_id, record.status, int(1000 * record.ended))
        return True

    def open(self) -> str:
        """Create the store and the experiment if need be, and return the experiment's id."""
        with self._session():
            return self._experiment

    @contextmanager
    def _session(self) -> Iterator[None]:
        for name, value in QUIET_DEFAULTS.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        logging.getLogger("urllib3").setLevel(logging.ERROR)
        try:
            # Processes that meet an empty database together crash in its migration.
            with FileLock(self._results / ".mlflow.lock"):
                if self._client is None:
                    if self._uri == local_store(self._results) and not (self._results / "mlflow.db").exists():
                        self._create_store()
                    client = MlflowClient(self._uri)
                    self._experiment = self._choose_experiment(client)
                    self._client = client
                yield
        except InputError:
            raise
        except Exception as error:  # MLflow lets through the errors of every store and transport.
            raise TrackingError(without_password(f"MLflow at {self._uri}: {_cause(error)}")) from error

    def _create_store(self) -> None:
        """Build the database aside: one whose migration was cut short would never open again."""
        from mlflow import MlflowClient

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            MlflowClient(local_store(Path(scratch))).search_experiments()
            draft = shutil.copyfile(Path(scratch) / "mlflow.db", self._results / ".mlflow.db.draft")
        draft.replace(self._results / "mlflow.db")

    def _choose_experiment(self, client: Any) -> str:
        wanted = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "vfbench"
        artifacts = (self._results / "mlartifacts").as_uri() if self._uri.startswith("sqlite:") else None
        # A deleted experiment keeps its name, and takes no runs.
        for name in itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2))):
            experiment = client.get_experiment_by_name(name)
            if experiment is None:
                return str(client.create_experiment(name, artifacts, tracking_values.experiment_tags()))
            if experiment.lifecycle_stage == "active":
                break
        old = experiment.artifact_location
        if self._uri == local_store(self._results) and old != artifacts and old.endswith("/mlartifacts"):
            self._follow_move(old, str(artifacts))
        return str(experiment.experiment_id)

    def _follow_move(self, old: str, new: str) -> None:
        """The store holds absolute paths, which MLflow offers no way to change after a folder has moved."""
        with closing(sqlite3.connect(self._results / "mlflow.db")) as database, database:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )

    def _find(self, folder: Path) -> Any:
        from mlflow.entities import ViewType

        query = f"tags.`{_FOLDER_TAG}` = '{_folder_id(folder)}'"
        return next(iter(self._client.search_runs([self._experiment], query, ViewType.ALL, 1)), None)

    def _create(self, folder: Path, name: str, start: int, tags: Mapping[str, str]) -> Any:
        run = self._client.create_run(
            self._experiment, start, {**tags, _FOLDER_TAG: _folder_id(folder)}, name
        )
        self._client.set_terminated(run.info.run_id, "KILLED")
        return run

    def _sweep_run(self, folder: Path) -> Any:
        record = SweepRecord.load(folder)
        if record is None:
            return None
        tags = {
            "status": "unfinished",
            "sweep": folder.name,
            "command": without_password(record.command)[:4000],
        }
        return self._find(folder) or self._create(folder, record.name, int(1000 * record.started), tags)

    def _end(self, run_id: str, state: str, end: int) -> None:
        # MLflow has no word for a skipped run, which neither finished nor failed.
        status = {"finished": "FINISHED", "failed": "FAILED"}.get(state, "KILLED")
        self._client.set_terminated(run_id, status, end)
        self._client.set_tag(run_id, _WHOLE_TAG, "true")

    def _log_values(
        self, run_id: str, parameters: Mapping[str, str], metrics: Iterable[tuple[str, float, int]], when: int
    ) -> None:
        from mlflow.entities import Metric, Param

        self._client.log_batch(
            run_id,
            metrics=[Metric(key, value, when, step) for key, value, step in metrics],
            params=[Param(key, value) for key, value in parameters.items()],
        )

    def _log_dataset(self, run_id: str, name: str, fingerprint: str) -> None:
        from mlflow.entities import Dataset, DatasetInput

        if fingerprint:
            self._client.log_inputs(
                run_id, [DatasetInput(Dataset(name, fingerprint[:32], "code", '{"tags":{}}'))]
            )

    def _log_files(self, run_id: str, folder: Path, only: tuple[str, ...] = ()) -> None:
        for file in sorted(folder.rglob("*")):
            path = file.relative_to(folder)
            private = path.parts[0] == "faces" and not self._faces
            unwanted = (only and path.parts[0] not in only) or file.name.startswith(".")
            if file.is_file() and not (private or unwanted) and file.stat().st_size <= _MAX_ARTIFACT_BYTES:
                self._client.log_artifact(run_id, str(file), "/".join(path.parts[:-1]) or None)


def _folder_id(folder: Path) -> str:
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
