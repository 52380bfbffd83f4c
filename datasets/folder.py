"""A user's own footage."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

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
from bench.faces.duplicates import copies_within
from bench.faces.recordings import looks_of, recordings
from bench.media.files import footage_digest
from bench.media.images import image_size, read_image
from bench.progress import progress
from bench.resolver import Resolver

from . import settings
from .face_tracking import main_faces
from .folder_imageless import imageless_folder
from .folder_index import Place, frame_names, read_tree, unread_files
from .folder_pairs import listed_clips, paths_under, unpaired
from .footage import Footage
from .manifest import Manifest, parse_manifest
from .pair_file import read_pairs, with_partner
from .pair_lists import UNNAMED, PairList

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
        manifest: Instead of `root`, a CSV file with the columns `path`, `person` and perhaps `scene`, `role`,
            `start` and `end`, a face box or five landmarks.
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

    @property
    def has_landmarks(self) -> bool:  # type: ignore[override]
        return self.manifest is not None and next(iter(self._places.values())).landmarks is not None

    @cached_property
    def given_roles(self) -> Mapping[str, str]:
        """`gallery`, `probe`, `train` or `test`, by a sample's id."""
        return {name: place.role for name, place in self._places.items() if place.role}

    def samples(self) -> Sequence[Sample]:
        joined = DisjointSet(sample.scene for sample in self._listed)
        scenes = {sample.id: sample.scene for sample in self._listed}
        for group in self._recordings:
            for sample in group:
                joined.merge(scenes[group[0].id], scenes[sample.id])
        names = {joined[scenes[group[0].id]]: group[0].id for group in self._recordings}
        return [replace(s, scene=names.get(joined[s.scene], s.scene)) for s in self._listed]

    def paths(self, sample: Sample) -> Sequence[str]:
        place, paths = self._places[sample.id], super().paths(sample)
        return [f"{path}/" for path in paths] if place.is_folder and not place.stretch else paths

    def clip(self, sample: Sample) -> Clip | None:
        clip = self._whole_clip(self._places[sample.id])
        return clip and self._policy.apply(clip)

    def select(self, clip: Clip) -> Clip:
        return self._policy.apply(clip)

    @property
    def detects(self) -> bool:
        return not self._ready and not self.has_landmarks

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
        paired = {sample.id for sample, _ in clips}
        notes = list(self._pair_list.notes)
        if self.manifest is not None:
            notes += unpaired("Clips", self._places, paired)
        elif self.has_images:
            notes += unpaired("Images and videos", self._pairable, paired)
        return OfficialPairs(blocks, range(len(blocks)), str(self.pairs), False, notes, named)

    def official_galleries(self, kind: GalleryKind) -> Sequence[OfficialGallery] | None:
        splits = self.official_open_sets()
        return splits and [replace(s, train=s.gallery) if kind == "identification" else s for s in splits]

    def official_open_sets(self) -> Sequence[OfficialGallery] | None:
        if not {"gallery", "probe"} & set(self.given_roles.values()):
            return None
        samples = self.samples()
        train, gallery, probes = ([s for s in samples if self._places[s.id].role == role] for role in _ROLES)
        return [OfficialGallery(train, gallery, probes, str(self.manifest), published=False)]

    def without_images(self, paths: Sequence[str]) -> Dataset:
        return imageless_folder(self, paths)

    def with_recordings(self, recordings: Sequence[Sequence[Sample]]) -> Dataset:
        return settings.imageless(self, _recordings=list(map(list, recordings)))

    def origin(self, sample: Sample) -> str:
        place = self._places[sample.id]
        marks = [str(mark) for mark in (place.stretch, place.landmarks) if mark]
        return " ".join([footage_digest(place.path), str(place.box), *marks])

    def conditions(self) -> dict[str, str]:
        given = sum(map(self._has_given_scene, self._listed))
        scenes = {0: "told by their look", len(self._listed): "given"}.get(given, "partly given")
        found = {"scenes": scenes, "frame_policy": str(self._policy)}
        if self.pairs is not None or not self.has_images:
            told = "told by their features" if self._recordings else "one per clip"
            found["scenes"] = scenes.replace("told by their look", told)
        if self.pairs is not None:
            found |= {"benchmark": Path(self.pairs).name} | ({} if self._paired[1] else UNNAMED)
        if not self.has_images:
            return found
        faces = "ready crops" if self._ready else "Viola-Jones tracks"
        if any(place.box for place in self._places.values()):
            faces = "listed boxes"
        if self.has_landmarks:
            faces = "listed landmarks" if faces == "Viola-Jones tracks" else f"{faces} and listed landmarks"
        return {"faces": faces, **found}

    def notes(self) -> Sequence[str]:
        notes = []
        if groups := sorted(self._recordings, key=len, reverse=True):
            notes.append(
                f"Sets of clips that look like one recording, and count as one scene: {len(groups):,}, such "
                f"as {some_of([sample.id for sample in groups[0]], 3)}."
            )
        if count := sum(sample.person == "NA" for sample in self._listed):
            notes.append(f"NA is taken as one person's name, and not as a missing one. Clips: {count:,}.")
        if self.manifest is not None:
            notes += self._manifest.notes
        return notes + self._unread_files() if self.has_images else notes

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = settings.unread(use, pairs=["pairs"])
        if self.manifest is not None:
            idle["root"] = "the manifest's paths are relative to the manifest"
        if self._ready and not use.cross_trained:
            idle["margin"] = (
                "the frames are ready crops, which are used whole (dataset.detect=true cuts them)"
            )
        if all(place.is_still and place.path.is_file() for place in self._places.values()):
            idle["frame_policy"] = "every clip is a still"
        return idle

    def _unread_files(self) -> list[str]:
        folders = {place.path for place in self._places.values() if place.is_folder}
        if self.manifest is not None:
            return unread_files(settings.user_path(self.manifest).parent, folders)
        if self.pairs is not None:
            root, lists = self._pairs_root, with_partner(settings.user_path(str(self.pairs)))
            return unread_files(root, [root, *(root / p for p in self._pairable if p.endswith("/"))], lists)
        root = settings.root_path(self.root, "folder")
        for place in self._places.values():
            folders.update(root / parent for parent in place.path.relative_to(root).parents)
        notes = unread_files(root, folders)
        if pairs := min(root.glob("*[pP]air*.*"), default=None):
            notes.append(f"{pairs.name} was not read. To test its pairs, name it with dataset.pairs.")
        return notes

    def _has_given_scene(self, sample: Sample) -> bool:
        return sample.scene not in self._places

    def _whole_clip(self, place: Place, footage: Footage | None = None) -> Clip | None:
        footage = footage or self._footage
        if place.landmarks:
            return footage.marked(place.path, place.landmarks, place.box)
        if place.is_video:
            return footage.video(place.path, place.box, place.stretch)
        if place.path.is_dir():
            return footage.images(place.path, frame_names(place.path), place.box, place.stretch)
        return footage.images(place.path.parent, {0: place.path.name}, place.box)

    @cached_property
    def _footage(self) -> Footage:
        return Footage(self.crop, None if self._ready else self.crop.margin)

    @cached_property
    def _listed(self) -> dict[Sample, Place]:
        """With the scenes that the user gave. A clip that was given none has a clip's id, mostly its own."""
        if self.manifest is not None:
            return self._manifest.clips
        return (
            read_tree(settings.root_folder(self.root, "folder"))
            if self.pairs is None
            else dict(self._paired[0])
        )

    @cached_property
    def _manifest(self) -> Manifest:
        return parse_manifest(settings.user_path(str(self.manifest)), on_disk=self.has_images)

    @cached_property
    def _pairable(self) -> list[str]:
        return list(paths_under(self._pairs_root))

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
            return listed_clips(self._pair_list, self._pairs_root, self._pairable)
        index = Resolver((path, clip) for clip in self._listed.items() for path in self.paths(clip[0]))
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
        if any(place.face or place.is_video for place in places):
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
            if a.person != b.person or (a.scene != b.scene and any(map(self._has_given_scene, (a, b)))):
                copies.append((a, b))
        stretches = {sample for sample, place in self._listed.items() if place.stretch}
        # A person who sits still looks the same in every stretch of a video.
        copies = [(a, b) for a, b in dict.fromkeys(copies) if a != b]
        if copies := [(a, b) for a, b in copies if a.scene != b.scene or not {a, b} <= stretches]:
            original, copy = (
                f"{place.path}@{place.stretch}" if place.stretch else place.path
                for place in (self._listed[sample] for sample in copies[0])
            )
            more = f". There are {len(copies) - 1:,} more such copies" if len(copies) > 1 else ""
            raise InputError(f"{copy}: is a copy of {original}; remove one of them{more}")
        return recordings({s: look for s, look in looks.items() if not self._has_given_scene(s)}, stretches)
