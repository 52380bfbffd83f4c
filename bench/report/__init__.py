"""Leaderboards, paired tests and charts from the runs in a results folder. See docs/report.md."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import InputError, suggest
from ..plots.charts import Chart
from ..result_files.report_folder import replace_files, tables_for_a_paper
from . import board_tables, footage_tables, published_comparison
from .benchmarks_table import benchmarks_table
from .board_charts import board_charts
from .boards import Board, RankedRun, build_boards
from .commands import Command
from .common_rate import read_by_common_rates
from .document import Document, Row, Section, render
from .labels import labels
from .leads import lead_of, name_in_block
from .paired import degradation_tests, paired_tests, ties
from .paper import Choice, paper_table
from .paper_commands import paper_commands, same_report
from .published import published_figures
from .ranking import leaderboard
from .remembered import Remembered
from .run_links import Step, run_links
from .runs import Run, grouped, run_folders
from .sweeps import sweep_charts
from .tables import Record, Table
from .unfinished import unfinished

_log = logging.getLogger(__name__)
_MAX_REASON = 400
_NO_RATE = "No enrolled person is annotated in its footage. See timeline.html in its folder."
_WITHHELD = "In place of …/, fill in the folder. This page withholds it, but the run's result.json has it."
# The most boards of one kind that get charts, which are slow. A sweep over seeds makes a board for each run.
_MAX_DRAWN = 20


def write_report(
    results_dir: Path | str,
    out: Path | str | None = None,
    runs: Iterable[Path | str] | None = None,
    *,
    names: Mapping[str, str] | None = None,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    published: bool = False,
    false_alarms_per_hour: Sequence[float] = (),
    times: bool = True,
) -> Path:
    """Write the report and return its folder, which holds `index.html`.

    Args:
        results_dir: The folder that holds `runs/`.
        out: Where to write; by default `<results_dir>/report`.
        runs: The run folders to report on; by default all.
        names: What to call runs in this report, by their folders or present names; likewise benchmarks.
        rows: The runs and published figures of a table for a paper, by name or folder.
        columns: The keys of that table's columns. As `BENCHMARK:KEY`, they join several boards in one table.
        published: Whether every comparable published figure joins that table.
        false_alarms_per_hour: The rates to give thresholds for on uncut footage; by default 1, 10 and 100.
        times: Whether to show times. Those of runs that shared a machine mislead.
    """
    results_dir = Path(results_dir).expanduser()
    folder = results_dir / "report" if out is None else Path(out).expanduser()
    folders = run_folders(results_dir, runs)
    found, evidence, damaged = read_by_common_rates(folders, false_alarms_per_hour)
    for path, cause in damaged.items():
        _log.warning("The report leaves out %s: %s", path, cause)
    if not times:
        found = [run.without_times() for run in found]

    if false_alarms_per_hour and not any(one.footage for one in evidence.values()):
        raise InputError("--false-alarms-per-hour: no ranked run is of uncut footage. Try vfbench errors RUN")
    if false_alarms_per_hour:
        for rate in sorted(
            {rate for one in evidence.values() if one.footage for rate in one.footage.unresolved}
        ):
            _log.warning("Some footage is too short to give a threshold for %g false alarms an hour.", rate)
    boards = build_boards(found, evidence)
    choice, names = Choice(rows, columns, published), dict(names or {})
    if empty := [wanted for wanted, name in names.items() if not name.strip()]:
        raise InputError(f"--name {empty[0]}: the new name is empty")
    of_runs = {wanted: name for wanted, name in names.items() if wanted not in choice.benchmarks}
    if renamed := _new_names(boards, of_runs):
        boards = build_boards(_renamed(found, renamed), evidence)
    if choice.benchmarks:
        paper, on_each_board = benchmarks_table(boards, choice, names), Choice()
    else:
        paper, on_each_board = None, choice
        choice.check(boards)
    kept_names = {run.name: name for run, name in renamed.items()}
    kept_names |= {wanted: name for wanted, name in names.items() if wanted in choice.benchmarks}
    options = Remembered.of(boards, kept_names, choice, false_alarms_per_hour, times)
    sweeps = sweep_charts(boards)
    drawn = {board.name for kin in grouped(boards, lambda b: b.kind).values() for board in kin[:_MAX_DRAWN]}
    # A reader comes for the comparisons, so the boards with the most runs go first.
    boards.sort(key=lambda board: (board.result.conditions.synthetic, -len(board.entries)))
    links = partial(run_links, page_folder=folder, results_dir=results_dir)
    sections = [
        _section(board, sweeps.get(board.name, []), board.name in drawn, on_each_board, links)
        for board in boards
    ]
    cited = {
        figure.citation
        for board in boards
        for figure in published_comparison.comparable(board, published_figures())
    }
    unrated = [run for run in found if run.result.status == "finished" and run.folder not in evidence]
    known = {run.folder.name for run in found}
    typed = {Path(run).name if Path(run).name in known else run: name for run, name in of_runs.items()}
    again = same_report(results_dir, None if runs is None else folders, typed)
    document = Document(
        sections,
        paper,
        paper_commands(boards, again) if boards else None,
        Command.of(again, "--false-alarms-per-hour", "50"),
        _missing([*unrated, *unfinished(found)], damaged),
        sorted(cited),
    )
    replace_files(folder, {**render(document), **options.files()})
    return folder


def rewrite_report(results_dir: Path, folder: Path, runs: Sequence[Path]) -> None:
    """Write a report again for some of its runs, with those of its options that still apply."""
    for table in tables_for_a_paper(folder):
        table.unlink()
    if not runs:
        replace_files(folder, {})
        return
    if not (options := Remembered.read(folder)):
        write_report(results_dir, folder, runs)
        return
    found, evidence, _ = read_by_common_rates(run_folders(results_dir, runs))
    names, choice = options.for_those_left(build_boards(found, evidence))
    has_footage = any(one.footage for one in evidence.values())
    write_report(
        results_dir,
        folder,
        runs,
        names=names,
        rows=choice.rows,
        columns=choice.columns,
        published=choice.published,
        false_alarms_per_hour=options.false_alarms_per_hour if has_footage else (),
        times=options.times,
    )


def _new_names(boards: Sequence[Board], names: Mapping[str, str]) -> dict[Path, str]:
    entries, new = [entry for board in boards for entry in board.entries], dict[Path, str]()
    for wanted, name in names.items():
        if not (meant := [entry.run for entry in entries if entry.answers_to(wanted)]):
            advice = suggest(wanted, {entry.label for entry in entries})
            raise InputError(f"--name {wanted}: no finished run has this name or folder. {advice}")
        new |= {one.folder: name for run in meant for one in (run, *run.repeats)}
    return new


def _renamed(runs: Sequence[Run], new: Mapping[Path, str]) -> list[Run]:
    return [replace(r, result=replace(r.result, name=new.get(r.folder, r.result.name))) for r in runs]


def _section(
    board: Board, sweeps: Sequence[Chart], drawn: bool, choice: Choice, links: Callable[[Run], list[Step]]
) -> Section:
    figures, undegraded = (
        published_comparison.comparable(board, published_figures()),
        published_comparison.undegraded(board),
    )
    details = list(paired_tests(board))
    tied, lead = ties(details, board.metric), lead_of(board, details)
    unlike = published_comparison.under_the_ranking(undegraded, published_figures())
    footage = board.entries[0].evidence.footage
    ranking = leaderboard(board, tied, footage_tables.ranking_notes(footage) if footage else ())
    ranking = replace(ranking, appendices=unlike)
    details += degradation_tests(board)
    if figures:
        details.insert(0, published_comparison.published_table(undegraded, figures))
    if any(entry.evidence.per_person for entry in board.entries):
        details.append(board_tables.per_person(board))
    details.append(board_tables.settings(board))
    leaders = {entry.label for entry in board.entries if entry.rank == 1}
    rows = [_row(e, bool(leaders & {e.label, *tied.get(e.label, ())}), links(e.run)) for e in board.entries]
    extent, charts, points = board_tables.extent(board), list[Chart](), dict[str, Table]()
    if drawn:
        charts, points = board_charts(board, figures)
        charts += sweeps
    else:
        extent += " For its charts, choose its runs with --runs."
    paper = paper_table(board, figures, choice)
    thresholds = footage_tables.thresholds(board, footage) if footage else None
    people = board.entries[0].evidence.estimates[board.metric].people
    return Section(
        board.name,
        board.title,
        people,
        extent,
        lead,
        ranking,
        rows,
        paper,
        details,
        charts,
        points,
        thresholds,
    )


def _row(entry: RankedRun, leads: bool, links: Sequence[Step]) -> Row:
    conditions = replace(entry.result.conditions, degraded=False) if entry.block else entry.result.conditions
    return Row(entry.block, name_in_block(entry), ", ".join(conditions.marks), leads, links)


def _missing(runs: Sequence[Run], damaged: Mapping[Path, str]) -> Table:
    cells = grouped(runs, lambda run: (run.result.dataset, run.result.protocol))
    rows = [
        {
            "Status": run.result.status,
            "Run": label,
            "Dataset": dataset,
            "Protocol": protocol,
            "Reason": _NO_RATE
            if run.result.status == "finished"
            else run.public(run.result.reason or "")[:_MAX_REASON],
            "Folder": run.folder.name,
        }
        for (dataset, protocol), cell in sorted(cells.items())
        for run, label in zip(cell, labels(cell), strict=True)
    ]
    rows += [{"Status": "unreadable", "Reason": why, "Folder": path.name} for path, why in damaged.items()]
    records: list[Record] = [{key.lower(): value for key, value in row.items()} for row in rows]
    prose = ["Status", "Run", "Dataset", "Protocol", "Reason", "Folder"]
    title = "Skipped, failed and unreadable runs"
    if any(run.result.status == "finished" for run in runs):
        title = "Runs with no rate"
    hints = [_WITHHELD] if any("…/" in row["Reason"] for row in rows) else []
    return Table("missing", title, rows, records, prose, hints=hints)
