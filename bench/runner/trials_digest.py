"""The digest by which saved runs share a leaderboard. Its value for a given plan must never change."""

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import xxhash

from ..contracts.indexed import Indexed
from ..contracts.protocol import Entry, Fold

_SPELT_PAIRS = 2_000_000
_ROWS_AT_ONCE = 2**12


def trials_digest(task: str, folds: Mapping[int, Fold]) -> str:
    """Of what is compared and of its labels, whichever frames a method keeps.

    Each fold adds the text of `(number, [probes, references], labels)`. Of a longer list of pairs, it adds
    the arrays, and the text of each entry once.
    """
    digest = xxhash.xxh3_64(task.encode())
    for number, fold in folds.items():
        sides = [fold.probes, fold.references]
        labels: Iterator[bytes] = iter([b"None"])
        if fold.same is not None and fold.size > _SPELT_PAIRS:
            for array in (*(Indexed.of(side).stored for side in sides), np.packbits(fold.same)):
                digest.update(np.ascontiguousarray(array).data)
            sides = [Indexed.of(side).items for side in sides]
        elif fold.same is not None:
            labels = _list_text(Indexed([b"False", b"True"], np.asarray(fold.same, np.uint8)))
        probes, references = (_list_text(Indexed.of(side).map(_entry_text)) for side in sides)
        for text in chain([b"(%d, [" % number], probes, [b", "], references, [b"], "], labels, [b")"]):
            digest.update(text)
    return digest.hexdigest()


def _entry_text(entry: Entry) -> bytes:
    return ascii((entry.person, entry.part, *(sample.id for sample in entry.samples))).encode()


def _list_text(texts: Indexed[bytes]) -> Iterator[bytes]:
    """As Python writes a list, in pieces."""
    rows = texts.array(bytes, object)
    yield b"["
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield (b", " if start else b"") + b", ".join(rows[start : start + _ROWS_AT_ONCE].tolist())
    yield b"]"
