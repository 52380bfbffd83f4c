"""What the reader of a surveillance run must be told, above all where annotations may mislead."""

import math

import numpy as np

from ..errors import counted
from ..metrics.alarm_wording import at_operating_point, length, per_hour
from ..metrics.alarms import RATES, Alarms
from ..metrics.appearances import LONGEST_GAP, NOBODY

_SUSPECT_RECALL = 0.2


def notes(alarms: Alarms) -> list[str]:
    if not alarms.is_annotated:
        found = ["There are no annotations, so no rate is reported. searches.csv lists who may appear."]
        return found if alarms.watched.threshold is None else [*found, at_operating_point(alarms)]
    found = caveats(alarms)
    if not len(alarms.wanted):
        found.append("No enrolled person appears in the footage, so only false alarms are counted.")
    elif not alarms.lowest_rate:
        found.append(
            f"No FNIR is reported. Measuring {per_hour(RATES[-1])} needs {length(1 / RATES[-1])} of "
            f"footage, and this run has {length(alarms.hours)}."
        )
    found.append(at_operating_point(alarms))
    if identified := int(np.count_nonzero(~np.isnan(alarms.delays(alarms.threshold)))):
        where = (
            f"at the threshold {alarms.threshold}" if math.isfinite(alarms.threshold) else "with no threshold"
        )
        found.append(
            f"seconds_to_identify is the median over the {counted(identified, 'appearance')} in which the "
            f"person was identified {where}."
        )
    if alarms.boxes and (unannotated := int(np.count_nonzero(~alarms.boxes.on_annotated_face))):
        found.append(
            f"Tracks on no annotated face: {unannotated:,} of {len(alarms.scores):,}. Their alarms count as "
            "false and they lower idf1, even if they show an enrolled person whom the annotations leave "
            "out."
        )
    if alarms.boxes and alarms.boxes.interpolated:
        found.append(
            f"Tracks that lie between two annotated boxes of an appearance, and were matched with the boxes "
            f"interpolated there: {alarms.boxes.interpolated:,}."
        )
    return found


def caveats(alarms: Alarms) -> list[str]:
    """Those that must go wherever the figures go."""
    if not alarms.is_annotated:
        return ["There are no annotations, so no alarm is known to be true or false."]
    if alarms.boxes is None:
        return [
            "The annotations have no boxes, so an alarm counts as true if the person it names is in view "
            "at that time, even if another face raised it."
        ]
    found, boxes, people = [], alarms.boxes, alarms.appearances.people
    trackless = [row for row in alarms.wanted.tolist() if not alarms.track_counts[row]]
    seen = [row for row in trackless if boxes.seen_by[row] != NOBODY]
    if split := sum(alarms.people[boxes.seen_by[row]] == people[row] for row in seen):
        found.append(
            f"{split:,} of {counted(len(alarms.wanted), 'appearance')} count as missed only because their "
            f"track belongs to another appearance of the same person. A gap of over {LONGEST_GAP:g} seconds "
            "between boxes starts a new appearance: if the person stayed in view, annotate more frames."
        )
    if len(alarms.scores) and boxes.covered < _SUSPECT_RECALL * boxes.annotated:
        found.append(
            f"The tracks cover only {boxes.covered:,} of {boxes.annotated:,} annotated boxes. Check that "
            "those are of faces, as left, top, width and height in the video's pixels, with frames from 0."
        )
    return found
