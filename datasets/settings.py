"""The settings that the adapters share."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field

from bench import Crop, InputError, Use
from bench.paths import user_path as user_path

D = TypeVar("D")
Margin = Annotated[float, Field(ge=0.2, le=4)]
FrameRate = Annotated[float, Field(ge=0.01, le=10_000)]
Size = Annotated[int, Field(ge=8, le=1024)]


def square_crop(margin: float | None, size: int) -> Crop:
    return Crop(None if margin is None else float(margin), int(size), int(size))


def root_path(root: str | Path | None, default: str) -> Path:
    """`root`, or the folder `default` under VFBENCH_DATA. It need not exist."""
    if root is not None:
        return user_path(root)
    if not os.environ.get("VFBENCH_DATA"):
        raise InputError(
            f"dataset.root is not set: give the folder of the {default} data (train.root for a training "
            f"set), or set VFBENCH_DATA to the folder that holds {default}/"
        )
    return user_path(os.environ["VFBENCH_DATA"]) / default


def root_folder(root: str | Path | None, default: str) -> Path:
    """Like `root_path`, for a folder that must exist."""
    path = root_path(root, default)
    if not path.is_dir():
        hint = " (it is the default under VFBENCH_DATA: set dataset.root)" if root is None else ""
        raise InputError(f"{path}: the root of the {default} data is not a folder{hint}")
    return path


def extent(found: int, whole_set: int) -> str:
    """The condition that tells a part of a published data set from the whole."""
    return "whole" if found == whole_set else f"{found:,} of {whole_set:,} clips"


def unread(use: Use, pairs: Sequence[str] = (), open_sets: Sequence[str] = ()) -> dict[str, str]:
    """For `idle_settings`: those that belong to lists which the run does not read."""
    idle = dict.fromkeys(
        () if use.lists == "pairs" else pairs, "it applies to the listed pairs, and this run uses none"
    )
    reason = "it applies to the listed trials of protocol=all_pairs and protocol=watchlist"
    return idle | ({} if use.lists in ("all_pairs", "watchlist") else dict.fromkeys(open_sets, reason))


def has_any(root: str | Path | None, default: str, paths: Sequence[str], inside: str = "") -> bool:
    """Whether the first folder of any of these relative paths is on disk."""
    if root is None and not os.environ.get("VFBENCH_DATA"):
        return False
    folder = root_path(root, default) / inside
    return any((folder / top).exists() for top in {path.split("/")[0] for path in paths})


def imageless(dataset: D, **known: object) -> D:
    """A copy of the data set that takes `known` for what it would have found on disk."""
    other = copy.copy(dataset)
    vars(other).update(known, has_images=False)
    return other
