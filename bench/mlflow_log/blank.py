"""An empty store, which each release of MLflow makes once for each user, since its migrations are slow."""

import functools
import os
import re
import sqlite3
import tempfile
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import xxhash

from ..errors import InputError
from ..result_files.records import writing
from .connection import Connection
from .database import Database, revision_of
from .store import local_store, path_of

_SUFFIXES = {True: "direct.db", False: "client.db"}


class Blank(NamedTuple):
    content: bytes
    revision: str
    is_direct: bool
    """Whether `Database` writes to it exactly what the installed MLflow does."""


def blank_store() -> Blank:
    """From the user's cache folder, or else made now and kept there if it can be."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "vfbench")
    workspaces = sorted(item for item in os.environ.items() if re.match("MLFLOW.*WORKSPACE", item[0]))
    return _blank_store(folder, ascii(workspaces))


@functools.cache
def _blank_store(folder: Path, settings: str) -> Blank:
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("database.py", "client.py"))
    stem = f"mlflow-{metadata.version('mlflow')}-{xxhash.xxh3_64_hexdigest(sources + settings.encode())}"
    for is_direct, suffix in _SUFFIXES.items():
        with suppress(OSError, sqlite3.Error):
            return _checked((folder / f"{stem}-{suffix}").read_bytes(), is_direct)
    blank = _made()
    with suppress(OSError, InputError), writing(folder / f"{stem}-{_SUFFIXES[blank.is_direct]}") as draft:
        draft.write_bytes(blank.content)
    return blank


def _checked(content: bytes, is_direct: bool) -> Blank:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content or b"\0")
        if database.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("the empty store is damaged")
        return Blank(content, revision_of(database), is_direct)


def _made() -> Blank:
    """In a scratch folder, since a database whose migration was cut short never opens again."""
    from .client import Client  # slow to import

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        client = Client(local_store(scratch))
        client.find_experiment("Default")
        content = (scratch / "mlflow.db").read_bytes()
        (scratch / "copy.db").write_bytes(content)
        theirs = _trial(client, scratch), contents(scratch / "mlflow.db")
        try:
            ours = _trial(Database(scratch / "copy.db"), scratch), contents(scratch / "copy.db")
        except sqlite3.Error:
            return _checked(content, False)
        return _checked(content, ours == theirs)


def _trial(connection: Connection, scratch: Path) -> list[object]:
    """Ask everything of a store that the tracker does, and return its answers and the files that it kept."""
    (file := scratch / "scores.csv").write_bytes(b"0.5")
    experiment = connection.create_experiment("trial", (scratch / "mlartifacts").as_uri())
    run = connection.create_run(experiment, "a run", 1, {"folder": "a", "status": "unfinished"})
    for _ in range(2):
        connection.tag_experiment(experiment.id, {"view": "{}"})
        connection.log_values(run, {"method": "toy"}, {"accuracy": 0.75, "fold_0/accuracy": 1}, 2)
        connection.log_dataset(run, "faces", "digest")
        connection.log_file(run, file, None)
        connection.log_file(run, file, "faces")
        connection.tag_run(run, "status", "finished")
        connection.end_run(run, "FINISHED", 3)
    found, artifacts = connection.find_run(experiment.id, "folder", "a"), path_of(run.artifacts)
    return [
        connection.find_experiment("trial"),
        found == run._replace(tags={**run.tags, "status": "finished"}),
        sorted(path.relative_to(artifacts) for path in artifacts.rglob("*")),
    ]


def contents(store: Path) -> list[str]:
    """All tables and rows. Random ids are numbered as they come, and times of day left out."""
    with closing(sqlite3.connect(store)) as database:
        lines = [re.sub(r"(?<=,)\d{13}(?=[,)])", "now", line) for line in database.iterdump()]
    ids: dict[str, str] = {}
    numbered = functools.partial(re.sub, "[0-9a-f]{32}", lambda id: ids.setdefault(id[0], f"id {len(ids)}"))
    return sorted(map(numbered, lines))
