import os
import re
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

import bench
from bench.datasets.synthetic import Synthetic
from bench.errors import Unavailable
from bench.methods.onnx import Onnx
from bench.preprocessors.align import Align
from bench.protocols.identification import Identification
from bench.runtime import on_openvino
from bench.runtime.on_openvino import OpenVinoSession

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
    with pytest.raises(Unavailable, match="pip install onnx onnxruntime openvino"):
        run(Onnx(path, "rgb_255"))


def test_the_version_is_that_of_the_build_which_overwrote_the_other(tmp_path, monkeypatch):
    for package, number in (("onnxruntime", "1.0"), ("onnxruntime_gpu", "2.0")):
        (folder := tmp_path / f"{package}-{number}.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: {number}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("onnxruntime.__version__", "2.0")
    monkeypatch.setattr("bench.runtime._version", bench.runtime._version.__wrapped__)
    method = Onnx(save(tmp_path / "m.onnx"), "rgb_255", runtime="onnxruntime")
    assert method.runs_on() == "onnxruntime 2.0, float32, cpu"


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


def test_the_runtime_is_recorded_and_sets_cached_work_apart(tmp_path, monkeypatch):
    path = save(tmp_path / "m.onnx")
    with bench.cache.using_cache(tmp_path / "cache"):
        first, again, other = (
            run(Onnx(path, "rgb_signed", runtime=n)) for n in ("auto", "auto", "onnxruntime")
        )
        monkeypatch.setattr("bench.runtime._version", lambda name: "9999")
        upgraded = run(Onnx(path, "rgb_signed"))
    assert [bool(result.cached) for result in (first, again, other, upgraded)] == [False, True, False, False]
    assert first.provenance.versions["method_runtime"] == f"openvino {version('openvino')}, float32, cpu"
    assert other.provenance.versions["method_runtime"].startswith("onnxruntime ")


def test_a_runtime_that_gives_other_vectors_is_passed_over_or_refused(tmp_path, monkeypatch):
    true_run = OpenVinoSession._run
    monkeypatch.setattr(OpenVinoSession, "_run", lambda *given: [1.01 * x for x in true_run(*given)])
    path = save(tmp_path / "m.onnx")
    assert Onnx(path, "rgb_255").runs_on().startswith("onnxruntime")
    with pytest.raises(bench.InputError, match=r"on openvino .* other vectors than on onnxruntime"):
        Onnx(path, "rgb_255", runtime="openvino").runs_on()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runtime": "onnxruntime", "precision": "bfloat16"}, "bfloat16 needs openvino.*runtime=onnxruntime"),
        ({"runtime": "openvino", "device": "cuda"}, "cuda needs onnxruntime.*runtime=openvino"),
        ({"precision": "bfloat16", "device": "cuda"}, "bfloat16 needs openvino.*device=cuda"),
    ],
)
def test_settings_that_no_runtime_has_are_refused(tmp_path, settings, message):
    with pytest.raises(bench.InputError, match=message):
        Onnx(save(tmp_path / "m.onnx"), "rgb_255", **settings).files()


def test_bfloat16_is_close_but_never_the_default(tmp_path):
    path, expected = save(tmp_path / "m.onnx"), literal(FRAMES)
    assert np.abs(Onnx(path, "rgb_255").embed(FRAMES) - expected).max() < 0.05
    if "BF16" not in on_openvino._core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        with pytest.raises(bench.InputError, match="no such instructions"):
            Onnx(path, "rgb_255", precision="bfloat16").embed(FRAMES)
        return
    assert 0.5 < np.abs(Onnx(path, "rgb_255", precision="bfloat16").embed(FRAMES) - expected).max() < 100


WATCHED_RUN = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print("connection", arguments, flush=True)
        raise RuntimeError(event)
    if event == "import" and "telemetry" in arguments[0] and "openvino" in arguments[0]:
        print("telemetry", flush=True)
        raise RuntimeError(event)
sys.addaudithook(watch)
from bench.cli import main
try:
    main()
finally:
    print("openvino was used:", "openvino" in sys.modules)
"""


@pytest.mark.slow
def test_a_run_opens_no_connection_and_loads_no_telemetry(tmp_path):
    keys = f"method.model={save(tmp_path / 'm.onnx')}", "method.pixels=rgb_255", "preprocess=box"
    command = [sys.executable, "-c", WATCHED_RUN, "method=onnx", *keys, "protocol.folds=[0]"]
    plain = {name: value for name, value in os.environ.items() if name != "CI"} | {"HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert done.stdout.endswith("openvino was used: True\n"), done.stderr
    assert len(list(tmp_path.glob("results/runs/*/scores*"))) == 1
    assert not re.search("^(connection|telemetry)", done.stdout, re.MULTILINE)
    assert not (tmp_path / "intel").exists()
