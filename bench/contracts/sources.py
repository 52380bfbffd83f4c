"""Frame sources for preprocessors: crops made from another clip, and features with no pixels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..errors import InputError
from .clip import Clip, Details, Frame, FrameSource, Original, whole_of
from .scores import release


@dataclass(frozen=True, eq=False)
class Wrapper(FrameSource):
    """Another source, some of whose answers a subclass changes."""

    inner: FrameSource

    @property
    def shares_frames(self) -> bool:  # type: ignore[override]
        return self.inner.shares_frames

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return self.inner.read(numbers)

    def digest(self, numbers: Sequence[int]) -> str:
        return self.inner.digest(numbers)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return self.inner.originals(numbers)

    def cut(self, picture: Frame, number: int) -> Frame:
        return self.inner.cut(picture, number)

    def details(self, numbers: Sequence[int]) -> Details:
        return self.inner.details(numbers)

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        return self.inner.recorded(name, numbers)

    def restarts(self) -> Sequence[int]:
        return self.inner.restarts()

    def code(self) -> object:
        return self.inner.code()


def sources_behind(clip: Clip) -> Iterator[FrameSource]:
    """The clip's source, and each that it wraps."""
    source = clip._source
    yield source
    while isinstance(source, Wrapper):
        yield (source := source.inner)


@dataclass(frozen=True, eq=False)
class Derived(Wrapper):
    """Crops that are made, frame by frame, from another clip."""

    recipe: str
    """All that `make` depends on besides the frame, the same in every process."""
    make: Callable[[Any, int], Frame]
    """From an `Original`, or with `cropped` from the other clip's crop, and the frame's number."""
    cropped: bool = False
    confidences: Mapping[int, float] | None = None

    @classmethod
    def of(cls, clip: Clip, recipe: str, make: Callable[[Any, int], Frame], **options: Any) -> Clip:
        return clip.over(cls(clip._source, recipe, make, **options))

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.make, self.inner.read(numbers) if self.cropped else self.originals(numbers), numbers)

    def digest(self, numbers: Sequence[int]) -> str:
        return xxhash.xxh3_128_hexdigest(f"{self.inner.digest(numbers)} {self.recipe}".encode())

    def details(self, numbers: Sequence[int]) -> Details:
        confidences, media = self.inner.details(numbers)
        if self.confidences is not None:
            confidences = np.array([self.confidences.get(number, 1.0) for number in numbers])
        return confidences, media

    def code(self) -> object:
        make = getattr(self.make, "func", self.make)
        return self.inner.code(), getattr(make, "__func__", make)


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A row of features for each frame. It may be mapped from a file, and too large to copy."""

    array: NDArray[Any]
    digest: str
    euclidean: bool
    mirror_halves: bool
    """Whether each row is a vector beside its mirror image's, and stands for their sum."""
    mirrored: NDArray[Any] | None = None
    """The vector of each row's mirror image, which counts as a second view."""

    def vectors(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        vectors = np.asarray(self.array)[rows]
        if self.mirror_halves:
            return np.asarray(vectors.reshape(len(rows), 2, -1).sum(axis=1, dtype=np.float64))
        return vectors

    def views(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """frames × views × d."""
        if self.mirrored is None:
            return self.vectors(rows)[:, None]
        return np.stack([self.vectors(rows), np.asarray(self.mirrored)[rows]], axis=1)

    def release(self) -> None:
        release(self.array)
        if self.mirrored is not None:
            release(self.mirrored)


@dataclass(frozen=True, eq=False)
class Stored(FrameSource):
    """Rows of a table of features, with no pixels behind them."""

    table: FeatureTable
    numbers: Any
    rows: NDArray[np.intp]
    confidences: NDArray[Any] | None = None
    media: NDArray[np.intp] | None = None
    """The last four have an entry for each frame."""

    def rows_of(self, numbers: Sequence[int]) -> NDArray[np.intp]:
        return self.rows[self._at(numbers)]

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        raise InputError("features from a file have no pictures")

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (self.rows_of(numbers), *self.details(numbers))
        return xxhash.xxh3_128_hexdigest(
            self.table.digest.encode() + b"".join(part.tobytes() for part in parts)
        )

    def details(self, numbers: Sequence[int]) -> Details:
        at, count = self._at(numbers), len(numbers)
        return (
            np.ones(count) if self.confidences is None else self.confidences[at].astype(np.float64),
            np.zeros(count, np.intp) if self.media is None else self.media[at],
        )

    def _at(self, numbers: Sequence[int]) -> Any:
        return slice(None) if len(numbers) == len(self.rows) else np.searchsorted(self.numbers, numbers)


def is_stored(clip: Clip) -> bool:
    """Whether it holds features instead of pixels."""
    return isinstance(clip._source, Stored)


def stored_rows(clip: Clip) -> tuple[FeatureTable, NDArray[np.intp]]:
    """The table behind such a clip, and the row of each of its frames."""
    source: Any = clip._source
    return source.table, source.rows_of(clip.numbers)


def rows_of_zeros(clip: Clip) -> list[int]:
    """The numbers of such a clip's frames that were left out, since their maker found no face."""
    source: Any = clip._source
    kept = whole_of(clip).numbers
    return [] if len(kept) == len(source.numbers) else np.setdiff1d(source.numbers, kept).tolist()


def stored_vectors(clips: Sequence[Clip]) -> Iterator[NDArray[Any]]:
    """frames × views × d, for each such clip."""
    for count, clip in enumerate(clips):
        table, rows = stored_rows(clip)
        if count % 256 == 0:
            table.release()
        try:
            vectors = table.views(rows)
        except IndexError:
            raise InputError(
                "This run needs frames that the file of features passes over. "
                "Export it from a run with dataset.frame_policy=all."
            ) from None
        yield vectors
