"""A file that changes during a run stops it, unless it is a plugin's own output."""

import os
import threading

import cv2
import numpy as np
import pytest

from bench import EmbeddingMethod, InputError, evaluate
from bench.cache import using_cache
from bench.datasets.folder import Folder
from bench.protocols.identification import Identification

waiting = []
"""What another program does once the run is under way."""


def write(path, seed):
    cv2.imwrite(str(path), np.random.default_rng(seed).integers(0, 255, (8, 8, 3), np.uint8))


class Weighing(EmbeddingMethod):
    def __init__(self, named=""):
        super().__init__(mirror=False)
        self.named = named

    def weights(self):
        return cv2.imread(self.named) if self.named else 1

    def embed(self, frames):
        vectors = (frames * 1.0 * self.weights()).reshape(len(frames), -1)
        if len(frames) > 5 and waiting:  # Past the rehearsal.
            other = threading.Thread(target=waiting.pop())
            other.start()
            other.join()
        return vectors


class Declaring(Weighing):
    def files(self):
        return [self.named]


class Reading(Weighing):
    def weights(self):
        with open(os.environ["WEIGHTS"], "rb") as file:
            return cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR)


class Logging(Weighing):
    def weights(self):
        with open(self.named, "a") as log:
            log.write("called\n")
        return 1


class Scratching(Weighing):
    def embed(self, frames):
        path, rows = os.environ["WEIGHTS"], []
        for frame in frames:
            cv2.imwrite(path, frame)
            rows.append(np.resize(np.fromfile(path, np.uint8), 300))
        return np.array(rows)


class Saving(Weighing):
    def weights(self):
        return 1

    def fit(self, train):
        write(self.named, int(train.clips[0].key, 16))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIGHTS", str(tmp_path / "weights.png"))
    write(tmp_path / "weights.png", 100)
    for number in range(16):
        (folder := tmp_path / f"data/p{number // 2}").mkdir(parents=True, exist_ok=True)
        write(folder / f"{'ab'[number % 2]}.png", number)

    def run(method, cache=True):
        with using_cache(tmp_path / "cache" if cache else None):
            dataset = Folder(str(tmp_path / "data"), detect=False, size=8)
            return evaluate(method, dataset, Identification(draws=2), n_jobs=1)

    yield run
    waiting.clear()


def scores(result):
    return [fold.scores.tolist() for fold in result.scores]


@pytest.mark.slow
@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("kind", [Weighing, Declaring, Reading])
def test_weights_that_change_stop_the_run_and_leave_nothing_stale(run, tmp_path, kind, cache):
    path = tmp_path / "weights.png"
    method = kind() if kind is Reading else kind(str(path))
    waiting.append(lambda: write(path, 101))
    with pytest.raises(InputError, match=r"weights\.png: it changed during the run"):
        run(method, cache)
    write(path, 100)
    assert scores(run(method)) == scores(run(method, cache=False))


def test_pictures_that_change_stop_the_run_and_leave_nothing_stale(run, tmp_path):
    def write_both(first, second):
        write(tmp_path / "data/p7/a.png", first)
        write(tmp_path / "data/p7/b.png", second)

    waiting.append(lambda: write_both(50, 51))
    with pytest.raises(InputError, match=r"p7.[ab]\.png: it changed during the run"):
        run(Weighing())
    write_both(14, 15)
    assert scores(run(Weighing())) == scores(run(Weighing(), cache=False))


def test_a_file_that_is_saved_again_as_it_was_stops_nothing(run, tmp_path):
    waiting.append(lambda: write(tmp_path / "weights.png", 100))
    assert run(Declaring(str(tmp_path / "weights.png"))).status == "finished"
    assert not waiting


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Logging, Scratching, Saving])
def test_a_plugin_may_write_the_files_that_it_names(run, tmp_path, kind):
    method = kind() if kind is Scratching else kind(str(tmp_path / "weights.png"))
    assert scores(run(method)) == scores(run(method)) == scores(run(method, cache=False))
