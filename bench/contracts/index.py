"""The index contract: from a probe to the few entries of a gallery that are worth scoring."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class InnerProduct(ABC):
    """A second base class for a method whose score is an inner product, so that an index can search it.

    For any one probe, `score` must rise with `probe's vector · reference's vector + reference's offset`.
    An index works best if the offsets differ as minus half the vectors' squared lengths do.
    """

    @abstractmethod
    def probe_vectors(self, probes: Sequence[Any]) -> NDArray[np.floating]:
        """probes × d."""

    @abstractmethod
    def reference_vectors(
        self, references: Sequence[Any]
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """references × d, and an offset for each."""


class BuiltIndex(ABC):
    """An index of one gallery."""

    size: int
    """In bytes, without the gallery's own templates."""

    @abstractmethod
    def candidates(self, probes: Floats) -> NDArray[np.int64]:
        """For each probe's vector, a row of places in the gallery. None occurs twice, and -1 fills gaps."""


class Index(ABC):
    """How a gallery is searched. The constructor's arguments become config keys."""

    config_group = "index"
    is_exact: bool = False
    """Whether every probe meets the whole gallery. Nothing is built then."""

    def check(self, entries: int) -> None:  # noqa: B027
        """Raise `InputError` if it cannot hold a gallery of this size. Nothing has been encoded yet."""

    @abstractmethod
    def build(self, vectors: Floats, offsets: NDArray[np.floating], seed: int) -> BuiltIndex:
        """Index what `InnerProduct.reference_vectors` gave for a gallery."""

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code. They go into cache keys."""
        return ()
