"""The clips that a user's pair list names, in a folder of any layout."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from bench import InputError, Sample
from bench.cache.files import file_digest
from bench.errors import some_of
from bench.names import composed
from bench.resolver import Resolver

from .folder_index import Place, footage_entries, holds_frames
from .pair_lists import PairList, linked, repeats

_DEPTH = 6
_AGREEMENT = 0.9
_NAMES: tuple[Callable[[PurePosixPath], str], ...] = (
    lambda path: path.parts[0],
    lambda path: path.parent.name,
    lambda path: re.sub(r"[_-][0-9]+$", "", path.stem),
)
ADVICE = "The list's paths are relative to dataset.root"


def paths_under(folder: Path, depth: int = _DEPTH) -> Iterator[str]:
    """Every video, image and folder, since a folder may be a clip's frames. Its path ends in a slash."""
    for entry in footage_entries(folder):
        yield f"{entry.name}/" if entry.is_dir() else entry.name
        if entry.is_dir() and depth:
            yield from (f"{entry.name}/{path}" for path in paths_under(Path(entry.path), depth - 1))


def listed_clips(
    pairs: PairList, root: Path, paths: Iterable[str]
) -> tuple[list[tuple[Sample, Place]], bool]:
    """A clip for each of the list's names, and whether their people are known."""
    paths = list(paths)
    folders = {path.rpartition("/")[0] for path in paths}
    index = Resolver((f"{path}/" if path in folders else path, path.removesuffix("/")) for path in paths)
    found = index.resolve(pairs.names, "clip", root, ADVICE)
    for where, path in zip(pairs.names.values(), found, strict=True):
        if (root / path).is_dir() and not holds_frames(root / path):
            raise InputError(f"{where}: {path} holds videos or folders, so it is not one clip's frames")
    people = _named(pairs, found)
    contents = (file_digest(root / path) if (root / path).is_file() else path for path in found)
    owners = people or [f"set {n}" for n in linked(len(found), pairs.rows[pairs.same], repeats(contents))]
    samples = (
        Sample(composed(path), person, composed(path)) for path, person in zip(found, owners, strict=True)
    )
    return [(sample, Place(root / path)) for sample, path in zip(samples, found, strict=True)], bool(people)


def unpaired(kind: str, paths: Iterable[str], paired: Collection[str]) -> list[str]:
    """A note on the paths that no pair names, by themselves or by their folder."""
    left = [path for path in map(composed, paths) if path not in paired]
    left = [path for path in left if not path.endswith("/") and path.rpartition("/")[0] not in paired]
    note = f"{kind} that no pair names: {len(left):,}, such as {some_of(left, 3)}."
    return [note.encode(errors="backslashreplace").decode()] if left else []


def _named(pairs: PairList, paths: Sequence[str]) -> list[str] | None:
    """The people, if the folders or the files' names agree with the labels."""
    for name_of in _NAMES:
        people = [composed(name_of(PurePosixPath(path))) for path in paths]
        agree = np.equal(*np.unique(people, return_inverse=True)[1][pairs.rows].T) == pairs.same
        if min(agree[pairs.same].mean(), agree[~pairs.same].mean()) >= _AGREEMENT:
            return people
    return None
