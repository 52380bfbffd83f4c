import re

import pytest

from bench.report.boards import build_boards
from bench.report.leads import lead_of
from bench.report.paired import paired_tests
from bench.report.runs import read_runs, run_folders
from bench.result_files import load_result

pytestmark = pytest.mark.usefixtures("no_charts")


def answer(report):
    (line,) = re.findall(r"^- \*\*.*?\*\* (.*)", report.markdown, re.MULTILINE)
    return line.replace("\\", "")


def test_a_real_lead_has_the_figures_of_the_paired_test(results):
    best = load_result(results.add("strong", 5, conditions={"outside_data": True})).metrics["accuracy"]
    results.add("weak", 1, noise=1)
    report = results.report()
    (test,) = report.table("paired-accuracy")
    gap, low, high = (
        f"{100 * float(test[key]):.2f}" for key in ("difference", "interval_low", "interval_high")
    )
    assert answer(report) == (
        f"strong [outside data] leads on accuracy with {100 * best:.2f}%, {gap} points ahead of weak. "
        f"The lead is real: the paired test puts it at {low} to {high} points (corrected p &lt; 0.001)."
    )


def test_where_lower_is_better_the_lead_and_its_range_are_positive(results):
    for noise, skill in enumerate((0, 5)):
        results.add(f"m{skill}", skill, noise=noise, task="watchlist", shape={"people": 30, "strangers": 30})
    text = answer(results.report())
    gap, low, high = map(
        float, re.search(r"(\S+) points ahead of m0.* at (\S+) to (\S+) points", text).groups()
    )
    assert text.startswith("m5 leads on FNIR")
    assert "(lower is better)" in text
    assert 0 < low < gap < high


def test_a_lead_is_real_only_if_every_corrected_test_of_the_leader_says_so(results):
    for noise, skill in enumerate((2.9, 2.0, 2.4, 1.6, 3.4, 0.5)):
        results.add(f"m{noise}", skill, noise=noise)
    runs, evidence, _ = read_runs(run_folders(results.root, None))
    verdicts = set()
    for chosen in ([a, b, c] for a in runs[:2] for b in runs[2:4] for c in runs[4:]):
        (board,) = build_boards(chosen, evidence)
        tables = list(paired_tests(board))
        ours = [test for test in tables[0].records if test["a"] == board.entries[0].label]
        lead = lead_of(board, tables)
        assert lead.is_real == all(test["holm_p"] <= 0.05 for test in ours) == ("real" in lead.verdict)
        verdicts.add(lead.is_real)
    assert verdicts == {True, False}


def test_beating_the_second_is_not_enough_if_the_third_is_tied(results):
    for noise, skill in enumerate((6, 2, 0.5)):
        results.add(f"m{noise}", skill, noise=noise)
    (board,) = build_boards(*read_runs(run_folders(results.root, None))[:2])
    tables = list(paired_tests(board))
    assert lead_of(board, tables).is_real
    tables[0].records[1].update(verdict="no difference shown", holm_p=0.2)
    lead = lead_of(board, tables)
    assert not lead.is_real
    assert lead.reason.startswith("the paired test cannot tell it from m2 (corrected p = 0.200).")


@pytest.mark.parametrize(
    ("both", "second", "said"),
    [
        ({"task": "identification", "shape": {"people": 9}}, {}, "untested: a paired test needs at least 10"),
        ({"conditions": {"data": {"people": "unnamed"}}}, {}, "the test may overstate it"),
        ({}, {"skill": 6, "noise": 0}, "is level with"),
        ({"task": "frame_identification"}, {"shape": {"keep": 2}}, "a is ranked alone"),
        ({"task": "frame_identification", "shape": {"keep": 2}}, {}, "No run has a rank"),
        ({}, {"probe": {"blur": 3}}, "With probes as they are, a is ranked alone"),
    ],
)
def test_no_lead_is_called_real_without_a_sound_test(results, both, second, said):
    results.add("a", 6, **both)
    results.add("b", **{"skill": 0, "noise": 1} | both | second)
    text = answer(results.report())
    assert said in text
    assert "real" not in text


def test_each_probe_setting_has_its_own_leader(results):
    for blur, skills in ((1, (5, 1)), (2, (0, 4)), (3, (1, 1))):
        for noise, skill in enumerate(skills):
            results.add("ab"[noise], skill, noise=noise, probe={"blur": blur})
    text = answer(results.report())
    assert text.startswith("With probe.blur=1, a leads")
    assert text.endswith("Of 2 more probe settings, the test shows a lead for b in 1.")
