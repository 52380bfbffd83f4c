"""Graphs as exporters write them: scaled inside, with norms, grey, false batch sizes and weights beside."""

import numpy as np
import pytest

import bench
from bench.aggregators.means import Quality
from bench.datasets.synthetic import Synthetic
from bench.methods.onnx import Onnx
from bench.protocols.identification import Identification
from bench.runtime.on_onnxruntime import OnnxRuntimeSession

onnx = pytest.importorskip("onnx")
FRAMES = np.random.default_rng(1).integers(256, size=(5, 16, 16, 3), dtype=np.uint8) // np.uint8(
    [1, 2, 3, 4, 5]
).reshape(-1, 1, 1, 1)
WEIGHTS = np.random.default_rng(0).normal(size=(768, 6)).astype(np.float32)
LINEAR = "flat = Flatten(x)  raw = MatMul(flat, w)"
NORM = "norm = ReduceL2<axes=[1]>(raw)"
IMAGENET = {
    "a": np.reshape([0.485, 0.456, 0.406], (3, 1, 1)),
    "b": np.reshape([0.229, 0.224, 0.225], (3, 1, 1)),
}


def graph(nodes=LINEAR, inputs="float[n,3,16,16] x", outputs="float[n,6] raw", after="", **constants):
    header = '<ir_version: 8, opset_import: ["": 13, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {nodes} }} {after}")
    for name, value in ({"w": WEIGHTS} | constants).items():
        array = np.asarray(value, np.int64 if name == "shape" else np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


@pytest.fixture
def method(tmp_path):
    def saved(model, pixels="rgb_255", **settings):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        onnx.save(model, path)
        return Onnx(path, pixels, **settings)

    return saved


def linear(values):
    return np.asarray(values, float).transpose(0, 3, 1, 2).reshape(len(values), -1) @ WEIGHTS


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def scores(method, **keys):
    result = bench.evaluate(method, Synthetic(people=4, frames=3), Identification(draws=1), **keys)
    return result.scores[0].scores


def scaling(steps, inputs="float[n,3,16,16] data", **constants):
    return graph(f"{steps}  {LINEAR}", inputs, **constants)


def normalising(mean, deviation):
    constants = {"a": [0.01] * 3, "b": [0.3] * 3, "m": np.full(3, mean), "v": np.full(3, deviation**2)}
    return scaling("x = BatchNormalization(data, a, b, m, v)", **constants)


BYTES = {
    "mxnet": scaling("s = Sub(data, a)  x = Mul(s, b)", a=[127.5], b=[1 / 128]),
    "keras": scaling(
        "t = Transpose<perm=[0,3,1,2]>(data)  s = Div(t, a)  x = Add(b, s)",
        "float[n,16,16,3] data",
        a=127.5,
        b=-1,
    ),
    "caffe": scaling("i = Identity(data)  x = Sub(i, a)", a=np.reshape([91.5, 103.9, 131.1], (3, 1, 1))),
    "constant": scaling("c = Cast<to=1>(data)  a = Constant<value=float {255}>()  x = Div(c, a)"),
    "imagenet": scaling("u = Div(data, c)  s = Sub(u, a)  x = Div(s, b)", c=255, **IMAGENET),
    "mean image": scaling("x = Sub(data, a)", a=np.linspace(40, 200, 768).reshape(1, 3, 16, 16)),
    "clipped": scaling("c = Clip(data, a, b)  x = Div(c, b)", a=0, b=255),
    "batch normalisation": normalising(127.5, 128),
    "batch normalisation that only subtracts": normalising(127.5, 1),
    "uint8": scaling("x = Cast<to=1>(data)", "uint8[n,3,16,16] data"),
}


@pytest.mark.parametrize("name", BYTES)
def test_a_graph_that_takes_bytes_is_not_scaled_twice(method, name):
    assert method(BYTES[name], "bgr_255").input_size() == (16, 16)
    for pixels, settings in ("bgr_unit", {}), ("bgr_signed", {}), ("bgr_255", {"mean": 127.5, "std": 128}):
        with pytest.raises(bench.InputError, match=r"Use method\.pixels=bgr_255"):
            method(BYTES[name], pixels, **settings).input_size()


@pytest.mark.parametrize("colour", [(0.485, 0.456, 0.406), (0.6, 0.47, 0.4), (0.45, 0.3, 0.25)])
@pytest.mark.parametrize(("right", "black", "span"), [("255", 0, 255), ("unit", 0, 1), ("signed", -1, 2)])
def test_a_batch_normalisation_takes_the_range_of_its_statistics(method, colour, right, black, span):
    model = normalising(black + span * np.array(colour), span * 0.25)
    assert method(model, f"rgb_{right}").input_size() == (16, 16)
    for wrong in {"255", "unit", "signed"} - {right}:
        with pytest.raises(bench.InputError, match=rf"Use method\.pixels=rgb_{right}"):
            method(model, f"rgb_{wrong}").input_size()


def test_a_batch_normalisation_of_centred_pixels_takes_a_mean(method):
    assert method(normalising(2, 60), mean=120).input_size() == (16, 16)
    assert method(normalising(0.1, 1.1), "rgb_unit", mean=0.45, std=0.22).input_size() == (16, 16)
    with pytest.raises(bench.InputError, match="standard deviation of 60"):
        method(normalising(2, 60), "rgb_signed").input_size()


def test_a_mean_is_subtracted_once(method):
    with pytest.raises(bench.InputError, match=r"leave out method\.mean"):
        method(BYTES["mxnet"], mean=127.5).input_size()
    assert_close(method(BYTES["constant"], mean=127.5).embed(FRAMES), linear(FRAMES / 255 - 0.5))


def test_a_graph_that_subtracts_the_imagenet_mean_takes_0_to_1(method):
    model = scaling("s = Sub(data, a)  x = Div(s, b)", **IMAGENET)
    mean, std = (tuple(values.ravel()) for values in IMAGENET.values())
    assert_close(method(model, "rgb_unit").embed(FRAMES), linear((FRAMES / 255 - mean) / std))
    for pixels, settings in ("rgb_255", {}), ("rgb_signed", {}), ("rgb_unit", {"mean": mean, "std": std}):
        with pytest.raises(bench.InputError, match=r"Use method\.pixels=rgb_unit"):
            method(model, pixels, **settings).input_size()


@pytest.mark.parametrize(("gain", "shift"), [(2.1, 0.1), (0.5, 0.5), (127.5, 127.5)])
def test_other_leading_arithmetic_is_left_alone(method, gain, shift):
    model = scaling("s = Mul(data, a)  x = Add(s, b)", a=gain, b=shift)
    assert_close(method(model, "rgb_signed").embed(FRAMES), linear((FRAMES / 127.5 - 1) * gain + shift))


def with_number(nodes, **keys):
    return graph(f"{LINEAR}  {nodes}", outputs="float[n,6] y, float[n,1] norm", **keys)


ADAFACE = with_number(f"{NORM}  y = Div(raw, norm)")


@pytest.mark.parametrize(
    "model",
    [
        ADAFACE,
        with_number(f"{NORM}  y = LpNormalization<axis=1>(raw)"),
        with_number(
            "s = ReduceSumSquare<axes=[1]>(raw)  norm = Sqrt(s)  r = Reciprocal(norm)  u = Mul(r, raw)  "
            "y = Identity(u)"
        ),
        with_number(
            "y, norm = local.Split(raw)",
            after=f'<domain: "local", opset_import: ["": 13]> Split (raw) => (y, norm) '
            f"{{ {NORM}  y = Div(raw, norm) }}",
        ),
    ],
    ids=["adaface", "lp", "reciprocal", "function"],
)
def test_a_unit_vector_gets_its_norm_back(method, model):
    assert_close(method(model).embed(FRAMES), linear(FRAMES))
    assert_close(method(model, output="y").embed(FRAMES), linear(FRAMES))


def test_quality_pooling_sees_the_norm_and_the_mean_does_not(method):
    unit = graph(f"{LINEAR}  {NORM}  y = Div(raw, norm)", outputs="float[n,6] y")
    raw, split, alone = (
        scores(method(m, "rgb_signed"), aggregate=Quality()) for m in (graph(), ADAFACE, unit)
    )
    np.testing.assert_allclose(split, raw, atol=1e-6)
    assert np.abs(alone - raw).max() > 1e-4
    assert np.array_equal(scores(method(ADAFACE)), scores(method(unit)))


@pytest.mark.parametrize(
    ("nodes", "settings", "unit"),
    [
        (f"{NORM}  y = Identity(raw)", {}, False),
        ("length = ReduceL2<axes=[1]>(raw)  y = Div(raw, length)  norm = Log(length)", {}, True),
        ("y = LpNormalization<axis=1>(raw)  norm = ReduceL1<axes=[1]>(raw)", {}, True),
        (f"{NORM}  y = Div(raw, norm)", {"euclidean": True}, True),
    ],
)
def test_any_other_output_is_left_as_it_is(method, nodes, settings, unit):
    expected = linear(FRAMES)
    if unit:
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert_close(method(with_number(nodes), **settings).embed(FRAMES), expected)


@pytest.mark.parametrize("shape", ["n,1,16,16", "n,16,16,1"])
def test_a_grey_model_gets_the_luma(method, shape):
    model = graph(inputs=f"float[{shape}] x", outputs="float[n,256] raw", w=np.eye(256))
    luma = (FRAMES @ [0.299, 0.587, 0.114]).reshape(5, -1)
    found = method(model, "grey_unit", mean=0.5, std=2).embed(FRAMES)
    np.testing.assert_allclose((found * 2 + 0.5) * 255, luma, atol=0.51)
    assert np.array_equal(method(model, "bgr_unit", mean=0.5, std=2).embed(FRAMES), found)
    with pytest.raises(bench.InputError, match="give one number"):
        method(model, "grey_unit", mean=(1, 2, 3)).input_size()
    with pytest.raises(bench.InputError, match="takes three channels"):
        method(graph(), "grey_unit").input_size()


BY_MAXIMUM = "top = ReduceMax(x)  s = Div(x, top)  flat = Flatten(s)  raw = MatMul(flat, w)"


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (graph("flat = Reshape(x, shape)  raw = MatMul(flat, w)", shape=[1, 768]), FRAMES),
        (graph("flat = Flatten(x)  r = MatMul(flat, w)  raw = Reshape(r, shape)", shape=[1, -1]), FRAMES),
        (graph("flat = Flatten(x)  r = MatMul(flat, w)  raw = Squeeze(r)"), FRAMES),
        (graph(BY_MAXIMUM), FRAMES / FRAMES.max((1, 2, 3), keepdims=True)),
        (graph(BY_MAXIMUM, "float[4,3,16,16] x"), FRAMES / FRAMES.max((1, 2, 3), keepdims=True)),
    ],
    ids=["fails", "joins", "squeezes", "mixes", "mixes a fixed batch"],
)
def test_a_vector_depends_on_its_frame_alone(method, model, values):
    assert_close(method(model).embed(FRAMES), linear(values))


def test_a_sound_model_keeps_its_batches(method):
    assert not method(graph()).network().frame_by_frame


def test_a_model_that_needs_a_batch_for_its_statistics_is_refused(method):
    model = graph("flat = Flatten(x)  r = MatMul(flat, w)  m = ReduceMean<axes=[0]>(r)  raw = Sub(r, m)")
    with pytest.raises(bench.InputError, match="evaluation mode"):
        method(model).input_size()


def move_out(tensor, folder, location):
    (folder / location).parent.mkdir(exist_ok=True)
    array = onnx.numpy_helper.to_array(tensor)
    (folder / location).write_bytes(b"head" + array.tobytes())
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    onnx.external_data_helper.set_external_data(tensor, location, 4, array.nbytes)
    tensor.ClearField("raw_data")


def test_every_file_of_weights_is_named_and_read(tmp_path):
    model = graph(
        "flat = Flatten(x)  r = MatMul(flat, w)  yes = Constant<value=bool {1}>()  "
        "k = If<then_branch = a () => (float t) { t = Constant<value=float {2}>() }, "
        "else_branch = b () => (float e) { e = Constant<value=float {0}>() }>(yes)  "
        "s = Mul(r, k)  raw = local.Triple(s)",
        after='<domain: "local", opset_import: ["": 13]> Triple (p) => (q) '
        "{ c = Constant<value=float {3}>()  q = Mul(p, c) }",
    )
    move_out(model.graph.initializer[0], tmp_path, "./weights.bin")
    move_out(model.graph.node[3].attribute[0].g.node[0].attribute[0].t, tmp_path, "parts/branch")
    move_out(model.functions[0].node[0].attribute[0].t, tmp_path, "function")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "m.onnx.data").write_bytes(b"left from another export")
    method = Onnx(tmp_path / "m.onnx", "rgb_255")
    assert method.files() == [
        tmp_path / name for name in ("m.onnx", "function", "parts/branch", "weights.bin")
    ]
    assert_close(method.embed(FRAMES), 6 * linear(FRAMES))


def with_weights_beside(folder, location="weights.bin"):
    model = graph()
    move_out(model.graph.initializer[0], folder, "weights.bin")
    model.graph.initializer[0].external_data[0].value = location
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return Onnx(folder / "m.onnx", "rgb_signed")


def test_new_weights_beside_an_old_graph_give_new_scores(tmp_path):
    method = with_weights_beside(tmp_path)
    with bench.cache.using_cache(tmp_path / "cache"):
        before = scores(method)
        (tmp_path / "weights.bin").write_bytes(b"head" + WEIGHTS[::-1].tobytes())
        after = scores(method)
    assert not np.array_equal(before, after)
    assert np.array_equal(after, scores(method))


@pytest.mark.parametrize(
    "location", ["../weights.bin", "..\\weights.bin", "{}/weights.bin", "C:weights.bin", ""]
)
def test_weights_outside_the_folder_are_refused(tmp_path, location):
    with pytest.raises(
        bench.InputError, match=r"m\.onnx: it takes w from .* not a file within the model's folder"
    ):
        with_weights_beside(tmp_path, location.format(tmp_path)).files()


def test_missing_short_or_too_large_weights_are_named(tmp_path, monkeypatch):
    method = with_weights_beside(tmp_path)
    monkeypatch.setattr("bench.methods.networks.onnx_file.LARGEST", WEIGHTS.nbytes)
    with pytest.raises(bench.InputError, match="larger than 2 GiB"):
        method.input_size()
    (tmp_path / "weights.bin").write_bytes(b"head")
    with pytest.raises(bench.InputError, match=r"weights\.bin: it is cut short"):
        method.input_size()
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(bench.InputError, match=r"weights\.bin: there is no such file, and m\.onnx keeps"):
        method.files()


def test_cuda_finds_its_libraries_first_and_times_no_algorithms(method, monkeypatch):
    calls = []

    def session(_, options, providers, **__):
        calls.append((options.use_deterministic_compute, providers[0][1]["cudnn_conv_algo_search"]))
        raise RuntimeError(f"cuda_call.cc:154 {'std::conditional_t ' * 30} CUDA failure 100: no GPU ; GPU=-1")

    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: calls.append("preload"))
    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    with pytest.raises(bench.InputError, match=r"on cuda: CUDA failure 100: no GPU$"):
        method(graph(), device="cuda").input_size()
    assert calls == ["preload", (True, "HEURISTIC")]


def test_a_gpu_gets_batches_of_one_size(method, monkeypatch):
    sizes = []

    class Counting(OnnxRuntimeSession):
        def _compile(self, content, axes, precision, device):
            super()._compile(content, axes, precision, "cpu")

        def _run(self, names, batch):
            sizes.append(len(batch))
            return super()._run(names, batch)

    monkeypatch.setitem(bench.runtime._SESSIONS, "onnxruntime", Counting)
    on_gpu, frames = method(graph(), device="cuda"), np.concatenate([FRAMES] * 4)
    on_gpu.input_size()
    sizes.clear()
    for count in (1, 5, 20):
        assert_close(on_gpu.embed(frames[:count]), linear(frames[:count]))
    assert sizes == [16] * 4


def test_a_file_that_is_too_large_is_refused_unread(tmp_path, monkeypatch):
    method = with_weights_beside(tmp_path)
    (tmp_path / "m.onnx").write_bytes(bytes(11))
    monkeypatch.setattr("bench.methods.networks.onnx_file.LARGEST", 10)
    with pytest.raises(bench.InputError, match=r"m\.onnx: it is larger than 2 GiB"):
        method.files()
