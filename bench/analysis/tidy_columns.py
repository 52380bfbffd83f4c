"""A quick way to the cells of a score file in which no row needs a look of its own."""

import csv
import re

import numpy as np

from ..lists import SEPARATORS, SPACES
from .score_columns import NUMBER

_PLAIN = bytes(sorted(set(range(33, 256)) - set(f'"{SEPARATORS}'.encode())))
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]|\ufeff")


def tidy_columns(text: str, separator: str, width: int) -> list[list[str]] | None:
    """The columns, if each line has `width` cells and none is empty or holds a space, quote or separator."""
    data = text.rstrip("\n").encode()
    if data.translate(None, _PLAIN + f"\n{separator}".encode()):
        return None
    if not text.isascii() and _WIDE_SPACE.search(text):
        return None
    import pyarrow as pa  # slow to import
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(width)))
    # Equal cells share one string, which saves memory and time in every later step. Fractions seldom repeat.
    types = dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
    for name, cell in zip(names, text[:1000].partition("\n")[0].split(separator), strict=False):
        if "." in cell and NUMBER.fullmatch(cell):
            types[name] = pa.string()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data + b"\n"),
            arrow_csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=types),
        )
    except pa.ArrowInvalid:
        return None
    columns = []
    for column in table.columns:
        (cells,) = column.chunks
        is_shared = isinstance(cells, pa.DictionaryArray)
        texts = (cells.dictionary if is_shared else cells).to_pylist()
        if not all(texts) or max(map(len, texts)) > csv.field_size_limit():
            return None
        columns.append(
            np.array(texts, object)[np.from_dlpack(cells.indices).view(np.int32)].tolist()
            if is_shared
            else texts
        )
    return columns


def first_separator(line: str) -> str:
    return next((separator for separator in SEPARATORS if separator in line), SPACES)
