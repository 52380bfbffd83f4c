from dataclasses import replace

import numpy as np

from bench.analysis.decisions import operating_point
from bench.analysis.groups import group_tables, people_of


def test_pairs_across_two_groups_get_a_row_but_no_verdict(pairs):
    result = pairs(folds=1, people=60)
    (fold,) = result.scores
    sex = {sample: "fm"[int(person[1:]) % 2] for sample, person in people_of(result).items()}
    mixed = np.array([sex[a] != sex[b] for a, b in zip(fold.probe_ids, fold.reference_ids, strict=True)])
    result = replace(result, scores=[replace(fold, scores=fold.scores - 5 * mixed)])
    (found,) = group_tables(result, operating_point(result), {"sex": sex})
    assert [row["Group"] for row in found.rows] == ["f", "m", "f with m"]
    assert [{one.higher, one.lower} for one in found.comparisons] == [{"f", "m"}] * 2
    assert not any(one.differs for one in found.comparisons)
