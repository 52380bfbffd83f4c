from collections import Counter

import numpy as np
import pytest
from scipy.stats import norm

from bench import InputError
from bench.analysis import groups
from bench.analysis.attributes import read_attributes
from bench.analysis.decisions import operating_point


def records(result, values, **point):
    (table,) = groups.group_tables(result, operating_point(result, **point), {"x": values})
    return {(record["group"], record["measure"]): record for record in table.records}


def by_number(result, value):
    return {name: value(int(person[1:])) for name, person in groups.people_of(result).items()}


def test_counts_are_those_of_a_plain_loop(pairs, monkeypatch):
    monkeypatch.setattr(groups, "_BLOCK", 100)
    result = pairs()
    result.scores[0].scores[:3] = np.nan
    values = by_number(result, lambda person: "ab"[person % 2])
    del values["p5/0"]
    trials, errors = Counter(), Counter()
    for fold in result.scores:
        for a, b, score, same in zip(
            fold.probe_ids, fold.reference_ids, fold.scores, fold.labels, strict=True
        ):
            name = "unknown" if "p5/0" in (a, b) else " with ".join(sorted({values[a], values[b]}))
            key = name, "FRR" if same else "FAR"
            trials[key] += bool(same or not np.isnan(score))
            errors[key] += bool((score >= 1) != same)
    found = records(result, values)
    assert {key: (r["errors"], r["trials"]) for key, r in found.items()} == {
        k: (errors[k], trials[k]) for k in trials
    }


def test_the_groups_share_the_threshold_of_a_rate(pairs):
    found = records(result := pairs(), by_number(result, float), far=0.1)
    assert [name for name, measure in found if measure == "FAR"] == [
        "0 to 8",
        "9 to 17",
        "18 to 26",
        "27 to 35",
    ]
    assert sum(r["errors"] for (_, measure), r in found.items() if measure == "FAR") == 3 * 26


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [1.0, 2.6])
def test_intervals_cover_the_true_rates(threshold, pairs):
    truth = {"FAR": norm.sf(threshold, 0, 1.32**0.5), "FRR": norm.cdf(threshold, 2, 1.64**0.5)}
    covered = Counter()
    for seed in range(150):
        result = pairs(seed, folds=1, people=40)
        found = records(result, by_number(result, lambda person: "ab"[person % 2]), threshold=threshold)
        covered.update(
            (name == "a with b", m)
            for (name, m), r in found.items()
            if r["interval_low"] <= truth[m] <= r["interval_high"]
        )
    assert min(covered[False, "FAR"] / 300, covered[False, "FRR"] / 300, covered[True, "FAR"] / 150) >= 0.92


@pytest.mark.parametrize(
    "text",
    [
        "id,Skin tone\nAnn/1,Dark\nBo/1,2.5\nCy/1,x\n",
        "Made today\r\n\r\nskin_tone;PERSON\r\nDark;ann\r\n2,5;Bo\r\n;\r\n",
    ],
)
def test_attributes_go_by_sample_or_by_person(text, tmp_path):
    (file := tmp_path / "a.csv").write_text(text)
    assert read_attributes(file, {"Ann/1": "Ann", "Bo/1": "Bo"})[0] == {
        "skintone": {"Ann/1": "Dark", "Bo/1": 2.5}
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\nAnn/1,a\nAnn/1,b\n", "line 3: Ann/1 has a different x in line 2"),
        ("id,x\nZed,a\n", "like Ann/1"),
        ("a,b\n", "id .* or person"),
    ],
)
def test_faulty_attributes_are_refused(text, message, tmp_path):
    (file := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_attributes(file, {"Ann/1": "Ann"})
