"""Reading a file of features: NumPy's, MATLAB's or a table of text."""

import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import reading, some_of
from bench.result_files.score_files import mapped

from .feature_csv import read_csv

Arrays = dict[str, NDArray[Any]]

_NAMES = ("paths", "features", "confidences", "mirror_features", "media", "passed_over")
_VECTORS = ("features", "mirror_features")
_SAVE = "np.savez('features.npz', paths=np.array(paths, dtype=str), features=np.array(vectors, dtype=float))"
_OTHER_FORMS = {
    b"\x80": "a file of Python objects, which could run code when read",
    b"\x89HDF": "an HDF5 file",
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x1f\x8b": "compressed with gzip",
}
_OTHER_ARCHIVES = {"data.pkl": "a PyTorch file", "workbook.xml": "an Excel workbook"}
_SMALLEST_MAPPED = 10**8


@dataclass(frozen=True)
class FeatureArrays:
    vectors: NDArray[Any]
    paths: list[str] | None
    confidences: NDArray[Any] | None
    unread: list[str]
    """The file's other arrays, columns or lines."""
    mirrored: NDArray[Any] | None = None
    media: NDArray[Any] | None = None
    passed_over: Sequence[str] = ()
    """The paths of frames that show a face, but that a frame policy did not choose. They need no row."""


def read_features(path: Path) -> FeatureArrays:
    with reading(path):
        arrays, unread = _read(path)
    if "features" not in arrays:
        found = some_of([*arrays, *unread]) or "nothing"
        raise InputError(f"{path}: it needs `paths` and `features`, and has {found}")
    vectors, paths, confidences = arrays["features"], arrays.get("paths"), arrays.get("confidences")
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiu":
        raise InputError(f"{path}: features must be n × d numbers, not {vectors.shape} of {vectors.dtype}")
    mirrored = arrays.get("mirror_features")
    if mirrored is not None and (mirrored.shape != vectors.shape or mirrored.dtype.kind not in "fiu"):
        raise InputError(
            f"{path}: `mirror_features` must be numbers in the shape of `features`, {vectors.shape}, "
            f"and is {mirrored.shape} of {mirrored.dtype}"
        )
    by_row = ("paths", "US", "text"), ("confidences", "fiu", "a number"), ("media", "fiu", "a number")
    for name, kinds, entry in by_row:
        if name in arrays and (
            arrays[name].shape != vectors.shape[:1] or arrays[name].dtype.kind not in kinds
        ):
            raise InputError(
                f"{path}: `{name}` must have one entry for each of the {len(vectors):,} rows, as {entry}, "
                f"and is {arrays[name].shape} of {arrays[name].dtype}"
            )
    if confidences is not None and not ((confidences >= 0) & (confidences <= 1)).all():
        raise InputError(f"{path}: `confidences` must lie from 0 to 1")
    media = np.unique(arrays["media"], return_inverse=True)[1] if "media" in arrays else None
    passed_over = arrays.get("passed_over", np.empty(0, str)).ravel()
    if passed_over.size and (passed_over.dtype.kind not in "US" or paths is None):
        raise InputError(f"{path}: `passed_over` must hold text, and needs `paths` beside it")
    names = None if paths is None else _texts(paths)
    return FeatureArrays(vectors, names, confidences, unread, mirrored, media, _texts(passed_over))


def _texts(paths: NDArray[Any]) -> list[str]:
    texts = (path.decode(errors="replace") if isinstance(path, bytes) else path for path in paths.tolist())
    return [unicodedata.normalize("NFC", text) for text in texts]


def _read(path: Path) -> tuple[Arrays, list[str]]:
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith((b"\x93NUMPY", b"PK")):
        try:
            return _read_npz(path) if start.startswith(b"PK") else _read_npy(path)
        except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: it is not a complete .npz or .npy file: {error}") from None
    if start.startswith(b"MATLAB 7.3"):
        raise InputError(
            f"{path}: MATLAB's version 7.3 files cannot be read. "
            "Use save('features.mat', 'paths', 'features', '-v7')"
        )
    if start.startswith(b"MATLAB"):
        return _read_mat(path)
    if form := next((form for magic, form in _OTHER_FORMS.items() if start.startswith(magic)), None):
        raise _other_form(path, f"it is {form}")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_csv(path)
    if not start:
        raise InputError(f"{path}: it is empty")
    if path.suffix.lower() in (".npz", ".npy", ".mat"):
        raise _other_form(path, f"it does not start as a {path.suffix} file does")
    raise _other_form(path, f"it is a {path.suffix or 'plain'} file")


def _other_form(path: Path, what: str) -> InputError:
    return InputError(f"{path}: {what}. Save `paths` and `features` as .npz, .mat or .csv instead: {_SAVE}")


def _holds_objects(file: Any) -> bool:
    """From the header of an .npy file alone."""
    first = np.lib.format.read_magic(file) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return bool(header(file, max_header_size=2**32)[2].hasobject)


def _read_npy(path: Path) -> tuple[Arrays, list[str]]:
    with path.open("rb") as file:
        if _holds_objects(file):
            raise _other_form(path, "it holds Python objects, such as a dict, and not numbers")
    return {"features": np.lib.format.open_memmap(path, "r", max_header_size=2**32)}, []


def _read_npz(path: Path) -> tuple[Arrays, list[str]]:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        for name in members:
            if form := _OTHER_ARCHIVES.get(name.rpartition("/")[2]):
                raise _other_form(path, f"it is {form}")
        arrays = {}
        for name in filter(members.__contains__, _NAMES):
            with archive.open(member := members[name]) as file:
                if _holds_objects(file):
                    raise _other_form(path, f"`{name}` holds Python objects, not numbers and text alone")
                file.seek(0)
                large = name in _VECTORS and member.file_size > _SMALLEST_MAPPED
                if large and member.compress_type == zipfile.ZIP_STORED:
                    arrays[name] = mapped(path, member)
                else:
                    arrays[name] = np.lib.format.read_array(file, max_header_size=2**32)
    return arrays, [name for name in members if name not in arrays]


def _read_mat(path: Path) -> tuple[Arrays, list[str]]:
    from scipy.io import loadmat, whosmat  # slow to import

    try:
        names = [name for name, _, _ in whosmat(str(path), appendmat=False)]
        loaded = loadmat(str(path), variable_names=_NAMES, appendmat=False)
    except Exception as error:  # SciPy fails in many ways on a damaged file
        raise InputError(f"{path}: it is not a complete MATLAB file: {error}") from None
    if "None" in names:  # SciPy's name for any object
        raise InputError(f"{path}: MATLAB's strings and tables cannot be read. Save paths = cellstr(paths)")
    arrays = {name: np.asarray(loaded[name]) for name in _NAMES if name in loaded}
    for name in arrays.keys() & {"confidences", "media"}:
        arrays[name] = arrays[name].ravel()
    if "paths" in arrays:
        cells = [np.ravel(cell) for cell in arrays["paths"].ravel()]
        if any(cell.dtype.kind != "U" or cell.size != 1 for cell in cells):
            raise InputError(f"{path}: `paths` must be a cell array with one text in each cell")
        # The rows of a character matrix are padded with spaces.
        arrays["paths"] = np.array([cell[0].rstrip(" ") for cell in cells], str)
    for name in _VECTORS:
        if (vectors := arrays.get(name)) is not None and vectors.ndim == 2:
            by_column = len(vectors) != len(arrays.get("paths", ())) == vectors.shape[1]
            arrays[name] = np.ascontiguousarray(vectors.T if by_column else vectors)
    return arrays, [name for name in names if name not in arrays]
