import pytest

from bench import check_method
from bench.cli import main
from bench.registry.discovery import discover

pytestmark = pytest.mark.slow

NEED_FILES = ("onnx", "sface", "features")
SOUND = """
import threading
import numpy as np
import bench

@bench.register("mine")
class Mine(bench.Method):
    def encode(self, clips):
        return np.mean([f[::4, ::4].ravel() for clip in clips for f in clip.frames()], axis=0)

    def score(self, probes, references):
        return self.similarity(probes, references)

    def similarity(self, probes, references):
        return -np.linalg.norm(np.array(probes)[:, None] - np.array(references), axis=2)
"""
SCORE = (
    "\n    def score(self, probes, references):\n        s = self.similarity(probes, references)\n        "
)
ENCODE = "\n    plain = encode\n    def encode(self, clips):\n        "
FIT = "\n    def fit(self, train):\n        "
BROKEN = {
    "transposed": (SCORE + "return s.T", "returned shape (8, 6)"),
    "nan": (SCORE + "return s * np.nan", "NaN or infinity"),
    "constant": (SCORE + "return s * 0", "Every score is the same"),
    "distance": (SCORE + "return -s", "negate it"),
    "normalised over the batch": (SCORE + "return s - s.mean(axis=0)", "statistics learned in `fit`"),
    "unseeded": (
        ENCODE + "return self.plain(clips) + np.random.normal(0, 9, 432)",
        "default_rng(train.seed)",
    ),
    "unseeded constructor": (
        "\n    def __init__(self):\n        self.w = np.random.rand(432)"
        + ENCODE
        + "return self.plain(clips) * self.w",
        "Built anew in another process",
    ),
    "encoded together": (
        "\n    def encode_many(self, sets):\n        t = np.array([self.encode(c) for c in sets])"
        "\n        return list(t - t.mean(axis=0))",
        "encoded beside it",
    ),
    "pairs disagree": (
        "\n    def score_pairs(self, a, b):\n        return np.ones(len(a))",
        "`score_pairs` disagrees",
    ),
    "edits templates": (
        SCORE + "probes[0][:] = probes[0] * 1.0001\n        return s",
        "changed the templates",
    ),
    "edits labels": (FIT + "train.pairs[:, 2] = 0", "changed the training set"),
    "first clip only": (ENCODE + "return self.plain(clips[:1])", "must use every clip"),
    "needs two frames": (
        ENCODE + "list(clips[0].frames())[1]\n        return self.plain(clips)",
        "mine.py, line",
    ),
    "holds a lock": (FIT + "self.lock = threading.Lock()", "cannot be pickled"),
}


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VFBENCH_PLUGINS", str(tmp_path))

    def run(source, *arguments):
        (tmp_path / "mine.py").write_text(source)
        return main(list(arguments or ("check", "mine"))), "".join(capsys.readouterr())

    return run


def test_a_sound_method_passes(check):
    code, output = check(SOUND)
    assert (code, output.count("ok ")) == (0, 7)


@pytest.mark.parametrize("fault", BROKEN)
def test_each_fault_is_caught_with_its_fix(check, fault):
    code, output = check(SOUND + BROKEN[fault][0])
    assert code == 1
    assert BROKEN[fault][1] in output
    assert "Traceback" not in output


@pytest.mark.parametrize("fault", ["transposed", "nan"])
def test_wrong_shapes_and_nan_also_stop_a_real_run(check, fault, tmp_path):
    run = ["method=mine", "protocol=identification", "dataset.people=5", "tracking.enabled=false"]
    code, output = check(SOUND + BROKEN[fault][0], *run, f"results_dir={tmp_path / 'results'}")
    assert code == 1
    assert "Mine.score returned" in output


def test_from_pytest_a_fault_is_an_assertion_error(check):
    check(SOUND + BROKEN["nan"][0], "list")
    with pytest.raises(AssertionError, match="NaN"):
        check_method(discover().get("method", "mine").cls())


def test_settings_reach_the_method(check):
    assert check(SOUND, "check", "vdp", "method.grid=99") == (
        1,
        "vfbench: method.grid=99: must be a whole number from 1 to 32.\n",
    )


@pytest.mark.parametrize(
    "name",
    [n for n, p in discover().plugins["method"].items() if p.origin == "built in" and n not in NEED_FILES],
)
def test_every_built_in_method_passes_with_its_defaults(check, name):
    code, output = check("", "check", name)
    assert code == 0, output


LEARNS = """
    shift = 0

    def fit(self, train):
        self.gain, self.shift = 2.0, 1000.0

    def score(self, probes, references):
        return self.gain * self.similarity(probes, references) + self.shift
"""


@pytest.mark.parametrize(
    ("learned", "code", "line"),
    [
        (("gain", "shift"), 0, "ok      what it learned can be saved"),
        (("gain",), 1, "After `state` and `load_state`, it scores differently"),
        ((), 0, "fitted= cannot use it again"),
    ],
)
def test_what_is_saved_must_give_the_same_scores(check, monkeypatch, learned, code, line):
    monkeypatch.setattr("bench.check.RULES", {})
    found, output = check(f"{SOUND}{LEARNS}\n    learned = {learned}\n")
    assert (found, line in output) == (code, True)
