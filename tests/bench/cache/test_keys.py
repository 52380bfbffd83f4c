import functools
import importlib
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Clip, InputError, Method, register
from bench.cache import digest


@dataclass
class Model:
    weights: np.ndarray

    def apply(self, x):
        return self.weights @ x

    def other(self, x):
        return x


@register("weighted")
class Weighted(Method):
    def __init__(self, declared=None, named=""):
        self.declared = declared

    def files(self):
        return [self.declared] if self.declared else []

    def encode(self, clips): ...

    def score(self, probes, references): ...


def times(factor):
    return lambda x: x * factor


def clip(pixel=0):
    frame = np.zeros((4, 4, 3), np.uint8)
    frame[1, 2, 0] = pixel
    return Clip.from_frames([frame])


def examples():
    eye = np.eye(2)
    return [
        *(None, 0, 0.0, False, "0", b"0", [], (), {}, set(), [[1], 2], [[1, 2]], ["a", "b"], ["ab"]),
        *([("a", "b")], [["a", "b"]], [int], [["class", "int"]], [(clip(0), clip(1))], [(clip(1), clip(0))]),
        *([0] * 5000, [0] * 4999 + [1], [clip(0)] * 2),
        *({"a": 1}, {"a": 2}, {1, 2}, {1, 3}, range(2), np.float32(0), np.array(0, np.float32)),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, np.int64), np.zeros((0, 3)), np.array(["a"], object)),
        *(np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
        *(
            clip(0),
            clip(1),
            Model(eye),
            Model(2 * eye),
            Model(eye).apply,
            Model(eye).other,
            Model(-eye).apply,
        ),
        *(functools.partial(np.add, 1), functools.partial(np.add, 2), functools.partial(np.subtract, 1)),
        *(
            times(2),
            times(3),
            lambda x: x + 1,
            lambda x: x + 2,
            np.random.default_rng(0),
            np.random.default_rng(1),
        ),
    ]


def test_equal_content_gives_one_key_and_different_content_another():
    keys = [digest(value) for value in examples()]
    assert keys == [digest(value) for value in examples()]
    assert len(set(keys)) == len(keys)


@given(st.integers(0, 2**32 - 1))
def test_an_array_counts_by_its_values_and_not_its_layout(seed):
    rng = np.random.default_rng(seed)
    view = rng.random((6, 8))[::2, 1::3]
    assert digest(view) == digest(view.copy()) == digest(np.asfortranarray(view))
    changed = view.copy()
    changed.flat[rng.integers(view.size)] += 1e-12
    assert digest(changed) != digest(view)


def test_a_value_that_holds_itself_has_a_key():
    loop = [1]
    loop.append(loop)
    assert digest(loop) == digest(loop) != digest([1, [1]])
    method = Weighted()
    method.itself = method
    assert digest(method) == digest(method) != digest(Weighted())


def test_spelling_out_a_default_changes_nothing():
    assert digest(Weighted()) == digest(Weighted(named="", declared=None))


@pytest.mark.parametrize("how", ["declared", "folder", "named"])
def test_weight_files_count_by_content(tmp_path, how):
    weights = tmp_path / "weights.bin"
    method = (
        Weighted(named=str(weights)) if how == "named" else Weighted(tmp_path if how == "folder" else weights)
    )
    keys = []
    for content in (b"one", b"two", b"one"):
        weights.write_bytes(content)
        keys.append(digest(method))
    assert keys[0] == keys[2] != keys[1]


def test_a_missing_weight_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.bin: Weighted needs this file"):
        digest(Weighted(tmp_path / "gone.bin"))


def test_what_has_no_known_source_never_repeats_a_key():
    notebook = {"__name__": "__main__"}
    exec("class Cell: pass\ndef function(): return 1", notebook)

    class Local:
        pass

    for value in (notebook["Cell"](), notebook["function"], Local(), times(threading.Lock())):
        assert digest(value) != digest(value)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Edit a package's files and load it afresh."""
    folder = tmp_path / "keyed"
    folder.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def unload():
        for name in [name for name in sys.modules if name.partition(".")[0] == "keyed"]:
            del sys.modules[name]

    def load(**files):
        for name, text in files.items():
            (folder / f"{name}.py").write_text(text)
        unload()
        importlib.invalidate_caches()
        return importlib.import_module("keyed.plugin")

    load(
        __init__="",
        plugin="from .helper import g\ndef f():\n    from . import late\nclass C: pass\nLEVEL = 1",
        helper="import keyed.deep\ng = 1",
        deep="x = 1",
        late="y = 1",
        unrelated="z = 1",
    )
    yield load
    unload()


@pytest.mark.parametrize(("file", "counts"), [("helper", 1), ("deep", 1), ("late", 1), ("unrelated", 0)])
def test_the_source_of_helpers_counts_and_that_of_neighbours_does_not(package, file, counts):
    before = digest(package().f)
    after = digest(package(**{file: "import keyed.deep\ng = 22"}).f)
    assert (before != after) == counts


def test_a_constant_set_from_outside_counts(package):
    module = package()
    before = digest(module.f)
    module.LEVEL = 2
    assert digest(module.f) != before


def test_code_that_was_loaded_before_an_edit_does_not_take_the_new_key(package):
    old = package()
    stale = old.C()
    new = package(deep="x = 22")
    assert digest(stale) != digest(new.C())
    assert digest(old.f) != digest(new.f)
