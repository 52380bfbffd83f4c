"""Set-to-set matching: a template keeps every frame, and a score comes from all pairs of frames."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench import Features, SetMatcher, register
from bench.contracts.aggregator import Doubles, unit
from bench.parallel import map_threads

Frames = NDArray[np.float32]
"""A template: frames × d."""
Partial = tuple[Doubles, ...]
"""Matrices with an entry for each two runs of frames: first the score, and then whatever `merge` needs."""
_BLOCK = 384
"""The most frames on each side of a matrix product, which bounds the memory."""


class FramePairs(SetMatcher):
    """Scores all pairs of frames in blocks. A subclass says how their scores merge into one."""

    def begin(self, scores: Doubles) -> Partial:
        """For runs of one frame."""
        return (scores,)

    @abstractmethod
    def merge(self, partial: Partial, starts: NDArray[np.intp], axis: int) -> Partial:
        """Along the axis, merge the entries from each of `starts` to the next."""

    def pool(self, features: Features) -> Frames:
        """A row for each frame, which is averaged with its mirror image."""
        rows = features.scaled.mean(axis=1)
        return _rounded(rows if features.euclidean else unit(rows))

    def compare(self, probe: Frames, reference: Frames, euclidean: bool) -> float:
        return float(self._compare_groups([probe], [reference], euclidean).item())

    def compare_all(self, probes: Sequence[Frames], references: Sequence[Frames], euclidean: bool) -> Any:
        scores = np.empty((len(probes), len(references)), np.float32)

        def fill(block: tuple[slice, slice]) -> None:
            scores[block] = self._compare_groups(probes[block[0]], references[block[1]], euclidean)

        map_threads(fill, product(_groups(probes), _groups(references)))
        return scores

    def compare_pairs(self, probes: Sequence[Frames], references: Sequence[Frames], euclidean: bool) -> Any:
        scores = np.empty(len(probes), np.float32)

        def fill(batch: list[int]) -> None:
            if len(batch) == 1:
                scores[batch] = self.compare(probes[batch[0]], references[batch[0]], euclidean)
                return
            first, second = (np.array([side[i] for i in batch], np.float64) for side in (probes, references))
            stacked = _frame_scores(first, second, euclidean).reshape(-1, second.shape[1])
            partial = self._merged(self.begin(stacked), [first.shape[1]] * len(batch), [second.shape[1]])
            scores[batch] = partial[0][:, 0]

        map_threads(fill, _batches(probes, references))
        return scores

    def _compare_groups(
        self, probes: Sequence[Frames], references: Sequence[Frames], euclidean: bool
    ) -> Doubles:
        grid = [
            [
                self._merged(self.begin(_frame_scores(first, second, euclidean)), heights, widths)
                for second, widths in _blocks(references)
            ]
            for first, heights in _blocks(probes)
        ]
        if len(grid) == len(grid[0]) == 1:
            return grid[0][0][0]
        # A long template came in several blocks, whose results are merged like those of frames.
        parts = tuple(np.block([[cell[i] for cell in row] for row in grid]) for i in range(len(grid[0][0])))
        return self._merged(parts, [len(grid)] * len(probes), [len(grid[0])] * len(references))[0]

    def _merged(self, partial: Partial, heights: Sequence[int], widths: Sequence[int]) -> Partial:
        """One entry for each two templates, which have so many rows and columns."""
        for axis, lengths in ((1, widths), (0, heights)):
            if len(lengths) < partial[0].shape[axis]:
                partial = self.merge(partial, np.cumsum([0, *lengths[:-1]]), axis)
        return partial


@register("max")
class Max(FramePairs):
    """The score of the best pair of frames, one from each template."""

    def merge(self, partial: Partial, starts: NDArray[np.intp], axis: int) -> Partial:
        return (np.maximum.reduceat(partial[0], starts, axis),)


@register("softmax")
class Softmax(FramePairs):
    """The mean score of all pairs of frames, in which a pair with score s weighs exp(beta × s).

    Args:
        beta: How much the best pairs count. At 0 all count alike, and a large value comes close to `max`.
    """

    weighing_settings = ("beta",)

    def __init__(self, beta: Annotated[float, Field(ge=0, le=10**6)] = 10.0) -> None:
        self.beta = beta

    def begin(self, scores: Doubles) -> Partial:
        """The scores, and the logarithms of their weights."""
        return scores, self.beta * scores

    def merge(self, partial: Partial, starts: NDArray[np.intp], axis: int) -> Partial:
        scores, logarithms = partial
        peaks = np.maximum.reduceat(logarithms, starts, axis)  # Taken out, so that nothing overflows.
        weights = logarithms - peaks.repeat(np.diff(starts, append=scores.shape[axis]), axis)
        totals = np.add.reduceat(np.exp(weights, out=weights), starts, axis)
        weights *= scores
        return np.add.reduceat(weights, starts, axis) / totals, peaks + np.log(totals)


def _rounded(rows: Doubles) -> Frames:
    """To 24 bits of each row's length. The product of two such rows is exact in float64, in any order of
    summing, and so does not depend on where they stand in a block."""
    _, exponents = np.frexp(np.linalg.norm(rows, axis=1, keepdims=True) * 1.01)
    return np.asarray(np.ldexp(np.rint(np.ldexp(rows, 24 - exponents)), exponents - 24), np.float32)


def _frame_scores(first: Doubles, second: Doubles, euclidean: bool) -> Doubles:
    """From … × n × d and … × m × d to … × n × m cosines, or minus the distances."""
    products = first @ second.mT
    if not euclidean:
        return products
    squares = np.vecdot(first, first)[..., :, None] + np.vecdot(second, second)[..., None, :]
    return np.asarray(-np.sqrt(np.maximum(squares - 2 * products, 0)))


def _groups(templates: Sequence[Frames]) -> Iterator[slice]:
    """Runs of templates that fit a block together. One that is too long for a block stands alone."""
    start, frames = 0, 0
    for end, template in enumerate(templates):
        if frames and frames + len(template) > _BLOCK:
            yield slice(start, end)
            start, frames = end, 0
        frames += len(template)
    if frames:
        yield slice(start, len(templates))


def _blocks(group: Sequence[Frames]) -> Iterator[tuple[Doubles, list[int]]]:
    """A group's frames, a block at a time, with how many of them each template has."""
    if len(group) > 1:
        yield np.concatenate(group, dtype=np.float64), list(map(len, group))
        return
    for start in range(0, len(group[0]), _BLOCK):
        block = group[0][start : start + _BLOCK].astype(np.float64)
        yield block, [len(block)]


def _batches(probes: Sequence[Frames], references: Sequence[Frames]) -> Iterator[list[int]]:
    """The positions of pairs that have one shape, as many at a time as fit a block."""
    by_shape = defaultdict(list)
    for position, shape in enumerate(zip(map(len, probes), map(len, references), strict=True)):
        by_shape[shape].append(position)
    for shape, positions in by_shape.items():
        size = max(1, _BLOCK // max(shape))
        for start in range(0, len(positions), size):
            yield positions[start : start + size]
