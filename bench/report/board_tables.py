"""What a board says of its trials, of each person, and of each run's settings."""

from textwrap import shorten

from . import footage_tables
from . import wording as w
from .boards import Board, RankedRun
from .labels import assignments, varying, versions
from .runs import drawable
from .tables import Record, Table

_MAX_NOTE = 300


def extent(board: Board) -> str:
    """One sentence on the trials."""
    entry = board.entries[0]
    conditions, size = entry.result.conditions, entry.evidence.size
    folds = w.counted(len(entry.result.folds), "draw" if conditions.overlapping_folds else "fold")
    people = w.counted(entry.evidence.estimates[board.metric].people, "person", "people")
    if board.task.compares_pairs:
        trials = w.counted(size["pairs_per_fold"], "pair")
    else:
        frames = entry.result.metrics.get("frames_total")
        probes = w.counted(frames, "probe frame") if frames else w.counted(size["probes_per_fold"], "probe")
        trials = f"{probes} against a gallery of {size['gallery_people']:,}"
    data = [f"{key}={value}" for key in conditions.data if (value := board.shared_condition(key))]
    sentence = f"{folds} of {trials}; {people} tested."
    if entry.evidence.footage:
        sentence = footage_tables.extent(board, entry.evidence.footage)
    return entry.run.public(f"{sentence} Data: {', '.join(data)}.") if data else sentence


def per_person(board: Board) -> Table:
    rows: dict[str, dict[str, str]] = {}
    records: list[Record] = []
    for entry in board.entries:
        for person, (right, wrong) in entry.evidence.per_person.items():
            rows.setdefault(person, {"Person": person})[entry.label] = w.percent(right / (right + wrong))
            records.append({"run": entry.label, "person": person, "right": right, "wrong": wrong})
    title = f"Each person's frames identified, in percent: {board.title}"
    return Table(f"{board.name}-people", title, list(rows.values()), records, ["Person"])


def machine(entry: RankedRun) -> str:
    hardware = entry.result.provenance.hardware
    counted = w.counted(cores, "core") if drawable(cores := hardware.get("cores", "")) else ""
    return ", ".join(filter(None, [str(hardware.get("processor", "")), counted]))


def settings(board: Board) -> Table:
    runs = [entry.run for entry in board.entries]
    differing = varying(runs)
    shared = [key for key in runs[0].settings if key not in differing and not key.startswith("method.")]
    rows, records = [], list[Record]()
    for entry in board.entries:
        run, version = entry.run, versions(entry.run)
        row = {
            "Run": entry.label,
            "Preset": run.preset or "",
            "Settings": assignments(run, [key for key in run.settings if key not in shared]),
            "Notes": " ".join(shorten(run.public(note), _MAX_NOTE) for note in entry.result.notes),
            "Date": version.pop("started")[:10],
        }
        rows.append(row | {key.capitalize(): value for key, value in version.items()})
        records.append({key.lower(): value for key, value in rows[-1].items()})
        records[-1] |= {"settings": assignments(run, run.settings), "machine": machine(entry)}
        records[-1]["folder"] = run.folder.name
    notes = [f"In all runs: {assignments(runs[0], shared)}."] if shared else []
    if machines := sorted({machine(entry) for entry in board.entries} - {""}):
        notes.append(f"Run on: {'; '.join(machines)}.")
    title = f"Settings: {board.title}"
    return Table(f"{board.name}-settings", title, rows, records, list(rows[0]), notes)
