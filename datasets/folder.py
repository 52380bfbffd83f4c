"""A user's own footage."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from bench import Clip, Crop, Dataset, Sample, register

from . import settings
from .folder_index import frame_names, is_video, read_manifest, read_tree
from .footage import Footage

_DETECTED_MARGIN = 1.32  # LFW's default, so that dataset@train=lfw works as it is


@register("folder")
class Folder(Dataset):
    """Your own videos, frame folders or stills, as `<person>/<clip>` or listed in a CSV file.

    Args:
        root: The folder of `<person>/<clip>` or `<person>/<scene>/<clip>`; by default `folder` under
            VFBENCH_DATA.
        manifest: Instead of `root`, a CSV file with the columns `path`, `person` and perhaps `scene`.
        detect: Find and track the face. With false, each frame is taken as a ready face crop.
        margin: The crop's side over the face box's; by default 1.32. With `detect=false` it cuts nothing,
            and states the margin that your crops have.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N frames, evenly spread) or `first:N`.
    """

    def __init__(
        self,
        root: str | None = None,
        manifest: str | None = None,
        detect: bool = True,
        margin: float | None = None,
        size: int = 150,
        frame_policy: str = "all",
    ) -> None:
        self.root, self.manifest = root, manifest
        self.detect = settings.flag("detect", detect)
        if detect and margin is None:
            margin = _DETECTED_MARGIN
        self._crop = settings.square_crop(margin, size, needs_margin=detect)
        self._policy = settings.FramePolicy.parse(frame_policy)
        self._footage = Footage(self._crop, margin if detect else None)

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._paths)

    def clip(self, sample: Sample) -> Clip | None:
        path = self._paths[sample]
        if path.is_dir():
            clip = self._footage.images(path, frame_names(path))
        elif is_video(path):
            clip = self._footage.video(path)
        else:
            clip = self._footage.images(path.parent, {0: path.name})
        return clip and self._policy.apply(clip)

    def conditions(self) -> dict[str, str]:
        given = sum(sample.scene != sample.id for sample in self._paths)
        scenes = {0: "assumed, one per clip", len(self._paths): "given"}.get(given, "partly given")
        faces = "Viola-Jones tracks" if self.detect else "ready crops"
        return {"faces": faces, "scenes": scenes, "frame_policy": str(self._policy)}

    @cached_property
    def _paths(self) -> dict[Sample, Path]:
        if self.manifest is not None:
            return read_manifest(settings.user_path(self.manifest))
        return read_tree(settings.root_folder(self.root, "folder"))
