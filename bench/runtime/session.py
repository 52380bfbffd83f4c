"""A compiled model, whichever runtime it is on."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..errors import InputError

Axes = Mapping[int, int | None]
"""Other lengths for some of the input's axes. `None` allows any, and is a little slower."""


class Session(ABC):
    """Several threads may run it at once. Each takes one core, so results do not depend on their number."""

    def __init__(self, path: Path, content: bytes, axes: Axes, precision: str, device: str) -> None:
        self._path = path
        self._compile(content, axes, precision, device)

    def run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        """The named outputs, for a batch in the graph's own layout and type."""
        try:
            return self._run(names, batch)
        except Exception as error:  # The runtimes' errors share no base class.
            raise InputError(
                f"{self._path}: it fails on inputs of shape {batch.shape}: {one_line(error)}"
            ) from error

    @abstractmethod
    def _compile(self, content: bytes, axes: Axes, precision: str, device: str) -> None: ...

    @abstractmethod
    def _run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]: ...


@contextmanager
def loading(path: Path, where: str = "") -> Iterator[None]:
    """Turn a library's refusal of a model into a message. Their errors share no base class."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{path}: it cannot be loaded as an ONNX model{where}: {one_line(error)}") from None


def one_line(error: Exception) -> str:
    """ONNX Runtime gives CUDA's own words only after a long C++ signature."""
    cause = re.search(r"CU[A-Z]+ failure [^;]*", str(error))
    return " ".join((cause[0] if cause else str(error)).split())[:300]
