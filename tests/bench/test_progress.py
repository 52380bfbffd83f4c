from itertools import count

from bench import progress


def test_a_log_gets_the_time_left_every_two_minutes(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": count(0, 60).__next__}))
    assert list(progress.progress(range(6), "folds")) == list(range(6))
    lines = ["folds: 2 of 6, about 4 min left", "folds: 4 of 6, about 2 min left"]
    assert capsys.readouterr().err.splitlines() == lines


def test_frames_are_counted_within_a_video_and_cached_ones_are_no_speed(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": count(0, 120).__next__}))
    with progress.counting_frames("finding faces", 10_000):
        progress.expect_frames(-4_000)
        progress.count_frames(1_200)
    assert capsys.readouterr().err == "finding faces: 1,200 of 6,000 frames, 10.0/s, about 8 min left\n"
