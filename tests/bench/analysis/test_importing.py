import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from bench import InputError, evaluate, load_result
from bench.analysis.importing import import_scores
from bench.analysis.saved import finished, require_same_trials
from bench.analysis.score_lists import read_scores
from bench.datasets.synthetic import Synthetic
from bench.methods.vdp import Vdp
from bench.protocols.verification import Verification
from bench.report.boards import build_boards
from bench.report.runs import read_runs

SCORES, LABELS = [0.75, -0.25, 1.0, 0.0], [1, 0, 1, 0]
PROBES, REFERENCES = (
    ["a/1.jpg", "a/2.jpg", "b/1.jpg", "c/1.jpg"],
    ["a/2.jpg", "b/1.jpg", "b/2.jpg", "a/1.jpg"],
)


def read(tmp_path, text, name="s.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_scores(tmp_path / name)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("label,score", "{label},{score}"),
        ("Score;Label", "{score};{word}"),
        ("y_true,y_score", "{word},{score}"),
        ("# score label", "{score:.18e} {label:.18e}"),
        ("# label,score", "{label:.18e},{score:.18e}"),
        ("LFW scores", "{sign} {score}"),
        ("Run number 1", "{label} {score}"),
        ("", "{score}\t{label}"),
        ("", "{label:.6e} {score:.6e}"),
        ("", "{probe} {reference} {score} {label}"),
        ("", "{probe},{reference},{word},{score}"),
        ("", "{label} {probe} {reference} {score}"),
        ("img1 img2 score label", "{probe} {reference} {score} {label}"),
        ("label,path2,path1,similarity", "{label},{reference},{probe},{score}"),
        ("probe_subject_id,bio_ref_subject_id,score", "{probe[0]},{reference[0]},{score}"),
        (
            "probe_key,probe_subject_id,bio_ref_key,bio_ref_subject_id,score",
            "{probe},{probe[0]},{reference},{reference[0]},{score}",
        ),
    ],
)
def test_the_tables_of_common_scripts_are_read(header, row, tmp_path):
    lines = [
        row.format(score=score, label=label, word=bool(label), sign=2 * label - 1, probe=a, reference=b)
        for score, label, a, b in zip(SCORES, LABELS, PROBES, REFERENCES, strict=True)
    ]
    found = read(tmp_path, "\n".join([header, *lines]))
    assert (found.scores.tolist(), found.labels.tolist()) == (SCORES, LABELS)
    assert found.names == ((PROBES, REFERENCES) if "{probe}" in row else None)


def test_what_is_not_read_is_named(tmp_path):
    table = pd.DataFrame({"label": LABELS, "score": [np.nan, *SCORES[1:]], "seconds": 2})
    found = read(tmp_path, f"My run\n{table.to_csv()}")
    np.testing.assert_array_equal(found.scores, table.score)
    assert found.notes == [
        "Lines of s.csv that were not read (1): line 1.",
        "Columns of s.csv that were not read (2): column 1, seconds.",
    ]
    assert (found.reordered, read(tmp_path, table.sort_values("score").to_csv()).reordered) == (False, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0\n0 1\n", "several ways"),
        ("0,53\n0,21\n1,0\n", "decimal points"),
        ("1 0.5\n0 0.1\n2 0.3\n", "line 3: .* a label"),
        ("label,score\n1,0.5\n0,0.1\n-1,0.3\n", "line 4: its label must be 1 or 0"),
        ("label,score\n1,0.5\n0,high\n", "line 3: its score must be a number"),
        ('label,score,why\n1,0.5,x\n0,0.1,"y\n1,0.7,z\n', "quotation mark"),
        ("score,label\nNA,1\n0.1,0\n", "line 2: its score must be a number"),
        ("label,sim,distance\n1,0.5,0.5\n", "sim and distance could be the score"),
        ("x,y,score\na/1.jpg,a/2.jpg,0.5\n", "column x holds names"),
        ("a/1.jpg a/2.jpg 1\na/1.jpg b/1.jpg 0\n", "last column holds labels"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["s.npz", "s.mat"])
def test_named_arrays_are_read(name, tmp_path):
    arrays = {"labels": np.array(LABELS, bool), "scores": SCORES, "seconds": 2}
    np.savez(tmp_path / "s.npz", **arrays)
    savemat(tmp_path / "s.mat", arrays)
    found = read_scores(tmp_path / name)
    assert (found.scores.tolist(), found.labels.tolist()) == (SCORES, LABELS)
    assert found.notes == [f"Arrays of {name} that were not read (1): seconds."]


def test_python_objects_are_refused_without_advice_to_load_them(tmp_path):
    np.save(tmp_path / "dict.npy", {"scores": SCORES})
    np.savez(tmp_path / "dict.npz", scores={"a": SCORES})
    for name in ("dumped.npy", "s.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(SCORES))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"Python objects.* Save") as refusal:
            read_scores(path)
        assert "pickle" not in str(refusal.value)


@pytest.fixture
def imported(tmp_path, no_plots):

    def run(lines, **plugins):
        listed = read(tmp_path, "\n".join(lines))
        options = {"exclude": None, "seed": 0, "outside_data": True, "command": ""}
        return import_scores(listed, plugins, name="X", results_dir=tmp_path, **options)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (lambda i: "", False),
        (lambda i: f"{i} {i}", False),
        (lambda i: f"imgs/{2 * i:05}.jpg imgs/{2 * i + 1:05}.jpg", False),
        (lambda i: f"{i // 6} {i % 6}", False),
        (lambda i: f"{i * 7 % 11} {i * 5 % 13}", True),
        (lambda i: f"{'ABCDEF'[i % 6]}/{i}.jpg {'UVWXYZ'[i % 6]}/{i}.jpg", True),
    ],
)
def test_runs_are_compared_only_if_their_names_show_the_same_trials(names, shown, released, imported):
    noise = np.random.default_rng(0)
    folders = [
        imported([f"{names(i)} {i % 2 + noise.normal(0, 0.5)} {i % 2}" for i in range(24)]).folder
        for _ in range(2)
    ]
    if released:
        for file in (folder / "result.json" for folder in folders):
            fields = json.loads(file.read_bytes())
            fields["conditions"]["source"] = "scores"
            file.write_text(json.dumps(fields), "utf-8")
    runs, evidence, damaged = read_runs(folders)
    assert (len(build_boards(runs, evidence)), damaged) == (1 if shown else 2, {})
    if shown:
        require_same_trials(list(map(finished, folders)))
    else:
        with pytest.raises(InputError, match="nothing shows"):
            require_same_trials(list(map(finished, folders)))


@pytest.mark.parametrize("label", [0, 1])
def test_pairs_with_no_score_move_no_threshold(label, imported):
    scores = np.random.default_rng(0).normal(np.arange(400) % 2)
    scored = ["fold,label,score", *(f"{i // 200},{i % 2},{score}" for i, score in enumerate(scores))]
    unscored = [f"{i % 2},{label},nan" for i in range(200)]
    plain, padded = (
        [fold.threshold for fold in imported(lines).result.folds] for lines in (scored, scored + unscored)
    )
    assert padded == plain
    assert all(0 < threshold < 1 for threshold in plain)


def test_labels_do_not_pass_for_scores(imported):
    with pytest.raises(InputError, match="scores are just the labels"):
        imported(["label,score", "1,1", "0,0"])


@pytest.mark.slow
def test_names_are_resolved_as_one_list(imported):
    plugins = {
        "dataset": Synthetic(people=8, clips=3, frames=1, size=16),
        "protocol": Verification(n_folds=2),
    }
    ours = evaluate(Vdp(grid=3), plugins["dataset"], plugins["protocol"])
    trials = [
        (f"/data/{probe}", f"/data/{reference}", float(score))
        for fold in ours.scores
        for probe, reference, score in zip(fold.probe_ids, fold.reference_ids, fold.scores, strict=True)
    ]
    lines = ["{} {} {}".format(*trial) for trial in reversed(trials)]
    theirs = load_result(imported(lines, **plugins).folder)
    assert (theirs.conditions.trials, theirs.metrics["auc"]) == (ours.conditions.trials, ours.metrics["auc"])
    with pytest.raises(InputError, match=r"line 1: 1 of the .* missing from the data set: /other/"):
        imported([lines[0].replace("/data", "/other", 1), *lines[1:]], **plugins)
