"""Headers of score files that leave doubt."""

import numpy as np
import pandas as pd
import pytest

from bench import InputError
from bench.analysis.score_lists import read_scores

SCORES, LABELS = [0.75, -0.25, 0.5, 0.125], [1, 0, 0, 1]
NAMES = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "columns",
    [
        {0: LABELS, 1: SCORES},
        {0: SCORES, 1: LABELS},
        {1: LABELS, 0: SCORES},
        {0: LABELS, 3: SCORES},
        {0: NAMES, 1: NAMES[::-1], 2: SCORES},
        {0: NAMES, 1: NAMES[::-1], 2: SCORES, 3: LABELS},
    ],
)
def test_the_column_numbers_of_pandas_are_no_trial(columns, index, tmp_path):
    pd.DataFrame(columns).to_csv(tmp_path / "s.csv", index=index)
    with pytest.raises(InputError, match=r"line 1: .* a header that numbers the columns"):
        read_scores(tmp_path / "s.csv")


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("label,score\n0,1\n1,0.5\n", [1, 0.5]),
        ("1,0.5\n0,1\n", [0.5, 1]),
        ("1,1\n0,0.5\n", [1, 0.5]),
        ("0,1.0\n1,0.5\n", [1, 0.5]),
        ("0\n0.5\n", [0, 0.5]),
    ],
)
def test_a_whole_score_is_still_a_score(text, scores, tmp_path):
    (tmp_path / "s.csv").write_text(text, "utf-8")
    assert read_scores(tmp_path / "s.csv").scores.tolist() == scores


@pytest.mark.parametrize(
    ("first", "second"), [("label", "gt"), ("label", "y_true"), ("same", "ground_truth")]
)
def test_two_columns_of_labels_are_refused(first, second, tmp_path):
    columns = {"score": SCORES, first: [1, 0, 1, 0], second: LABELS}
    pd.DataFrame(columns).to_csv(tmp_path / "s.csv", index=False)
    np.savez(tmp_path / "s.npz", **columns)
    for name in "s.csv", "s.npz":
        with pytest.raises(InputError, match=f"{first} and {second} could be the label"):
            read_scores(tmp_path / name)
