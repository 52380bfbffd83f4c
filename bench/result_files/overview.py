"""All the runs of a results folder as one table, from their `result.json` alone."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..contracts.result import Result, flattened
from ..errors import InputError
from ..paths import user_path
from . import RESULT_FILE, load_result, result_from
from .finding import ListedRun, list_runs
from .listed_trials import set_apart

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
FACTS = (
    *("name", "status", "method", "dataset", "protocol", "main_metric", "result", "marks", "started"),
    *("task", "splits", "trials", "source", "folds", "sweep", "reason", "folder", "path"),
)
"""The columns that every table has. Metrics, timings and settings follow them."""


def load_results(results_dir: Path | str = "results") -> pd.DataFrame:
    """A row for each run in a results folder, oldest first. docs/results-format.md lists the columns.

    Rates are fractions. Failed, skipped, unfinished and unreadable runs have a row too, with their `status`.
    """
    import pandas as pd  # slow to import

    rows = [row for row, _ in read_rows(results_dir)]
    table = pd.DataFrame(rows, columns=columns_of(rows))
    return table.astype({"result": float}).assign(started=pd.to_datetime(table["started"], utc=True))


def read_rows(results_dir: Path | str) -> list[tuple[Row, Result | None]]:
    """Each run's row, with its result if that can be read."""
    folder = user_path(results_dir)
    if os.path.isfile(folder / RESULT_FILE) or (folder.name == "runs" and not (folder / "runs").is_dir()):
        raise InputError(f"{folder}: this is no results folder. Give the folder that holds `runs`.")
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such results folder.")
    return [_row(run) for run in list_runs(folder)]


def columns_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys([*FACTS, *(key for row in rows for key in row)]))


def _row(run: ListedRun) -> tuple[Row, Result | None]:
    row: Row = {"name": run.name, "started": run.started, "sweep": run.sweep}
    row |= {"folder": run.folder.name, "path": str(run.folder)}
    if not run.fields and not os.path.lexists(run.folder / RESULT_FILE):
        return row | {"status": "unfinished", "reason": "It is still running, or was killed."}, None
    try:
        # Without fields the file is damaged, and reading it again says how.
        result = result_from(run.fields, run.folder) if run.fields else load_result(run.folder, scores=False)
    except InputError as error:
        return row | {"status": "unreadable", "reason": str(error)}, None
    conditions = set_apart(result, []).conditions
    row |= {key: getattr(result, key) for key in ("status", "method", "dataset", "protocol", "reason")}
    if result.status == "finished":
        row |= {key: getattr(conditions, key) for key in ("task", "splits", "trials", "source")}
        row |= {"main_metric": result.main_metric, "result": result.metrics.get(result.main_metric or "")}
        row |= {"marks": ", ".join(conditions.marks), "folds": len(result.folds)}
    # What the cache served says nothing about speed.
    figures = {key: value for key, value in result.metrics.items() if key not in result.cached}
    figures |= {f"timings.{key}": value for key, value in result.timings.items() if key not in result.cached}
    figures["peak_memory_bytes"] = result.peak_memory_bytes  # type: ignore[assignment]
    config = flattened(result.provenance.config)
    settings = {key.removesuffix(".name"): value for key, value in config.items()}
    return figures | settings | row, result


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"
