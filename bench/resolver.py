"""What the names in a user's list stand for.

The rule: a list's names are either whole paths, perhaps all behind the same leading folders, or the ends of
paths, and each must fit exactly one. Letter case and the suffix count only where they tell paths apart.

The way of reading is settled for the whole list, and never name by name. Otherwise a file that is missing,
such as `3/7.jpg`, could pass for `7.jpg` or for `5/3/7.jpg`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from .errors import InputError, some_of
from .names import composed
from .suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES

T = TypeVar("T")

_FOLDER = re.compile(r"([^/\\]+)[/\\]+")
_KINDS = dict.fromkeys(IMAGE_SUFFIXES, "image") | dict.fromkeys(VIDEO_SUFFIXES, "video")
_REMEMBERED = 2**14
"""Each spelling builds on the one before it, and a sweep's cells spell the same names."""


def _as_written(path: str) -> str:
    return path.strip("/").removeprefix("./")


@lru_cache(_REMEMBERED)
def _portable(path: str) -> str:
    """The same on Windows, macOS and Linux."""
    parts = composed(path).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


@lru_cache(_REMEMBERED)
def _caseless(path: str) -> str:
    return composed(_portable(path).casefold())


def _split_suffix(path: str) -> tuple[str, str | None]:
    """The path without the suffix of an image or a video, and which of these it had."""
    stem, dot, suffix = path.rpartition(".")
    kind = _KINDS.get(dot + suffix.lower())
    return (stem, kind) if kind else (path, None)


def _suffixless(path: str) -> str:
    return _split_suffix(_caseless(path))[0]


_SPELLINGS: tuple[Callable[[str], str], ...] = (_as_written, _portable, _caseless, _suffixless)
"""From the strictest to the loosest."""


class Resolver(Generic[T]):
    """Resolves lists of names among some things, each of which has one path or several.

    A folder's path ends in a slash, so that no name with a suffix can mean it.
    """

    def __init__(self, items: Iterable[tuple[str, T]]) -> None:
        self._items = list(items)
        self._tables: dict[tuple[Callable[[str], str], bool], dict[str, list[tuple[str, T]]]] = {}

    def resolve(self, names: Mapping[str, str], noun: str, among: Path | str, advice: str = "") -> list[T]:
        """What each name stands for. One that fits nothing, or several things, is refused.

        Args:
            names: Each name, with the file and line that list it.
            noun: What a thing is called in messages, such as `image`.
            among: Where the things are, such as their folder.
            advice: What to do about missing ones.
        """
        found = self.find(names, noun, among)
        if missing := [name for name, item in zip(names, found, strict=True) if item is None]:
            raise InputError(
                f"{names[missing[0]]}: {len(missing):,} of the {len(names):,} listed {noun}s "
                f"{'are' if len(missing) > 1 else 'is'} missing from {among}: {some_of(missing, 3)}. "
                f"{self._hint(missing[0]) or advice}".strip()
            )
        return [item for item in found if item is not None]

    def find(
        self, names: Mapping[str, str], noun: str, among: Path | str, frames: bool = False
    ) -> list[T | None]:
        """As `resolve`, with `None` for a name that fits nothing. The caller must account for those."""
        matches = self.matches(list(names), frames)
        ambiguous = {name: fitting for name, fitting in zip(names, matches, strict=True) if len(fitting) > 1}
        if ambiguous:
            name, fitting = next(iter(ambiguous.items()))
            paths = some_of(list(dict.fromkeys(path for path, item in self._items if item in fitting[:3])), 3)
            message = f"{names[name]}: {name} fits {len(fitting):,} {noun}s in {among}, such as {paths}. "
            if len(ambiguous) > 1:
                message += f"In all, {len(ambiguous):,} names fit several: {some_of(list(ambiguous), 3)}. "
            raise InputError(message + "Give its whole path")
        return [fitting[0] if fitting else None for fitting in matches]

    def matches(self, names: Sequence[str], frames: bool = False) -> list[list[T]]:
        """All that each name fits. With `frames`, an image in one of the folders stands for that folder."""
        whole = [self._fits(name, frames, ends=False) for name in names]
        rest = [name for name, found in zip(names, whole, strict=True) if not found]
        if not rest:
            return whole
        # The way that explains the most names is the list's.
        starts = Counter(start for name in rest for start in self._possible_starts(name, frames))
        start, with_start = min(starts.items(), key=lambda pair: (-pair[1], len(pair[0])), default=("", 0))
        ends = {name: self._fits(name, frames, ends=True) for name in rest}
        as_ends = sum(map(bool, ends.values()))
        if len(names) - len(rest) >= max(with_start, as_ends):
            return whole
        if as_ends >= with_start:
            return [found or ends[name] for name, found in zip(names, whole, strict=True)]
        return [
            self._fits(name.removeprefix(start), frames, ends=False) if name.startswith(start) else found
            for name, found in zip(names, whole, strict=True)
        ]

    def _possible_starts(self, name: str, frames: bool) -> list[str]:
        """The leading folders that leave a whole path when they are taken off."""
        starts = []
        for folder in _FOLDER.finditer(name):
            # One of the data's own folders is part of the path, unless it has folders on both sides.
            rest = name[folder.end() :]
            is_nested = folder.start() > 0 and _FOLDER.search(rest)
            is_own_folder = not is_nested and _caseless(folder[1]) in self._top_folders
            if not is_own_folder and self._fits(rest, frames, ends=False):
                starts.append(name[: folder.end()])
        return starts

    def _fits(self, name: str, frames: bool, ends: bool) -> list[T]:
        found = self._entries(name, ends)
        if frames and not found and _split_suffix(name)[1] != "video":
            # A backslash separates folders only if the name fits nothing as it is written.
            for spelt in (_as_written(name), _portable(name)):
                folder = spelt.rpartition("/")[0]
                found = found or [entry for entry in self._entries(folder, ends) if entry[0].endswith("/")]
        if len(found) == 1:
            return [found[0][1]]
        return list(dict.fromkeys(item for _, item in found))

    def _entries(self, name: str, ends: bool) -> list[tuple[str, T]]:
        """The paths, with their things, that fit the name under the strictest spelling that finds any."""
        for spelling in _SPELLINGS:
            found = self._table(spelling, ends).get(spelling(name), [])
            if spelling is _suffixless and (kind := _split_suffix(name)[1]):
                found = [
                    (path, item)
                    for path, item in found
                    if not path.endswith("/") and _split_suffix(path)[1] in (kind, None)
                ]
            if found:
                return found
        return []

    def _table(self, spelling: Callable[[str], str], ends: bool) -> dict[str, list[tuple[str, T]]]:
        """Made when first needed, since most lists need only the first."""
        if (spelling, ends) not in self._tables:
            table = defaultdict(list)
            for entry in self._items:
                path = spelling(entry[0])
                if ends:
                    while path := path.partition("/")[2]:
                        table[path].append(entry)
                else:
                    table[path].append(entry)
            self._tables[spelling, ends] = table
        return self._tables[spelling, ends]

    @cached_property
    def _top_folders(self) -> set[str]:
        parts = (_portable(path).partition("/") for path, _ in self._items if not path.endswith("/"))
        folders = {top for top, slash, _ in parts if slash}
        folders |= {_portable(path).partition("/")[0] for path, _ in self._items if path.endswith("/")}
        return set(map(_caseless, folders))

    def _hint(self, name: str) -> str:
        """For a name that would fit if the list's other names were written as it is."""
        if self.matches([name])[0]:
            return "If it is there, write its path as the list's other paths are written"
        return ""
