"""Whatever a run reads is changed in turn, and the cache must give what a run without it gives."""

from random import Random

import cv2
import numpy as np
import pytest

from bench import evaluate
from bench.cache import using_cache
from bench.datasets.folder import Folder
from bench.protocols.identification import Identification
from bench.registry import plugin_folder
from bench.registry.discovery import discover

pytestmark = pytest.mark.slow

# Each plugin adds up a number from every place that one can come from. The sum acts only on clips that no
# rehearsal meets, and no plugin puts it in a digest or a recipe.
COMMON = """
import os
from pathlib import Path
import cv2
import numpy as np
import bench
from _KIND_helper import in_helper

def read(name):
    return int(Path(os.environ["NUMBERS"], f"KIND_{name}").read_text())

def in_source():
    return 0

at_import = [read("imported")]

class Numbers:
    def __init__(self, setting: int = 0, named: str = ""):
        super().__init__()
        self.setting, self.named, self.constructed = setting, named, read("constructed")

    def number(self):
        unseen = int(cv2.imread(self.named)[0, 0, 0])  # OpenCV opens it without Python.
        in_code = self.setting + in_source() + in_helper()
        return in_code + unseen + at_import[0] + self.constructed + read("late")

    def changed(self, array, is_late):
        return np.roll(array, self.number()) if is_late else array
"""
PLUGINS = {
    "dataset": """
class Drawn(bench.FrameSource):
    def __init__(self, dataset, person, clip):
        self.dataset, self.person, self.clip = dataset, person, clip

    def read(self, numbers):
        face = np.random.default_rng(self.person).integers(0, 60, (4, 4, 3))
        face += np.random.default_rng([self.person, self.clip]).integers(0, 60, (4, 4, 3))
        face[:, :, 0] = 20 * self.person
        face[:, :, 1] = self.dataset.changed(face[:, :, 1].reshape(2, 8), self.person > 3).reshape(4, 4)
        return (face.astype(np.uint8) for _ in numbers)

    def digest(self, numbers):
        return f"{self.person} {self.clip}"

@bench.register("own")
class Own(Numbers, bench.Dataset):
    crop = bench.Crop(1.0, 4, 4)

    def samples(self):
        return [bench.Sample(f"{p}/{c}", str(p), str(c)) for p in range(8) for c in range(2)]

    def clip(self, sample):
        return bench.Clip(Drawn(self, int(sample.person), int(sample.scene)), [0])
""",
    "preprocess": """
@bench.register("own")
class Own(Numbers, bench.Preprocessor):
    def crop(self, dataset, size):
        return dataset.crop

    def clip(self, dataset, sample, crop):
        return bench.Derived.of(dataset.clip(sample), "own", self.make)

    def make(self, original, number):
        picture = original.picture.copy()
        picture[:, :, 2] = self.changed(picture[:, :, 2], picture[0, 0, 0] > 70)
        return picture
""",
    "method": """
@bench.register("own")
class Own(Numbers, bench.EmbeddingMethod):
    def embed(self, frames):
        rows = frames.reshape(len(frames), -1).astype(float)
        return np.array([np.append(row[0], self.changed(row[1:], row[0] > 70)) for row in rows])

@bench.register("learning")
class Learning(Own):
    def fit(self, train):
        self.offset = self.number()

    def embed(self, frames):
        return frames.reshape(len(frames), -1) - float(self.offset)
""",
    "aggregate": """
@bench.register("own")
class Own(Numbers, bench.Aggregator):
    def pool(self, features):
        vector = features.vectors.mean(axis=(0, 1))
        return self.changed(vector, vector[0] > 70)
""",
    "protocol": """
@bench.register("own")
class Own(Numbers, bench.Protocol):
    task, unseen_people = "identification", False

    def plan(self, dataset, seed):
        entries = [bench.Entry.of(sample) for sample in dataset.samples()]
        probes = list(np.roll(entries[1::2], self.number()))
        return bench.Plan([bench.Fold(bench.Training.empty(), probes, entries[::2])])
""",
}
WAYS = ["setting", "named", "source", "helper", "imported", "constructed", "late"]


class Project:
    def __init__(self, root, method):
        self.root, self.method, self.numbers = root, method, {}
        (root / "plugins").mkdir()
        for kind in PLUGINS:
            for way in WAYS:
                self.set(kind, way, 0)

    def set(self, kind, way, number):
        self.numbers[kind, way] = number
        if way == "source":
            text = COMMON.replace("KIND", kind).replace("return 0", f"return {number}") + PLUGINS[kind]
            (self.root / f"plugins/{kind}.py").write_text(text)
        elif way == "helper":
            (self.root / f"plugins/_{kind}_helper.py").write_text(f"def in_helper():\n    return {number}\n")
        elif way == "named":
            cv2.imwrite(str(self.root / f"{kind}.png"), np.full((1, 1, 3), number, np.uint8))
        elif way != "setting":
            (self.root / f"{kind}_{way}").write_text(str(number))

    def run(self, cache):
        plugin_folder.forget_plugins()
        catalog = discover(self.root / "plugins")
        assert not catalog.problems
        plugins = {
            kind: catalog.get(kind, self.method if kind == "method" else "own").cls(
                self.numbers[kind, "setting"], str(self.root / f"{kind}.png")
            )
            for kind in PLUGINS
        }
        with using_cache(self.root / "cache" if cache else None):
            return evaluate(**plugins, n_jobs=1)


def scores(result):
    return [fold.scores.tolist() for fold in result.scores]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBERS", str(tmp_path))
    yield lambda method: Project(tmp_path, method)
    plugin_folder.forget_plugins()


@pytest.mark.parametrize(("kind", "method"), [*((kind, "own") for kind in PLUGINS), ("method", "learning")])
def test_every_change_to_a_plugin_reaches_the_scores(project, kind, method):
    project, rng = project(method), Random(f"{kind} {method}")
    before = project.run(cache=True)
    for way in rng.sample(WAYS, len(WAYS)):
        project.set(kind, way, rng.randint(1, 7))
        right = project.run(cache=False)
        assert scores(project.run(cache=True)) == scores(right) != scores(before), way
        before, again = right, project.run(cache=True)
        assert scores(again) == scores(right), way
        assert ("score" if method == "own" else "encode") in again.cached, way


def test_the_files_that_a_plugin_read_are_recorded_by_a_cached_run_too(project):
    project = project("own")
    for result in (project.run(cache=True), project.run(cache=True)):
        names = ["aggregate.png", "aggregate_constructed", "aggregate_imported", "aggregate_late"]
        assert sorted(result.provenance.plugins["aggregate"].files) == [str(project.root / n) for n in names]


def test_every_change_to_built_in_plugins_files_and_settings_reaches_the_scores(tmp_path):
    from bench.aggregators.means import Quality
    from bench.methods.onnx import Onnx
    from bench.preprocessors.box import Box

    onnx = pytest.importorskip("onnx")
    rng = np.random.default_rng(0)
    pictures = [tmp_path / f"data/p{p}/{c}/{f}.png" for p in range(3) for c in range(2) for f in range(2)]
    settings = {"pixels": "rgb_signed", "frame_policy": "all", "seed": 0, "aggregate": None}

    def draw(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), rng.integers(0, 255, (8, 8, 3), np.uint8))

    def export():
        make, real = onnx.helper, onnx.TensorProto.FLOAT
        graph = make.make_graph(
            [make.make_node("Flatten", ["x"], ["flat"]), make.make_node("MatMul", ["flat", "w"], ["y"])],
            "net",
            [make.make_tensor_value_info("x", real, ["n", 3, 8, 8])],
            [make.make_tensor_value_info("y", real, ["n", 16])],
            [onnx.numpy_helper.from_array(rng.normal(size=(192, 16)).astype("f4"), "w")],
        )
        model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
        (tmp_path / "weights.bin").unlink(missing_ok=True)
        onnx.save_model(model, tmp_path / "net.onnx", save_as_external_data=True, location="weights.bin")

    def run(cache):
        dataset = Folder(str(tmp_path / "data"), detect=False, frame_policy=settings["frame_policy"])
        method, protocol = Onnx(tmp_path / "net.onnx", settings["pixels"]), Identification(draws=2)
        others = {"preprocess": Box(), "aggregate": settings["aggregate"], "seed": settings["seed"]}
        with using_cache(tmp_path / "cache" if cache else None):
            return scores(evaluate(method, dataset, protocol, **others))

    for path in pictures:
        draw(path)
    export()
    others = {"pixels": "bgr_unit", "seed": 1, "aggregate": Quality()}
    changes = [export, *(lambda path=path: draw(path) for path in pictures)]
    changes += [lambda change=change: settings.update([change]) for change in others.items()]
    Random(0).shuffle(changes)
    before = run(cache=True)
    for change in [*changes, lambda: settings.update(frame_policy="first:1")]:
        change()
        right = run(cache=False)
        assert run(cache=True) == right != before
        before = right
