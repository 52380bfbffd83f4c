"""Taking runs out of MLflow for good. MLflow's own `delete_run` only hides a run, and keeps its artifacts."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from . import FOLDER_TAG, GREETING_SECONDS, folder_id, open_client, request_timeout, talking_to
from .store import local_store, path_of, store_name

_BUSY_SECONDS = 20


class LoggedRun(NamedTuple):
    id: str
    artifacts: str
    folder_id: str


class _Records(Protocol):
    keeps_hidden_records: bool

    def runs(self, folder_ids: Collection[str]) -> list[LoggedRun]:
        """Those of these folders, in every experiment, even if MLflow counts them as deleted."""

    def forget(self, runs: Collection[LoggedRun]) -> None: ...

    def artifacts(self, run: LoggedRun) -> Path | Any:
        """A folder on this machine, or one of MLflow's artifact repositories."""


class Store:
    """One MLflow store, and its copies of some folders of runs and sweeps."""

    def __init__(self, results_dir: Path, uri: str | None, folders: Iterable[Path]) -> None:
        """Without a `uri`, it is the results folder's own."""
        self._results = results_dir
        self.name = store_name(results_dir) if uri else str(results_dir / "mlflow.db")
        self._copies: dict[str, list[LoggedRun]] = {}
        with self._session():
            self._records: _Records = _OtherStore(uri) if uri else _OwnDatabase(results_dir)
            for run in self._records.runs(set(map(folder_id, folders))):
                self._copies.setdefault(run.folder_id, []).append(run)

    @property
    def keeps_hidden_records(self) -> bool:
        """A tracking server lets a client hide a run's figures, but not erase them."""
        return self._records.keeps_hidden_records

    def copies_of(self, folders: Iterable[Path]) -> list[LoggedRun]:
        return [run for folder in folders for run in self._copies.get(folder_id(folder), ())]

    def remove(self, folders: Iterable[Path]) -> None:
        """The artifacts go first, so that a second attempt still finds what the first one left."""
        runs = self.copies_of(folders)
        with self._session():
            for run in runs:
                place = self._records.artifacts(run)
                if not isinstance(place, Path):
                    place.delete_artifacts()
                else:
                    delete(place.parent if place.parent.name == run.id else place)
            self._records.forget(runs)

    def renew(self, folder: Path, names: Collection[str]) -> None:
        """Make these artifacts what the folder now holds under those relative paths, which may be nothing."""
        with self._session():
            for run in self.copies_of([folder]):
                place = self._records.artifacts(run)
                for name in names:
                    _renew(place, folder, name)

    @contextmanager
    def _session(self) -> Iterator[None]:
        with talking_to(self.name, self._results):
            yield


def stores_of(results_dir: Path, folders: Collection[Path]) -> list[Store]:
    """The results folder's own store, and any that MLFLOW_TRACKING_URI names."""
    stores = [Store(results_dir, None, folders)] if (results_dir / "mlflow.db").is_file() else []
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if uri and uri != local_store(results_dir):
        stores.append(Store(results_dir, uri, folders))
    return stores


def delete(path: Path) -> None:
    """A symbolic link goes itself, and what it points to stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _renew(place: Path | Any, folder: Path, name: str) -> None:
    parent, source = name.rpartition("/")[0] or None, folder / name
    if isinstance(place, Path):
        was_sent = os.path.lexists(place / name)
        delete(place / name)
        if was_sent and source.is_dir():
            shutil.copytree(source, place / name, ignore=shutil.ignore_patterns(".*"))
        elif was_sent and source.is_file():
            shutil.copy2(source, place / name)
    elif name in (file.path for file in place.list_artifacts(parent)):
        place.delete_artifacts(name)
        for file in [source, *source.rglob("[!.]*")]:
            if file.is_file():
                place.log_artifact(str(file), "/".join(file.relative_to(folder).parts[:-1]) or None)


def _artifacts_at(address: str, uri: str) -> Path | Any:
    if address.startswith("file:"):
        return path_of(address)
    from .client import artifact_repository  # slow to import

    return artifact_repository(address, uri)


class _OwnDatabase:
    """Through SQLite alone, which opens the store of any release of MLflow without migrating it."""

    keeps_hidden_records = False

    def __init__(self, results_dir: Path) -> None:
        self._results = results_dir

    def runs(self, folder_ids: Collection[str]) -> list[LoggedRun]:
        query = "SELECT run_uuid, artifact_uri, value FROM tags JOIN runs USING (run_uuid) WHERE key = ?"
        with self._open() as database:
            return [LoggedRun(*row) for row in database.execute(query, [FOLDER_TAG]) if row[2] in folder_ids]

    def forget(self, runs: Collection[LoggedRun]) -> None:
        ids = [[run.id] for run in runs]
        with self._open() as database, database:
            database.execute("PRAGMA secure_delete = ON")
            referring = database.execute(
                'SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k '
                "WHERE t.type = 'table' AND k.\"table\" = 'runs'"
            ).fetchall()
            for table, column in [*referring, ("inputs", "destination_id"), ("runs", "run_uuid")]:
                database.executemany(f'DELETE FROM "{table}" WHERE "{column}" = ?', ids)

    def artifacts(self, run: LoggedRun) -> Path | Any:
        # In a results folder that was copied, the store still names the original's artifacts.
        if run.artifacts.startswith("file:") and run.artifacts.endswith(f"/mlartifacts/{run.id}/artifacts"):
            return self._results / "mlartifacts" / run.id / "artifacts"
        return _artifacts_at(run.artifacts, local_store(self._results))

    def _open(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._results / "mlflow.db", _BUSY_SECONDS))


class _OtherStore:
    def __init__(self, uri: str) -> None:
        with request_timeout(GREETING_SECONDS):
            self._uri, self._client = uri, open_client(uri)
            self._experiments = self._client.experiments()
        self.keeps_hidden_records = not self._client.can_erase

    def runs(self, folder_ids: Collection[str]) -> list[LoggedRun]:
        return [
            LoggedRun(run.id, run.artifacts, name)
            for name in folder_ids
            for run in self._client.find_runs(self._experiments, FOLDER_TAG, name)
        ]

    def forget(self, runs: Collection[LoggedRun]) -> None:
        for run in runs:
            self._client.delete_run(run.id)

    def artifacts(self, run: LoggedRun) -> Path | Any:
        return _artifacts_at(run.artifacts, self._uri)
