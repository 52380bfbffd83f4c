"""Where a table for a paper starts on the page: commands to adapt, and the names that they take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import ranking
from .benchmarks_table import short_names
from .boards import Board, RankedRun
from .commands import Command, on_results, run_argument
from .published import published_figures
from .published_comparison import comparable
from .tables import Table

_MOST_ROWS, _MOST_COLUMNS, _MOST_BENCHMARKS = 3, 3, 4


@dataclass(frozen=True)
class PaperCommands:
    examples: Mapping[str, Command]
    """By what each makes."""
    keys: Table
    """What `--columns` takes."""


def same_report(results_dir: Path, only: Sequence[Path] | None, names: Mapping[str, str]) -> Command:
    """The command for a report of the same runs under the same names, so that its rows are this page's."""
    parts: list[Command | str] = [on_results("report", results_dir)]
    if only is not None:
        parts += ["--runs", *(run_argument(run, results_dir, f"RUN_{n}") for n, run in enumerate(only, 1))]
    for wanted, name in names.items():
        parts += ["--name", wanted, name]
    return Command.of(*parts)


def paper_commands(boards: Sequence[Board], report: Command) -> PaperCommands:
    """`report` comes from `same_report`. The examples show the first boards."""
    short, first = short_names(boards), boards[0]
    keys = [key for key in [first.metric, "interval", *ranking.rate_keys(first)[1:]] if key in _keys(first)]
    one = ["--rows", *map(_row, first.entries[:_MOST_ROWS])]
    one += ["--columns", *(f"{short[first.name]}:{key}" for key in keys[:_MOST_COLUMNS])]
    if comparable(first, published_figures()):
        one += ["--published"]
    examples = {"Chosen runs on one benchmark": Command.of(report, *one)}
    if len(boards) > 1:
        columns = [f"{short[board.name]}:{board.metric}" for board in boards[:_MOST_BENCHMARKS]]
        examples["Several benchmarks side by side"] = Command.of(report, "--columns", *columns)
    rows = [
        {"Benchmark": short[board.name], "Board": board.title, "Keys": ", ".join(_keys(board))}
        for board in boards
    ]
    return PaperCommands(examples, Table("", "Benchmarks and their keys", rows, [], list(rows[0])))


def _keys(board: Board) -> list[str]:
    cells = (ranking.cells(entry).items() for entry in board.entries)
    return list(dict.fromkeys(key for its in cells for key, text in its if text))


def _row(entry: RankedRun) -> str:
    """A name that starts with a dash would be read as an option."""
    return (
        entry.run.folder.name if entry.label.startswith("-") or not entry.label.isprintable() else entry.label
    )
