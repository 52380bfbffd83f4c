"""A user's own footage."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bench import (
    Clip,
    Crop,
    Dataset,
    Frame,
    InputError,
    OfficialGallery,
    OfficialPairs,
    Sample,
    Use,
    map_threads,
    memo,
    register,
)
from bench.contracts.dataset import Detector, GalleryKind
from bench.errors import some_of
from bench.pictures import copies_within
from bench.progress import progress
from bench.resolver import Resolver

from . import settings
from .face_tracking import main_faces
from .files import footage_digest
from .folder_imageless import imageless_folder
from .folder_index import Place, frame_names, read_tree
from .folder_pairs import listed_clips, paths_under
from .footage import Footage
from .images import image_size, read_image
from .manifest import read_manifest
from .pair_file import read_pairs, with_partner
from .pair_lists import UNNAMED, PairList
from .recordings import looks_of, recordings

_DETECTED_MARGIN = 1.32  # LFW's default, so that dataset@train=lfw works as it is
_LARGEST_READY_CROP = 256
_LEAST_FACE_SHARE = 0.6
_ROLES = ("train", "gallery", "probe")


@register("folder")
class Folder(Dataset):
    """Your own videos, frame folders or stills, as `<person>/<clip>` or listed in a CSV file.

    Args:
        root: The folder of `<person>/<clip>` or `<person>/<scene>/<clip>`; by default `folder` under
            VFBENCH_DATA.
        manifest: Instead of `root`, a CSV file with the columns `path`, `person` and perhaps `scene` and a
            face box.
        detect: Find and track the face. With false, each frame is taken as a ready face crop. By default,
            small images of one size that a face fills are taken so.
        margin: The crop's side over the face box's; by default 1.32. For ready crops it states the margin
            that they have, to be compared with that of dataset@train.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N frames, evenly spread) or `first:N`.
        pairs: A pair list, for `verification`. `root` may then have any layout, and is by default the list's
            own folder.
    """

    def __init__(
        self,
        root: str | None = None,
        manifest: str | None = None,
        detect: bool | None = None,
        margin: settings.Margin | None = None,
        size: settings.Size = 150,
        frame_policy: str = "all",
        pairs: Path | str | None = None,
    ) -> None:
        self.root, self.manifest, self.pairs = root, manifest, pairs
        self.detect = detect
        self._crop = settings.square_crop(margin, size)
        self._policy = settings.FramePolicy.parse(frame_policy)

    @property
    def crop(self) -> Crop:
        if self._crop.margin is None and not self._ready:
            return replace(self._crop, margin=_DETECTED_MARGIN)
        return self._crop

    def samples(self) -> Sequence[Sample]:
        scenes = {sample: group[0].id for group in self._recordings for sample in group}
        return [replace(sample, scene=scenes.get(sample, sample.scene)) for sample in self._listed]

    def clip(self, sample: Sample) -> Clip | None:
        clip = self._whole_clip(self._places[sample.id])
        return clip and self._policy.apply(clip)

    def select(self, clip: Clip) -> Clip:
        return self._policy.apply(clip)

    @property
    def detects(self) -> bool:
        return not self._ready

    def clip_by(self, sample: Sample, detector: Detector | None) -> Clip | None:
        place = self._places[sample.id]
        clip = self._whole_clip(
            place._replace(box=place.box if detector else None), self._footage.by(detector)
        )
        return clip and self._policy.apply(clip)

    def searching(self, change: Callable[[Frame], Frame]) -> Dataset:
        twin = copy.copy(self)
        vars(twin)["_footage"] = self._footage.searching(change)
        return twin

    def listed_samples(self) -> Sequence[Sample]:
        return list(self._listed)

    def official_pairs(self) -> OfficialPairs | None:
        if self.pairs is None:
            return None
        clips, named = self._paired
        blocks = self._pair_list.blocks([sample for sample, _ in clips])
        return OfficialPairs(blocks, range(len(blocks)), str(self.pairs), False, self._pair_list.notes, named)

    def official_galleries(self, kind: GalleryKind) -> Sequence[OfficialGallery] | None:
        splits = self.official_open_sets()
        return splits and [replace(s, train=s.gallery) if kind == "identification" else s for s in splits]

    def official_open_sets(self) -> Sequence[OfficialGallery] | None:
        if not any(place.role for place in self._places.values()):
            return None
        samples = self.samples()
        train, gallery, probes = ([s for s in samples if self._places[s.id].role == role] for role in _ROLES)
        return [OfficialGallery(train, gallery, probes, str(self.manifest), published=False)]

    def without_images(self, paths: Sequence[str]) -> Dataset:
        return imageless_folder(self, paths)

    def with_recordings(self, recordings: Sequence[Sequence[Sample]]) -> Dataset:
        return settings.imageless(self, _recordings=list(map(list, recordings)))

    def origin(self, sample: Sample) -> str:
        path, box, _ = self._places[sample.id]
        return f"{footage_digest(path)} {box}"

    def conditions(self) -> dict[str, str]:
        given = sum(sample.scene != sample.id for sample in self._listed)
        scenes = {0: "told by their look", len(self._listed): "given"}.get(given, "partly given")
        found = {"scenes": scenes, "frame_policy": str(self._policy)}
        if self.pairs is not None or not self.has_images:
            found["scenes"] = scenes.replace("told by their look", "one per clip")
        if self.pairs is not None:
            found |= {"benchmark": Path(self.pairs).name} | ({} if self._paired[1] else UNNAMED)
        if not self.has_images:
            return found
        faces = "ready crops" if self._ready else "Viola-Jones tracks"
        if any(place.box for place in self._places.values()):
            faces = "listed boxes"
        return {"faces": faces, **found}

    def notes(self) -> Sequence[str]:
        groups = sorted(self._recordings, key=len, reverse=True)
        walked = self.pairs is None and self.manifest is None and self.has_images
        lists = sorted(settings.root_path(self.root, "folder").glob("*[pP]air*.*")) if walked else []
        return [
            f"Sets of clips that look like one recording, and count as one scene: {len(groups):,}, such as "
            f"{some_of([sample.id for sample in group], 3)}."
            for group in groups[:1]
        ] + [
            f"{path.name} was not read. To test its pairs, name it with dataset.pairs." for path in lists[:1]
        ]

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = settings.unread(use, pairs=["pairs"])
        if self.manifest is not None:
            idle["root"] = "the manifest's paths are relative to the manifest"
        if self._ready and not use.cross_trained:
            idle["margin"] = (
                "the frames are ready crops, which are used whole (dataset.detect=true cuts them)"
            )
        if not any(place.is_video or not place.path.is_file() for place in self._places.values()):
            idle["frame_policy"] = "every clip is a still"
        return idle

    def _whole_clip(self, place: Place, footage: Footage | None = None) -> Clip | None:
        footage = footage or self._footage
        if place.is_video:
            return footage.video(place.path, place.box)
        if place.path.is_dir():
            return footage.images(place.path, frame_names(place.path), place.box)
        return footage.images(place.path.parent, {0: place.path.name}, place.box)

    @cached_property
    def _footage(self) -> Footage:
        return Footage(self.crop, None if self._ready else self.crop.margin)

    @cached_property
    def _listed(self) -> dict[Sample, Place]:
        """With the scenes that the user gave. A clip that was given none has its own id."""
        if self.manifest is not None:
            return read_manifest(settings.user_path(self.manifest))
        return (
            read_tree(settings.root_folder(self.root, "folder"))
            if self.pairs is None
            else dict(self._paired[0])
        )

    @cached_property
    def _pair_list(self) -> PairList:
        return read_pairs(with_partner(settings.user_path(str(self.pairs))))

    @property
    def _pairs_root(self) -> Path:
        return settings.user_path(self.root or Path(str(self.manifest or self.pairs)).parent)

    @cached_property
    def _paired(self) -> tuple[list[tuple[Sample, Place]], bool]:
        """The clip of each name in the pair list, and whether their people are known."""
        if self.manifest is None:
            return listed_clips(self._pair_list, self._pairs_root, paths_under(self._pairs_root))
        index = Resolver((sample.id, (sample, place)) for sample, place in self._listed.items())
        return index.resolve(self._pair_list.names, "clip", self.manifest, "Add them to it"), True

    @cached_property
    def _places(self) -> dict[str, Place]:
        return {sample.id: place for sample, place in self._listed.items()}

    @cached_property
    def _ready(self) -> bool:
        """Whether the frames are face crops already."""
        if self.detect is not None:
            return not self.detect
        places = self._places.values()
        if any(place.box or place.is_video for place in places):
            return False
        files = [p.path / min(frame_names(p.path).values()) if p.path.is_dir() else p.path for p in places]
        width, height = size = image_size(files[0])
        if not width <= height <= _LARGEST_READY_CROP or any(image_size(file) != size for file in files):
            return False
        sides = main_faces(map(read_image, files[:: -(-len(files) // 15)])).boxes[:, 2]
        return not len(sides) or bool(np.median(sides) > _LEAST_FACE_SHARE * height)

    @cached_property
    def _recordings(self) -> list[list[Sample]]:
        """The sets of clips that were given no scene, and look like one. A copy of a clip is refused."""
        if self.pairs is not None:  # The list says what is compared.
            return []

        def clip_of(place: Place) -> Clip | None:
            # Another detector may find a face where ours does not.
            return self._whole_clip(place) or self._whole_clip(place, self._footage.by(None))

        found = map_threads(clip_of, progress(self._places.values(), "finding faces"))
        clips = {sample: clip for sample, clip in zip(self._listed, found, strict=True) if clip is not None}
        looks, first = looks_of(clips), dict[str, Sample]()
        by_id = {sample.id: sample for sample in clips}
        copies = [(first.setdefault(look.digest, sample), sample) for sample, look in looks.items()]
        for ids in memo(copies_within, {sample.id: clip for sample, clip in clips.items()}):
            a, b = (by_id[name] for name in ids)
            # Frames of one recording can be as alike as copies are.
            if a.person != b.person or (a.scene != b.scene and (a.scene, b.scene) != ids):
                copies.append((a, b))
        if copies := [(a, b) for a, b in dict.fromkeys(copies) if a != b]:
            original, copy = (self._listed[sample].path for sample in copies[0])
            more = f". There are {len(copies) - 1:,} more such copies" * (len(copies) > 1)
            raise InputError(f"{copy}: is a copy of {original}; remove one of them{more}")
        return recordings({sample: look for sample, look in looks.items() if sample.scene == sample.id})
