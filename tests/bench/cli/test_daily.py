"""`runs`, `compare` and a shared cache."""

import csv
import io
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import bench
from bench.metrics.statistics import compare
from bench.report.evidence import evidence_of
from bench.result_files import save_result
from bench.result_files.finding import find_run

pytestmark = pytest.mark.slow
TOY = ["method=toy", "dataset=dots", "tracking.enabled=false"]
PAIRS, OPEN_SET = ["protocol.n_folds=3"], ["protocol=watchlist", "protocol.draws=2"]
RUNS = {
    "good": PAIRS,
    "bad": [*PAIRS, "method.step=40"],
    "other trials": [*PAIRS, "seed=1"],
    "blurred": [*PAIRS, "probe.blur=2"],
    "=open": OPEN_SET,
    "open bad": [*OPEN_SET, "method.step=40"],
    "skipped": [*PAIRS, "method.trouble=skip"],
}


@pytest.fixture(scope="module")
def made(make_results):
    return make_results(*([*TOY, *keys, f"name='{name}'", "cache=false"] for name, keys in RUNS.items()))


@pytest.fixture
def space(workspace, made):
    shutil.copytree(made, "results")
    return workspace


def listed(space, *arguments):
    outcome = space.vfbench("runs", *arguments, "--csv")
    assert outcome.code == 0, outcome.err
    return [row["name"] for row in csv.DictReader(io.StringIO(outcome.out))]


def test_runs_are_filtered_and_the_best_come_first_whichever_way_the_metric_points(space):
    assert listed(space, "method.step=40.0") == ["bad", "open bad"]
    assert listed(space, "name=GOOD,b*", "marks!=degraded probes") == ["good", "bad"]
    assert listed(space, "status!=finished") == listed(space, "--limit", "1") == ["skipped"]
    assert listed(space, "name=bad,good,skipped", "--sort", "result") == ["good", "bad", "skipped"]
    assert listed(space, "name=bad,good", "--sort", "eer", "--reverse") == ["bad", "good"]
    assert listed(space, "protocol=watchlist", "--sort", "result") == ["'=open", "open bad"]
    assert f"{bench.load_result(find_run('good')).metrics['accuracy']:.2%}" in space.vfbench("runs").out
    assert "Did you mean method.step" in space.vfbench("runs", "method.stp=1").err


def test_the_data_frame_accounts_for_every_run(space):
    (find_run("bad") / "result.json").write_text("{")
    Path("results/runs/20300101-000000-toy-dots-verification-0a0a0a").mkdir()
    table = bench.load_results().set_index("name")
    assert table["status"].value_counts().to_dict() == {
        "finished": 5,
        "skipped": 1,
        "unreadable": 1,
        "unfinished": 1,
    }
    good = bench.load_result(table.loc["good", "path"])
    assert table.loc["good", "result"] == table.loc["good", "accuracy"] == good.metrics["accuracy"]
    assert table.loc["open bad", "method.step"] == 40
    assert bench.load_results("plugins").empty


@pytest.mark.parametrize("release", ["format_1", "format_2"])
def test_the_runs_of_earlier_releases_are_listed(workspace, release):
    with zipfile.ZipFile(Path(__file__).parents[1] / "result_files" / release / "results.zip") as archive:
        archive.extractall("old")
    files = list(Path("old").rglob("runs/*/result.json"))
    table = bench.load_results(files[0].parents[2]).set_index("folder")
    assert len(table) == len(files) == len(listed(workspace, str(files[0].parents[2])))
    for file in files:
        saved = json.loads(file.read_text())
        assert table.loc[file.parent.name, "status"] == saved["status"]
        assert all(
            table.loc[file.parent.name, key] == saved["metrics"][key]
            for key in saved["metrics"]
            if key == saved["main_metric"]
        )


@pytest.mark.parametrize(("good", "bad"), [("good", "bad"), ("=open", "open bad")])
def test_compare_fails_only_past_the_limit_and_in_the_worse_direction(space, good, bad):
    results = [bench.load_result(find_run(name)) for name in (bad, good)]
    gap = compare(*(evidence_of(result).estimates[result.main_metric] for result in results))
    assert (gap.value > 0) == (good == "=open")
    size = round(100 * abs(gap.value), 9)  # Its last bits depend on the processor.
    outcome = space.vfbench("compare", bad, good)
    assert outcome.code == 0
    assert f"{100 * gap.low:+.2f} to {100 * gap.high:+.2f}" in outcome.out.replace("−", "-")
    assert f"NEW is {size:.2f} points worse" in outcome.out
    assert ["method.step", "40", "1"] in map(str.split, outcome.out.splitlines())
    assert space.vfbench("compare", bad, good, "--fail-if-worse", str(size - 0.01)).code == 1
    assert space.vfbench("compare", bad, good, "--fail-if-worse", str(size)).code == 0
    assert space.vfbench("compare", good, bad, "--fail-if-worse", "0").code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["other trials", "good"], "other trials"),
        (["last", "good"], "was skipped"),
        (["good", "good"], "the same run"),
        (["good", "blurred"], "probe.blur"),
        (["good", "goo"], "no run"),
        (["good"], "give 2 runs"),
        (["good", "bad", "--metric", "speed"], "cannot be compared"),
        (["bad", "good", "--fail-if-worse", "nan"], "must be a number"),
    ],
)
def test_a_mistake_is_neither_a_pass_nor_a_regression(space, arguments, cause):
    outcome = space.vfbench("compare", "--fail-if-worse", "50", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_compare_says_when_scores_or_decisions_are_identical(space):
    def copy(name, change):
        result = bench.load_result(find_run("good"))
        trained = replace(result.provenance, data_fingerprint=f"{result.provenance.data_fingerprint}+abc")
        scores = [replace(fold, scores=change * fold.scores) for fold in result.scores]
        folds = [replace(fold, threshold=change * fold.threshold) for fold in result.folds]
        changed = replace(result, name=name, provenance=trained, scores=scores, folds=folds)
        save_result(changed, find_run("good").with_name(name))
        return space.vfbench("compare", name, "good").out

    same, doubled = copy("same", 1), copy("doubled", 2)
    assert "identical on every trial" in same
    assert " to +" not in same
    assert "the crops" not in same
    assert ["the", "training", "crops", "abc", "-"] in map(str.split, same.splitlines())
    assert "decide every trial alike" in doubled
    assert " to +" in doubled
    assert "every trial" not in space.vfbench("compare", "bad", "good").out


def test_a_result_that_its_scores_do_not_bear_out_is_not_compared(space):
    file = find_run("bad") / "result.json"
    fields = json.loads(file.read_text())
    file.write_text(json.dumps(fields | {"metrics": fields["metrics"] | {"accuracy": 1.0}}))
    outcome = space.vfbench("compare", "bad", "good")
    assert outcome.code == 2
    assert "its scores give accuracy" in outcome.err


def test_results_folders_share_a_cache_which_later_commands_find(workspace):
    shared = ["method=toy_fixed", "cache_dir=our cache", "cache_gb=20"]
    assert workspace.toy(*shared, "results_dir=a").code == workspace.toy(*shared, "results_dir=b").code == 0
    assert (
        workspace.vfbench("rerun", "last", "results_dir=b", "cache=true", "tracking.enabled=false").code == 0
    )
    assert [bool(result.cached) for result in workspace.results("a") + workspace.results("b")] == [
        False,
        True,
        True,
    ]
    assert json.loads((find_run("last", "b") / "run.json").read_text())["cache_gb"] == 20
    assert workspace.vfbench("errors", "last", "results_dir=a").code == 0
    assert not list(Path().glob("[ab]/cache"))

    Path("our cache/notes.txt").touch()
    advice = workspace.vfbench("cache", "a", "--clear").out
    assert advice.endswith("vfbench cache 'cache_dir=our cache' --clear\n")
    assert list(Path("our cache").glob("*.entry"))
    assert workspace.vfbench("cache", "cache_dir=our cache", "--clear").code == 0
    assert [path.name for path in Path("our cache").iterdir()] == ["notes.txt"]
    assert "no effect" in workspace.toy("cache_dir=x", "cache=false").err
    assert "a file is in the way" in workspace.toy("cache_dir=our cache/notes.txt").err
