"""What every table's reader shares."""

from pathlib import Path

import pytest

from bench import InputError
from bench.lists import SEPARATORS, SPACES, csv_rows, find_header, table_rows


@pytest.mark.parametrize("separator", [*SEPARATORS, " ", " \t "])
def test_a_header_is_found_under_a_title_with_its_separator(separator):
    lines = ['"My list', "", separator.join(["path", "person"]), "", separator.join(["a.jpg", "Ann"])]
    header = find_header(lines, SEPARATORS + SPACES, lambda row: row.cells == ["path", "person"])
    assert header.line == 3
    assert list(table_rows(Path("list"), lines, header.separator, start=4)) == [(5, ["a.jpg", "Ann"])]


def test_a_wrapped_header_is_found_at_its_first_line():
    lines = ['label,"my\n', 'note",score\n', "1,,0.5\n"]
    header = find_header(lines, ",", lambda row: "score" in row.cells, wrapped=True)
    assert (header.line, header.cells, header.below) == (1, ["label", "my\nnote", "score"], ["1", "", "0.5"])


def test_an_open_quotation_mark_in_an_unread_column_does_not_swallow_the_rows_below(tmp_path):
    (file := tmp_path / "list.csv").write_text('path,note\na.jpg,"blurred\nb.jpg,\n', "utf-8")
    with pytest.raises(InputError, match=r"line 2: .* quotation mark left open"):
        list(csv_rows(file, ["path"]))
    file.write_text('path,note\na.jpg,"blurred,\ndark"\nb.jpg,\n', "utf-8")
    assert list(csv_rows(file, ["path"])) == [(2, {"path": "a.jpg"}), (4, {"path": "b.jpg"})]
