import math
import tracemalloc

import numpy as np
import pytest

import bench
from bench.aggregators import frame_pairs
from bench.aggregators.frame_pairs import Max, Softmax
from bench.parallel import using_threads

MATCHERS = [Max(), Softmax(), Softmax(0), Softmax(5000)]
each_matcher = pytest.mark.parametrize("matcher", MATCHERS, ids=["max", "softmax", "beta0", "beta5000"])
each_measure = pytest.mark.parametrize("euclidean", [False, True])


def drawn(lengths, euclidean, seed, width=5):
    rng = np.random.default_rng(seed)
    return [
        bench.Features(3 * rng.normal(size=(n, 2, width)), np.ones(n), np.zeros(n, np.intp), euclidean)
        for n in lengths
    ]


def literally(matcher, first, second):
    def frames(features):
        if features.euclidean:
            return [(a + b) / 2 for a, b in features.vectors]
        return [a / math.hypot(*a) + b / math.hypot(*b) for a, b in features.vectors]

    scores = [
        -math.dist(a, b) if first.euclidean else sum(a * b) / math.hypot(*a) / math.hypot(*b)
        for a in frames(first)
        for b in frames(second)
    ]
    if isinstance(matcher, Max):
        return max(scores)
    weights = [math.exp(matcher.beta * (score - max(scores))) for score in scores]
    return np.dot(weights, scores) / sum(weights)


@each_matcher
@each_measure
@pytest.mark.parametrize("block", [4, 384])
def test_it_equals_a_literal_loop(matcher, euclidean, block, monkeypatch):
    monkeypatch.setattr(frame_pairs, "_BLOCK", block)
    sides = drawn([1, 1, 2, 2, 9, 4, 3], euclidean, 0), drawn([1, 1, 2, 2, 5, 1, 11, 1], euclidean, 1)
    expected = np.array([[literally(matcher, a, b) for b in sides[1]] for a in sides[0]])
    probes, references = ([matcher.pool(features) for features in side] for side in sides)
    assert matcher.compare_all(probes, references, euclidean) == pytest.approx(expected, abs=1e-5)
    listed = [a for a in probes for _ in references], references * len(probes)
    assert matcher.compare_pairs(*listed, euclidean) == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize("matcher", MATCHERS[:2], ids=["max", "softmax"])
@each_measure
def test_no_bit_of_a_score_depends_on_threads_or_neighbours(matcher, euclidean):
    templates = [matcher.pool(one) for one in drawn([1, 7, 7, 400, 30, 200, 190, 1], euclidean, 0, width=64)]
    with using_threads(1):
        whole = matcher.compare_all(templates, templates, euclidean)
    with using_threads(3):
        backwards = matcher.compare_all(templates[::-1], templates[::-1], euclidean)
        listed = matcher.compare_pairs([a for a in templates for _ in templates], templates * 8, euclidean)
    assert whole.tolist() == backwards[::-1, ::-1].tolist() == listed.reshape(8, 8).tolist()


def test_long_templates_take_little_memory():
    (template,) = map(Softmax().pool, drawn([3000], False, 0))
    with using_threads(1):
        tracemalloc.start()
        Softmax().compare_all([template], [template], False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * 3000**2 / 10
