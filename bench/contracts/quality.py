"""The quality contract: a score for each face, known before the network runs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..pickling import without_cached

Evidence = Literal["crops", "widths", "confidences", "landmarks"]


class Faces:
    """A batch of faces, with a row for each. It has only the arrays that the measure `needs`."""

    crops: NDArray[np.uint8]
    """n × height × width × 3 in RGB, as the method gets them."""
    widths: NDArray[np.float64]
    """In the pixels of the picture that the crop was cut from."""
    confidences: NDArray[np.float64]
    """The detector's, from 0 to 1. It is 0 where a tracker placed the face without the detector."""
    landmarks: NDArray[np.float64]
    """n × 5 × 2, in that picture's pixels: the eyes, the nose and the mouth's corners."""

    def __init__(self, **arrays: NDArray[Any]) -> None:
        vars(self).update(arrays)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getattr__(self, name: str) -> Any:
        if name in Faces.__annotations__:
            raise AttributeError(f'faces.{name} is given only to a measure that has "{name}" in its `needs`')
        raise AttributeError(f"faces has no {name}. It may have {', '.join(Faces.__annotations__)}")


class Quality(ABC):
    """Scores faces before they are embedded. The constructor's arguments become config keys.

    Load a model in a `functools.cached_property`: its value is neither copied nor hashed.
    """

    config_group = "quality"

    needs: Collection[str] = ("crops",)
    """The arrays of `Faces` that it reads. Data that cannot give one of them are refused."""
    thread_safe: bool = False
    """Whether several threads may call it at once."""

    @abstractmethod
    def measure(self, faces: Faces) -> ArrayLike:
        """A number of 0 or more for each face, from that face alone. Higher is better."""

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()

    __getstate__ = without_cached
