import csv

import numpy as np
import pytest

from bench import InputError
from bench.cache import hits, using_cache
from bench.contracts.preprocessor import FaceSearch
from bench.datasets.ytc import YTC
from bench.faces.finder import Finder
from bench.faces.main_face import main_track
from bench.faces.pipeline import Pipeline
from bench.media.footage import Video
from bench.media.video import read_timeline


@pytest.fixture
def root(layouts, tmp_path):
    return layouts.ytc(tmp_path / "ytc", people=1, videos=2, clips=2, frames=4)


def test_the_source_video_is_the_scene(root):
    samples = YTC(root).samples()
    assert samples == YTC(root / "ytcelebrity").samples()
    assert (samples[0].id, samples[0].person) == ("0001_01_001_aa_doe", "aa_doe")
    assert samples[0].scene == samples[1].scene != samples[2].scene
    assert [len(YTC(root).clip(sample)) for sample in samples] == [4] * 4


def test_a_track_is_computed_once_for_each_content(root, layouts, tmp_path):
    sample = YTC(root).samples()[0]
    with using_cache(tmp_path / "cache"):
        start, dataset = hits(), YTC(root)
        key = dataset.clip(sample).key
        assert dataset.clip(sample).key == key
        assert hits() == start, "the second call is served from memory"
        assert len(YTC(root, size=32, margin=1.5).clip(sample)) == 4
        assert (hits() - start).total() == 1
        layouts.save_video(root / "ytcelebrity" / f"{sample.id}.avi", [layouts.picture(3)] * 2)
        assert len(dataset.clip(sample)) == 2


def test_a_video_without_a_face_has_no_clip(root, layouts):
    layouts.save_video(root / "ytcelebrity/0001_01_001_aa_doe.avi", np.full((3, 48, 48, 3), 90, np.uint8))
    assert YTC(root).clip(YTC(root).samples()[0]) is None


def test_truncation_shows_even_if_only_the_first_frame_is_used(root):
    path = root / "ytcelebrity/0001_01_001_aa_doe.avi"
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"aa_doe\.avi: truncated"):
        YTC(root, frame_policy="first:1").clip(YTC(root).samples()[0])


@pytest.mark.parametrize(
    ("name", "message"), [("holiday.avi", "not named like"), ("0001_01_001_aa_doe (1).avi", "same serial")]
)
def test_a_stray_video_is_named(root, name, message):
    (root / "ytcelebrity" / name).touch()
    with pytest.raises(InputError, match=message):
        YTC(root).samples()


def test_the_real_names(real_data, tmp_path):
    for name in (real_data / "ytc-sample/all-filenames.txt").read_text().split():
        (tmp_path / name).touch()
    samples = YTC(tmp_path).samples()
    assert [len({getattr(s, key) for s in samples}) for key in ("id", "scene", "person")] == [1910, 141, 47]
    assert YTC(tmp_path).conditions()["extent"] == "whole"


@pytest.mark.slow
@pytest.mark.parametrize("index", range(10))
def test_real_tracks_start_on_the_published_box_and_cover_the_clip(real_data, index):
    path = sorted((real_data / "ytc-sample/ytcelebrity").glob("*.avi"))[index]
    _, video, clip, person = path.name.removesuffix(".avi").split("_", 3)
    with open(real_data / "ytc-sample/first-frame-boxes.csv") as file:
        row = next(r for r in csv.DictReader(file) if r["filename"][3:] == f"{person}_{video}_{clip}.avi")
    found = Pipeline(YTC(), Finder.of(FaceSearch())).surveyor.survey(Video(path=path))
    track, side = main_track(found.tracks).sightings, 48 * float(row["scale"])
    box = track.box(0)
    assert track.numbers[0] == 0
    assert np.hypot(box.x - float(row["pos-x"]), box.y - float(row["pos-y"])) < 0.25 * side
    assert 0.7 < box.side / side < 1.4
    assert len(track.numbers) >= 0.9 * read_timeline(path).count
