"""A damaged run costs the report that run, and nothing else."""

import json
import os
from functools import reduce
from math import inf, nan
from operator import getitem
from random import Random

import pytest

from bench.contracts.result import PluginVersion

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("VFBENCH_SIMULATIONS", 12))
NUMBERS = [nan, inf, -inf, -1, 0, 0.5, 2, 1e-320, 1e-29, 1e29, 1e308, 10**400, True]
TEXTS = [
    "",
    "x",
    "\ud800\0",
    "/" * 999,
    "rank",
    "auc",
    "rank_x",
    "fnir_at_fpir_",
    "fnir_at_fpir_9",
    "watchlist",
]
SHAPES = [
    None,
    [],
    {},
    [[1], {"a": nan}],
    {"name": {"": []}},
    reduce(lambda inner, _: [inner], range(400), 0),
]


def edit_result(**changes):
    def edit(folder):
        path = folder / "result.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def flip_labels(folder):
    path = folder / "scores.csv"
    path.write_text(path.read_text().replace(",0,1\n", ",0,0\n", 20))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "result.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "result.json").unlink(), "still running"),
        (lambda folder: (folder / "scores.csv").unlink(), "scores.csv"),
        (flip_labels, "its scores give accuracy="),
        (edit_result(format=99), "Upgrade"),
        (edit_result(metrics={"accuracy": "high"}), "metrics.accuracy"),
        (edit_result(metrics={"eer": 7}), "eer has an impossible value"),
        (edit_result(timings={"score": nan}), "score has an impossible value"),
        (edit_result(provenance={}), "a digest of its data"),
        (edit_result(method=None), "damaged: method"),
        (edit_result(main_metric="charm"), "main_metric=charm"),
    ],
)
def test_a_damaged_run_is_named_and_stops_nothing(results, no_charts, damage, cause):
    results.add("sound")
    folder = results.add("damaged")
    damage(folder)
    report = results.report()
    assert [row["run"] for row in report.table("leaderboard")] == ["sound"]
    (row,) = report.table("missing")
    assert row["folder"] == folder.name
    assert cause in row["reason"]
    assert str(results.root) not in report.html


def test_a_metric_cannot_take_a_column_of_the_report(results, no_charts):
    results.add(figures={"rank": 7.0, "run": 8.0})
    (row,) = results.report().table("leaderboard")
    assert (row["rank"], row["run"]) == ("1", "toy")


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, one in inner for place in [(*path, key), *places(one, (*path, key))]]


def spoil_result(text, rng):
    fields = json.loads(text)
    *path, key = rng.choice([place for place in places(fields) if len(place) < 4 or place[0] != "folds"])
    parent, way = reduce(getitem, path, fields), rng.random()
    if way < 0.8:
        parent[key] = rng.choice(NUMBERS + TEXTS + SHAPES)
    elif (value := parent.pop(key)) and way < 0.9 and isinstance(parent, dict):
        parent[rng.choice(TEXTS)] = value
    return json.dumps(fields).encode()


def spoil_bytes(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([b"", b"9", b"inf", b",", b"\xff"]) + data[at + rng.choice([1, 9, 10**9]) :]


@pytest.mark.parametrize("task", ["verification", "identification", "watchlist", "frame_identification"])
def test_random_damage_leaves_the_other_runs_as_they_were(results, request, monkeypatch, task):
    if "VFBENCH_SIMULATIONS" not in os.environ:
        request.getfixturevalue("no_charts")
    if task == "watchlist":
        monkeypatch.setattr("bench.result_files.MAX_CSV_TRIALS", 0)
    shape = {"folds": 1} | ({"strangers": 10} if task == "watchlist" else {})
    usual = {"task": task, "shape": shape, "plugins": {"method": PluginVersion("code", {"/w": "sum"})}}
    usual |= {"probe": {"blur": 1}, "command": "vfbench a=/b/c", "name": "toy"}
    *sound, folder = (results.add(skill=s, noise=s, settings={"step": s}, **usual) for s in (1, 2, 3))
    path = folder / "result.json"
    fields = json.loads(path.read_text())
    fields["provenance"]["hardware"] = {"processor": "any", "cores": 2}
    path.write_text(json.dumps(fields))
    (scores,), rng = folder.glob("scores.*"), Random(0)
    for _ in range(ROUNDS):
        file, spoil = rng.choice([(path, spoil_result)] * 3 + [(scores, spoil_bytes)])
        whole = file.read_bytes()
        file.write_bytes(spoil(whole, rng))
        report = results.report()
        boards = [{row["folder"] for row in board} for board in report.tables("settings")]
        assert any(board >= {run.name for run in sound} for board in boards)
        assert any(report.tables("paired-*"))
        file.write_bytes(whole)
