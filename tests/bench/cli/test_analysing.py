import csv
import json
import shlex

import numpy as np
import pytest

from bench import load_result

pytestmark = pytest.mark.slow


@pytest.fixture
def space(workspace, no_plots):
    """A workspace whose `run` gives the new run's folder."""

    def run(*arguments, command=workspace.toy):
        outcome = command(*map(str, arguments))
        assert outcome.code == 0, outcome.err
        return outcome.out.rpartition("Files: ")[2].strip()

    workspace.run = run
    workspace.make = lambda *arguments: run(*arguments, "tracking.enabled=false", command=workspace.vfbench)
    return workspace


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


SEARCH = ["method=toy", "method.step=20", "dataset=dots", "protocol.draws=2"]


def test_the_errors_are_those_behind_the_accuracy_with_how_many_runs_make_each(space):
    first, second = space.run("method.step=20"), space.run("method.step=23", "name=<b>other")
    space.run("method.step=20", "probe.noise=9")
    space.run("method.step=20")
    space.run("method.step=23", "name=repeat")
    elsewhere = space.run("seed=1")
    assert space.vfbench("errors", first).code == 0
    wrong = [
        {
            (str(f.fold), a, b)
            for f, r in zip(result.scores, result.folds, strict=True)
            for a, b, s, same in zip(f.probe_ids, f.reference_ids, f.scores, f.labels, strict=True)
            if (s >= r.threshold) != same
        }
        for result in map(load_result, (first, second))
    ]
    found = {
        (r["fold"], r["probe"], r["reference"]): (r["runs_wrong"], r["runs"])
        for r in rows(f"{first}/errors.csv")
    }
    assert found == {trial: (str(1 + (trial in wrong[1])), "2") for trial in wrong[0]}
    assert set(found.values()) == {("1", "2"), ("2", "2")}
    page = (space.folder / first / "faces/errors.html").read_text()
    assert ("data:image/jpeg" in page, "<b>other" in page, "&lt;b&gt;other" in page) == (True, False, False)
    assert f"they had {len(wrong[0] & wrong[1])} error" in page
    assert "Wrong in 2 of 2 runs." in page

    assert space.vfbench("errors", first, second).code == 0
    page = next((space.folder / first).glob("faces/errors-against-*.html")).read_text()
    assert ("<b>other" in page, "&lt;b&gt;other" in page) == (False, True)
    sides = [row["wrong"] for row in rows(next((space.folder / first).glob("errors-against-*.csv")))]
    assert (sides.count("both"), sides.count("<b>other")) == (
        len(wrong[0] & wrong[1]),
        len(wrong[1] - wrong[0]),
    )
    assert "other trials" in space.vfbench("errors", first, elsewhere).err


@pytest.mark.parametrize("protocol", ["identification", "watchlist"])
def test_a_searchs_errors_and_groups_add_up_to_its_rate(protocol, space):
    (space.folder / "who.csv").write_text(
        "person,side\n" + "".join(f"p{i},{'ab'[i % 2]}\n" for i in range(12))
    )
    run = space.make(*SEARCH, f"protocol={protocol}", "dataset.attributes=who.csv")
    result = load_result(run)
    rates = [fold.metrics[result.main_metric] for fold in result.folds]
    misses = [1 - rate if protocol == "identification" else rate for rate in rates]
    expected = round(sum(rate * fold.labels.sum() for rate, fold in zip(misses, result.scores, strict=True)))
    assert space.vfbench("errors", run).code == 0
    assert sum(row["kind"] != "false accept" for row in rows(f"{run}/errors.csv")) == expected > 0
    assert (
        sum(int(row["errors"]) for row in rows(f"{run}/groups.csv") if row["measure"] != "FPIR") == expected
    )
    assert "By side" in space.vfbench("groups", run, "--by", "Side").out
    assert "Choose from: side" in space.vfbench("groups", run, "--by", "age").err


def test_groups_know_the_data_sets_attributes_and_the_faces_size(space, layouts):
    root = layouts.cfp(space.folder / "cfp", folds=3)
    run = space.make("method=vdp", "dataset=cfp", "dataset.root=cfp", "dataset.size=32")
    assert "frontal with profile" in space.vfbench("groups", run).out
    root.rename(space.folder / "moved")
    assert "dataset.root=PATH" in space.vfbench("errors", run).out
    assert "By pose" in space.vfbench("groups", run, "dataset.root=moved").out


def test_the_recorded_command_and_rerun_repeat_a_run(space, monkeypatch):
    (space.folder / "out (1).txt").write_text("3/1\n")
    run = space.run(
        "method.step=5", "probe.noise=9", "seed=3", "dataset.exclude=out (1).txt", "name=it's, mine"
    )
    old, command = load_result(run), (space.folder / run / "command.txt").read_text().strip()
    again = load_result(space.make(*shlex.split(command)[1:]))
    assert (again.provenance.config, again.name, again.metrics) == (
        old.provenance.config,
        "it's, mine",
        old.metrics,
    )

    fits = len(space.events("fit"))
    monkeypatch.setenv("VFBENCH_PLUGINS", str(space.folder / "plugins"))
    monkeypatch.chdir(space.folder / "results")
    same = space.vfbench("rerun", str(space.folder / run), "tracking.enabled=false")
    assert (same.code, "The scores are the same" in same.out, len(space.events("fit"))) == (0, True, fits + 3)
    other = space.vfbench("rerun", str(space.folder / run), "tracking.enabled=false", "dataset.pixel=99")
    assert (other.code, "scores differ" in other.out, "data: the crops" in other.out) == (1, True, True)


def test_rerun_names_changed_code_weights_and_versions(space):
    file = space.folder / space.run() / "result.json"
    values = json.loads(file.read_text())
    values["provenance"]["plugins"]["method"] = {"source": "0", "files": {"/old/w.npy": "0"}}
    values["provenance"]["versions"]["numpy"] = "1.0"
    file.write_text(json.dumps(values))
    out = space.vfbench("rerun", str(file.parent), "tracking.enabled=false").out
    assert all(part in out for part in ("code: the source of method=toy", "weights: w.npy", "numpy 1.0 →"))


@pytest.mark.parametrize("keys", [["protocol.n_folds=3"], ["protocol=identification", "protocol.draws=2"]])
def test_our_own_scores_come_back_whole_and_nothing_else_does(keys, space):
    run = space.make("method=toy", "dataset=dots", *keys)
    header, *lines = (space.folder / run / "scores.csv").read_text().splitlines()

    def load(lines):
        (space.folder / "s.csv").write_text("\n".join([header, *lines]))
        return space.vfbench(
            "import-scores", "s.csv", "name=X", "dataset=dots", *keys, "tracking.enabled=false"
        )

    assert load(lines[::-1]).code == 0
    old, new = space.results()
    assert (new.conditions.trials, new.main_metric) == (old.conditions.trials, old.main_metric)
    assert (new.name, new.conditions.marks) == ("X", ["outside data", "imported", "synthetic"])
    for ours, theirs in zip(new.scores, old.scores, strict=True):
        np.testing.assert_array_equal(ours.scores, theirs.scores)
    assert "2 of the protocol's trials are missing" in load(lines[2:]).err
    assert "1 are extra" in load([*lines, lines[0]]).err
    assert "1 of its labels are not" in load([lines[0][:-1] + "10"[int(lines[0][-1])], *lines[1:]]).err


def test_every_form_in_a_lists_order_gives_the_methods_own_result(space, layouts):
    layouts.lfw(space.folder / "lfw", pairs=3)
    keys = ["dataset=lfw", "dataset.root=lfw", "dataset.size=32"]
    own = load_result(space.make("method=vdp", *keys))
    fields = ("probe_ids", "probe_people", "reference_ids", "reference_people", "scores", "labels")
    trials = [
        row for fold in own.scores for row in zip(*(getattr(fold, name) for name in fields), strict=True)
    ]
    trials.sort(key=lambda row: not row[5])
    (space.folder / "list.txt").write_text(
        "".join(f"{a}.jpg {b}.jpg {int(same)}\n" for a, _, b, _, _, same in trials)
    )
    np.save("s.npy", [-row[4] for row in trials])
    forms = {
        "bare": "{4}",
        "two": "{6} {4}",
        "four": "{3} {1} {0} {4}",
        "five": "{3} {2}.jpg {1} {1}/{0}.jpg {4}",
    }
    for name, form in forms.items():
        (space.folder / name).write_text(
            "".join(form.format(*row[:4], float(row[4]), 0, 2 * row[5] - 1) + "\n" for row in trials)
        )
    keys += ["dataset.pairs=list.txt", "name=X"]
    for file in (["bare"], ["two"], ["five"], ["s.npy", "--distances"]):
        found = load_result(space.make("import-scores", *file, *keys))
        assert (found.metrics["accuracy"], found.conditions.source) == (
            own.metrics["accuracy"],
            own.conditions.source,
        )
    alone = load_result(space.make("import-scores", "four", "name=X"))
    assert (alone.dataset, alone.scores[0].labels.sum(), "accuracy" in alone.metrics) == ("scores", 30, False)
    assert "add --distances" in space.vfbench("import-scores", "s.npy", *keys).err
    np.save("s.npy", np.ones(57))
    assert "3 are missing" in space.vfbench("import-scores", "s.npy", *keys).err


def test_bobs_sample_gives_bobs_counts(space, real_data):
    result = load_result(space.make("import-scores", real_data / "scores-sample/dev-1.txt", "name=bob"))
    assert "-0.008025, 31 of 495 impostor pairs are accepted, and 28 of 451 genuine" in result.notes[0]


@pytest.mark.parametrize("protocol", ["protocol.n_folds=3", "protocol=identification"])
def test_a_fusion_is_a_run_on_the_same_trials(protocol, space):
    runs = [space.make("method=toy", "dataset=dots", protocol, f"method.step={step}") for step in (19, 23)]
    fused, parts = load_result(space.make("fuse", *runs)), list(map(load_result, runs))
    assert (fused.conditions.trials, fused.main_metric) == (parts[0].conditions.trials, parts[0].main_metric)
    assert (fused.name, "fused" in fused.conditions.marks) == ("toy step=19 + toy step=23", True)
    assert fused.metrics[fused.main_metric] > min(part.metrics[fused.main_metric] for part in parts)
    assert "other trials" in space.vfbench("fuse", runs[0], space.run("seed=1")).err


def test_a_run_and_groups_tell_of_rows_and_columns_that_they_do_not_use(space):
    rows = "".join(f"p{i},{'ab'[i % 2]},x\n" for i in range(12))
    (space.folder / "who.csv").write_text(f"person,side,site\n{rows}Zed,a,x\n")
    ran = space.vfbench(
        *SEARCH, "protocol=identification", "dataset.attributes=who.csv", "tracking.enabled=false"
    )
    run = ran.out.rpartition("Files: ")[2].strip()
    page = (space.folder / run / "groups.html").read_text()
    for text in (" ".join(ran.out.split()), page, space.vfbench("groups", run).out):
        assert "1 of its 13 rows names no person of the data set: Zed." in text
        assert "site (1 value)" in text
