"""What all the adapters have in common."""

import pickle
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Clip, InputError
from bench.datasets.celebrity1000 import Celebrity1000
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.synthetic import Synthetic
from bench.datasets.ytc import YTC
from bench.datasets.ytf import YTF
from bench.faces.frame_policy import FramePolicy

VIDEO = [YTF, YTC, Celebrity1000, Folder]
ON_DISK = [LFW, *VIDEO]


@pytest.fixture(scope="module")
def data(layouts, tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    layouts.lfw(root / "lfw", folds=2)
    layouts.ytf_clips(root / "ytf", ["Aa_Doe/0", "Ab_Doe/1"], frames=6)
    for name in ("ytc", "celebrity1000", "folder"):
        getattr(layouts, name)(root / name, 2, 1, 1, frames=6)
    return root


@pytest.fixture
def default_root(data, monkeypatch):
    monkeypatch.setenv("VFBENCH_DATA", str(data))


def first_clip(dataset):
    return dataset.clip(dataset.samples()[0])


@pytest.mark.slow
@pytest.mark.usefixtures("default_root")
@pytest.mark.parametrize("adapter", [*ON_DISK, Synthetic])
def test_frames_have_the_stated_crop_and_survive_pickling(adapter):
    dataset = pickle.loads(pickle.dumps(adapter(margin=1.1, size=40)))
    clip = first_clip(dataset)
    copy = pickle.loads(pickle.dumps(clip))
    assert (dataset.crop.margin, dataset.crop.height) == (1.1, 40)
    for frame, again in zip(clip.frames(), copy.frames(), strict=True):
        assert (frame.shape, frame.dtype) == ((40, dataset.crop.width, 3), np.uint8)
        assert frame.flags.c_contiguous
        assert np.array_equal(frame, again)
    assert copy.key == clip.key


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ON_DISK)
def test_keys_cover_the_crop_but_not_the_place(adapter, data, tmp_path):
    root = data / adapter.registered_name
    crops = [{}, {"margin": 1.5}, {"size": 33}]
    keys = [first_clip(adapter(root, **crop)).key for crop in crops]
    assert len(set(keys)) == 3
    assert first_clip(adapter(shutil.copytree(root, tmp_path / "moved"))).key == keys[0]


@pytest.mark.slow
@pytest.mark.usefixtures("default_root")
@pytest.mark.parametrize("adapter", [*VIDEO, Synthetic])
@pytest.mark.parametrize(("policy", "kept"), [("first:2", [0, 1]), ("spread:2", [1, 4])])
def test_frame_policy(adapter, policy, kept, pixels):
    dataset = adapter(frame_policy=policy)
    assert np.array_equal(pixels(dataset), pixels(adapter())[kept])
    assert first_clip(dataset).gaps == ((1,) if policy == "spread:2" else ())
    assert dataset.conditions()["frame_policy"] == policy


@given(st.integers(1, 200), st.integers(1, 250))
def test_spread_frames_are_even(length, count):
    clip = Clip.from_frames(np.zeros((length, 1, 1, 3), np.uint8))
    numbers = FramePolicy.parse(f"spread:{count}").apply(clip).numbers
    assert len(numbers) == min(length, count)
    assert count == 1 or length == 1 or np.ptp(np.diff(numbers)) <= 1
    assert abs(numbers[0] - (length - 1 - numbers[-1])) <= 1


@pytest.mark.parametrize("adapter", ON_DISK)
def test_a_wrong_root_is_named(adapter, tmp_path, monkeypatch):
    for root in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match=re.escape(str(root))):
            adapter(root).samples()
    monkeypatch.delenv("VFBENCH_DATA", raising=False)
    with pytest.raises(InputError, match=r"dataset\.root is not set"):
        adapter().samples()


@pytest.mark.parametrize(
    ("adapter", "key", "value"),
    [
        *((adapter, "size", size) for adapter in [*ON_DISK, Synthetic] for size in (0, 10**6, 64.5)),
        *((adapter, "margin", margin) for adapter in [*ON_DISK, Synthetic] for margin in (0, float("nan"))),
        *((adapter, "frame_policy", text) for adapter in VIDEO for text in ("first", "first:0", 5)),
        (LFW, "view", 3),
        (LFW, "download", "no"),
        (YTF, "source", "raw"),
        (YTF, "labels", "fixed"),
        (Celebrity1000, "aspect", 0),
        (Synthetic, "people", 0),
    ],
)
def test_bad_settings_name_their_key(adapter, key, value):
    with pytest.raises(InputError, match=re.escape(f"dataset.{key}={value}: must be")):
        adapter(**{key: value})
