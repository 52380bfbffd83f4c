"""Scores in NumPy's and MATLAB's files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, reading, some_of
from .score_columns import roles_of

SUFFIXES = (".npy", ".npz", ".mat")
_MAX_BYTES = 2**32


class ScoreArrays(NamedTuple):
    scores: NDArray[np.floating]
    labels: NDArray[np.bool_] | None
    folds: NDArray[np.int64] | None
    unread: list[str]


def read_arrays(path: Path) -> ScoreArrays:
    with reading(path):
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: an array of scores may have 4 GB at most")
        arrays = _matlab(path) if path.suffix.lower() == ".mat" else _numpy(path)
    names = list(arrays)
    roles = {"score": 0} if len(names) == 1 else roles_of(names, str(path))
    if "score" not in roles or roles.keys() - {"score", "label", "fold"}:
        raise InputError(
            f"{path}: it holds {some_of(names) or 'nothing'}. Save arrays named scores and labels or, "
            "to name the pairs, a CSV file"
        )
    found = {role: np.asarray(arrays[names[at]]).squeeze() for role, at in roles.items()}
    scores, labels, folds = found["score"], found.get("label"), found.get("fold")
    for role, values in found.items():
        kinds = "fiub" if role == "label" else "fiu"
        if values.ndim != 1 or values.dtype.kind not in kinds or values.shape != scores.shape:
            raise InputError(
                f"{path}: it must hold one {role} a pair, and has {values.shape} of {values.dtype}. "
                "Save flat arrays of one length, as in np.savez(FILE, scores=scores, labels=labels)"
            )
    if labels is not None and not any(np.isin(labels, (1, impostor)).all() for impostor in (0, -1)):
        raise InputError(f"{path}: its labels must be 1 or 0")
    if folds is not None and not ((folds >= 0) & (folds < 2**31) & (folds == folds.round())).all():
        raise InputError(f"{path}: its folds must be whole numbers")
    return ScoreArrays(
        scores.astype(np.float32 if scores.dtype == np.float32 else np.float64),
        None if labels is None else labels == 1,
        None if folds is None else folds.astype(np.int64),
        [name for at, name in enumerate(names) if at not in roles.values()],
    )


def _numpy(path: Path) -> dict[str, Any]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"scores": loaded}
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > _MAX_BYTES:
                raise InputError(f"{path}: an array of scores may have 4 GB at most")
            return dict(loaded)
    except Exception as error:  # NumPy fails in many ways, and its messages advise what is not safe.
        if isinstance(error, InputError | OSError | MemoryError):
            raise
        raise InputError(
            f"{path}: it is damaged, or holds Python objects such as a dict. Save plain arrays of numbers, "
            "as in np.savez(FILE, scores=scores, labels=labels)"
        ) from None


def _matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import

    with path.open("rb") as file:
        try:
            return {name: value for name, value in loadmat(file).items() if not name.startswith("__")}
        except Exception:  # SciPy fails in many ways on a damaged file
            raise InputError(
                f"{path}: it is damaged, or in MATLAB's format 7.3, which cannot be read. Save it with the "
                "option -v7"
            ) from None
