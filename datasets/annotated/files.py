"""Reading `dataset.annotations`: each file in its form, and which footage it is about."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bench import InputError
from bench.errors import reading, some_of
from bench.media.files import entries
from bench.media.footage import Footage
from bench.resolver import Resolver
from bench.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES

from .csv_file import FORMS, header_of, read_csv
from .cvat_file import CvatFile
from .extent import Extent
from .listed import Listed
from .mot_file import companions, first_mot_row, read_mot
from .rows import MAX_BYTES, Remarks, Rows, Texts, check_count, repeated
from .table import no_rows

_SUFFIXES = (".csv", ".tsv", ".txt", ".xml")
_TOOLS_NAMES = ("gt", "annotations")
"""What tools call every file and its folder, whatever the video."""
_NOT_TRUTH = ("det.txt", "labels.txt")
_MOST_FILES = 1_000_000
_ADVICE = "List each with role=probe and no person"


@dataclass(frozen=True)
class Cameras:
    """The uncut footage of a manifest, by its samples' ids."""

    manifest: Path
    footage: Mapping[str, Footage]
    extents: Mapping[str, Extent]

    def resolved(self, rows: Rows, folder: Path) -> Rows:
        """With ids for paths. They are as in the manifest, or else all relative to their file's folder."""
        names = {name: rows.where(row) for name, row in rows.paths.first_rows().items()}
        resolver = self._resolver
        if not all(resolver.matches(list(names))):
            beside = Resolver(
                self._paths({n: os.path.relpath(f.path, folder) for n, f in self.footage.items()})
            )
            resolver = beside if all(beside.matches(list(names))) else resolver
        found = dict(zip(names, resolver.resolve(names, "video", self._among, _ADVICE), strict=True))
        return replace(rows, paths=Texts(rows.paths.codes, [found[name] for name in rows.paths.values]))

    def shown_in(self, file: Path, root: Path, stated: Sequence[str] = (), source: str | None = None) -> str:
        """The footage that a tool's file is named after, or else that it states, or else the only one."""
        own = Path(os.path.abspath(file)).with_suffix("")
        while own.name.casefold() in _TOOLS_NAMES:
            own = own.parent
        top = Path(os.path.abspath(root))
        name = own.relative_to(top).as_posix() if top in own.parents else own.name
        named, *others = (self._resolver.matches([one])[0] for one in (name, *stated))
        said = next(filter(None, others), [])
        found = [video for video in named if video in said] if named and said else named or said
        if named and not found:
            raise InputError(f"{file}: is named after {named[0]}, and says that it is of {said[0]}")
        if not found and file == root and source is None and len(self.footage) == 1:
            found = list(self.footage)
        if len(found) == 1:
            return found[0]
        example = Path(next(iter(found or self.footage))).with_suffix(file.suffix).as_posix().lstrip("./")
        raise InputError(
            f"{file}: {source or name} fits {'several videos' if found else 'nothing'} in {self._among}. "
            f"Name the file after its video, such as {example} in a folder of annotations"
        )

    def _paths(self, written: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for name, path in written.items():
            is_folder = self.footage[name].path.is_dir()
            yield (f"{path}/" if is_folder else path), name
            if is_folder and path.endswith("/img1"):  # MOTChallenge's frames of the sequence above
                yield path.removesuffix("img1"), name

    @cached_property
    def _resolver(self) -> Resolver[str]:
        return Resolver(self._paths({name: name for name in self.footage}))

    @property
    def _among(self) -> str:
        return f"the uncut footage of {self.manifest}"


def read_annotations(path: Path, cameras: Cameras, enrolled: Collection[str]) -> Listed:
    files, notes = _files_in(path, cameras) if path.is_dir() else ([path], [])
    parts, count, remarks = list[Rows](), 0, defaultdict[str, list[str]](list)
    for file in files:
        with reading(file):
            rows, said = _read(file, path, cameras)
        if parts and rows.has_boxes != parts[0].has_boxes:
            raise InputError(
                f"{file}: of this file and {files[0]}, one gives boxes and the other gives start and end "
                "times. Use the same kind in all files"
            )
        parts.append(rows)
        for what, case in said.items():
            remarks[what].append(
                f"{case} in {file.name if file == path else file.relative_to(path).as_posix()}"
            )
        check_count(path, count := count + len(rows))
    is_from_tool = all(file.suffix.lower() in (".xml", ".txt") for file in files)
    if count and is_from_tool and not any(part.people.is_filled().any() for part in parts):
        raise InputError(
            f"{path}: no track has a person's name. In CVAT, give each an attribute `person`, or a label for "
            "each person. For a stranger, write unknown"
        )
    notes += [f"{what}: {some_of(cases, 10)}." for what, cases in remarks.items()]
    joined = Rows.joined(parts)
    del rows, parts
    annotations = Listed(joined, enrolled, notes)
    annotations.check(cameras.extents)
    return annotations


def _read(file: Path, root: Path, cameras: Cameras) -> tuple[Rows, Remarks]:
    if (size := file.stat().st_size) > MAX_BYTES:
        raise InputError(f"{file}: a file of annotations may have {MAX_BYTES >> 20:,} MB at most")
    with file.open("rb") as opened:
        start = opened.read(1024)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{file}: is an archive or a workbook. Unpack it, or save it as CSV")
    if file.suffix.lower() == ".xml" or start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<?xml"):
        cvat = CvatFile(file)
        video = cameras.shown_in(file, root, cvat.videos, cvat.source)
        return cvat.read(video, cameras.extents[video])
    if b"\0" in start:
        raise InputError(f"{file}: not UTF-8 text; save the file as UTF-8")
    if header := header_of(file):
        rows, notes = read_csv(file, header)
        return cameras.resolved(rows, file.parent), notes
    if size == 0 and file.suffix.lower() == ".txt" and file != root:  # What a tool writes if nobody appears.
        cameras.shown_in(file, root)
        return no_rows(4), {}
    if first := first_mot_row(file):
        rows, notes = read_mot(file, first)
        video = cameras.shown_in(file, root)
        return replace(rows, paths=repeated(video, len(rows))), notes
    raise InputError(
        f"{file}: found no header row with the columns {FORMS}; nor is it in MOTChallenge's or CVAT's format"
    )


def _files_in(root: Path, cameras: Cameras) -> tuple[list[Path], list[str]]:
    """The annotations at any depth, and a note on the other files that are not footage."""
    found, waiting = list[Path](), [root]
    seen = {root.resolve(), cameras.manifest.resolve(), *(f.path.resolve() for f in cameras.footage.values())}
    while waiting:
        for entry in entries(waiting.pop(0)):
            path = Path(entry.path)
            is_footage = not entry.is_dir() and path.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES
            if not is_footage and (real := path.resolve()) not in seen:
                seen.add(real)
                (waiting if entry.is_dir() else found).append(path)
            if len(seen) > _MOST_FILES:
                raise InputError(f"{root}: a folder of annotations may hold {_MOST_FILES:,} files at most")
    helpers = {other for path in found if path.suffix.lower() == ".txt" for other in companions(path)}
    rest = [path for path in found if path not in helpers]
    files = [path for path in rest if path.suffix.lower() in _SUFFIXES and path.name not in _NOT_TRUTH]
    if archives := [path for path in rest if path.suffix.lower() in (".zip", ".xlsx")]:
        raise InputError(
            f"{archives[0]}: is an archive or a workbook. Unpack it or save it as CSV, and move it"
        )
    if not files:
        raise InputError(f"{root}: holds no annotations, which are {', '.join(_SUFFIXES)} files")
    others = [path.relative_to(root).as_posix() for path in sorted(set(rest) - set(files))]
    note = f"Files among the annotations that are not read: {len(others):,} ({some_of(others)})."
    return files, [note] if others else []
