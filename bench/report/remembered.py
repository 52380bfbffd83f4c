"""The options that a report was written with, so that it can be written again without some of its runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from ..result_files.report_folder import OPTIONS
from . import ranking
from .benchmarks_table import boards_meant, chosen_rows
from .boards import Board, RankedRun
from .paper import Choice, is_meant, rows_on
from .published import Published, published_figures
from .published_comparison import comparable


@dataclass(frozen=True)
class Remembered:
    """Runs go by their folders' names here, since a run's label changes when its rivals go."""

    names: dict[str, str] = field(default_factory=dict)
    """The new names of runs, and the headings of benchmarks."""
    rows: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    published: bool = False
    false_alarms_per_hour: list[float] = field(default_factory=list)
    benchmarks: dict[str, list[str]] = field(default_factory=dict)
    """The runs of each board that the columns name."""
    times: bool = True

    @classmethod
    def of(
        cls,
        boards: Sequence[Board],
        names: Mapping[str, str],
        choice: Choice,
        rates: Sequence[float],
        times: bool,
    ) -> Self:
        """`choice` has been checked against these boards."""
        typed = dict.fromkeys(column.rpartition(":")[0] for column in choice.columns if ":" in column)
        named = {start: boards_meant(start, boards)[0] for start in typed}
        shown: list[RankedRun | Published] = []
        if choice.rows and named:
            shown = [one for row in chosen_rows(list(named.values()), choice) for one in row.members.values()]
        elif choice.rows:
            shown = [one for b in boards for one in rows_on(b, comparable(b, published_figures()), choice)]
        rows = list(dict.fromkeys(word for one in shown for word in _words_for(one)))
        benchmarks = {
            start: [word for entry in board.entries for word in _words_for(entry)]
            for start, board in named.items()
        }
        return cls(dict(names), rows, list(choice.columns), choice.published, list(rates), benchmarks, times)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """`None` if the report has the default options, is of an earlier release, or its file is damaged."""
        try:
            return cls(**json.loads((folder / OPTIONS).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def files(self) -> dict[str, str]:
        return {} if self == Remembered() else {OPTIONS: f"{json.dumps(asdict(self), indent=2)}\n"}

    def for_those_left(self, boards: Sequence[Board]) -> tuple[dict[str, str], Choice]:
        """The names and the table, less what these boards no longer have."""
        folders = {word for board in boards for entry in board.entries for word in _words_for(entry)}
        names = {run: name for run, name in self.names.items() if run in folders}
        columns, headings, tabled = [], {}, [] if self.columns else self._with_rows(boards)
        for column in self.columns:
            start, colon, key = column.rpartition(":")
            having = [
                board
                for board in self._with_rows(boards)
                if any(key in ranking.cells(entry) for entry in board.entries)
                and (not colon or _has_any(board, self.benchmarks[start]))
            ]
            if not having:
                continue
            if colon:
                # A board's name gets shorter when the one that it had to be told from goes.
                now = start if boards_meant(start, boards) else having[0].name
                column, headings[now] = f"{now}:{key}", self.names.get(start, start)
            columns.append(column)
            tabled += having
        if not tabled:
            return names, Choice()
        figures = [figure for board in tabled for figure in comparable(board, published_figures())]
        members: list[RankedRun | Published] = [*(e for board in tabled for e in board.entries), *figures]
        rows = [row for row in self.rows if any(is_meant(member, row) for member in members)]
        return names | headings, Choice(rows, columns, self.published and bool(figures))

    def _with_rows(self, boards: Sequence[Board]) -> list[Board]:
        return [board for board in boards if not self.rows or _has_any(board, self.rows)]


def _words_for(row: RankedRun | Published) -> list[str]:
    if isinstance(row, Published):
        return [row.name]
    return [run.folder.name for run in (row.run, *row.run.repeats)]


def _has_any(board: Board, folders: Sequence[str]) -> bool:
    return any(word in folders for entry in board.entries for word in _words_for(entry))
