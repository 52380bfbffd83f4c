"""A table, and its Markdown and CSV forms. Users' text stays text in each."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ..plots.canvas import one_line

Record = dict[str, str | float | None]


@dataclass(frozen=True)
class Table:
    name: str
    """Its files' stem."""
    title: str
    rows: Sequence[dict[str, str]]
    """What people read, by column heading."""
    records: Sequence[Record]
    """What programs read: one value a field, unrounded, with rates as fractions."""
    prose: Sequence[str] = ()
    """The columns of words, which are set flush left. The others hold numbers."""
    notes: Sequence[str] = field(default_factory=list)
    """What its reader must know. They go wherever the table goes."""
    hints: Sequence[str] = ()
    """Advice to the user of vfbench, which has no place in a paper."""
    appendices: Sequence[Table] = ()
    """Small tables that go wherever the table goes, as its notes do. They have no files of their own."""
    groups: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For a header of two rows: by column, the heading that it shares with its neighbours, and its own."""

    @property
    def columns(self) -> list[str]:
        """The headings with something under them."""
        headings = dict.fromkeys(heading for row in self.rows for heading in row)
        return [heading for heading in headings if any(row.get(heading) for row in self.rows)]

    def heading(self, column: str) -> str:
        """What stands right above a column."""
        return self.groups[column][1] if column in self.groups else column

    def spans(self, columns: Sequence[str]) -> list[tuple[str, int]]:
        """The upper row of a header: each heading, which may be empty, and how many columns it covers."""
        upper = (self.groups[column][0] if column in self.groups else "" for column in columns)
        return [(heading, len(list(covered))) for heading, covered in groupby(upper)]

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(column, "") for column in columns] for row in self.rows]


def markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, so `eigen_pep` stays readable.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(table: Table) -> str:
    lines = [
        [markdown_text(column) for column in table.columns],
        ["---" if column in table.prose else "---:" for column in table.columns],
        *([markdown_text(cell) for cell in row] for row in table.cells),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    parts = [grid, *map(markdown_text, [*table.notes, *table.hints])]
    for appendix in table.appendices:
        parts += [f"{markdown_text(appendix.title)}:", to_markdown(appendix).rstrip()]
    return "\n\n".join(parts) + "\n"


def to_csv(table: Table) -> str:
    fields = list(dict.fromkeys(key for record in table.records for key in record))
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_no_formula, fields))
    for record in table.records:
        row = map(record.get, fields)
        writer.writerow(_no_formula(value) if isinstance(value, str) else value for value in row)
    return out.getvalue()


def _no_formula(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, quoted or not, unless an apostrophe leads."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
