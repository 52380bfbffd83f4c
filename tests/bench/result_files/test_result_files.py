import csv
import dataclasses
import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench import InputError, Result, result_files
from bench.contracts.result import Conditions, FoldResult
from bench.contracts.scores import FoldScores, release, spill
from bench.result_files import export_scores_csv, load_result, save_result

AWKWARD = [
    "=1+1",
    "'=1+1",
    "-x",
    "@a",
    "'",
    "NA",
    "nan",
    "",
    " a ",
    "007",
    'a,"b"',
    "a\r\nb",
    "\rb",
    "José 李",
]


def result_of(names, task, dtype=np.float64):
    rng, count = np.random.default_rng(0), len(names)
    shape = (count,) if task == "verification" else (count, count)
    folds = []
    for number in (1, 4):
        scores = rng.normal(size=shape).astype(dtype)
        scores.flat[0] = np.nan
        folds.append(
            FoldScores(number, names, names[::-1], names[::-1], names, scores, rng.random(shape) < 0.5)
        )
    measured = [FoldResult(f.fold, {"auc": 0.5}, 0.1, f.scores.size) for f in folds]
    return Result("finished", "m", "d", "p", folds=measured, conditions=Conditions(task), scores=folds)


def assert_same(loaded, saved):
    assert loaded == saved
    for ours, theirs in zip(loaded.scores, saved.scores, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))


@pytest.mark.slow
@example(AWKWARD, "verification", np.float64)
@example(AWKWARD, "identification", np.float32)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=4, unique=True
    ),
    st.sampled_from(["verification", "identification"]),
    st.sampled_from([np.float32, np.float64]),
)
def test_any_name_and_every_digit_come_back(tmp_path_factory, names, task, dtype):
    folder, result = tmp_path_factory.mktemp("run"), result_of(names, task, dtype)
    save_result(result, folder)
    assert_same(load_result(folder), result)


def test_the_csv_has_bobs_columns_and_no_formula(tmp_path):
    save_result(result_of(AWKWARD, "verification"), tmp_path)
    with open(tmp_path / "scores.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == (
        "probe_template_id,probe_subject_id,probe_key,bio_ref_template_id,bio_ref_subject_id,score,fold,label"
    )
    assert rows[0][0] == "'=1+1"
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row[:5])


@pytest.mark.parametrize("task", ["verification", "identification"])
def test_many_trials_go_to_an_array_file_and_to_csv_on_request(tmp_path, monkeypatch, task):
    result = result_of(AWKWARD, task, np.float32)
    save_result(result, tmp_path)
    direct = (tmp_path / "scores.csv").read_bytes()
    monkeypatch.setattr(result_files, "MAX_CSV_TRIALS", 10)
    save_result(result, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["result.json", "scores.npz"]
    assert_same(load_result(tmp_path), result)
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npz")["scores_4"], result.scores[1].scores)
    assert export_scores_csv(tmp_path).read_bytes() == direct


def test_spilled_scores_outlive_their_release_and_leave_no_file(tmp_path):
    scores = np.arange(6000.0).reshape(60, 100)
    spilled = spill(scores, tmp_path)
    release(spilled)
    np.testing.assert_array_equal(spilled, scores)
    assert not list(tmp_path.iterdir())


def test_saving_a_result_loaded_without_scores_keeps_them(tmp_path):
    result = result_of(["a", "b"], "verification")
    save_result(result, tmp_path)
    save_result(dataclasses.replace(load_result(tmp_path, scores=False), notes=["x"]), tmp_path)
    assert_same(load_result(tmp_path), dataclasses.replace(result, notes=["x"]))


def test_a_sorted_csv_gives_the_same_matrix(tmp_path):
    result = result_of(["a", "b", "c"], "identification")
    save_result(result, tmp_path)
    header, *rows = (tmp_path / "scores.csv").read_text().splitlines()
    (tmp_path / "scores.csv").write_text(
        "\n".join([header, *sorted(rows, key=lambda row: row.split(",")[5])])
    )

    def cells(fold):
        return {
            (p, r): str(fold.scores[i, j])
            for i, p in enumerate(fold.probe_ids)
            for j, r in enumerate(fold.reference_ids)
        }

    assert list(map(cells, load_result(tmp_path).scores)) == list(map(cells, result.scores))


def test_unknown_keys_are_ignored_and_a_newer_format_is_refused(tmp_path):
    result = Result("skipped", "m", "d", "p", reason="why")
    save_result(result, tmp_path)
    fields = json.loads((tmp_path / "result.json").read_text())
    assert fields["format"] == 2
    (tmp_path / "result.json").write_text(json.dumps(fields | {"later": 1}))
    assert load_result(tmp_path) == result
    (tmp_path / "result.json").write_text(json.dumps(fields | {"format": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        load_result(tmp_path)


@pytest.mark.parametrize("name", ["result.json", "scores.csv", "scores.npz"])
@pytest.mark.parametrize("task", ["verification", "identification"])
@pytest.mark.parametrize("damage", ["gone", "empty", "cut", "last line"])
def test_a_damaged_file_is_named(tmp_path, monkeypatch, name, task, damage):
    if name == "scores.npz":
        monkeypatch.setattr(result_files, "MAX_CSV_TRIALS", 1)
    save_result(result_of(["a", "b", "c"], task), tmp_path)
    path = tmp_path / name
    data = path.read_bytes()
    path.write_bytes({"cut": data[:-30], "last line": data[: data.rindex(b"\n", 0, -2) + 1]}.get(damage, b""))
    if damage == "gone":
        path.unlink()
    with pytest.raises(InputError, match=name.split(".")[0] + r"\."):
        load_result(tmp_path)


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        save_result(Result("skipped", "m", "d", "p"), tmp_path / "file" / "run")
