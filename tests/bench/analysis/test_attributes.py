"""All of an attribute file is used as it is written, refused, or named."""

from types import SimpleNamespace

import pytest

from bench import InputError, Sample
from bench.analysis.attributes import read_attributes
from bench.analysis.decisions import operating_point
from bench.analysis.groups import group_tables, people_of, usable


@pytest.fixture
def read(tmp_path):
    def read(text, people, dataset=None):
        (file := tmp_path / "a.csv").write_text(text)
        found, notes = read_attributes(file, people, dataset)
        return found, " ".join(notes)

    return read


@pytest.fixture
def groups(read, pairs):
    """Each group's genuine pairs, when 36 people take these values in turn."""

    def groups(*values):
        result = pairs()
        text = "person;x\n" + "".join(f"p{i};{values[i % len(values)]}\n" for i in range(36))
        (table,) = group_tables(result, operating_point(result), read(text, people_of(result))[0])
        assert len({row["Group"] for row in table.rows}) == len(table.rows)
        return {row["Group"]: row["FRR, errors"].partition(" of ")[2] for row in table.rows}

    return groups


def test_only_an_empty_cell_is_no_value(groups):
    assert groups("NA", "null", "-", "nan", "None", "") == dict.fromkeys(
        ("NA", "null", "-", "nan", "None", "unknown"), "6"
    ) | {"mixed": ""}


def test_words_among_many_numbers_are_groups_beside_the_quarters(groups):
    quarters = dict.fromkeys(("0 to 3", "4 to 7", "8 to 11", "12 to 15"), "8")
    assert groups(*range(16), "NA", "nan") == quarters | {"NA": "2", "nan": "2", "mixed": ""}


def test_our_groups_never_share_a_name_with_a_value(groups):
    assert groups("Unknown", "mixed", "a", "b", "", "") == dict.fromkeys(
        ("Unknown", "mixed", "a", "b"), "6"
    ) | {
        "(mixed)": "",
        "(unknown)": "12",
    }


def test_close_numbers_keep_apart(groups):
    assert {"20240101", "20240102", "0.12345671", "0.12345672"} < set(
        groups(20240101, 20240102, 0.12345671, 0.12345672)
    )


def test_spellings_that_count_as_one_are_named(read):
    found, notes = read("id,x\na,Dark\nb,dark\nc,01\nd,1\ne,1_0\n", dict.fromkeys("abcde", "Ann"))
    assert found == {"x": {"a": "Dark", "b": "Dark", "c": 1, "d": 1, "e": "1_0"}}
    assert "Dark = dark, 01 = 1" in notes


def test_a_comma_that_may_mark_thousands_is_refused(read):
    people = dict.fromkeys("ab", "Ann")
    assert read("id;x\na;1,125\nb;2,5\n", people)[0] == {"x": {"a": 1.125, "b": 2.5}}
    with pytest.raises(InputError, match=r"line 3: .* 1,000 may mark thousands"):
        read('id,x\na,1\nb,"1,000"\n', people)
    with pytest.raises(InputError, match=r"line 3: .* 19\.037 may mark thousands"):
        read("id;x;y\na;0,5;750\nb;0,6;19.037\n", people)


def test_a_name_that_fits_several_people_is_refused(read):
    people = {"a": "Ann Lee", "b": "ann_lee"}
    assert read("person,x\nAnn Lee,1\nann_lee,2\n", people)[0] == {"x": {"a": 1, "b": 2}}
    with pytest.raises(InputError, match="line 2: ANN LEE fits 2 people"):
        read("person,x\nANN LEE,1\n", people)


def test_rows_are_resolved_among_all_the_data_sets_paths_and_counted(read):
    samples = [Sample(name, name[0], name) for name in ("A1", "A2", "B1", "B2")]
    dataset = SimpleNamespace(listed_samples=lambda: samples, paths=lambda s: [f"{s.person}/{s.id[1]}.jpg"])
    people, text = {"A1": "A", "A2": "A"}, "path,x\n/d/A/1.jpg,1\n/d/A/2.jpg,2\n/d/B/1.jpg,3\n/d/C/1.jpg,4\n"
    found, notes = read(text, people, dataset)
    assert found == {"x": {"A1": 1, "A2": 2}}
    assert "1 of its 4 rows names no sample of the data set: /d/C/1.jpg." in notes
    assert "1 of its 4 rows names a sample that the run did not test: /d/B/1.jpg." in notes
    assert "names a person that the run did not test" in read("person,x\nA,1\nB,2\n", people, dataset)[1]
    assert "names no tested person: B." in read("person,x\nA,1\nB,2\n", people)[1]
    with pytest.raises(InputError, match=r"line 2: 1\.jpg fits 2 samples"):
        read("path,x\n1.jpg,1\n", people, dataset)


def test_columns_that_are_left_out_are_named(read):
    text = ",id,person,same,each,empty,side,,\n" + "".join(
        f"{i},s{i},p,a,v{i},,{i % 2},,\n" for i in range(51)
    )
    found, notes = read(text, {f"s{i}": "p" for i in range(51)})
    kept, (note,) = usable(found)
    assert (list(kept), "person is left out" in notes) == (["side"], True)
    assert "no name is left out: number 1." in notes
    assert "same (1 value), each (51 values), empty (0 values)" in note
