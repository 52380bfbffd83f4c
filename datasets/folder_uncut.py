"""A manifest that enrols people and lists uncut footage."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from bench import InputError, Sample
from bench.cache import memo
from bench.contracts.surveillance import Uncut
from bench.errors import some_of
from bench.media.files import footage_digest
from bench.media.footage import Footage
from bench.parallel import map_threads

from .annotated.extent import stated_extent
from .annotated.files import Cameras, read_annotations
from .folder_index import Place, numbered_frames
from .manifest import Manifest

HOW = "enrols people with role=gallery, and lists each uncut video with role=probe and no person"


def read_uncut(
    path: Path,
    manifest: Manifest,
    media: Callable[[Sample], Footage],
    annotations: Path | None,
    frame_rate: float | None,
) -> Uncut:
    """All that can be refused without decoding the footage is refused here."""
    gallery, probes, train = (
        [sample for sample, place in manifest.clips.items() if place.role == role]
        for role in ("gallery", "probe", "train")
    )
    if named := [sample for sample in probes if sample.person]:
        raise InputError(
            f"{path}, line {min(manifest.lines[sample.id] for sample in named)}: the probe has a person, and "
            "protocol=surveillance takes uncut footage. Leave the person empty and say who appears in "
            "dataset.annotations, or take protocol=watchlist for clips of one person"
        )
    if not gallery:
        raise InputError(f"{path}: no person is enrolled. List each person's photos with role=gallery")
    footage = {sample.id: media(sample) for sample in probes}
    stated, extents = map_threads(lambda one: memo(stated_extent, one, frame_rate), footage.values()), {}
    for (name, one), extent in zip(footage.items(), stated, strict=True):
        where = f"{path}, line {manifest.lines[name]}"
        if not one.is_continuous:
            raise InputError(f"{where}: {name} must hold two or more frames, all of one size")
        if extent is None:
            raise InputError(
                f"{where}: {name} has no time stamps. Give dataset.frame_rate, in frames a second"
            )
        extents[name] = extent
    _refuse_copies(path, manifest, probes)
    enrolled = {sample.person for sample in gallery}
    listed = read_annotations(annotations, Cameras(path, footage, extents), enrolled) if annotations else None
    return Uncut(gallery, probes, train, str(path), listed, frame_rate)


def uncut_notes(clips: Mapping[Sample, Place]) -> list[str]:
    notes, uneven = [], []
    for sample, place in clips.items():
        numbers = numbered_frames(place.path) if not sample.person and place.is_folder else None
        if numbers and len({later - earlier for earlier, later in pairwise(numbers)}) > 1:
            uneven.append(sample.id)
    if uneven:
        notes.append(
            f"Folders of frames with gaps in their files' numbers: {len(uneven):,} ({some_of(uneven)}). "
            "Their frames are counted and timed by their order, as if none were missing."
        )
    names = {sample.id for sample in clips}
    if given := sum(sample.scene not in names for sample in clips):
        notes.append(
            "Rows of the manifest whose scene is not used, since this protocol does not split clips by "
            f"scene: {given:,}."
        )
    return notes


def _refuse_copies(path: Path, manifest: Manifest, footage: Sequence[Sample]) -> None:
    """A copy would count its hours and its people twice, or match the gallery with itself."""
    others = [sample for sample, place in manifest.clips.items() if sample.person and not place.is_still]
    samples, lines = [*footage, *others], dict[str, int]()
    digests = map_threads(lambda sample: footage_digest(manifest.clips[sample].path), samples)
    for sample, digest in zip(samples, digests, strict=True):
        line = manifest.lines[sample.id]
        if digest in lines:
            raise InputError(f"{path}, line {line}: is a copy of the uncut footage on line {lines[digest]}")
        if not sample.person:
            lines[digest] = line
