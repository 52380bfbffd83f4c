import re

import numpy as np
import pytest

from bench import InputError
from bench.contracts.result import PluginVersion
from bench.result_files import load_result
from bench.result_files.records import RunRecord

pytestmark = pytest.mark.usefixtures("no_charts")


def column(table, name):
    return [row[name] for row in table]


def test_runs_are_ranked_and_a_real_difference_is_found(results):
    weak = results.add("weak", 1.0)
    results.add("strong", 4.0, noise=1)
    results.add("twin", 1.0)
    report = results.report()
    board = report.table("leaderboard")
    assert [(row["rank"], row["run"]) for row in board] == [("1", "strong"), ("2", "twin"), ("2", "weak")]
    assert float(board[2]["accuracy"]) == load_result(weak).metrics["accuracy"]
    assert all(float(r["interval_low"]) < float(r["accuracy"]) < float(r["interval_high"]) for r in board)
    assert column(board, "tied_with") == ["", "2", "2"]
    tests = report.table("paired-accuracy")
    assert column(tests, "verdict") == ["A is better", "A is better", "no difference shown"]
    assert float(tests[0]["difference"]) == pytest.approx(
        float(board[0]["accuracy"]) - float(board[1]["accuracy"])
    )
    assert float(tests[0]["holm_p"]) == pytest.approx(3 * float(tests[0]["p"]), abs=0)


def test_a_watchlist_ranks_the_fewest_misses_first(results):
    results.add("weak", 1.0, task="watchlist", shape={"strangers": 20})
    results.add("strong", 6.0, task="watchlist", shape={"strangers": 20})
    report = results.report()
    assert column(report.table("leaderboard"), "run") == ["strong", "weak"]
    (test,) = report.table("paired-fnir-at-fpir-0-1")
    assert float(test["interval_high"]) < 0
    assert test["verdict"] == "A is better"


def test_other_trials_get_another_board_and_no_paired_test(results):
    results.add("one", conditions={"trials": "aaaaaa1"})
    results.add("two", conditions={"trials": "aaaaaa2"})
    results.add("three", conditions={"trials": "aaaaaa1", "partial": True}, shape={"folds": 2})
    report = results.report()
    assert sorted(column(board, "run") for board in report.tables("leaderboard")) == [
        ["one"],
        ["three"],
        ["two"],
    ]
    assert report.tables("paired-accuracy") == []


def test_marks(results):
    marked = {
        "outside_data": True,
        "trained_on": "lfw",
        "same_scene": True,
        "partial": True,
        "synthetic": True,
    }
    results.add(conditions=marked)
    report = results.report()
    marks = "outside data, trained on lfw, same-scene, partial, synthetic"
    assert report.table("leaderboard")[0]["marks"] == marks
    (latex,) = report.folder.glob("tables/*leaderboard.tex")
    assert all(marks in text for text in (report.html, report.markdown, latex.read_text()))


def test_key_frames_stand_unranked_with_their_share(results):
    results.add("all", 2.0, task="frame_identification")
    results.add("key", 9.0, task="frame_identification", shape={"keep": 2})
    report = results.report()
    board = report.table("leaderboard")
    assert [(r["rank"], r["run"], r["frames_kept_share"]) for r in board] == [
        ("1", "all", "1.0"),
        ("", "key", "0.5"),
    ]
    assert column(board, "match_seconds_per_fold") == ["4.0", "1.0"]
    assert report.tables("paired-rank-1") == []
    people = [row for row in report.table("people") if row["run"] == "all"]
    assert sum(int(row["right"]) for row in people) == 2 * float(board[0]["frames_right"])


def test_repeats_collapse_to_the_newest_wherever_the_data_lay(results):
    results.add(dataset_settings={"root": "/old"}, preset="mine", plugins={"method": PluginVersion("a")})
    newest = results.add(dataset_settings={"root": "/new"}, timings={"score": 1.0})
    (row,) = results.report().table("settings")
    assert (row["folder"], row["preset"]) == (newest.name, "mine")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PluginVersion("a", {"w": "1"}), PluginVersion("b", {"w": "1"}), r"code \w{6}"),
        (PluginVersion("a", {"w": "1"}), PluginVersion("a", {"w": "2"}), r"files \w{6}"),
        (PluginVersion(), PluginVersion(), r"started 2026-01-01 00:00:0\d"),
    ],
)
def test_other_results_of_one_config_have_rows_that_say_why(results, old, new, cause):
    # Every pair is decided rightly in both, so only the scores differ.
    results.add(skill=20, plugins={"method": old})
    results.add(skill=30, plugins={"method": new})
    first, second = column(results.report().table("leaderboard"), "run")
    assert first != second
    assert all(re.fullmatch(rf"toy \({cause}\)", label) for label in (first, second))


def test_other_code_is_named_beside_other_settings(results):
    for step in (1, 2):
        results.add(settings={"step": step}, plugins={"method": PluginVersion(f"v{step}")})
    report = results.report()
    assert all(row["run"].endswith(f", code {row['code']})") for row in report.table("settings"))


def test_few_people_get_no_interval_and_no_test_and_one_reason(results):
    for noise in range(3):
        results.add(f"m{noise}", noise=noise, task="identification", shape={"people": 9})
    report = results.report()
    assert column(report.table("leaderboard"), "interval_low") == [""] * 3
    assert report.tables("paired-rank-1") == []
    assert report.markdown.count("interval") == report.markdown.count("fewer than 10 people") == 1


@pytest.mark.slow
def test_a_large_board_tests_its_leader_and_allows_for_every_pair(results):
    folders = [
        results.add(f"m{n}", 4 if n == 7 else 1, noise=n % 8 + n // 8, shape={"folds": 2}) for n in range(17)
    ]
    tests = results.report().table("paired-accuracy")
    assert column(tests, "a") == ["m7"] * 16
    best = min(tests, key=lambda row: float(row["p"]))
    assert float(best["holm_p"]) == pytest.approx(17 * 16 / 2 * float(best["p"]), abs=0)
    every = results.report(runs=folders[:16]).table("paired-accuracy")
    assert len(every) == 16 * 15 / 2
    alone = next(row for row in every if (row["a"], row["b"]) == ("m7", "m0"))
    among = next(row for row in tests if row["b"] == "m0")
    assert float(among["interval_low"]) < float(alone["interval_low"]) - 0.02


@pytest.mark.slow
def test_a_cached_timing_is_never_speed(results):
    cached = {"task": "frame_identification", "timings": {"score": 0.002}, "cached": ["encode", "score"]}
    results.add(**cached)
    report = results.report()
    assert report.table("leaderboard")[0]["match_seconds_per_fold"] == ""
    assert "| cached | cached |" in report.markdown

    results.add(task="frame_identification")
    results.add(**cached)
    assert results.report().table("leaderboard")[0]["match_seconds_per_fold"] == "4.0"
    results.add(skill=0.5, **cached)
    assert column(results.report().table("leaderboard"), "match_seconds_per_fold") == ["4.0", ""]
    results.add(plugins={"method": PluginVersion("edited")}, **cached)
    assert column(results.report().table("leaderboard"), "match_seconds_per_fold") == ["", ""]


def test_runs_of_one_method_are_told_apart(results):
    results.add(skill=4, settings={"size": 1, "mirror": True}, preset="paper")
    results.add(skill=3, settings={"size": 2, "mirror": True}, preset="wide")
    results.add(skill=2, settings={"size": 2, "mirror": False}, preset="wide")
    results.add(skill=1, settings={"size": 3, "mirror": True})
    assert column(results.report().table("leaderboard"), "run") == [
        "toy (paper)",
        "toy (wide, mirror=true)",
        "toy (wide, mirror=false)",
        "toy (size=3, mirror=true)",
    ]


def test_a_preset_does_not_hide_what_was_typed_over_it(results):
    results.add(skill=3, settings={"size": 1, "parts": 9}, preset="paper")
    RunRecord("", settings="wide parts=2").save(results.add(settings={"size": 2, "parts": 2}, preset="wide"))
    assert column(results.report().table("leaderboard"), "run") == ["toy (paper)", "toy (wide, parts=2)"]


def test_a_preset_that_only_degrades_is_no_other_method(results):
    results.add(skill=3, settings={"size": 2})
    results.add(settings={"size": 1})
    results.add(settings={"size": 1}, probe={"frames": 1}, preset="frames")
    names = column(results.report().table("leaderboard"), "run")
    assert names == ["toy (size=2)", "toy (size=1)", "toy (size=1, probe.frames=1)"]


def test_of_many_settings_only_defaults_go_unsaid(results):
    usual = {"a": 1, "b": 1, "c": 1, "d": 1}
    for skill, changed in [(5, ""), (3, "ab"), (2, "ac"), (1, "ad")]:
        command = " ".join(["vfbench method=toy", *(f"method.{key}=2" for key in changed)])
        results.add(skill=skill, settings=usual | dict.fromkeys(changed, 2), command=command)
    names = column(results.report().table("leaderboard"), "run")
    assert names == ["toy", "toy (a=2, b=2)", "toy (a=2, c=2)", "toy (a=2, d=2)"]


@pytest.mark.slow
def test_runs_go_by_their_names_and_can_be_named_afterwards(results):
    results.add(skill=5, name="Ours")
    results.add(skill=5)
    folder = results.add(skill=3, settings={"size": [1]})
    for skill, method in enumerate("ab", 1):
        results.add(method, skill, name="Rival")
    names = ["Ours", "toy", "Rival (b)", "Rival (a)"]
    assert column(results.report().table("leaderboard"), "run") == names
    renamed = results.report(names={str(folder): "Small", "Rival (b)": "B"})
    assert column(renamed.table("leaderboard"), "run") == ["Ours", "Small", "B", "Rival"]
    with pytest.raises(InputError, match=r"--name tyo: .* Did you mean toy\?"):
        results.report(names={"tyo": "x"})


def test_a_tie_is_between_two_runs_and_does_not_spread(results):
    for number, skill in enumerate(np.linspace(2.4, 1.2, 7)):
        results.add(f"m{number}", skill, noise=number)
    report = results.report()
    rank = {row["run"]: row["rank"] for row in report.table("leaderboard")}
    tied = {row["run"]: row["tied_with"].split() for row in report.table("leaderboard")}
    tests = report.table("paired-accuracy")
    assert len(set(column(tests, "verdict"))) == 2
    for test in tests:
        tie = test["verdict"] == "no difference shown"
        assert (rank[test["b"]] in tied[test["a"]], rank[test["a"]] in tied[test["b"]]) == (tie, tie)


def test_an_untested_pair_does_not_pass_for_a_difference(results):
    for name in ("Ann", "Bea"):
        results.add(name, task="identification", shape={"names": [name]})
    assert "were not tested against each other" in results.report().markdown


def test_degraded_runs_are_ranked_and_tested_among_their_like(results):
    for method, skill in (("a", 6), ("b", 3)):
        for blur in (10, 2, 0):
            results.add(
                method, skill / (1 + blur), probe={"blur": blur} if blur else None, preset=blur and "p"
            )
    report = results.report()
    assert [(row["rank"], row["run"]) for row in report.table("leaderboard")] == [
        (rank, method + blur)
        for blur in ("", " (probe.blur=2)", " (probe.blur=10)")
        for rank, method in ("1a", "2b")
    ]
    assert [test["a"][1:] == test["b"][1:] for test in report.table("paired-accuracy")] == [True] * 3
    assert all(test["holm_p"] == test["p"] for test in report.table("paired-accuracy"))
    assert [test["a"][0] == test["b"][0] for test in report.table("paired-probes")] == [True] * 6


def test_scores_from_elsewhere_have_their_names_and_no_timings(results):
    results.add("net", 5, conditions={"supervision": "none", "outside_data": True})
    for name in ("Theirs", "Twin"):
        results.add(
            "imported", name=name, timings={}, conditions={"scores_from": "imported", "supervision": "none"}
        )
    results.add("fusion", 1, timings={}, conditions={"scores_from": "fused"})
    report = results.report()
    assert [
        (r["run"], r["supervision"], r["marks"], r["encode_ms_per_frame"])
        for r in report.table("leaderboard")
    ] == [
        ("net", "pretrained", "outside data", "2.0"),
        ("Theirs", "unknown", "imported", ""),
        ("Twin", "unknown", "imported", ""),
        ("fusion", "pairs", "fused", ""),
    ]
    assert "cached" not in report.markdown


def test_skipped_and_failed_runs_are_listed_until_they_finish(results):
    results.add("later fixed", status="failed", reason="disk full")
    results.add("later fixed")
    results.add("later broken")
    results.add("later broken", status="failed", reason="a bug")
    results.add("picky", status="skipped", reason="needs identities")
    report = results.report()
    listed = {(row["run"], row["status"], row["reason"]) for row in report.table("missing")}
    assert listed == {("later broken", "failed", "a bug"), ("picky", "skipped", "needs identities")}
    assert column(report.table("leaderboard"), "run") == ["later broken", "later fixed"]


def test_the_runs_can_be_chosen(results, tmp_path):
    chosen = results.add("chosen")
    results.add("other")
    report = results.report(runs=[chosen], out=tmp_path / "elsewhere")
    assert report.folder == tmp_path / "elsewhere"
    assert column(report.table("leaderboard"), "run") == ["chosen"]
    with pytest.raises(InputError, match="typo: not a run"):
        results.report(runs=[chosen, tmp_path / "typo"])


def test_no_runs_is_an_error(results):
    with pytest.raises(InputError, match="no runs here"):
        results.report()
