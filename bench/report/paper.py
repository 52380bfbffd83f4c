"""A table for a paper: the rows and columns that the user chose, of our runs and of published figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, suggest
from . import ranking
from .boards import Board, RankedRun, is_called
from .differences import SHARE, condition_tables
from .published import Published, published_figures
from .published_comparison import comparable
from .tables import Record, Table

PUBLISHED_ROWS = "Rows with a source are published figures, with the error that the source gives."


@dataclass(frozen=True)
class Choice:
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    published: bool = False

    @property
    def benchmarks(self) -> set[str]:
        """Those that the columns name, as typed. If there are any, one table holds them all."""
        return {column.rpartition(":")[0] for column in self.columns if ":" in column}

    def adds(self, row: RankedRun | Published) -> bool:
        """Whether the table has this row even if `rows` does not name it."""
        return not self.rows if isinstance(row, RankedRun) else self.published

    def check(self, boards: Sequence[Board]) -> None:
        """Refuse what would have no effect on any board's own table."""
        entries = [entry for board in boards for entry in board.entries]
        figures = [figure for board in boards for figure in comparable(board, published_figures())]
        rows: list[RankedRun | Published] = [*entries, *figures]
        for wanted in self.rows:
            if not any(is_meant(row, wanted) for row in rows):
                advice = suggest(wanted, set(map(name_of, rows)))
                raise InputError(f"--rows {wanted}: no row has this name or folder. {advice}")
        if self.rows and not any(entry.answers_to(wanted) for entry in entries for wanted in self.rows):
            raise InputError("--rows: these are all published figures. Name a run too.")
        if self.columns:
            keys = {key for entry in entries for key in ranking.cells(entry)}
            for key in self.columns:
                if key not in keys:
                    raise InputError(f"--columns {key}: no run has this figure. {suggest(key, keys)}")
        if self.published and not figures:
            raise InputError("--published: no published figure was measured on the trials of these runs.")


@dataclass(frozen=True)
class Line:
    """What a table can say of one run or published figure."""

    cells: Mapping[str, str]
    values: Mapping[str, str | float | None]
    marks: Sequence[str]
    source: str = ""

    def fields(self, key: str) -> Record:
        """A column's unrounded values."""
        names = (key + end for end in ("", "_se", "_sd", "_low", "_high"))
        return {name: self.values[name] for name in names if name in self.values}


def line_of(board: Board, row: RankedRun | Published, keys: Sequence[str]) -> Line:
    if isinstance(row, Published):
        marks = ["outside data"] if row.conditions.get("outside_data") else []
        return Line(
            ranking.figure_cells(board.task, row.metrics, board.metric), row.metrics, marks, row.source
        )
    cells, marks = ranking.cells(row), row.result.conditions.marks
    if row.rank is None and SHARE not in keys:
        marks.append(f"{cells[SHARE]}% of frames")
    return Line(cells, ranking.record(row, {}), marks)


def paper_table(board: Board, figures: Sequence[Published], choice: Choice) -> Table | None:
    """`figures` are comparable with the board. `None` if nothing was chosen, or none of its runs."""
    if not (choice.rows or choice.columns or choice.published):
        return None
    chosen = rows_on(board, figures, choice)
    if not (entries := [row for row in chosen if isinstance(row, RankedRun)]):
        return None
    keys, board = choice.columns or ranking.rate_keys(board), replace(board, entries=entries)
    rows, records = [], list[Record]()
    for row in chosen:
        line = line_of(board, row, keys)
        shown = {ranking.heading(board.task, key): line.cells.get(key, "") for key in keys}
        marks = ", ".join(line.marks)
        rows.append({"Method": name_of(row), **shown, "Marks": marks, "Source": line.source})
        fields = {name: value for key in keys for name, value in line.fields(key).items()}
        records.append({"run": name_of(row), **fields, "marks": marks, "source": line.source})
    notes = [ranking.units(board, rows), *ranking.caveats(board)]
    if cited := [row for row in chosen if isinstance(row, Published)]:
        notes.append(PUBLISHED_ROWS)
    name, title = f"{board.name}-paper", f"Results: {board.title}"
    return Table(
        name, title, rows, records, ranking.PROSE, notes, appendices=condition_tables(entries, cited)
    )


def name_of(row: RankedRun | Published) -> str:
    return row.label if isinstance(row, RankedRun) else row.name


def is_meant(row: RankedRun | Published, wanted: str) -> bool:
    return row.answers_to(wanted) if isinstance(row, RankedRun) else is_called(row.name, wanted)


def cost(board: Board, row: RankedRun | Published) -> tuple[bool, float]:
    """Sorts the best first, and rates over key frames last."""
    metrics = row.result.metrics if isinstance(row, RankedRun) else row.metrics
    return metrics.get(SHARE, 1) != 1, metrics[board.metric] * (1 if board.main.lower_is_better else -1)


def rows_on(board: Board, figures: Sequence[Published], choice: Choice) -> list[RankedRun | Published]:
    """In the order in which they were named, or else best first."""
    candidates: list[RankedRun | Published] = [*board.entries, *figures]
    candidates.sort(key=lambda row: cost(board, row))
    named = [row for wanted in choice.rows for row in candidates if is_meant(row, wanted)]
    return list({id(row): row for row in [*named, *filter(choice.adds, candidates)]}.values())
