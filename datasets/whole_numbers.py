"""Reading a list of nothing but whole numbers, such as IJB-C's pairs, three times as fast as pyarrow does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.compiling import compiled

_BLOCK_BYTES = 2**18
_ZERO, _NINE, _RETURN, _NEWLINE = b"09\r\n"
_MOST_DIGITS = 9


def read_whole_numbers(path: Path, separator: str, width: int) -> Iterator[list[NDArray[Any]]]:
    """The columns, in chunks. Anything but rows of `width` cells of plain digits raises ValueError."""
    with path.open("rb") as file:
        while text := file.read(_BLOCK_BYTES) + file.readline():
            if not text.endswith(b"\n"):
                text += b"\n"
            columns = np.empty((width, len(text) // (2 * width) + 1), np.int32)
            rows = _parse(np.frombuffer(text, np.uint8), ord(separator), columns)
            if rows < 0:
                raise ValueError
            yield list(columns[:, :rows])


@compiled
def _parse(text: NDArray[np.uint8], separator: int, columns: NDArray[np.int32]) -> int:
    """Fill the columns from text that ends with a newline. Return the number of rows, or -1 at a fault."""
    one = np.uint64(1)  # An unsigned index spares Numba its test for negative ones.
    at, row = np.uint64(0), 0
    while at < len(text):
        for column in range(len(columns)):
            start, value = at, np.int64(0)
            while _ZERO <= text[at] <= _NINE:
                value = 10 * value + np.int64(text[at]) - _ZERO
                at += one
            if at == start or at - start > _MOST_DIGITS:
                return -1
            columns[column, row] = value
            last = column == len(columns) - 1
            if last and text[at] == _RETURN:
                at += one
            if text[at] != (_NEWLINE if last else separator):
                return -1
            at += one
        row += 1
    return row
