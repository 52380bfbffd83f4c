"""A results folder's own store, through SQLite alone, since importing MLflow takes longer than a light cell.

It is used only where `blank.py` has seen the installed MLflow write the same rows.
"""

import os
import shutil
import sqlite3
import time
import uuid
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .connection import DATASET_SOURCE, Experiment, Run
from .store import path_of

_BUSY_SECONDS = 20
_WORKSPACE = "default"


class Database:
    """A `Connection` for experiments whose artifacts are in a folder on this machine."""

    def __init__(self, file: Path) -> None:
        self._connection = sqlite3.connect(file, _BUSY_SECONDS, check_same_thread=False)
        self._connection.execute("PRAGMA foreign_keys = ON")
        self.close = weakref.finalize(self, self._connection.close)

    def revision(self) -> str:
        """The last of MLflow's migrations that it has been through; empty if that cannot be read."""
        try:
            with self._connection as database:
                return revision_of(database)
        except sqlite3.Error:
            return ""

    def renew_default_experiment(self) -> None:
        """Make a copy of an empty store what MLflow would have created here and now."""
        with self._connection as database:
            database.execute(
                "UPDATE experiments SET artifact_location = :folder, creation_time = :now, "
                "last_update_time = :now WHERE experiment_id = 0",
                {"folder": os.path.abspath("mlruns/0").encode(errors="replace").decode(), "now": _now()},
            )

    def find_experiment(self, name: str) -> Experiment | None:
        with self._connection as database:
            row = database.execute(
                "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments "
                "WHERE name = ? AND workspace = ?",
                (name, _WORKSPACE),
            ).fetchone()
        return None if row is None else Experiment(str(row[0]), row[1], row[2] != "active")

    def create_experiment(self, name: str, artifacts: str | None) -> Experiment:
        assert artifacts
        times = dict.fromkeys(["creation_time", "last_update_time"], _now())
        row = {"name": name, "artifact_location": artifacts, "lifecycle_stage": "active"}
        with self._connection as database:
            number = _insert(database, "experiments", row | times | {"workspace": _WORKSPACE})
        return Experiment(str(number), artifacts)

    def tag_experiment(self, experiment: str, tags: Mapping[str, str]) -> None:
        with self._connection as database:
            database.executemany(
                "INSERT OR REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
                [(*item, experiment) for item in tags.items()],
            )

    def find_run(self, experiment: str, tag: str, value: str) -> Run | None:
        with self._connection as database:
            row = database.execute(
                "SELECT run_uuid, artifact_uri, lifecycle_stage FROM tags JOIN runs USING (run_uuid) "
                "WHERE key = ? AND value = ? AND experiment_id = ? ORDER BY start_time DESC, run_uuid",
                (tag, value, experiment),
            ).fetchone()
            if row is None:
                return None
            tags = dict(database.execute("SELECT key, value FROM tags WHERE run_uuid = ?", row[:1]))
        return Run(row[0], experiment, row[1], tags, row[2] != "active")

    def create_run(self, experiment: Experiment, name: str, start: int, tags: Mapping[str, str]) -> Run:
        run_id, tags = uuid.uuid4().hex, {**tags, "mlflow.runName": name}
        run = Run(run_id, experiment.id, f"{experiment.artifacts}/{run_id}/artifacts", tags)
        row = {
            "run_uuid": run.id,
            "experiment_id": experiment.id,
            "name": name,
            "artifact_uri": run.artifacts,
            "status": "KILLED",
            "start_time": start,
            "end_time": _now(),
            "lifecycle_stage": "active",
            "user_id": "unknown",
            "source_type": "UNKNOWN",
            **dict.fromkeys(["source_name", "source_version", "entry_point_name"], ""),
        }
        with self._connection as database:
            _insert(database, "runs", row)
            _tag(database, run, tags)
        return run

    def tag_run(self, run: Run, tag: str, value: str) -> None:
        with self._connection as database:
            _tag(database, run, {tag: value})

    def end_run(self, run: Run, status: str, end: int) -> None:
        with self._connection as database:
            database.execute(
                "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?", (status, end, run.id)
            )

    def log_values(
        self, run: Run, parameters: Mapping[str, str], metrics: Mapping[str, float], when: int
    ) -> None:
        rows = [(key, value, when, run.id) for key, value in metrics.items()]
        values = "(key, value, timestamp, run_uuid, step, is_nan) VALUES (?, ?, ?, ?, 0, 0)"
        with self._connection as database:
            database.executemany(
                "INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                [(*item, run.id) for item in parameters.items()],
            )
            database.executemany(f"INSERT INTO metrics {values} ON CONFLICT DO NOTHING", rows)
            database.executemany(
                f"INSERT INTO latest_metrics {values} ON CONFLICT (key, run_uuid) "
                "DO UPDATE SET value = excluded.value, timestamp = excluded.timestamp "
                "WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)",
                rows,
            )

    def log_dataset(self, run: Run, name: str, digest: str) -> None:
        with self._connection as database:
            database.execute(
                "INSERT INTO datasets (dataset_uuid, experiment_id, name, digest, dataset_source_type, "
                "dataset_source) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (uuid.uuid4().hex, run.experiment, name, digest, *DATASET_SOURCE),
            )
            database.execute(
                "INSERT INTO inputs (input_uuid, source_type, source_id, destination_type, destination_id) "
                "SELECT ?, 'DATASET', dataset_uuid, 'RUN', ? FROM datasets "
                "WHERE experiment_id = ? AND name = ? AND digest = ? ON CONFLICT DO NOTHING",
                (uuid.uuid4().hex, run.id, run.experiment, name, digest),
            )

    def log_file(self, run: Run, file: Path, folder: str | None) -> None:
        target = path_of(run.artifacts) / (folder or "")
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, target)


def revision_of(database: sqlite3.Connection) -> str:
    return " ".join(row[0] for row in database.execute("SELECT version_num FROM alembic_version"))


def _insert(database: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> int | None:
    places = ", ".join(f":{column}" for column in row)
    return database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({places})", row).lastrowid


def _tag(database: sqlite3.Connection, run: Run, tags: Mapping[str, str]) -> None:
    rows = [(*item, run.id) for item in tags.items()]
    database.executemany("INSERT OR REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)", rows)


def _now() -> int:
    return int(1000 * time.time())
