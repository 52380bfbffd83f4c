"""The quick reader of score files, against the one that goes row by row."""

from dataclasses import astuple
from random import Random

import numpy as np

from bench import InputError
from bench.analysis import score_lists
from bench.analysis.tidy_columns import tidy_columns

CELLS = {
    "probe": ["a/1.jpg", "é", "'=x", "3"],
    "reference": ["c", "e\u0301", "1"],
    "score": ["0.5", "-1e3", "nan", ".25", "0"],
    "label": ["1", "0", "1.0", "true"],
    "fold": ["0", "1", "2.0"],
}
ODD = ["", " ", '"', '"a"', "#", "-1", "inf", "1_0", "0,5", "1;", "a b", "\xa0a", "\ufeffa", "score", "1e"]
FORMS = [["score"], ["label", "score"], ["probe", "reference", "score", "label"], list(CELLS)]


def outcome(path):
    try:
        fields = astuple(score_lists.read_scores(path))
    except InputError as error:
        return str(error)
    return [repr(np.array(field).tolist()) for field in fields]


def test_both_readers_give_the_same_trials_notes_and_messages(tmp_path, monkeypatch):
    rng, path, taken = Random(0), tmp_path / "s.csv", []

    def counted(*arguments):
        taken.append(tidy_columns(*arguments))
        return taken[-1]

    for _ in range(200):
        names = rng.choice(FORMS)
        rows = [[rng.choice(ODD if rng.random() < 0.03 else CELLS[n]) for n in names] for _ in range(4)]
        if rng.random() < 0.5:
            rows.insert(0, names)
        if rng.random() < 0.3:
            rows.insert(rng.choice([0, 2]), rng.choice([names, [], ["A title"], list("01234"[: len(names)])]))
        path.write_text("\n".join(map(rng.choice(",;\t| ").join, rows)), encoding="utf-8")
        with monkeypatch.context() as patch:
            patch.setattr(score_lists, "tidy_columns", lambda *_: None)
            patch.setattr(score_lists, "_plain_numbers", lambda _: None)
            expected = outcome(path)
        monkeypatch.setattr(score_lists, "tidy_columns", counted)
        assert outcome(path) == expected
    assert sum(columns is not None for columns in taken) > 80
