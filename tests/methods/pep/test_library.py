import json
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench import Clip, FrameSource, InputError
from bench.methods.eigen_pep import EigenPep, Gallery, Model, merge, retire


@pytest.fixture(scope="module")
def model(training, small):
    method = EigenPep(**small, pca_size=10)
    method.fit(training)
    return method.model


@pytest.fixture
def gallery(model, people):
    gallery = Gallery(model)
    for number, clips in enumerate(people):
        gallery.enrol(f"José {number}", model.encode(clips[:2]))
    return gallery


def assert_same(found, expected):
    assert found.frames == expected.frames
    np.testing.assert_allclose(found.vector, expected.vector, atol=1e-5)


def assert_scores_as_the_model(gallery, probe):
    expected = gallery.model.score([probe], list(gallery.values()))[0]
    np.testing.assert_allclose(gallery.scores(probe), expected, rtol=1e-4, atol=1e-3)
    assert [match.name for match in gallery.search(probe, 3)] == [
        list(gallery)[i] for i in np.argsort(-expected)[:3]
    ]


def test_updated_templates_equal_rebuilt_ones(model, people):
    first, second = people[10][:2]
    frame = second.select([1])
    assert_same(merge(model.encode([first]), model.encode([frame])), model.encode([first, frame]))
    assert_same(merge(model.encode([first]), model.encode([second])), model.encode([first, second]))
    assert_same(retire(model.encode([second]), model.encode([frame])), model.encode([second.select([0, 2])]))
    with pytest.raises(InputError, match="one must stay"):
        retire(model.encode([first]), model.encode([first]))


def test_a_gallery_stays_right_through_updates_and_removals(model, gallery, people):
    probe = model.encode(people[3][3:])
    gallery.update("José 3", add=model.encode(people[3][2:3]), remove=model.encode(people[3][:1]))
    assert_same(gallery["José 3"], model.encode(people[3][1:3]))
    for name in ["José 11", "José 0", *(f"José {n}" for n in range(1, 11))]:
        assert_scores_as_the_model(gallery, probe)
        gallery.remove(name)
        assert name not in gallery
    assert gallery.search(probe) == []


def test_a_gallery_refuses_mistakes_and_is_unchanged_by_them(model, gallery):
    template = gallery["José 1"]
    foreign = replace(template, model="other")
    before = gallery.scores(template)
    for message, mistake in [
        ("model other", lambda: gallery.enrol("new", foreign)),
        ("model other", lambda: gallery.update("José 1", add=template, remove=foreign)),
        ("model other", lambda: gallery.search(foreign)),
        ("already enrolled", lambda: gallery.enrol("José 1", template)),
        ("not enrolled", lambda: gallery.remove("new")),
        ("mean-pooled", lambda: Gallery(replace(model, pooling="best")).update("José 1", add=template)),
        ("trained on crops", lambda: model.encode([Clip.from_frames([np.zeros((40, 40, 3), np.uint8)])])),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()
    np.testing.assert_array_equal(gallery.scores(template), before)


def test_a_saved_model_and_gallery_give_the_same_matches(model, gallery, people, tmp_path):
    model.save(tmp_path / "model")
    gallery.save(tmp_path / "gallery")
    loaded = Model.load(tmp_path / "model")
    assert Gallery.load(tmp_path / "gallery", loaded).search(loaded.encode(people[4][3:])) == gallery.search(
        model.encode(people[4][3:])
    )
    with pytest.raises(InputError, match="belongs to model"):
        Gallery.load(tmp_path / "gallery", replace(model, pooling="best"))


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_earlier_releases_files_open_and_score_as_when_they_were_saved(stored):
    folder = Path(__file__).parent / stored
    model = Model.load(folder / "model.npz")
    frame = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    matches = Gallery.load(folder / "gallery.npz", model).search(model.encode([Clip.from_frames([frame])]))
    assert dict(matches) == pytest.approx(json.loads((folder / "matches.json").read_text()), rel=1e-3)


def test_a_failed_save_leaves_the_old_file(model, gallery, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    gallery.save(tmp_path / "gallery")
    gallery.remove("José 0")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        gallery.save(tmp_path / "gallery")
    assert [path.name for path in tmp_path.iterdir()] == ["gallery"]
    assert len(Gallery.load(tmp_path / "gallery", model)) == 12


def test_files_that_are_no_model_are_named(model, gallery, tmp_path):
    model.save(tmp_path / "whole")
    gallery.save(tmp_path / "gallery")
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:5000])
    (tmp_path / "empty").touch()
    np.savez(tmp_path / "newer", header=json.dumps({"format": 2}))
    np.savez(tmp_path / "pickled", header=np.array([print], object))
    causes = {"cut": "damaged", "empty": "damaged", "pickled.npz": "damaged", "newer.npz": "upgrade"}
    for name, cause in (causes | {"gallery": "not a model", "absent": "No such file"}).items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            Model.load(tmp_path / name)


class Endless(FrameSource):
    def read(self, numbers):
        return (np.random.default_rng(n).integers(256, size=(32, 32, 3), dtype=np.uint8) for n in numbers)

    def digest(self, numbers):
        return "endless"


def test_memory_does_not_grow_with_the_clip(model):
    peaks = []
    for frames in (5, 50, 500):
        clip = Clip(Endless(), range(frames))
        tracemalloc.start()
        model.encode([clip])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]
