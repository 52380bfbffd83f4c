import csv
from dataclasses import replace

import pytest

from bench import result_files
from bench.errors import InputError
from bench.metrics import fold_metrics
from bench.result_files import load_result
from tests.footage_cases import crowd, finish, random_case, trials_of


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", ["boxes", "times", "none", "no tracks", "many trials"])
@pytest.mark.parametrize("seed", range(3))
def test_every_figure_can_be_recomputed_from_the_files(seed, kind, tmp_path, monkeypatch):
    trials, watched = random_case(seed, has_boxes=kind != "times")
    if kind == "none":
        watched = replace(watched, truth=None)
    if kind == "no tracks":
        trials = trials_of(watched := replace(watched, tracks=[]), [])
    if kind == "many trials":
        monkeypatch.setattr(result_files, "MAX_CSV_TRIALS", 3)
    result, loaded = finish(trials, watched, tmp_path), load_result(tmp_path)
    assert loaded == result
    assert fold_metrics("surveillance", loaded.scores[0]) == result.metrics
    assert len(rows(tmp_path / "searches.csv")) == len(watched.tracks)


def test_the_tables_alone_give_the_misses_at_a_rate(tmp_path):
    result = finish(*crowd(1), tmp_path)
    searches, videos, appearances = (
        rows(tmp_path / f"{n}.csv") for n in ("searches", "videos", "appearances")
    )
    assert list(searches[0])[:7] == [
        "path",
        "track",
        "first_frame",
        "last_frame",
        "person",
        "candidate",
        "score",
    ]
    allowed = int(10 * sum(float(video["seconds"]) for video in videos) / 3600)
    rejected = sorted(float(s["score"]) for s in searches if s["person"] != s["candidate"])[-allowed - 1]
    found = {s["appearance"] for s in searches if s["correct"] == "1" and float(s["score"]) > rejected}
    wanted = [one for one in appearances if one["enrolled"] == "1"]
    assert 1 - len(found) / len(wanted) == pytest.approx(result.metrics["fnir_at_false_alarms_per_hour_10"])


@pytest.mark.parametrize("damage", ["cut", "gone", "of another run"])
def test_a_damaged_file_of_the_footage_is_named(damage, tmp_path):
    finish(*random_case(0), tmp_path)
    finish(*random_case(1), tmp_path / "other")
    path = tmp_path / "footage.npz"
    if damage == "gone":
        path.unlink()
    else:
        path.write_bytes(
            path.read_bytes()[:900] if damage == "cut" else (tmp_path / "other" / path.name).read_bytes()
        )
    with pytest.raises(InputError, match=r"footage\.npz"):
        load_result(tmp_path)
