"""No index at all."""

import numpy as np
from numpy.typing import NDArray

from ..contracts.index import BuiltIndex, Floats, Index
from ..contracts.registration import register


@register("exact")
class Exact(Index):
    """Score every probe against the whole gallery."""

    is_exact = True

    def build(self, vectors: Floats, offsets: NDArray[np.floating], seed: int) -> BuiltIndex:
        return _Everyone(len(vectors))


class _Everyone(BuiltIndex):
    size = 0

    def __init__(self, entries: int) -> None:
        self._places = np.arange(entries, dtype=np.int64)

    def candidates(self, probes: Floats) -> NDArray[np.int64]:
        return np.broadcast_to(self._places, (len(probes), len(self._places)))
