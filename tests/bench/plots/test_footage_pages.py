from dataclasses import replace

import av
import numpy as np
import pytest

from bench.contracts.surveillance import Recording, Watched
from bench.media.footage import Video
from bench.media.video import read_timeline
from bench.plots import drawn_video, timeline
from bench.plots.footage_pages import FACES, TIMELINE, footage_pages
from bench.plots.footage_pictures import Pictures
from bench.plots.run import with_plots
from bench.result_files import load_result
from tests.footage_cases import boxes, finish, random_case, recording, seen, track, trials_of

NAME = '<b onclick="x">Zoë 张'


def one_person(tracks, scores, about=None, annotated=True):
    truth = {"a.mp4": boxes(seen(NAME, [1, 2]))} if annotated else None
    watched = Watched({"a.mp4": about or recording()}, tracks, [NAME, "Bo"], truth, annotated)
    return finish(trials_of(watched, scores), watched)


@pytest.mark.parametrize("annotated", [True, False])
def test_names_stay_text(annotated):
    result = one_person([track(0, [50, 60])], [[0.9, 0]], annotated=annotated)
    for text in footage_pages(result, 0.5, "", None).files.values():
        assert "Zoë 张" in text
        assert "<b onclick" not in text


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_run_gets_its_pages_with_all_its_errors(seed, tmp_path):
    trials, watched = random_case(seed, has_boxes=seed % 2 == 0)
    for number, case in enumerate([watched, replace(watched, truth=None), replace(watched, tracks=[])]):
        result = finish(
            trials if case.tracks else trials_of(case, []), case, folder := tmp_path / str(number)
        )
        assert with_plots(result, folder).notes == result.notes
        assert (folder / FACES).exists()
        assert (folder / "fnir.png").exists() == (result.main_metric is not None)
        if case.truth:
            counts = result.scores[0].alarms.counts(0.6)
            assert (
                sum(footage_pages(result, 0.6, "", None).totals.values())
                == counts.misses + counts.false_alarms
            )


def test_the_pages_do_not_grow_with_the_tracks(monkeypatch):
    monkeypatch.setattr(timeline, "_PLACES", 20)
    result = one_person([track(number, [10 + number]) for number in range(2000)], [[0, 1]] * 2000)
    pages = footage_pages(result, 0.5, "", None, top=3)
    assert pages.files[TIMELINE].count('<i class="false" style') <= 20
    assert "2,000 false alarms" in pages.files[TIMELINE]
    assert pages.files[FACES].count('class="card"') == 1 + 3


@pytest.mark.slow
def test_the_drawn_video_keeps_its_times_and_has_a_box_only_during_the_track(tmp_path):
    times = np.array([0, 0.04, 0.08, 0.5, 0.54, 3, 3.2])
    result = one_person([track(0, [1, 3])], [[0.9, 0]], Recording("a.mp4", times, 201, 81))
    frames = [np.zeros((81, 201, 3), np.uint8)] * 6
    drawn_video.write_video(tmp_path / "a", frames, result.scores[0].alarms, "a.mp4", 0.5)
    with av.open(tmp_path / "a") as container:
        decoded = list(container.decode(video=0))
        assert container.duration / av.time_base == pytest.approx(3.2)
    assert [frame.time for frame in decoded] == pytest.approx(times[:-1])
    is_blue = [frame.to_ndarray(format="rgb24")[30, 20, 2] > 100 for frame in decoded]
    assert is_blue == [False, True, True, True, False, False]


@pytest.mark.slow
def test_a_letter_that_no_font_has_is_given_by_its_number():
    assert drawn_video._legible("Zoë Жук")[0] == "Zoë Жук"
    assert drawn_video._legible("A\U000e0fff")[0] == "A[U+E0FFF]"


@pytest.mark.slow
def test_a_saved_run_finds_its_frames_again_by_their_key_frames(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"g": "20", "qp": "0"}, width=32, height=32)
        for number in range(120):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), 2 * number, np.uint8)))
            )
        container.mux(stream.encode())
    found = read_timeline(path)
    about = Recording("a.mp4", found.times, 32, 32, key_frames=found.key_frames)
    watched = Watched({"a.mp4": about}, [], ["Ann"])
    finish(trials_of(watched, []), watched, tmp_path)
    recordings = load_result(tmp_path).scores[0].alarms.watched.recordings
    assert len(recordings["a.mp4"].key_frames) >= 6
    frames = Pictures(recordings, lambda _: Video(path=path), lambda _: None).frames("a.mp4", [3, 65, 119])
    assert [frame.mean() for frame in frames] == pytest.approx([6, 130, 238], abs=1.5)
