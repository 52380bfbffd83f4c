import csv
from dataclasses import replace

import pytest

from bench.errors import InputError
from bench.report import write_report
from tests.footage_cases import crowd, finish, random_case, trials_of

pytestmark = pytest.mark.slow


def table(folder, name):
    (path,) = folder.glob(f"tables/*{name}.csv")
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_runs_with_other_tracks_share_a_board_and_are_paired(tmp_path):
    good = finish(*crowd(0, skill=4, distractors=["x", "y"]), tmp_path / "runs/good", "good")
    trials, watched = crowd(0, skill=0, distractors=["x"])
    watched = replace(watched, tracks=watched.tracks[:-9])
    finish(
        trials_of(watched, trials.scores[:-9], trials.reference_people),
        watched,
        tmp_path / "runs/poor",
        "poor",
    )
    folder = write_report(tmp_path, false_alarms_per_hour=[1, 10])

    assert [row["run"] for row in table(folder, "leaderboard")] == ["good", "poor"]
    assert [row["verdict"] for row in table(folder, "paired-fnir-at-false-alarms-per-hour-10")] == [
        "A is better"
    ]
    ours, _ = table(folder, "thresholds")
    assert float(ours["threshold"]) == good.folds[0].threshold
    assert int(ours["misses"]) / 60 == pytest.approx(good.metrics[good.main_metric])
    assert ours["held_out_false_alarms"]
    page = (folder / "index.html").read_text("utf-8")
    assert "chosen on this same footage" in page
    assert "No threshold is given for 1 an hour" in page
    assert list(folder.glob("figures/*-surveillance.svg"))


def test_a_repeat_from_the_cache_is_one_row_with_the_first_runs_speed(tmp_path):
    trials, watched = crowd(0)
    finish(trials, replace(watched, processor_seconds=18), tmp_path / "runs/a")
    finish(trials, watched, tmp_path / "runs/b")
    (row,) = table(write_report(tmp_path), "leaderboard")
    assert float(row["real_time_factor"]) == 100
    (row,) = table(write_report(tmp_path, times=False), "leaderboard")
    assert not row["real_time_factor"]


def test_a_run_with_no_rate_is_listed_apart_and_one_without_boxes_says_so(tmp_path):
    trials, watched = random_case(1, has_boxes=False)
    finish(trials, replace(watched, truth=None), tmp_path / "runs/plain")
    with pytest.raises(InputError, match="no ranked run"):
        write_report(tmp_path, false_alarms_per_hour=[5])
    finish(trials, watched, tmp_path / "runs/times")
    folder = write_report(tmp_path)
    assert [(row["status"], row["folder"]) for row in table(folder, "missing")] == [("finished", "plain")]
    assert "have no boxes" in next(folder.glob("tables/*leaderboard.tex")).read_text("utf-8")
