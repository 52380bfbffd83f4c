"""The templates of a gallery with distractors, of which there may be millions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.aggregator import unit
from ..contracts.clip import Clip
from ..contracts.embedding import averages_stored, inherits
from ..contracts.sources import FeatureTable, Stored
from ..memory import require_memory
from ..progress import chunks

if TYPE_CHECKING:
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet

_BLOCK = 2**10


@dataclass(frozen=True, eq=False)
class StoredRows(Sequence[Any]):
    """Rows of a table, each as the clips of one template. A clip is made only when it is asked for."""

    table: FeatureTable
    rows: NDArray[np.intp]
    is_kept: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: Any) -> Any:
        if not self.is_kept[number]:
            return ()
        return (Clip(Stored(self.table, np.zeros(1, np.intp), self.rows[[number]]), [0]),)

    def __cache_key__(self) -> object:
        return self.table.digest, self.table.euclidean, self.rows, self.is_kept

    def blocks(self) -> Iterator[tuple[NDArray[np.intp], NDArray[Any]]]:
        """The numbers and the vectors of the kept rows, with little of the file in memory at a time."""
        kept = np.flatnonzero(self.is_kept)
        for count, start in enumerate(range(0, len(kept), _BLOCK)):
            numbers = kept[start : start + _BLOCK]
            yield numbers, self.table.vectors(self.rows[numbers])
            if count % 64 == 63:
                self.table.release()
        self.table.release()


@dataclass(frozen=True)
class Gallery:
    templates: Any
    """Shuffled: an array of an embedding's vectors, or else a list."""
    places: NDArray[np.intp]
    """Of each template."""
    positions: NDArray[np.intp]
    """For each place, where its template is; -1 if it has none."""

    @property
    def holds_vectors(self) -> bool:
        return isinstance(self.templates, np.ndarray)


def encode_gallery(
    calls: Calls, references: Sequence[ClipSet], distractors: Sequence[ClipSet], rng: np.random.Generator
) -> Gallery:
    """Enrolled people and distractors are mixed, so that the method cannot tell them by their order."""
    method, enrolled = calls.method, len(references)
    stored = distractors if isinstance(distractors, StoredRows) else None
    is_kept = stored.is_kept if stored is not None else np.fromiter(map(bool, distractors), bool)
    has_face = np.concatenate([np.fromiter(map(bool, references), bool), is_kept])
    places, positions = rng.permutation(np.flatnonzero(has_face)), np.full(len(has_face), -1)
    positions[places] = np.arange(len(places))
    as_vectors = inherits(method, "score")
    kind = np.float32 if inherits(method, "encode", "encode_many") else np.float64
    if not (stored and as_vectors and averages_stored(method, [stored[int(is_kept.argmax())]])):
        stored = None
    templates: Any = None
    to_encode = places[places < enrolled] if stored else places
    for chunk in chunks(to_encode.tolist(), _BLOCK, "encoding the gallery"):
        made = calls.encode([references[i] if i < enrolled else distractors[i - enrolled] for i in chunk])
        if templates is None:
            size = len(places) * round(np.mean([method.template_bytes(template) for template in made]))
            require_memory(size, f"A gallery of {len(places):,} people", "lower protocol.distractors")
            templates = np.empty((len(places), len(made[0])), kind) if as_vectors else []
        if as_vectors:
            templates[positions[chunk]] = made
        else:
            templates += made
    if stored:  # The template of one row is that row, as it is compared.
        with calls.meter.stage("encode"):
            for numbers, vectors in stored.blocks():
                scaled = vectors if stored.table.euclidean else unit(vectors.astype(np.float64))
                templates[positions[enrolled + numbers]] = scaled
    return Gallery(templates, places, positions)
