"""An embedding's scores of millions of listed pairs, without those of the pairs that are not listed.

A bit for each cell of the whole matrix marks the listed pairs. They are scored in the order of those bits,
so the work is the same in whatever order the list has them.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import compiled

_TILE_WORDS = 8
"""So many times 64 vectors of one side stay in the processor's cache, while those of the other pass by."""
_BLOCK = 2**14
_ONE = np.uint64(1)


def listed_scores(
    first: NDArray[Any], second: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], euclidean: bool
) -> NDArray[np.float32]:
    """`EmbeddingMethod.score(first, second)[rows, columns]`, with its sums in float64."""
    marks = np.zeros((len(first), -(-len(second) // 64)), np.uint64)
    _mark(marks, rows, columns)
    counts = np.bitwise_count(marks)
    earlier = counts.cumsum(dtype=np.int64).reshape(marks.shape) - counts
    squares = None
    if euclidean:
        squares = tuple(np.einsum("ij,ij->i", side, side, dtype=np.float64) for side in (first, second))
    in_order, scores = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    _score(marks, earlier, first, second, squares, in_order)
    for start in range(0, len(rows), _BLOCK):  # A pair's place in order is the number of marks before it.
        pairs = slice(start, start + _BLOCK)
        words = rows[pairs] * np.int64(marks.shape[1]) + (columns[pairs] >> 6)
        lower = (_ONE << (columns[pairs] & 63).astype(np.uint64)) - _ONE
        scores[pairs] = in_order.take(earlier.take(words) + np.bitwise_count(marks.take(words) & lower))
    return scores


@compiled
def _mark(marks: Any, rows: Any, columns: Any) -> None:
    for pair in range(len(rows)):
        marks[rows[pair], columns[pair] >> 6] |= _ONE << np.uint64(columns[pair] & 63)


@partial(compiled, fastmath={"reassoc", "contract"})
def _score(marks: Any, earlier: Any, first: Any, second: Any, squares: Any, in_order: Any) -> None:
    """Four pairs are summed side by side. Each sum runs in one order, wherever its pair stands."""
    vector, marked = np.empty(first.shape[1]), np.empty(64 * _TILE_WORDS + 3, np.uint32)
    for left in range(0, marks.shape[1], _TILE_WORDS):
        for row in range(len(first)):
            count = 0
            for word in range(left, min(left + _TILE_WORDS, marks.shape[1])):
                bits = marks[row, word]
                for bit in range(64 if bits else 0):
                    marked[count] = 64 * word + bit
                    count += (bits >> np.uint64(bit) & _ONE) != 0
            if count == 0:
                continue
            marked[count : count + 3] = marked[count - 1]
            for i in range(len(vector)):
                vector[i] = first[row, i]
            for at in range(0, count, 4):
                a = b = c = d = 0.0
                for i in range(len(vector)):
                    a += vector[i] * second[marked[at], i]
                    b += vector[i] * second[marked[at + 1], i]
                    c += vector[i] * second[marked[at + 2], i]
                    d += vector[i] * second[marked[at + 3], i]
                for k in range(at, min(at + 4, count)):
                    score = (a, b, c, d)[k - at]
                    if squares is not None:
                        score = -np.sqrt(np.maximum(squares[0][row] + squares[1][marked[k]] - 2 * score, 0))
                    in_order[earlier[row, left] + k] = score
