import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Clip, check_method, evaluate
from bench.datasets.synthetic import Synthetic
from bench.methods.mtjsr import Mtjsr, _spread, joint_code
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification


def problem(seed, tasks):
    random = np.random.default_rng(seed)
    probe, *people = (random.standard_normal((n, 12)) for n in (tasks, 3, 1, 2, 4))
    probe += 2 * people[2][0]
    return [(v / np.linalg.norm(v, axis=1, keepdims=True)).astype(np.float32) for v in (probe, *people)]


def literal_code(probe, people, penalty):
    """Another algorithm: ridge regressions, each weighing a person by the inverse of their last norm."""
    gallery, sizes = np.vstack(people).astype(float), [len(own) for own in people]
    norms = np.ones(len(people))
    for _ in range(3000):
        ridge = np.diag(np.repeat(penalty / (norms + 1e-12), sizes))
        blocks = np.split(
            np.linalg.solve(gallery @ gallery.T + ridge, gallery @ probe.T), np.cumsum(sizes)[:-1]
        )
        norms = np.array([np.linalg.norm(block) for block in blocks])
    return [block.T for block in blocks]


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "tasks", "penalty"), [(0, 1, 0.03), (1, 3, 0.1), (2, 5, 0.4)])
def test_scores_are_those_of_a_literal_solver(seed, tasks, penalty):
    probe, *people = problem(seed, tasks)
    blocks = literal_code(probe, people, penalty * tasks**0.5)
    expected = [
        1 - np.mean([np.linalg.norm(frame - row @ own) ** 2 for frame, row in zip(probe, block, strict=True)])
        for block, own in zip(blocks, people, strict=True)
    ]
    (found,) = Mtjsr(penalty=penalty, steps=1000).score([probe], people)
    np.testing.assert_allclose(found, expected, atol=2e-4)
    assert found.argmax() == 2


def test_all_frames_use_the_same_few_people():
    probe, *people = problem(2, 5)
    weights = joint_code(probe, np.vstack(people), np.array([0, 3, 4, 6]), 0.9, 0.2, 300)
    assert (weights != 0).tolist() == [[False] * 4 + [True] * 6] * 5


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 50))
def test_frames_are_spread_evenly_through_the_clips(lengths, most):
    numbers = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    clips = [Clip.from_frames([np.full((2, 2, 3), n, np.uint8) for n in own]) for own in numbers]
    found = [int(frame[0, 0, 0]) for clip in _spread(clips, most) for frame in clip.frames()]
    assert len(set(found)) == len(found) == min(most, sum(lengths))
    assert len(found) == 1 or np.ptp(np.diff(found)) <= 1
    assert abs(np.mean(found) - (sum(lengths) - 1) / 2) <= 0.5


@pytest.mark.slow
def test_it_searches_galleries_and_is_skipped_elsewhere():
    method, data = Mtjsr(window=8, steps=30), Synthetic(people=12, clips=4, frames=3, size=32)
    one, three = (evaluate(method, data, Identification(draws=1), n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one.scores[0].scores, three.scores[0].scores)
    assert one.metrics["rank_1"] > 0.25
    for protocol in (Verification(), FrameIdentification()):
        result = evaluate(method, data, protocol)
        assert (result.status, "whole gallery" in result.reason) == ("skipped", True)


@pytest.mark.slow
def test_only_its_declaration_lets_a_score_depend_on_the_gallery_and_never_on_other_probes():
    class Undeclared(Mtjsr):
        needs_gallery = False

    class Peeking(Mtjsr):
        def score(self, probes, references):
            scores = super().score(probes, references)
            return scores - scores.mean(axis=0)

    for kind in (Undeclared, Peeking):
        with pytest.raises(AssertionError, match="A score changes with the other templates"):
            check_method(kind(steps=10))
