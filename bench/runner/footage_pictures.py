"""Where the pages of a run on uncut footage get their pictures."""

from collections.abc import Mapping
from typing import cast

from ..contracts.clip import Clip
from ..contracts.protocol import Entry
from ..contracts.surveillance import Recording
from ..media.footage import Footage
from ..plots.footage_pictures import Pictures
from .clips import ClipSet
from .planning import CheckedPlan
from .preparing import Source


def pictures_of(
    recordings: Mapping[str, Recording],
    plan: CheckedPlan,
    source: Source,
    at_hand: Mapping[Entry, ClipSet],
) -> Pictures:
    """`at_hand` are the gallery's clips that have been found already."""
    (fold,) = plan.folds.values()
    footage = {sample.id: sample for entry in fold.probes for sample in entry.samples}
    others = plan.distractors.source
    gallery = {entry.person: (entry, others) for entry in plan.distractors.entries if others}
    gallery |= {entry.person: (entry, source) for entry in fold.references}

    def photo_of(person: str) -> Clip | None:
        entry, its_source = gallery[person]
        clips = at_hand[entry] if entry in at_hand else map(its_source.faces.clip, entry.samples)
        return next(filter(None, clips), None) or its_source.faces.all_frames(entry.samples[0])

    return Pictures(recordings, lambda path: cast(Footage, source.faces.media(footage[path])), photo_of)
