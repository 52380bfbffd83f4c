"""The annotations that a user's files list."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import xxhash
from numpy.typing import NDArray

from bench.contracts.surveillance import Annotations, Boxes, Recording, Span, Truth
from bench.errors import some_of

from .extent import Extent
from .fitting import check_rows, fitted
from .people import notes_on, with_tidy_names
from .rows import NO_TRACK, Rows, Texts

_PIXEL_DIGITS, _SECOND_DIGITS = 2, 6
"""So that a box's corners and its size, or two spellings of a time, give the same numbers."""


class Listed(Annotations):
    """The paths of `rows` are the ids of the footage's samples. It keeps their arrays, and changes them."""

    def __init__(self, rows: Rows, enrolled: Collection[str], notes: Sequence[str] = ()) -> None:
        rows = with_tidy_names(rows, set(enrolled))
        rows.numbers.round(_PIXEL_DIGITS if rows.has_boxes else _SECOND_DIGITS, out=rows.numbers)
        rows.numbers[...] += 0.0  # so that -0.0 is digested as 0.0
        rows.reorder(_order(rows))
        self._rows = rows
        check_rows(self._rows)
        self.has_boxes = rows.has_boxes
        self.people = frozenset(rows.people.values) - {""}
        self._notes = [*notes, *notes_on(self.people, enrolled)]

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        rows = self._rows
        digest = xxhash.xxh3_128(ascii((self.has_boxes, rows.paths.values, rows.people.values)).encode())
        for column in (rows.paths.codes, rows.people.codes, rows.frames, _identities(rows).codes):
            digest.update(column.astype("<i4").tobytes())
        digest.update(np.ascontiguousarray(rows.numbers, "<f8").data)
        return digest.hexdigest()

    def check(self, extents: Mapping[str, Extent]) -> None:
        """Refuse what cannot fit footage of about this extent."""
        fitted(self._rows, extents)

    def fitted_to(self, recordings: Mapping[str, Recording]) -> tuple[Truth, list[str]]:
        rows, left_out = self._rows, []
        if absent := [code for code, path in enumerate(self._rows.paths.values) if path not in recordings]:
            is_absent = np.isin(rows.paths.codes, absent)
            left_out = rows.counted("Annotations of footage that this run leaves out", is_absent)
            rows = Rows.joined([rows.at(~is_absent)])
        rows, notes = fitted(rows, {path: Extent.of(one) for path, one in recordings.items()})
        ends = pairwise(rows.paths.codes.searchsorted(np.arange(len(rows.paths.values) + 1)).tolist())
        parts = {path: slice(*end) for path, end in zip(rows.paths.values, ends, strict=True)}
        if bare := [path for path in recordings if path not in parts]:
            notes.append(
                f"Footage with no annotation, which is taken to show nobody who is enrolled: {len(bare):,} "
                f"({some_of(bare)})."
            )
        notes = [*self._notes, *left_out, *notes]
        parts = {path: parts.get(path, slice(0)) for path in recordings}
        if not self.has_boxes:
            return {path: _spans(rows.at(part)) for path, part in parts.items()}, notes
        identities = _identities(rows)
        return {path: _boxes(rows.at(part), identities.at(part)) for path, part in parts.items()}, notes


def _order(rows: Rows) -> NDArray[np.intp]:
    """By all that they say, so that the files' order has no effect."""
    key = rows.paths.codes.astype(np.int64) << 32 | rows.frames
    order = np.lexsort((rows.people.codes, key))
    ties = (np.diff(key[order]) == 0) & (np.diff(rows.people.codes[order]) == 0)
    tied = np.flatnonzero(np.append(ties, False) | np.append(False, ties)) if len(ties) else order[:0]
    among = order[tied]
    order[tied] = among[np.lexsort((*rows.numbers[among].T[::-1], rows.people.codes[among], key[among]))]
    return order


def _identities(rows: Rows) -> Texts:
    """The name; or else the track, numbered anew in the order in which the tracks begin."""
    tracked = np.flatnonzero(~rows.people.is_filled() & (rows.tracks != NO_TRACK))
    sources = rows.files.codes[tracked].astype(np.int64) * len(rows.paths.values) + rows.paths.codes[tracked]
    _, firsts, tracks = np.unique(
        sources << 32 | rows.tracks[tracked], return_index=True, return_inverse=True
    )
    codes = rows.people.codes.copy()
    codes[tracked] = len(rows.people.values) + firsts.argsort().argsort()[tracks]
    # No name has a question mark.
    return Texts(codes, [*rows.people.values, *(f"?{number}" for number in range(len(firsts)))])


def _boxes(rows: Rows, identities: Texts) -> Boxes:
    return Boxes(rows.frames.astype(np.int64), rows.numbers, rows.people.texts(), identities.texts())


def _spans(rows: Rows) -> list[Span]:
    spans = (
        Span(person, *times) for person, times in zip(rows.people.texts(), rows.numbers.tolist(), strict=True)
    )
    return sorted(spans, key=lambda span: (span.start, span.end, span.person))
