"""The MATLAB files of BLUFR and REP-YTF: ten trials, each with training, gallery and probe samples."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench import InputError, OfficialGallery, Sample
from bench.lists import read_mat
from bench.resolver import Resolver

from . import settings

_ROLES = ("trainIndex", "testIndex", "galIndex", "probIndex")
_PUBLISHED = {"26682b71fbaab804": "BLUFR", "4ab5fa774f81b8ff": "REP-YTF"}
_RATE = 0.01


def trials_file(name: str, root: Path) -> Path:
    """A path, or the name of a file in the data set's folder."""
    places = (settings.user_path(name), root / name, root / "config" / name, root / "meta_data" / name)
    if path := next((path for path in places if path.is_file()), None):
        return path
    raise InputError(
        f"dataset.trials={name}: there is no such file, here or in {root}. It is a separate download"
    )


def read_trials(
    path: Path, samples: Sequence[Sample], folder: Path, noun: str, column: int = 0, stills: bool = False
) -> tuple[list[OfficialGallery], str]:
    """The trials, and the benchmark's name. `column` chooses the gallery, and `stills` enrols frames."""
    key = f"{noun}List"
    wanted = [key, *_ROLES]
    if stills:
        wanted.append("imgGalleryList")
    variables = read_mat(path, *wanted)
    try:
        names = _texts(variables[key])
        tables = [
            [[cell.ravel().astype(np.int64) - 1 for cell in row] for row in variables[role]]
            for role in _ROLES
        ]
        trials = list(zip(*tables, strict=True))
        chosen = [
            (train[0], test[0], gallery[column], probes[column]) for train, test, gallery, probes in trials
        ]
        frames = [
            int(re.findall(r"([0-9]+)\.\w+$", name)[0])
            for name in _texts(variables.get("imgGalleryList", ()))
        ]
        if not chosen or any(
            indices.min() < 0 or indices.max() >= len(names) for trial in chosen for indices in trial
        ):
            raise IndexError("an index is not in the list")
        still_of = dict(zip(names, frames, strict=True)) if stills else {}
    except (ValueError, IndexError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: its trials are not cell arrays of indices into {key} ({error})") from None
    content = names, [[[cell.tolist() for cell in role] for role in trial] for trial in trials]
    benchmark = _PUBLISHED.get(hashlib.sha256(ascii(content).encode()).hexdigest()[:16], "")
    index = Resolver((sample.id, sample) for sample in samples)
    found = index.resolve(dict.fromkeys(names, str(path)), noun, folder, "These trials need the whole set")
    splits = [
        OfficialGallery(
            [found[i] for i in train],
            [found[i] for i in gallery],
            [found[i] for i in probes],
            source=str(path),
            published=bool(benchmark),
            rate=_RATE,
            all_pairs=set(test) == {*gallery, *probes},
            stills={found[i].id: still_of[names[i]] for i in gallery if stills},
        )
        for train, test, gallery, probes in chosen
    ]
    return splits, benchmark or path.name


def _texts(cells: Any) -> list[str]:
    return [str(cell.item()).replace("\\", "/") for cell in np.ravel(cells)]
