import sys

import numpy as np
import pytest

import bench
from bench.datasets.synthetic import Synthetic
from bench.errors import Unavailable
from bench.methods.onnx import Onnx
from bench.preprocessors.align import Align
from bench.protocols.identification import Identification

onnx = pytest.importorskip("onnx")
SIDE = 16
WEIGHTS = np.random.default_rng(0).normal(size=(3 * SIDE * SIDE, 6)).astype(np.float32)
FRAMES = np.random.default_rng(1).integers(256, size=(5, SIDE, SIDE, 3), dtype=np.uint8)


def save(path, shape=("n", 3, SIDE, SIDE), outputs=("features",), listed=False, weights=WEIGHTS):
    """A linear map of the pixels, channels first. `norm` is one number a picture, and `other` a vector."""
    make, tensor = (
        onnx.helper.make_node,
        lambda name, shape: onnx.helper.make_tensor_value_info(name, 1, shape),
    )
    nodes = [
        make("Transpose", ["data"], ["planes"], perm=(0, 3, 1, 2) if shape[-1] == 3 else (0, 1, 2, 3)),
        make("Flatten", ["planes"], ["flat"]),
        make("MatMul", ["flat", "weights"], ["features"]),
        make("ReduceL2", ["features"], ["norm"], axes=[1]),
        make("Neg", ["features"], ["other"]),
    ]
    inputs = [tensor("data", shape), *[tensor("weights", weights.shape), tensor("stale", [4])] * listed]
    results = [tensor(name, [shape[0], 1 if name == "norm" else 6]) for name in outputs]
    graph = onnx.helper.make_graph(
        nodes, "g", inputs, results, [onnx.numpy_helper.from_array(weights, "weights")]
    )
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=7), path
    )
    return path


def literal(values):
    return np.einsum("nyxc,cyxd->nd", np.asarray(values, float), WEIGHTS.reshape(3, SIDE, SIDE, -1))


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"shape": (1, 3, SIDE, SIDE)},
        {"shape": (4, 3, SIDE, SIDE)},
        {"shape": ("n", SIDE, SIDE, 3)},
        {"outputs": ("norm", "features")},
        {"listed": True},
    ],
    ids=str,
)
def test_every_form_of_model_gives_the_same_vectors(tmp_path, form):
    method = Onnx(save(tmp_path / "m.onnx", **form), "rgb_255")
    assert method.input_size() == (SIDE, SIDE)
    np.testing.assert_allclose(method.embed(FRAMES), literal(FRAMES), atol=0.05)


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ({"pixels": "bgr_255"}, FRAMES[..., ::-1]),
        ({"pixels": "rgb_unit"}, FRAMES / 255),
        ({"pixels": "bgr_signed"}, FRAMES[..., ::-1] / 127.5 - 1),
        (
            {"pixels": "bgr_unit", "mean": (0.1, 0.2, 0.3), "std": (1, 2, 4)},
            (FRAMES[..., ::-1] / 255 - (0.1, 0.2, 0.3)) / (1, 2, 4),
        ),
    ],
)
def test_pixels_follow_the_named_convention(tmp_path, settings, values):
    found, expected = Onnx(save(tmp_path / "m.onnx"), **settings).embed(FRAMES), literal(values)
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def run(method, **keys):
    return bench.evaluate(method, Synthetic(people=4, frames=1), Identification(draws=1), **keys)


def test_of_two_vectors_the_user_names_one(tmp_path):
    path = save(tmp_path / "m.onnx", outputs=("other", "features"))
    with pytest.raises(bench.InputError, match=r"set method.output.*other.*features"):
        run(Onnx(path, "rgb_255"))
    np.testing.assert_allclose(
        Onnx(path, "rgb_255", output="other").embed(FRAMES), -literal(FRAMES), atol=0.05
    )


@pytest.mark.parametrize(
    ("form", "settings", "cause"),
    [
        ({}, {"pixels": None}, "method.pixels is not set"),
        ({}, {"size": 32}, "method.size=32: m.onnx takes 16×16 px"),
        ({"shape": ("n", 3, "h", "w")}, {}, "m.onnx: it takes any size"),
        (
            {"shape": ("n", 3, "h", "w")},
            {"size": 32},
            r"m.onnx: it fails on inputs of shape \(\d+, 3, 32, 32\)",
        ),
        ({"shape": ("n", 2, 24, SIDE)}, {}, "one batch of pictures with 1 or 3 channels"),
        ({"outputs": ("norm",)}, {}, "not a vector each"),
    ],
)
def test_a_wrong_model_or_size_is_named(tmp_path, form, settings, cause):
    with pytest.raises(bench.InputError, match=cause):
        run(Onnx(save(tmp_path / "m.onnx", **form), **{"pixels": "rgb_255"} | settings))


def test_a_crop_of_another_size_is_refused(tmp_path):
    with pytest.raises(bench.InputError, match=r"preprocess.size=20: the method takes 16×16"):
        run(Onnx(save(tmp_path / "m.onnx"), "rgb_255"), preprocess=Align(size=20))


@pytest.mark.parametrize("keep", [0, 500])
def test_a_corrupt_model_is_named(tmp_path, keep):
    path = save(tmp_path / "m.onnx")
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(bench.InputError, match=r"m\.onnx: it cannot be loaded as an ONNX model"):
        run(Onnx(path, "rgb_255"))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = save(tmp_path / "m.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(Unavailable, match=r"pip install \"\.\[onnx\]"):
        run(Onnx(path, "rgb_255"))


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("offered", [[], ["CUDAExecutionProvider"]])
def test_cuda_never_falls_back(tmp_path, monkeypatch, offered):
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this ONNX Runtime has GPU support")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [*offered, "CPUExecutionProvider"])
    with pytest.raises(bench.InputError, match="cuda"):
        Onnx(save(tmp_path / "m.onnx"), "rgb_255", device="cuda").input_size()


def test_new_weights_under_an_old_name_give_new_scores(tmp_path):
    with bench.cache.using_cache(tmp_path / "cache"):
        first, again, changed = (
            run(Onnx(save(tmp_path / "m.onnx", weights=weights), "rgb_signed"))
            for weights in (WEIGHTS, WEIGHTS, WEIGHTS[::-1])
        )
    assert first.conditions.outside_data
    assert np.array_equal(first.scores[0].scores, again.scores[0].scores)
    assert not np.array_equal(first.scores[0].scores, changed.scores[0].scores)


@pytest.mark.slow
def test_it_keeps_the_contract(tmp_path):
    bench.check_method(Onnx(save(tmp_path / "m.onnx"), "rgb_signed"))
