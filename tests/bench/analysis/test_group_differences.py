"""Over fresh draws of people, equal groups are seldom said to differ, and unequal ones often are.

`VFBENCH_SIMULATIONS=1000 pytest -s` on this file prints the table of docs/analysis.md.
"""

import math
import os
from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from bench.analysis.decisions import operating_point
from bench.analysis.group_differences import Comparison, corrected, findings
from bench.analysis.groups import group_tables
from bench.contracts.indexed import Indexed
from bench.contracts.result import Conditions, FoldResult, Result
from bench.contracts.scores import FoldScores
from bench.metrics.statistics import Difference, compare_groups, jackknife

SIMULATIONS = int(os.environ.get("VFBENCH_SIMULATIONS", 0))
CLIPS = 4


def simulated(rng, trials, people, shares, by_clip=False, genuine=0.0, impostor=0.0):
    """A run, and each clip's group. Group 0's genuine scores are lowered, and its impostor scores raised.

    A score is noise, plus an effect of each person and of each clip. The people's are as large as the noise.
    """
    who = np.arange(people).repeat(CLIPS)
    dealt = len(who) if by_clip else people
    group = rng.permutation(
        np.searchsorted(np.cumsum(shares) / sum(shares), (np.arange(dealt) + 0.5) / dealt)
    )
    group = group if by_clip else group[who]
    ids, names = [f"s{i}" for i in range(len(who))], [f"p{person}" for person in who]
    own, alike = (rng.normal(size=people)[who] + 0.4 * rng.normal(size=len(who)) for _ in range(2))

    def scores(a, b, marked):
        effects = np.where(who[a] == who[b], own[a] + own[b], alike[a] + alike[b]) / 2
        means = np.where(who[a] == who[b], 4 - genuine * marked, impostor * marked)
        return means + effects + rng.normal(size=effects.shape)

    clips = np.arange(len(who))
    if trials == "watchlist":
        gallery = clips[: len(who) // 2 : CLIPS]
        probes = np.setdiff1d(clips, gallery)
        sides = [[side[i] for i in rows] for rows in (probes, gallery) for side in (ids, names)]
        a, b = probes[:, None], gallery
        fold = FoldScores(0, *sides, scores(a, b, group[a] == 0), who[a] == who[b])
    else:
        a, b = np.triu_indices(len(who), 1)
        if trials == "listed":
            same = who[a] == who[b]
            kept = same | (rng.random(len(a)) < same.mean())
            a, b = a[kept], b[kept]
        sides = Indexed(ids, a), Indexed(names, a), Indexed(ids, b), Indexed(names, b)
        fold = FoldScores(0, *sides, scores(a, b, (group[a] == 0) & (group[b] == 0)), who[a] == who[b])
    task, main = ("watchlist", "fnir_at_fpir_0.1") if trials == "watchlist" else ("verification", "accuracy")
    conditions, folds = Conditions(task=task), [FoldResult(0, {}, 2.0)]
    result = Result(
        "finished", "m", "d", "p", main_metric=main, folds=folds, conditions=conditions, scores=[fold]
    )
    return result, {name: f"g{number}" for name, number in zip(ids, group, strict=True)}


def share_with_a_finding(draws, point, *design, **effects):
    """With an effect, only a finding that group 0 is worse on that measure counts."""
    rng, found = np.random.default_rng(0), 0
    for _ in range(draws):
        result, groups = simulated(rng, *design, **effects)
        (table,) = group_tables(result, operating_point(result, **point), {"x": groups})
        assert table.comparisons
        differing = [one for one in table.comparisons if one.differs]
        if effects:
            measures = ("FRR", "FNIR") if "genuine" in effects else ("FAR", "FPIR")
            differing = [one for one in differing if one.higher == "g0" and one.measure in measures]
        found += bool(differing)
    return found / draws


# The operating point, the trials, the people, the groups' shares, and whether clips are dealt, not people.
DESIGNS = {
    "200 people in 2 groups, listed pairs": ({}, "listed", 200, [1, 1], False),
    "the same, every person in both groups": ({}, "listed", 200, [1, 1], True),
    "12 people against 188": ({}, "listed", 200, [12, 188], False),
    "240 people in 8 groups": ({}, "listed", 240, [1] * 8, False),
    "all pairs of 60 people, FAR 1%": ({"far": 0.01}, "all", 60, [1, 1], False),
    "all pairs, every person in both groups": ({"far": 0.01}, "all", 60, [1, 1], True),
    "all pairs of 120 people in 3 groups, FAR 0.1%": ({"far": 0.001}, "all", 120, [1, 1, 1], False),
    "a watchlist of 100, with 100 strangers": ({}, "watchlist", 200, [1, 1], False),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_equal_groups_are_seldom_said_to_differ(name):
    draws = SIMULATIONS or 30
    false_findings = share_with_a_finding(draws, *DESIGNS[name])
    if SIMULATIONS:
        power = partial(share_with_a_finding, draws // 5, *DESIGNS[name])
        print(f"\n| {name} | {false_findings:.1%} | {power(genuine=1):.0%} | {power(impostor=1):.0%} |")
    assert false_findings * draws <= binom.ppf(0.99, draws, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["genuine", "impostor"])
@pytest.mark.parametrize("name", [list(DESIGNS)[i] for i in (0, 5, 7)])
def test_a_real_difference_is_found(name, effect):
    assert share_with_a_finding(30, *DESIGNS[name], **{effect: 1.5}) >= 0.8


def rate(errors, people, everyone, trials=1):
    """Of these people, the first `errors` get all their trials wrong."""
    who = np.repeat(np.array(people, np.int32), trials)
    wrong = np.repeat(np.arange(len(people)) < errors, trials)
    return jackknife(np.full(len(who), 1 / len(who)), wrong, who, who, everyone)


def test_more_trials_of_the_same_people_add_no_evidence():
    few, many = (compare_groups(rate(9, range(30), 60, n), rate(3, range(30, 60), 60, n)) for n in (1, 100))
    assert many.p == pytest.approx(few.p)
    assert many.p > 0.05


def test_a_small_group_without_errors_is_not_called_better():
    assert compare_groups(rate(50, range(1000), 1012), rate(0, range(1000, 1012), 1012)).p > 0.3


def test_the_same_people_in_both_groups_sharpen_the_test():
    apart, paired = (
        compare_groups(rate(60, range(200), 400), rate(45, who, 400)) for who in (range(200, 400), range(200))
    )
    assert paired.p < 0.01 < 0.05 < apart.p


def test_the_p_value_agrees_with_the_interval_in_either_order():
    for errors in range(10, 40):
        first, second = rate(errors, range(100), 200), rate(10, range(100, 200), 200)
        forth, back = compare_groups(first, second), compare_groups(second, first)
        assert (forth.p < 0.05) == (forth.low > 0)
        assert (back.p, back.low) == pytest.approx((forth.p, -forth.high))


def test_all_attributes_are_one_family_and_leftovers_are_not_compared():
    result, groups = simulated(np.random.default_rng(0), "listed", 120, [1] * 4, genuine=2)
    groups = dict(list(groups.items())[60:])
    point = operating_point(result)
    (alone,), (first, _) = (
        group_tables(result, point, dict.fromkeys(names, groups)) for names in ("x", "xy")
    )
    assert {"mixed", "unknown"} < {row["Group"] for row in alone.rows}
    assert len(alone.comparisons) == 2 * math.comb(4, 2)
    least = min(one.difference.p for one in alone.comparisons)
    assert min(one.corrected_p for one in first.comparisons) == pytest.approx(24 * least)


def test_findings_in_words():
    def said(*p_values):
        gaps = (Difference(0.021, 0, 0, p) for p in p_values)
        return findings(corrected([Comparison("x", "FRR", "a", "b", gap) for gap in gaps]))

    assert said(0.01, 0.5) == [
        "The groups differ: FRR is 2.1 points higher for “a” than for “b” (p = 0.020)."
    ]
    assert said(0.03, 0.5)[0].startswith("No difference in FRR is shown. The gap of 2.1 points")
    assert "at least 10 people" in said()[0]
    assert "2 more such differences" in said(*[1e-6] * 10)[-1]
