"""Reading `dataset.annotations`."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from bench import InputError
from bench.errors import reading
from bench.media.footage import Footage
from bench.resolver import Resolver

from .csv_file import FORMS, header_of, read_csv
from .extent import Extent
from .listed import Listed
from .rows import MAX_BYTES, Rows, Texts


def read_annotations(
    path: Path,
    footage: Mapping[str, Footage],
    extents: Mapping[str, Extent],
    enrolled: Collection[str],
    manifest: Path,
) -> Listed:
    """`footage` and `extents` are by the samples' ids."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a file of annotations may have {MAX_BYTES >> 20:,} MB at most")
        header = header_of(path)
        if header is None:
            raise InputError(f"{path}: found no header row with the columns {FORMS}")
        rows, notes = read_csv(path, header)
    names = {name: rows.where(row) for name, row in rows.paths.first_rows().items()}
    among = f"the uncut footage of {manifest}"
    beside = Resolver((os.path.relpath(one.path, path.parent), name) for name, one in footage.items())
    listed = Resolver((name, name) for name in footage)
    resolver = beside if not all(listed.matches(list(names))) and all(beside.matches(list(names))) else listed
    found = dict(
        zip(names, resolver.resolve(names, "video", among, "List each with role=probe"), strict=True)
    )
    rows = replace(rows, paths=Texts(rows.paths.codes, [found[name] for name in rows.paths.values]))
    annotations = Listed(Rows.joined([rows]), enrolled, notes)
    annotations.check(extents)
    return annotations
