"""A `SetMatcher` in whole runs, against a method that has none of an embedding's shortcuts."""

import numpy as np
import pytest

import bench
from bench.aggregators.frame_pairs import Max, Softmax
from bench.cache import using_cache
from bench.check.fixture import Fixture, Thumbnails, drawn_faces
from bench.check.matcher_rules import MATCHER_RULES
from bench.datasets.ijb import IJB
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.methods.features import Features
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification
from bench.protocols.surveillance import Surveillance
from bench.protocols.verification import Verification
from bench.runner.preparing import pooling
from bench.tasks import matching

pytestmark = pytest.mark.slow


class BestPair(bench.Method):
    def __init__(self, euclidean=False):
        self.euclidean = euclidean

    def encode(self, clips):
        rows = np.array([frame.ravel() - 128.0 for clip in clips for frame in clip.frames()])
        return rows if self.euclidean else rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def score(self, probes, references):
        def one(a, b):
            return -np.linalg.norm(a - b) if self.euclidean else a @ b

        return np.array([[max(one(a, b) for a in p for b in r) for r in references] for p in probes])


class Signs(bench.SetMatcher):
    """As a user might write one, with templates of another type and shape."""

    def pool(self, features):
        return features.vectors > 0

    def compare(self, probe, reference, euclidean):
        return np.mean(probe[:, None] == reference)


def assert_literal(toy, data, protocol, euclidean=False, **options):
    network = toy.Network(mirror=False)
    network.euclidean = euclidean
    found = bench.evaluate(network, data, protocol, aggregate=Max(), **options)
    expected = bench.evaluate(BestPair(euclidean), data, protocol, **options)
    for ours, theirs in zip(found.scores, expected.scores, strict=True):
        np.testing.assert_allclose(ours.scores, theirs.scores, rtol=1e-6, atol=1e-5)
    assert found.metrics["template_bytes"] == expected.metrics["template_bytes"] / 2
    assert found.timings.keys() == expected.timings.keys()


def test_under_every_protocol(toy, protocol):
    data = toy.People(16)
    data.lose_face("p3/1")
    assert_literal(toy, data, protocol)


@pytest.mark.parametrize("protocol", [AllPairs(), Verification(n_folds=2)], ids=["triangle", "list"])
def test_long_lists_of_pairs_by_distance(toy, protocol, monkeypatch):
    monkeypatch.setattr(matching, "_LONG_LIST", 1)
    assert_literal(toy, toy.People(8), protocol, euclidean=True)


def test_among_distractors(toy, monkeypatch):
    monkeypatch.setattr("bench.tasks.shortlisting._FEWEST_TO_SCAN", 0)
    crowd = toy.People([f"other{i}" for i in range(30)], each=1, frames=2, seed=1)
    assert_literal(toy, toy.People(6), Identification(draws=1), distractors=crowd)


def test_under_surveillance(toy, tmp_path):
    data = SyntheticFootage(people=2, strangers=0, videos=1, seconds=3, training_people=0, size=16)
    with using_cache(tmp_path):
        assert_literal(toy, data, Surveillance())


def test_features_from_a_file_in_templates_of_several_media(tmp_path, layouts):
    layouts.ijb_c(tmp_path)  # 36 templates, each of a still and two frames of a video
    np.save(tmp_path / "f.npy", vectors := np.random.default_rng(0).normal(size=(108, 24)))
    result = bench.evaluate(Features(tmp_path / "f.npy"), IJB(str(tmp_path)), Verification(), aggregate=Max())
    frames = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).reshape(36, 3, 24)
    expected = [(a @ b.T).max() for a in frames[:12] for b in frames[12:]]
    np.testing.assert_allclose(result.scores[0].scores, expected, atol=1e-6)


def test_a_method_with_its_own_score_is_skipped(toy):
    class Scaled(toy.Network):
        def score(self, probes, references):
            return 2 * super().score(probes, references)

    result = bench.evaluate(Scaled(), toy.People(4), Identification(), aggregate=Max())
    assert "Scaled makes or compares its templates itself, so aggregate=max" in result.reason


def test_a_template_is_kept_as_it_is(toy):
    result = bench.evaluate(toy.Network(), toy.People(8), Verification(n_folds=2), aggregate=Signs())
    assert result.metrics["template_bytes"] == 3 * 2 * 48  # A byte for each frame, view and number.
    assert result.metrics["auc"] > 0.8


@pytest.mark.parametrize(
    ("call", "answer"),
    [("pool", []), ("pool", "a"), ("compare", np.nan), ("compare", [1, 2]), ("compare_all", np.ones(3))],
)
def test_a_wrong_answer_names_the_call(toy, call, answer):
    broken = type("Broken", (Signs,), {call: lambda *_: answer})
    with pytest.raises(bench.InputError, match=rf"Broken\.{call} must return"):
        bench.evaluate(toy.Network(), toy.People(4), Identification(draws=1), aggregate=broken())


def test_check_tries_the_fast_paths_and_distances():
    class Padded(Softmax):
        def compare_all(self, probes, references, euclidean):
            longest = max(map(len, references))
            padded = [np.pad(one, ((0, longest - len(one)), (0, 0)), "edge") for one in references]
            return super().compare_all(probes, padded, euclidean)

    class Backwards(Signs):
        def compare(self, probe, reference, euclidean):
            return super().compare(probe, reference, euclidean) * (-1 if euclidean else 1)

    data = drawn_faces(Thumbnails())

    def problems(matcher):
        fixture = Fixture(pooling(Thumbnails(), matcher), data)
        return " ".join(rule(fixture) or "" for rule in MATCHER_RULES.values()).strip()

    assert problems(Softmax()) == ""
    assert problems(Padded()).startswith("`compare_all` disagrees")
    assert problems(Backwards()).startswith("With a network whose vectors are compared by distance")
