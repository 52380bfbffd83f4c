"""The tables that end a run and a sweep."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..contracts.result import Result
from ..tasks.base import NO_FACE
from ..tasks.lookup import task_of

if TYPE_CHECKING:
    from .cell import Cell


def columns(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Rows as aligned text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def near(path: Path) -> Path:
    """A path as short as the current folder allows."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def run_table(label: str, folder: Path, result: Result) -> str:
    rows = [(key, _figure(result, key)) for key in result.metrics if not task_of(result).is_spread(key)]
    for stage, value in result.timings.items():
        name, text = (stage, f"{value:.3g}") if "_per_" in stage else (f"{stage} time", f"{value:.1f} s")
        rows.append((name, f"{text} (cached)" if stage in result.cached else text))
    if result.peak_memory_bytes:
        rows.append(("peak memory", f"{result.peak_memory_bytes / 1e9:.2f} GB"))
    folds = "1 fold" if len(result.folds) == 1 else f"{len(result.folds)} folds"
    heading = f"{label} ({', '.join([folds, *result.conditions.marks])})"
    notes = [f"Note: {note}" for note in result.notes]
    if (folder / "timeline.html").exists():
        notes.append(f"Timeline: {near(folder / 'timeline.html')}")
    return "\n".join([heading, columns(rows, "  "), *notes, f"Files: {near(folder)}"])


def sweep_table(cells: Sequence[tuple[Cell, str, Result | None]]) -> str:
    """One row for each cell, with its status."""
    rows = [("method", "dataset", "protocol", "settings", "status", "result")]
    rows += [(*cell.names, " ".join(cell.details), status, outcome(result)) for cell, status, result in cells]
    return columns(rows if any(row[3] for row in rows[1:]) else [row[:3] + row[4:] for row in rows])


def outcome(result: Result | None) -> str:
    """The main figure, or why there is none."""
    if result and result.status == "finished" and result.main_metric is None:
        return "no rate"
    if result is None or result.main_metric not in result.metrics:
        return " ".join((result.reason or "").split()) if result else ""
    marks = ", ".join(result.conditions.marks)
    return f"{result.main_metric} {_figure(result, str(result.main_metric))}{f' ({marks})' if marks else ''}"


def _figure(result: Result, key: str) -> str:
    value = result.metrics[key]
    metric = task_of(result).metric(key.removeprefix("validation_"))
    if not metric.is_rate and key not in NO_FACE:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    for suffix, meaning in (("_se", "s.e."), ("_sd", "s.d.")):
        if key + suffix in result.metrics:
            return f"{value:.2%} ± {100 * result.metrics[key + suffix]:.2f} {meaning}"
    return f"{value:.2%}"
