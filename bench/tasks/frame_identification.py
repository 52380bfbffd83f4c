"""Identification of single frames: each frame of a probe is matched with each frame of the gallery."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..contracts.registration import register
from ..metrics import Metric
from ..metrics.estimates import Searches
from .base import Outcome
from .identification import RANKS, Identification
from .matching import score_frames

KEPT = Metric("frames_kept_share", "Frames kept", is_rate=False)
RIGHT = Metric("frames_right", "Right", is_rate=False)
WRONG = Metric("frames_wrong", "Wrong", lower_is_better=True, is_rate=False)


@register("frame_identification")
class FrameIdentification(Identification):
    definitions = (*RANKS.values(), KEPT, RIGHT, WRONG)
    searches_people = False
    joins_galleries = False
    method_chooses_rows = True
    run = staticmethod(score_frames)

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        found, frames = super().metrics(outcome), len(outcome.trials.scores)
        right = round((found[RANKS[1].name] or 0) * frames)
        return {**found, RIGHT.name: right, WRONG.name: frames - right}

    def table_metrics(self, main: Metric, means: Mapping[str, float]) -> list[str]:
        return [KEPT.name, RIGHT.name, WRONG.name]

    def published_curve(self, name: str, metrics: Mapping[str, float], roc: object) -> None:
        """Its published figures give rank 1 alone."""

    def per_person(self, outcomes: Sequence[Searches]) -> dict[str, tuple[int, int]]:
        counts = Counter[tuple[str, bool]]()
        for fold in outcomes:
            counts.update(zip(fold.people, (fold.ranks == 1).tolist(), strict=True))
        people = sorted({person for person, _ in counts})
        return {person: (counts[person, True], counts[person, False]) for person in people}

    def split_probe_id(self, probe_id: str) -> tuple[str, int | None]:
        """A frame's id is `clip#frame`. A clip with no face has one row, under its own id."""
        clip, _, frame = probe_id.rpartition("#")
        return (clip, int(frame)) if clip and frame.isdecimal() else (probe_id, None)
