import sys

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.aggregators.means import Mean, Media, Quality
from bench.datasets.synthetic import Synthetic
from bench.methods.vdp import Vdp
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification

pytestmark = pytest.mark.slow


def unit(vector):
    return vector / np.linalg.norm(vector)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(1, 2), st.integers(0, 99))
def test_each_pooling_follows_its_recipe(lengths, views, seed):
    random, media = np.random.default_rng(seed), np.repeat(np.arange(len(lengths)), lengths)
    vectors, confidences = random.normal(size=(len(media), views, 4)), random.uniform(0.1, 1, len(media))
    each = [np.flatnonzero(media == medium) for medium in range(len(lengths))]
    for aggregator, expected in (
        (Mean(), sum(unit(view) for frame in vectors for view in frame)),
        (Media(), sum(np.mean([unit(view) for i in own for view in vectors[i]], axis=0) for own in each)),
        (Quality(), sum(np.mean([sum(vectors[i]) * confidences[i] for i in own], axis=0) for own in each)),
    ):
        found = aggregator.pool(bench.Features(vectors, confidences, media))
        np.testing.assert_allclose(unit(found), unit(expected), atol=1e-9)


class Counting(bench.EmbeddingMethod):
    def embed(self, frames):
        print(len(frames))
        return frames[:, ::8, ::8].reshape(len(frames), -1) - 127.5


def test_frames_are_embedded_once_in_batches_that_span_clips(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bench.runner.rehearsal._outside", lambda *plugins: [])
    data = {"people": 12, "clips": 3, "frames": 4}
    with bench.cache.using_cache(tmp_path):
        mean = bench.evaluate(Counting(), Synthetic(**data), Identification(draws=1))
        batches = list(map(int, capsys.readouterr().out.split()))
        assert (sum(batches), max(batches)) == (12 * 3 * 4 * 2, 64)
        quality = bench.evaluate(Counting(), Synthetic(**data), Identification(draws=1), aggregate=Quality())
        bench.evaluate(
            Counting(), Synthetic(**data, frame_policy="spread:2"), Verification(n_folds=3), seed=1
        )
        bench.evaluate(Counting(), Synthetic(**data), FrameIdentification(draws=1), aggregate=Media())
    assert capsys.readouterr().out == ""
    assert not np.array_equal(mean.scores[0].scores, quality.scores[0].scores)


class Centred(bench.Aggregator):
    supervision = "identities"

    def fit(self, train, features_of):
        assert not hasattr(self, "centre")
        self.centre = np.mean([own.scaled.mean(axis=(0, 1)) for own in features_of(train.clips)], axis=0)

    def pool(self, features):
        return features.scaled.mean(axis=(0, 1)) - self.centre


def test_an_aggregator_learns_inside_each_fold_and_states_its_needs():
    dataset = Synthetic(people=12, clips=3, frames=1)
    result = bench.evaluate(
        Counting(), dataset, Verification(n_folds=3, restricted=False), aggregate=Centred()
    )
    assert result.status == "finished"
    assert result.conditions.supervision == "identities"
    assert (
        "identities"
        in bench.evaluate(Counting(), dataset, Verification(n_folds=3), aggregate=Centred()).reason
    )


def test_a_method_that_pools_for_itself_is_skipped():
    result = bench.evaluate(Vdp(), Synthetic(people=4), Identification(), aggregate=Quality())
    assert "pools its frames itself" in result.reason


@pytest.mark.parametrize("aggregator", [Quality(), Centred()])
def test_it_keeps_the_contract(aggregator):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    bench.check_method(aggregator)


def test_check_catches_an_aggregator_that_ignores_frames():
    class First(bench.Aggregator):
        def pool(self, features):
            return features.vectors[features.media == 0].mean(axis=(0, 1))

    with pytest.raises(AssertionError, match="must use every clip"):
        bench.check_method(First())


@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "float16"])
def test_a_template_of_any_type_scores_as_its_values_do(kind):
    class Thumbnail(bench.EmbeddingMethod):
        def embed(self, frames):
            return frames[:, ::4, ::4].reshape(len(frames), -1)

    class Quantised(bench.Aggregator):
        def __init__(self, kind):
            self.kind = kind

        def pool(self, features):
            return (features.vectors.mean(axis=(0, 1)) // 2).astype(self.kind)

    narrow, wide = (
        bench.evaluate(Thumbnail(), Synthetic(people=4), Identification(draws=1), aggregate=Quantised(name))
        for name in (kind, "float64")
    )
    assert np.array_equal(narrow.scores[0].scores, wide.scores[0].scores)
