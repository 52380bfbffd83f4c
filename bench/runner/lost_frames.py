"""Counting the frames in which no face was found, so that a detector gains nothing by losing hard ones."""

from dataclasses import replace

import numpy as np

from ..contracts.clip import whole_of
from ..contracts.protocol import Fold
from ..contracts.scores import FoldScores
from .clips import Clips
from .fold import RawScores
from .labels import labelled

Figures = dict[str, float]


def lost_share(clips: Clips) -> tuple[int, float]:
    """How many of these clips' frames show no face, and what share of all that is."""
    lost = sum(map(len, clips.frames_without_face.values()))
    return lost, lost / max(1, lost + sum(len(whole_of(clip)) for clip in clips.acquired().values()))


def with_lost_frames(
    trials: FoldScores, fold: Fold, raw: RawScores, clips: Clips
) -> tuple[FoldScores, Figures]:
    """Where each frame of a probe is a trial: with a trial that has no score for each lost frame.

    A method that keeps only some of the frames that it gets is charged with the same share of the lost ones.
    """
    if raw.rows is None:
        return trials, raw.figures
    frames, owed = [], 0.0
    for probe in fold.probes:
        numbers, due = clips.lost_frames(probe)
        # Fractions are carried to the next probe, or a policy of few frames would round every loss away.
        count = min(max(round(owed + due), 0), len(numbers))
        owed += due - count
        numbers = [numbers[i * len(numbers) // count] for i in range(count)]
        if not clips.of(probe):  # It has one trial already.
            numbers = numbers[1:]
        frames += [replace(probe, id=f"{probe.id}#{number}") for number in numbers]
    if not frames:
        return trials, raw.figures
    total = raw.figures.get("frames_total", len(raw.scores))
    count = round(len(frames) * len(raw.scores) / total)
    charged = [frames[i] for i in np.linspace(0, len(frames), count, endpoint=False).astype(int)]
    blank = np.full((count, len(fold.references)), np.nan, raw.scores.dtype)
    misses = labelled(trials.fold, replace(fold, probes=charged), blank)
    trials = replace(
        trials,
        probe_ids=[*trials.probe_ids, *misses.probe_ids],
        probe_people=[*trials.probe_people, *misses.probe_people],
        scores=np.vstack([trials.scores, blank]),
        labels=np.vstack([trials.labels, misses.labels]),
    )
    total += len(frames)
    return trials, raw.figures | {"frames_total": total, "frames_kept_share": len(trials.scores) / total}
