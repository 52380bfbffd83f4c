"""No change to what a plugin computes is served old scores."""

import os
from pathlib import Path

import numpy as np
import pytest

from bench import Aggregator, EmbeddingMethod, Method, evaluate, memo
from bench.cache import using_cache
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.verification import Verification

pytestmark = pytest.mark.slow

calls = []


def fetched():
    """Weights that no key can see."""
    return np.random.default_rng(int(os.environ["HUB_REVISION"])).normal(size=(48, 8))


class Network(EmbeddingMethod):
    def embed(self, frames):
        calls.append(len(frames))
        return frames.reshape(len(frames), -1) @ fetched()


def slow_stage(clips):
    calls.append(len(clips))
    return fetched() * np.mean([next(clip.frames()) for clip in clips])


class Tuned(Method):
    def __init__(self, size=8):
        self.size = size

    def fit(self, train):
        self.weights = memo(slow_stage, list(train.clips))[:, : self.size]

    def encode(self, clips):
        return next(clips[0].frames()).ravel() @ self.weights

    def score(self, probes, references):
        return np.array(probes) @ np.array(references).T


class Choosy(Method):
    def encode(self, clips):
        return next(clips[0].frames()).ravel() @ fetched()

    def score(self, probes, references):
        assert len(references) > 10
        return np.array(probes) @ np.array(references).T


class Thumbnail(EmbeddingMethod):
    def embed(self, frames):
        return frames.reshape(len(frames), -1) - 128.0


class Counting(Thumbnail):
    def fit(self, train):
        calls.append(len(train.clips))


class CountingPool(Aggregator):
    def fit(self, train, features_of):
        calls.append(len(train.clips))

    def pool(self, features):
        return features.scaled.mean(axis=(0, 1))


checkpoint = {}


class Checkpointed(EmbeddingMethod):
    """Its `fit` leaves the model where no key sees it."""

    def fit(self, train):
        checkpoint["mean"] = np.mean([next(clip.frames()) for clip in train.clips], axis=0)

    def embed(self, frames):
        return (frames - checkpoint["mean"]).reshape(len(frames), -1)


class Capped(Aggregator):
    """The cap has no effect on clips as short as a rehearsal's."""

    def __init__(self, place):
        self.place = place

    def pool(self, features):
        cap = 99
        if self.place == "variable":
            cap = int(os.environ.get("FRAME_CAP", cap))
        elif self.place == "optional" and os.path.exists("cap.txt"):
            cap = int(Path("cap.txt").read_text())
        elif self.place == "mapped":
            cap = np.memmap(os.environ["CAP_FILE"], np.uint8)[0]
        return features.scaled[:cap].mean(axis=(0, 1))


class Named(Network):
    def __init__(self, weights=None):
        super().__init__()
        self.weights = weights


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_REVISION", "1")
    with using_cache(tmp_path / "cache"):
        yield


@pytest.mark.parametrize("method", [Network, Tuned])
def test_new_weights_give_new_scores(toy, method, monkeypatch):
    def run():
        return evaluate(method(), toy.People(), Verification(n_folds=3))

    first, again = run(), run()
    assert (first.cached, bool(again.cached)) == ([], True)
    monkeypatch.setenv("HUB_REVISION", "2")
    changed = run()
    with using_cache(None):
        assert changed.folds == run().folds != first.folds


def test_no_fold_gets_the_vectors_of_another_folds_model(toy):
    def scores():
        result = evaluate(Checkpointed(), toy.People(), IdentificationUnseen(draws=3))
        return [fold.scores.tolist() for fold in result.scores]

    with using_cache(None):
        right = scores()
    assert scores() == scores() == right


@pytest.mark.parametrize("place", ["variable", "optional", "mapped"])
def test_a_change_that_no_rehearsal_meets_gives_new_scores(toy, place, tmp_path, monkeypatch):
    def run():
        return evaluate(
            Thumbnail(), toy.People(6, frames=20), Identification(draws=1), aggregate=Capped(place)
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAP_FILE", str(mapped := tmp_path / "cap"))
    mapped.write_bytes(bytes([99]))
    before = run()
    assert "score" in run().cached
    if place == "variable":
        monkeypatch.setenv("FRAME_CAP", "10")
    elif place == "optional":
        Path("cap.txt").write_text("10")
    else:
        mapped.write_bytes(bytes([10]))
    after = run().scores[0].scores.tolist()
    with using_cache(None):
        assert after == run().scores[0].scores.tolist() != before.scores[0].scores.tolist()


def test_a_rehearsal_leaves_work_to_be_shared(toy):
    evaluate(Tuned(4), toy.People(), Verification(n_folds=3))
    evaluate(Network(), toy.People(), Identification(draws=1, scenes="any"))
    calls.clear()
    assert "fit" in evaluate(Tuned(5), toy.People(), Verification(n_folds=3)).cached
    assert "encode" in evaluate(Network(), toy.People(), Verification(n_folds=3), seed=1).cached
    assert sum(calls) < 72  # The rehearsal, and one fold's stage: there are 72 clips.


def test_a_method_that_fails_the_rehearsal_reuses_no_fold(toy, monkeypatch):
    def run():
        return evaluate(Choosy(), toy.People(), Identification(draws=1))

    first = run()
    monkeypatch.setenv("HUB_REVISION", "2")
    changed = run()
    assert "No cached folds were reused" in changed.notes[0]
    with using_cache(None):
        assert changed.folds == run().folds != first.folds


@pytest.mark.parametrize("kind", ["method", "aggregator"])
def test_fit_meets_whole_training_sets_and_nothing_else(toy, kind):
    def fits():
        calls.clear()
        method, aggregate = (Counting(), None) if kind == "method" else (Thumbnail(), CountingPool())
        evaluate(method, toy.People(), Identification(draws=2), aggregate=aggregate)
        return calls.copy()

    with using_cache(None):
        right = fits()
    assert fits() == fits() == right == [48, 48]


def test_a_learning_aggregator_shares_the_networks_work(toy):
    evaluate(Network(), toy.People(), Identification(draws=1, scenes="any"))
    calls.clear()
    result = evaluate(
        Network(), toy.People(), Identification(draws=1, scenes="any"), aggregate=CountingPool()
    )
    assert "encode" in result.cached
    assert sum(calls) < 48 + 72 * 3


@pytest.mark.parametrize(
    "spell", [str, Path, lambda path: [str(path)], lambda path: str(path.parent), lambda _: "~/w/1"]
)
def test_named_weights_are_in_the_provenance(toy, tmp_path, monkeypatch, spell):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "w").mkdir()

    def run(text):
        (tmp_path / "w/1").write_text(text)
        return evaluate(Named(spell(tmp_path / "w/1")), toy.People(4), Identification(draws=1))

    old, new = run("old"), run("new")
    assert not new.cached
    before, after = (result.provenance.plugins["method"] for result in (old, new))
    assert before.source == after.source != ""
    assert before.files.keys() == after.files.keys()
    assert before.files != after.files
