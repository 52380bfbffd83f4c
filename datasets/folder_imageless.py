"""A user's own clips, known only by the paths in a file of features."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bench import Dataset, InputError, Sample
from bench.media.files import natural
from bench.suffixes import VIDEO_SUFFIXES

from . import settings
from .folder_index import Place
from .folder_pairs import listed_clips
from .manifest import read_manifest

if TYPE_CHECKING:
    from .folder import Folder


def imageless_folder(folder: Folder, paths: Sequence[str]) -> Dataset:
    """If the folder's images are not on disk, a copy that takes these paths for them."""
    if folder.pairs is not None and folder.manifest is None:
        if any((folder._pairs_root / top).exists() for top in {path.split("/")[0] for path in paths}):
            return folder
        known = {*paths, *(path.rpartition("/")[0] for path in paths)} - {""}
        paired = listed_clips(folder._pair_list, folder._pairs_root, sorted(known))
        return settings.imageless(folder, _paired=paired, _ready=True)
    if folder.manifest is not None:
        listed = read_manifest(settings.user_path(folder.manifest), on_disk=False)
        absent = not any(place.path.exists() for place in listed.values())
    else:
        listed, absent = tree_of(paths), not settings.has_any(folder.root, "folder", paths)
    if not absent:
        return folder
    return settings.imageless(folder, _listed=listed, _ready=True)


def tree_of(paths: Iterable[str]) -> dict[Sample, Place]:
    """What `read_tree` would find if these files were on disk."""
    clips = {}
    for path in sorted(paths, key=natural):
        parts = path.split("/")
        if len(parts) < 2:
            raise InputError(f"{path}: names no person's folder; the layout is <person>/<clip>")
        is_video = path.lower().endswith(tuple(VIDEO_SUFFIXES)) and Place(Path(path)).is_video
        name = path if len(parts) == 2 or is_video else "/".join(parts[:-1])
        if name.count("/") > 2:
            raise InputError(
                f"{path}: nested deeper than <person>/<scene>/<clip>. The paths of the features must start "
                "at the people's folders, or all in one folder that holds those"
            )
        clips[name] = parts
    return {Sample(name, parts[0], "/".join(parts[:2])): Place(Path(name)) for name, parts in clips.items()}
