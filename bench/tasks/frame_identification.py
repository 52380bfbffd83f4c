"""Identification of single frames: each frame of a probe is matched with each frame of the gallery."""

from collections.abc import Mapping

from ..contracts.registration import register
from ..metrics import Metric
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
    run = staticmethod(score_frames)

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        found, frames = super().metrics(outcome), len(outcome.trials.scores)
        right = round((found[RANKS[1].name] or 0) * frames)
        return {**found, RIGHT.name: right, WRONG.name: frames - right}
