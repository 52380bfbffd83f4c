"""A table for a paper that has several benchmarks as columns, and a row for each method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, suggest
from . import ranking
from . import wording as w
from .boards import Board, RankedRun, is_called, slug
from .differences import condition_tables
from .labels import numbered
from .method_rows import MethodRow, method_rows
from .paper import PUBLISHED_ROWS, Choice, Line, cost, is_meant, line_of
from .published import Published, published_figures
from .published_comparison import comparable
from .tables import Record, Table

_ABSENT = "–"


@dataclass(frozen=True)
class _Benchmark:
    heading: str
    board: Board
    keys: list[str]

    def title(self, key: str) -> str:
        return ranking.heading(self.board.task, key)

    def column(self, key: str) -> str:
        return f"{self.heading}: {self.title(key)}"


def short_names(boards: Sequence[Board]) -> dict[str, str]:
    """By each board's name, the shortest start of it that means that board alone."""
    found = {}
    for board in boards:
        words = board.name.split("-")
        starts = ("-".join(words[:count]) for count in range(1, len(words) + 1))
        found[board.name] = next(start for start in starts if len(boards_meant(start, boards)) == 1)
    return found


def boards_meant(typed: str, boards: Sequence[Board]) -> list[Board]:
    start = slug(typed)
    exact = [board for board in boards if board.name == start]
    return exact or [board for board in boards if board.name.startswith(f"{start}-")]


def benchmarks_table(boards: Sequence[Board], choice: Choice, headings: Mapping[str, str]) -> Table:
    """`choice.columns` are BENCHMARK:KEY. `headings` are the user's, by BENCHMARK."""
    benchmarks = _benchmarks(boards, choice.columns, headings)
    chosen = chosen_rows([one.board for one in benchmarks], choice)
    rows, records = zip(*(_row(method, benchmarks) for method in chosen), strict=True)
    notes, units, appendices = [], [], []
    for one in benchmarks:
        members = [method.members.get(one.board.name) for method in chosen]
        board = replace(one.board, entries=[member for member in members if isinstance(member, RankedRun)])
        shown = [{one.title(key): row[one.column(key)].strip(_ABSENT) for key in one.keys} for row in rows]
        title = board.title.removeprefix(f"{one.heading.lower()}, ")
        notes.append(" ".join([f"{one.heading}: {title}.", *ranking.caveats(board)]))
        units.append(ranking.units(board, shown))
        figures = [member for member in members if isinstance(member, Published)]
        appendices += condition_tables(board.entries, figures, f" on {one.heading}")
    sentences = (sentence.rstrip(".") + "." for text in units for sentence in text.split(". "))
    notes.append(" ".join(dict.fromkeys(sentences)))
    if any(_ABSENT in row.values() for row in rows):
        notes.append("A dash means that there is no such figure.")
    if any(row["Source"] for row in rows):
        notes.append(PUBLISHED_ROWS)
    for method in chosen:
        if method.differing:
            notes.append(
                f"The runs of {method.name} differ between benchmarks in {w.listed(method.differing)}."
            )
    groups = {one.column(key): (one.heading, one.title(key)) for one in benchmarks for key in one.keys}
    title = f"Results on {w.listed([one.heading for one in benchmarks])}"
    return Table("paper", title, rows, records, ranking.PROSE, notes, appendices=appendices, groups=groups)


def _row(method: MethodRow, benchmarks: Sequence[_Benchmark]) -> tuple[dict[str, str], Record]:
    row, record, lines = {"Method": method.name}, Record(run=method.name), {}
    for one in benchmarks:
        line = Line({}, {}, [])
        if member := method.members.get(one.board.name):
            line = lines[one.heading] = line_of(one.board, member, one.keys)
        for key in one.keys:
            row[one.column(key)] = line.cells.get(key) or _ABSENT
            record |= {f"{one.heading}:{field}": value for field, value in line.fields(key).items()}
    marks, sources = _marks(lines), "; ".join(dict.fromkeys(line.source for line in lines.values()))
    record |= {"marks": marks, "source": sources, "runs_differ_in": ", ".join(method.differing)}
    return row | {"Marks": marks, "Source": sources}, record


def _marks(lines: Mapping[str, Line]) -> str:
    """A mark that does not hold for the whole row names its benchmarks."""
    found = []
    for mark in dict.fromkeys(mark for line in lines.values() for mark in line.marks):
        where = [heading for heading, line in lines.items() if mark in line.marks]
        found.append(mark if len(where) == len(lines) else f"{mark} ({', '.join(where)})")
    return ", ".join(found)


def _benchmarks(
    boards: Sequence[Board], columns: Sequence[str], headings: Mapping[str, str]
) -> list[_Benchmark]:
    found: dict[str, _Benchmark] = {}
    short = short_names(boards)
    for column in dict.fromkeys(columns):
        typed, colon, key = column.rpartition(":")
        if not colon:
            example = next(other for other in columns if ":" in other).rpartition(":")[0]
            raise InputError(
                f"--columns {column}: other columns name their benchmark, so this one must too, "
                f"as in {example}:{column}."
            )
        if not (meant := boards_meant(typed, boards)):
            raise InputError(
                f"--columns {column}: no board is called {typed}. {suggest(typed, short.values())}"
            )
        if len(meant) > 1:
            options = " or ".join(f"{short[board.name]} for “{board.title}”" for board in meant)
            raise InputError(f"--columns {column}: {len(meant)} boards start with {typed}. Write {options}.")
        (board,) = meant
        if key not in (keys := {key for entry in board.entries for key in ranking.cells(entry)}):
            raise InputError(
                f"--columns {column}: no run on this board has that figure. {suggest(key, keys)}"
            )
        found.setdefault(board.name, _Benchmark(headings.get(typed, typed), board, [])).keys.append(key)
    distinct = numbered([one.heading for one in found.values()])
    return [replace(one, heading=heading) for one, heading in zip(found.values(), distinct, strict=True)]


def chosen_rows(boards: Sequence[Board], choice: Choice) -> list[MethodRow]:
    """In the order in which they were named, or else best first on the first benchmark that has them."""
    figures = {board.name: comparable(board, published_figures()) for board in boards}
    if choice.published and not any(figures.values()):
        raise InputError("--published: no published figure was measured on the trials of these benchmarks.")
    everything: dict[str, list[RankedRun | Published]] = {
        b.name: [*b.entries, *figures[b.name]] for b in boards
    }
    rows, places = method_rows(everything), dict[int, int]()
    for place, wanted in enumerate(choice.rows):
        meant = [
            member
            for row in rows
            for member in row.members.values()
            if is_called(row.name, wanted) or is_meant(member, wanted)
        ]
        if not meant:
            advice = suggest(wanted, {row.name for row in rows})
            raise InputError(f"--rows {wanted}: no row of these benchmarks has this name or folder. {advice}")
        places = {id(member): place for member in meant} | places
    kept = {
        name: [member for member in members if id(member) in places or choice.adds(member)]
        for name, members in everything.items()
    }
    for board in boards:
        if not any(isinstance(member, RankedRun) for member in kept[board.name]):
            raise InputError(
                f"--rows: none of these is a run on {board.title}. Name one, or drop its columns."
            )

    def order(row: MethodRow) -> tuple[int, int, tuple[bool, float]]:
        named = min(places.get(id(member), len(choice.rows)) for member in row.members.values())
        number, board = next((n, board) for n, board in enumerate(boards) if board.name in row.members)
        return named, number, cost(board, row.members[board.name])

    # Joined anew, since a run that was left out no longer competes for a cell.
    return sorted(method_rows(kept), key=order)
