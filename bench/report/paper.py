"""A table for a paper: the rows and columns that the user chose, of our runs and of published figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, suggest
from . import ranking
from .boards import Board, RankedRun, is_called
from .published import Published, published_figures
from .published_comparison import board_differences, comparable
from .runs import grouped
from .tables import Record, Table


@dataclass(frozen=True)
class Choice:
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    published: bool = False

    def check(self, boards: Sequence[Board]) -> None:
        """Refuse what would have no effect on any board."""
        entries = [entry for board in boards for entry in board.entries]
        figures = [figure for board in boards for figure in comparable(board, published_figures())]
        rows: list[RankedRun | Published] = [*entries, *figures]
        for wanted in self.rows:
            if not any(_is_meant(row, wanted) for row in rows):
                names = {entry.label for entry in entries} | {figure.name for figure in figures}
                raise InputError(f"--rows {wanted}: no row has this name or folder. {suggest(wanted, names)}")
        if self.rows and not any(entry.answers_to(wanted) for entry in entries for wanted in self.rows):
            raise InputError("--rows: these are all published figures. Name a run too.")
        if self.columns:
            keys = {key for entry in entries for key in ranking.cells(entry)}
            for key in self.columns:
                if key not in keys:
                    raise InputError(f"--columns {key}: no run has this figure. {suggest(key, keys)}")
        if self.published and not figures:
            raise InputError("--published: no published figure was measured on the trials of these runs.")


def paper_table(board: Board, figures: Sequence[Published], choice: Choice) -> Table | None:
    """`figures` are comparable with the board. `None` if nothing was chosen, or none of its runs."""
    if not (choice.rows or choice.columns or choice.published):
        return None
    chosen = _rows(board, figures, choice)
    if not (entries := [row for row in chosen if isinstance(row, RankedRun)]):
        return None
    keys, board = choice.columns or ranking.rate_keys(board), replace(board, entries=entries)
    rows, records = [], list[Record]()
    for row in chosen:
        if isinstance(row, RankedRun):
            name, cells, source = row.label, ranking.cells(row), ""
            marks, values = row.result.conditions.marks, ranking.record(row, {})
            if row.rank is None and "frames_kept_share" not in keys:
                marks.append(f"{cells['frames_kept_share']}% of frames")
        else:
            name, cells, source = (
                row.name,
                ranking.figure_cells(board.task, row.metrics, board.metric),
                row.source,
            )
            marks, values = ["outside data"] if row.conditions.get("outside_data") else [], dict(row.metrics)
        shown = {ranking.heading(board.task, key): cells.get(key, "") for key in keys}
        rows.append({"Method": name, **shown, "Marks": ", ".join(marks), "Source": source})
        fields = [key + end for key in keys for end in ("", "_se", "_sd", "_low", "_high")]
        records.append({"run": name} | {field: values[field] for field in fields if field in values})
        records[-1] |= {"marks": ", ".join(marks), "source": source}
    notes = [ranking.units(board, rows), *ranking.caveats(board)]
    notes += _differences(board, [row for row in chosen if isinstance(row, Published)])
    return Table(f"{board.name}-paper", f"Results: {board.title}", rows, records, ranking.PROSE, notes)


def _is_meant(row: RankedRun | Published, wanted: str) -> bool:
    return row.answers_to(wanted) if isinstance(row, RankedRun) else is_called(row.name, wanted)


def _rows(board: Board, figures: Sequence[Published], choice: Choice) -> list[RankedRun | Published]:
    """In the order in which they were named, or else best first."""
    sign = 1 if board.main.lower_is_better else -1

    def cost(row: RankedRun | Published) -> tuple[bool, float]:
        if isinstance(row, RankedRun):
            return row.rank is None, sign * row.result.metrics[board.metric]
        return row.metrics.get("frames_kept_share", 1) != 1, sign * row.metrics[board.metric]

    candidates: list[RankedRun | Published] = [*board.entries, *figures]
    candidates.sort(key=cost)
    named = [row for wanted in choice.rows for row in candidates if _is_meant(row, wanted)]
    rest = [
        row for row in candidates if (not choice.rows if isinstance(row, RankedRun) else choice.published)
    ]
    return list({id(row): row for row in named + rest}.values())


def _differences(board: Board, figures: Sequence[Published]) -> list[str]:
    """How our runs' data and protocol differ from the figures', said once for figures that are alike."""
    if not figures:
        return []
    alike = grouped(figures, lambda figure: "; ".join(board_differences(board, figure)))
    notes = ["Rows with a source are published figures, with the error that the source gives."]
    for found, those in alike.items():
        whom = "them" if len(alike) == 1 else ", ".join(figure.name for figure in those)
        if found:
            notes.append(f"Our runs against {whom}: {found}.")
    return notes
