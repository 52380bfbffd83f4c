"""What a board of runs on uncut footage says of its footage, and of each run's thresholds."""

import math

from ..metrics.alarm_estimates import STRETCHES
from ..metrics.alarm_wording import hourly, length, per_hour
from . import wording as w
from .boards import Board
from .evidence import FootageEvidence, Point
from .tables import Record, Table


def extent(board: Board, footage: FootageEvidence) -> str:
    evidence = board.entries[0].evidence
    people = w.counted(evidence.estimates[board.metric].people, "enrolled person", "enrolled people")
    return (
        f"{length(footage.hours)} of footage in {w.counted(footage.videos, 'video')}, against a gallery of "
        f"{evidence.size['gallery_people']:,}; {w.counted(footage.appearances, 'appearance')} of {people}."
    )


def ranking_notes(footage: FootageEvidence) -> list[str]:
    notes = ["Seconds to identify is a median over the appearances that a run names, at its own threshold."]
    if footage.unresolved:
        rates = " or ".join(f"{rate:g}" for rate in footage.unresolved)
        notes.append(f"No threshold is given for {rates} an hour: one false alarm here would be more.")
    return notes


def thresholds(board: Board, footage: FootageEvidence) -> Table | None:
    rows, records = [], list[Record]()
    for entry in board.entries:
        for point in entry.evidence.footage.points if entry.evidence.footage else ():
            rows.append({"Run": entry.label} | _cells(point, footage))
            records.append({"run": entry.label} | _record(point, footage))
    if not rows:
        return None
    notes = [
        f"Misses are of {w.counted(footage.appearances, 'appearance')}, and false alarms in "
        f"{length(footage.hours)}, with their number an hour in brackets.",
    ]
    if any(record["false_alarms_per_hour"] for record in records):
        notes.append("A threshold for a rate was chosen on this same footage, so its own counts flatter it.")
    if any(row["Misses, held out"] for row in rows):
        notes.append(
            f"Held out: the footage is cut into {STRETCHES} equal stretches, and each is judged at the "
            "threshold that the others set. Expect about that on more footage of this kind."
        )
    title = f"Thresholds: {board.title}"
    return Table(f"{board.name}-thresholds", title, rows, records, ["Run", "Set by"], notes)


def _cells(point: Point, footage: FootageEvidence) -> dict[str, str]:
    def with_rate(count: int) -> str:
        return f"{count:,} ({hourly(count, footage.hours)})"

    counts, held_out = point.counts, point.held_out
    return {
        "Set by": "protocol.threshold" if point.rate is None else f"{per_hour(point.rate)}, on this footage",
        "Threshold": str(point.threshold) if math.isfinite(point.threshold) else "none needed",
        "Misses": f"{counts.misses:,}",
        "False alarms": with_rate(counts.false_alarms),
        "On unannotated faces": "" if counts.unannotated is None else f"{counts.unannotated:,}",
        "Misses, held out": f"{held_out.misses:,}" if held_out else "",
        "False alarms, held out": with_rate(held_out.false_alarms) if held_out else "",
    }


def _record(point: Point, footage: FootageEvidence) -> Record:
    counts, held_out = point.counts, point.held_out
    return {
        "false_alarms_per_hour": point.rate,
        "threshold": point.threshold,
        "appearances": footage.appearances,
        "hours": footage.hours,
        "misses": counts.misses,
        "false_alarms": counts.false_alarms,
        "false_alarms_on_unannotated_faces": counts.unannotated,
        "held_out_misses": held_out.misses if held_out else None,
        "held_out_false_alarms": held_out.false_alarms if held_out else None,
    }
