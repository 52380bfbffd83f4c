import shutil

import numpy as np
import pytest

import bench
from bench.contracts.aggregator import unit
from bench.datasets.folder import Folder
from bench.media.image_file import read_image
from bench.methods.onnx import Onnx
from bench.methods.sface import MODEL, SFace
from bench.parallel import using_threads
from bench.protocols.all_pairs import AllPairs

pytest.importorskip("onnxruntime")


@pytest.mark.slow
def test_it_tells_real_people_apart(real_data, tmp_path):
    for person in "Colin_Powell", "Serena_Williams", "Tony_Blair":
        (tmp_path / person).mkdir()
        for path in sorted((real_data / "lfw/lfw-deepfunneled" / person).iterdir())[:2]:
            shutil.copy(path, tmp_path / person)
    (found,) = bench.evaluate(SFace(mirror=False), Folder(tmp_path), AllPairs()).scores
    genuine, impostor = found.scores[found.labels == 1], found.scores[found.labels == 0]
    assert (len(genuine), len(impostor)) == (3, 12)
    assert np.min(genuine) > 0.363 > np.max(impostor)  # OpenCV's threshold for this model


def test_its_file_is_not_scaled_twice(real_data):
    with pytest.raises(bench.InputError, match=r"scales its own input.*method\.pixels=rgb_255"):
        Onnx(MODEL.path(), "rgb_signed").input_size()


@pytest.mark.slow
def test_openvino_gives_onnx_runtimes_vectors_in_any_batch_and_thread(real_data):
    files = sorted((real_data / "lfw/lfw-deepfunneled/Tony_Blair").iterdir())[:6]
    crops = np.stack([read_image(file)[69:181, 69:181] for file in files])
    expected = unit(SFace(runtime="onnxruntime").embed(crops))
    with using_threads(1):
        together = SFace().embed(crops)
    with using_threads(2):
        apart = np.concatenate(bench.map_threads(SFace().embed, crops[:, None]))
    assert SFace().runs_on().startswith("openvino")
    assert np.vecdot(unit(together), expected).min() > 0.999999
    assert np.array_equal(together, apart)
