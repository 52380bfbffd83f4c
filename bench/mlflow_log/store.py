"""Where an MLflow store and its artifacts are."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

_MAX_ARTIFACT_ROOT = 200 - len(f"/{'0' * 32}/artifacts")
"""MLflow's schema has 200 characters for a run's folder. Only SQLite lets it be longer."""


def local_store(results_dir: Path) -> str:
    """The URI of the store in a results folder."""
    path = (results_dir / "mlflow.db").as_posix()
    if not {"%", "?"} & set(path):
        return f"sqlite:///{path}"
    import sqlalchemy  # slow to import

    # SQLAlchemy 2.1 decodes a path and 2.0 does not, so SQLite's own URIs must do it.
    # The slashes are encoded too, or MLflow would make a folder named `file:`.
    name = f"file:{quote(os.fsencode(path), safe='')}"
    return sqlalchemy.URL.create("sqlite", database=name, query={"uri": "true"}).render_as_string()


def store_uri(results_dir: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_store(results_dir)


def store_name(results_dir: Path) -> str:
    """The store, as messages name it."""
    return without_password(os.environ.get("MLFLOW_TRACKING_URI") or str(results_dir / "mlflow.db"))


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def is_database_server(uri: str) -> bool:
    return uri.startswith(("postgresql", "mysql", "mssql"))


def artifact_root(uri: str, results_dir: Path) -> str | None:
    """For a new experiment. A tracking server chooses its own; a database would take `./mlruns`."""
    root = (results_dir / "mlartifacts").as_uri()
    if is_database_server(uri) and len(root) > _MAX_ARTIFACT_ROOT:
        raise ValueError(
            f"{root} is too long for the database, which takes {_MAX_ARTIFACT_ROOT} characters. Move the "
            "results folder, or set MLFLOW_EXPERIMENT_NAME to an experiment with a shorter artifact root"
        )
    return root if uri.startswith("sqlite") or is_database_server(uri) else None


def path_of(uri: str) -> Path:
    """The folder that a `file:` URI names."""
    return Path(url2pathname(urlsplit(uri).path))


def stays_here(artifacts: str, uri: str, results_dir: Path) -> bool:
    """Whether files sent to `artifacts` stay with the user.

    An address on loopback may be a tunnel, and a folder that a server names may be the team's shared drive.
    """
    place = urlsplit(artifacts)
    if place.scheme not in ("", "file") or place.netloc:
        return False
    return uri.startswith("sqlite") or path_of(artifacts).is_relative_to(results_dir)


def follow_move(results_dir: Path, old: str, new: str) -> None:
    """The store holds absolute paths, which MLflow offers no way to change after a folder has moved."""
    with closing(sqlite3.connect(results_dir / "mlflow.db")) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            database.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )
