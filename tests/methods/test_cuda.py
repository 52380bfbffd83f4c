"""These need a GPU, and the extra `onnx-gpu`."""

import shutil

import numpy as np
import pytest

import bench
from bench.media.image_file import read_image
from bench.methods.onnx import Onnx
from bench.methods.sface import SFace
from bench.parallel import using_threads

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
if not (shutil.which("nvidia-smi") and "CUDAExecutionProvider" in onnxruntime.get_available_providers()):
    pytest.skip("there is no GPU", allow_module_level=True)

FRAMES = np.random.default_rng(0).integers(256, size=(70, 32, 32, 3), dtype=np.uint8)
CONVOLUTIONS = """<ir_version: 8, opset_import: ["": 17]>
g (float[n, 3, 32, 32] x) => (float[n, 16] y) {
    a = Conv(x, first)
    b = Relu(a)
    c = Conv<strides = [2, 2]>(b, second)
    d = Flatten(c)
    y = MatMul(d, last)
}"""


@pytest.fixture
def model(tmp_path):
    model, generator = onnx.parser.parse_model(CONVOLUTIONS), np.random.default_rng(0)
    for name, shape in {"first": (64, 3, 3, 3), "second": (64, 64, 3, 3), "last": (64 * 14 * 14, 16)}.items():
        weights = generator.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def farthest(found, wanted):
    return (np.linalg.norm(found - wanted, axis=1) / np.linalg.norm(wanted, axis=1)).max()


def test_it_gives_the_processors_vectors_more_closely_than_tf32_could(model):
    on_gpu = Onnx(model, "rgb_signed", device="cuda")
    assert on_gpu.runs_on().endswith("cuda")
    assert farthest(on_gpu.embed(FRAMES), Onnx(model, "rgb_signed").embed(FRAMES)) < 2e-5


def test_a_frame_gets_the_same_vector_in_any_batch_and_thread(model):
    method = Onnx(model, "rgb_signed", device="cuda")
    with using_threads(4):
        apart = bench.map_threads(method.embed, np.split(FRAMES, [1, 3, 10, 40]))
    assert np.array_equal(np.concatenate(apart), method.embed(FRAMES))


def test_sface_gives_the_processors_vectors(real_data):
    files = sorted((real_data / "lfw/lfw-deepfunneled/Tony_Blair").iterdir())[:6]
    crops = np.stack([read_image(file)[69:181, 69:181] for file in files])
    assert farthest(SFace(device="cuda").embed(crops), SFace().embed(crops)) < 1e-4
