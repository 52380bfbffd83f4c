"""A user's own footage."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import (
    Crop,
    Dataset,
    InputError,
    MediaDataset,
    OfficialGallery,
    OfficialPairs,
    Sample,
    Use,
    register,
)
from bench.contracts.dataset import GalleryKind
from bench.contracts.surveillance import Uncut
from bench.disjoint import DisjointSet
from bench.errors import some_of
from bench.faces.ready_crops import are_crops
from bench.media.files import footage_digest
from bench.media.footage import Footage, Images, Video
from bench.resolver import Resolver

from . import settings
from .folder_imageless import imageless_folder
from .folder_index import Place, frame_names, numbered_frames, read_tree, unread_files
from .folder_pairs import listed_clips, paths_under, unpaired
from .folder_uncut import HOW, read_uncut, uncut_notes
from .manifest import Manifest, parse_manifest
from .pair_file import read_pairs, with_partner
from .pair_lists import UNNAMED, PairList

_DETECTED_MARGIN = 1.32  # LFW's default, so that dataset@train=lfw works as it is
_ROLES = ("train", "gallery", "probe")


@register("folder")
class Folder(MediaDataset):
    """Your own videos, frame folders or stills, as `<person>/<clip>` or listed in a CSV file.

    Args:
        root: The folder of `<person>/<clip>` or `<person>/<scene>/<clip>`; by default `folder` under
            VFBENCH_DATA.
        manifest: Instead of `root`, a CSV file with the columns `path`, `person` and perhaps `scene`, `role`,
            `start` and `end`, a face box or five landmarks.
        detect: Find and track the face. With false, each frame is taken as a ready face crop. By default,
            images of one shape that a face fills are taken so.
        margin: The crop's side over the face box's; by default 1.32. For ready crops it states the margin
            that they have, to be compared with that of dataset@train.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`). `auto` is `all`, and
            `spread:8` under surveillance.
        pairs: A pair list, for `verification`. `root` may then have any layout, and is by default the list's
            own folder.
        annotations: For `surveillance`, who appears in the uncut footage: a CSV file of boxes or of times,
            MOTChallenge's gt.txt, CVAT's XML, or a folder of such files.
        frame_rate: For `surveillance`, the frames a second of footage that has no time stamps.
    """

    def __init__(
        self,
        root: str | None = None,
        manifest: str | None = None,
        detect: bool | None = None,
        margin: settings.Margin | None = None,
        size: settings.Size = 150,
        frame_policy: str = "auto",
        pairs: Path | str | None = None,
        annotations: Path | str | None = None,
        frame_rate: settings.FrameRate | None = None,
    ) -> None:
        self.root, self.manifest, self.pairs = root, manifest, pairs
        self.detect, self.annotations, self.frame_rate = detect, annotations, frame_rate
        self._crop = settings.square_crop(margin, size)
        super().__init__(frame_policy)

    @property
    def crop(self) -> Crop:
        if self._crop.margin is None and not self._ready:
            return replace(self._crop, margin=_DETECTED_MARGIN)
        return self._crop

    @property
    def has_landmarks(self) -> bool:  # type: ignore[override]
        return self.manifest is not None and all(place.landmarks for place in self._places.values())

    @property
    def has_unlisted_faces(self) -> bool:  # type: ignore[override]
        return not self._ready and not self.has_landmarks

    @property
    def has_crops(self) -> bool:  # type: ignore[override]
        return self._ready

    @property
    def has_videos(self) -> bool:  # type: ignore[override]
        return not all(place.is_still for place in self._places.values())

    @property
    def needs_recordings(self) -> bool:  # type: ignore[override]
        # A pair list says itself what is compared, and so does a manifest with uncut footage.
        is_listed = self.pairs is not None or self.annotations is not None or self._footage
        return not is_listed and "recordings" not in vars(self)

    @cached_property
    def given_roles(self) -> Mapping[str, str]:
        """`gallery`, `probe`, `train` or `test`, by a sample's id."""
        return {name: place.role for name, place in self._places.items() if place.role}

    def samples(self) -> Sequence[Sample]:
        joined = DisjointSet(sample.scene for sample in self._listed)
        scenes = {sample.id: sample.scene for sample in self._listed}
        for group in self.recordings:
            for sample in group:
                joined.merge(scenes[group[0].id], scenes[sample.id])
        names = {joined[scenes[group[0].id]]: group[0].id for group in self.recordings}
        names |= {joined[s.scene]: s.scene for s in self._listed if self._has_given_scene(s)}
        return [replace(s, scene=names.get(joined[s.scene], s.scene)) for s in self._listed]

    def listed_samples(self) -> Sequence[Sample]:
        return list(self._listed)

    def paths(self, sample: Sample) -> Sequence[str]:
        place, paths = self._places[sample.id], list(super().paths(sample))
        # What a manifest finds above its own folder, other lists may name from there.
        if (from_above := re.sub(r"^(\.\./)+", "", sample.id)) not in self._places:
            paths.append(from_above)
        return [f"{path}/" for path in paths] if place.is_folder and not place.stretch else paths

    def media(self, sample: Sample) -> Footage:
        place = self._places[sample.id]
        if self._ready and place.box:
            raise InputError(
                f"{place.path}: has a face box, but dataset.detect=false takes whole frames; drop one of them"
            )
        given: dict[str, Any] = {"path": place.path, "stretch": place.stretch, "is_crop": self._ready}
        given |= {"box": place.face, "landmarks": place.landmarks, "frame_rate": self.frame_rate}
        if place.is_video:
            return Video(**given)
        if place.stretch and numbered_frames(place.path) is None:
            raise InputError(
                f"{place.stretch.where}: start_frame and end_frame need frames whose names differ in their "
                f"last number alone, and those in {place.path.name} do not. Rename them"
            )
        return Images(**given, names=frame_names(place.path) if place.path.is_dir() else {})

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

    def uncut(self) -> Uncut | None:
        return self._uncut

    def without_images(self, paths: Sequence[str]) -> Dataset:
        return imageless_folder(self, paths)

    def origin(self, sample: Sample) -> str:
        place = self._places[sample.id]
        marks = [str(mark) for mark in (place.stretch, place.landmarks) if mark]
        # Saved runs share a leaderboard by this text, so it must never change.
        box = place.box and "Box(x={}, y={}, side={})".format(*place.box)
        return " ".join([footage_digest(place.path), str(box), *marks])

    def conditions(self) -> dict[str, str]:
        given = sum(map(self._has_given_scene, self._listed))
        scenes = {0: "told by their look", len(self._listed): "given"}.get(given, "partly given")
        found = {"scenes": scenes, "frame_policy": str(self.policy)}
        if self._footage:
            del found["scenes"]
        elif self.pairs is not None or not self.has_images:
            told = "told by their features" if self.recordings else "one per clip"
            found["scenes"] = scenes.replace("told by their look", told)
        if self.pairs is not None:
            found |= {"benchmark": Path(self.pairs).name} | ({} if self._paired[1] else UNNAMED)
        if not self.has_images:
            return found
        faces = "ready crops" if self._ready else "tracks"
        if any(place.box for place in self._places.values()):
            faces = "listed boxes"
        if any(place.landmarks for place in self._places.values()):
            faces = "listed landmarks" if faces == "tracks" else f"{faces} and listed landmarks"
        if self._footage and faces != "tracks":
            faces = f"tracks, and {faces} for enrolment"
        return {"faces": faces, **found}

    def notes(self) -> Sequence[str]:
        notes = uncut_notes(self._listed) if self._footage else []
        if groups := sorted(self.recordings, key=len, reverse=True):
            notes.append(
                f"Sets of clips that look like one recording, and count as one scene: {len(groups):,}, such "
                f"as {some_of([sample.id for sample in groups[0]], 3)}."
            )
        is_guessed = self.has_images and self.pairs is None and not self._footage
        given = sum(map(self._has_given_scene, self._listed))
        if is_guessed and self.has_videos and given < len(self._listed):
            lack = "Some clips were given no scene" if given else "No scenes were given"
            notes.append(
                f"{lack}, so vfbench guessed from the pictures which clips come from one recording, and may "
                "have missed some. Two clips of one recording make too easy a pair, so give such clips the "
                "same scene."
            )
        if count := sum(sample.person == "NA" for sample in self._listed):
            notes.append(
                f"NA is read as a person's name, not as a missing value. Clips with that name: {count:,}."
            )
        if self.manifest is not None:
            notes += self._manifest.notes
        return notes + self._unread_files() if self.has_images else notes

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = settings.unread(use, pairs=["pairs"])
        if use.lists != "surveillance":
            idle |= dict.fromkeys(("annotations", "frame_rate"), "it applies to protocol=surveillance")
        if self.manifest is not None:
            idle["root"] = "the manifest's paths are relative to the manifest"
        if self._ready and not use.cross_trained:
            idle["margin"] = (
                "the frames are already cropped faces, which are used whole (dataset.detect=true cuts them)"
            )
        if all(place.is_still and place.path.is_file() for place in self._places.values()):
            idle["frame_policy"] = "every clip is a still"
        return idle

    @cached_property
    def _footage(self) -> list[Sample]:
        """The uncut videos and folders of frames."""
        return [] if self.manifest is None else [sample for sample in self._listed if not sample.person]

    @cached_property
    def _uncut(self) -> Uncut | None:
        if self.manifest is None or "probe" not in self.given_roles.values():
            if self.annotations is not None:
                raise InputError(f"dataset.annotations needs a dataset.manifest that {HOW}")
            return None
        annotations = None if self.annotations is None else settings.user_path(self.annotations)
        manifest = settings.user_path(self.manifest)
        return read_uncut(manifest, self._manifest, self.media, annotations, self.frame_rate)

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
        if self._footage and self.detect is False:
            raise InputError(
                "dataset.detect=false takes whole frames, and the faces in uncut footage have to be found. "
                "Leave it out: those in the enrolment photos are then cut in the same way"
            )
        if self.detect is not None or self._footage:
            return self.detect is False
        places = self._places.values()
        if any(place.face or place.is_video for place in places):
            return False
        return are_crops(
            [p.path / min(frame_names(p.path).values()) if p.path.is_dir() else p.path for p in places]
        )
