"""Giving scenes to the clips of a user's own footage, and refusing copies among them."""

from collections.abc import Mapping

from ..cache import memo
from ..contracts.clip import Clip
from ..contracts.dataset import Sample
from ..errors import InputError
from ..media.footage import Footage
from .duplicates import copies_within
from .guessed_scenes import with_given_scenes
from .recordings import Look, recordings


def recordings_among(
    footage: Mapping[Sample, Footage], looks: Mapping[Sample, Look], clips: Mapping[Sample, Clip]
) -> list[list[Sample]]:
    """The sets of samples that look like one scene. Of the `clips`, which show a face, a copy is refused."""
    first: dict[str, Sample] = {}
    by_id = {sample.id: sample for sample in footage}
    given = with_given_scenes(footage)
    stretches = {sample for sample in footage if footage[sample].stretch}
    copies = [(first.setdefault(looks[sample].digest, sample), sample) for sample in clips]
    for ids in memo(copies_within, {sample.id: clip for sample, clip in clips.items()}):
        a, b = (by_id[name] for name in ids)
        # Frames of one recording can be as alike as copies are.
        if a.person != b.person or (a.scene != b.scene and {a, b} & given):
            copies.append((a, b))
    # A person who sits still looks the same in every stretch of a video.
    copies = [(a, b) for a, b in dict.fromkeys(copies) if a != b]
    copies = [(a, b) for a, b in copies if a.scene != b.scene or not {a, b} <= stretches]
    if copies:
        original, copy = (footage[sample] for sample in copies[0])
        more = f". There are {len(copies) - 1:,} more such copies" if len(copies) > 1 else ""
        raise InputError(f"{copy}: is a copy of {original}; remove one of them{more}")
    return recordings(looks, given, stretches)
