import os
import pickle
import pickletools
from random import Random

import cv2
import numpy as np
import pytest

import bench
from bench import InputError
from bench.datasets import pack_file
from bench.datasets.pack import Pack
from bench.preprocessors.align import Align
from bench.protocols.verification import Verification


class Thumbnail(bench.EmbeddingMethod):
    def embed(self, frames):
        return frames[:, 20:90:7, 20:90:7].reshape(len(frames), -1) - 128.0


@pytest.fixture(scope="module")
def content(layouts):
    same = [True, True, False, False] * 10
    takes = [take for i, one in enumerate(same) for take in ((i, 0), (i if one else i + 50, 1))]
    pictures = [layouts.picture(*take, side=112, box=80) for take in takes]
    return pictures, [cv2.imencode(".png", picture[..., ::-1])[1] for picture in pictures], same


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize(("image", "labels"), [(bytes, list), (bytearray, np.array), (np.array, np.int64)])
def test_every_way_of_pickling_gives_the_same_pack(protocol, image, labels, content, tmp_path):
    _, images, same = content
    (file := tmp_path / "a.bin").write_bytes(pickle.dumps((list(map(image, images)), labels(same)), protocol))
    found, flags = pack_file.read_pack(file)
    assert (found, flags.tolist()) == (list(map(bytes, images)), same)


def test_python_2s_strings_are_bytes(tmp_path):
    (file := tmp_path / "a.bin").write_bytes(b"\x80\x02](U\x02\xff\xd8U\x01\x80e]\x88a\x86.")
    assert pack_file.read_pack(file)[0] == [b"\xff\xd8", b"\x80"]


@pytest.mark.slow
@pytest.mark.parametrize("preprocess", [None, Align()])
def test_a_pack_runs_on_its_own_pixels_in_ten_folds(preprocess, content, tmp_path):
    pictures, images, same = content
    (file := tmp_path / "a.bin").write_bytes(pickle.dumps((images, same)))
    result = bench.evaluate(Thumbnail(mirror=False), Pack(str(file)), Verification(), preprocess=preprocess)
    vectors = Thumbnail().embed(np.array(pictures))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.vecdot(vectors[::2], vectors[1::2]).reshape(10, 4)
    np.testing.assert_allclose([fold.scores for fold in result.scores], expected, atol=1e-6)


def test_the_walk_over_a_pickle_is_as_strict_as_pickletools():
    def walked(data):
        for count, (step, argument, _) in enumerate(pickletools.genops(data)):
            if not pack_file._STEPS.fullmatch(step.name) or ("PUT" in step.name and argument > count):
                raise ValueError(step.name)

    def fault(walk, data):
        try:
            walk(data)
        except (ValueError, OverflowError) as error:
            return str(error)

    rng, images, forbidden = Random(0), [b"a" * 300, b"}", bytearray(b"."), np.ones(2, np.uint8)], 0
    for _ in range(500):
        data = bytearray(pickle.dumps((images, [True, 1.0, 70_000, 2**40]), rng.randint(2, 5)))
        steps = [position for _, _, position in pickletools.genops(bytes(data))]
        data[rng.choice(steps)] = ord(rng.choice(pickletools.opcodes).code)
        theirs, ours = (fault(walk, bytes(data)) for walk in (walked, pack_file._check_steps))
        if theirs is None:
            assert ours is None
        elif theirs in pack_file._NAMES_OF_STEPS.values():
            forbidden += 1
            assert ours == f"it holds more than images and labels ({theirs})"
    assert forbidden > 50


def test_a_packs_code_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (file := tmp_path / "a.bin").write_bytes(pickle.dumps(([Trap(), b""], [True])))
    with pytest.raises(InputError, match=r"a\.bin: .* asks to run .*mkdir"):
        pack_file.read_pack(file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(([b"a", b"b"], [True]))[:-4],
        pickle.dumps(([b"a", b"b", b"c"], [True])),
        pickle.dumps(([b"a", b"b"], [2])),
        pickle.dumps(([np.array([None]), b"b"], [True])),
        pickle.dumps({"images": []}),
        b"\x80\x04Nr\xff\xff\xff\x7f.",
        b"",
    ],
)
def test_anything_else_is_refused(data, tmp_path):
    (file := tmp_path / "a.bin").write_bytes(data)
    with pytest.raises(InputError, match=r"a\.bin: not a pack"):
        pack_file.read_pack(file)


def test_a_pack_of_too_many_images_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(pack_file, "MAX_PAIRS", 2)
    images = [np.full(100, value, np.uint8) for value in range(6)]
    (file := tmp_path / "a.bin").write_bytes(pickle.dumps((images[:4], [True] * 2)))
    assert len(pack_file.read_pack(file)[0]) == 4
    file.write_bytes(pickle.dumps((images, [True] * 3)))
    monkeypatch.delattr(pack_file, "_Reader")
    with pytest.raises(InputError, match="a list of 2 to 4 images"):
        pack_file.read_pack(file)
