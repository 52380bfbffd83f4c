import numpy as np
import pytest
from scipy.optimize import approx_fprime

import bench
from bench.aggregators.attention import Attention, PairLoss
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.runner.preparing import pooling


class Decoder(bench.EmbeddingMethod):
    """The pixels are the features."""

    def embed(self, frames):
        return frames.reshape(len(frames), -1) - 128.0


class Noisy(bench.Dataset):
    """About half the frames show nobody: they are noise around what one bad camera adds."""

    crop = bench.Crop(1.0, 4, 4)

    def __init__(self, people=48, frames=6):
        rng = np.random.default_rng(0)
        camera, self.clips = rng.normal(size=48), {}
        for person in range(people):
            face = rng.normal(size=48)
            for scene in range(3):
                rows = face + rng.normal(0, 0.8, 48) + rng.normal(0, 0.5, (frames, 48))
                noise = camera + rng.normal(size=48) + rng.normal(0, 0.5, (frames, 48))
                rows = np.where(rng.random((frames, 1)) < 0.5, noise, rows)
                pixels = (128 + 20 * rows).clip(0, 255).astype(np.uint8).reshape(-1, 4, 4, 3)
                sample = bench.Sample(f"{person}/{scene}", str(person), str(scene))
                self.clips[sample] = bench.Clip.from_frames(pixels)

    def samples(self):
        return list(self.clips)

    def clip(self, sample):
        return self.clips[sample]


def drawn_features(euclidean):
    rng = np.random.default_rng(0)
    return [
        bench.Features(rng.normal(size=(n, 2, 4)), np.ones(n), np.zeros(n, np.intp), euclidean)
        for n in (3, 1, 5, 2)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("euclidean", [False, True])
def test_it_beats_the_mean_where_some_frames_are_noise(euclidean):
    method, data = Decoder(mirror=False), Noisy()
    method.euclidean = euclidean
    mean, attention = (
        bench.evaluate(method, data, Verification(n_folds=3), aggregate=a) for a in (None, Attention())
    )
    assert attention.metrics["auc"] > mean.metrics["auc"] + 0.05
    assert attention.metrics["accuracy"] > mean.metrics["accuracy"] + 0.05
    assert attention.conditions.supervision == "pairs"


@pytest.mark.parametrize("euclidean", [False, True])
def test_the_loss_has_that_gradient_and_pools_as_pool_does(euclidean):
    clips, pairs = drawn_features(euclidean), np.array([(0, 1), (2, 3), (0, 2), (3, 1), (0, 3)])
    loss = PairLoss(clips, pairs, np.array([True, True, False, False, False]), 0.3)
    at = np.random.default_rng(1).normal(size=7)
    assert loss(at)[1] == pytest.approx(approx_fprime(at, lambda x: loss(x)[0]), abs=1e-5)
    attention = Attention()
    attention.query = at[1:] / loss.units
    _, templates, lengths = loss.templates(at[1:])
    assert templates * lengths == pytest.approx(np.array([attention.pool(clip) for clip in clips]))


@pytest.mark.parametrize("own", [{}, {"supervision": "none"}])
def test_its_need_for_labels_does_not_set_the_networks_cached_vectors_apart(own):
    method = Decoder()
    vars(method).update(own)
    joined = pooling(method, Attention())
    assert joined.supervision == "pairs"
    assert list(vars(joined.with_aggregator(None)).items()) == list(vars(method).items())


@pytest.mark.slow
def test_a_saved_fit_gives_the_same_scores(tmp_path):
    def scores(**options):
        run = Decoder(), Noisy(12), Verification(n_folds=2, folds=[0])
        return bench.evaluate(*run, aggregate=Attention(), **options).scores[0].scores.tolist()

    assert scores(folder=tmp_path, save_model=True) == scores(fitted=tmp_path)


@pytest.mark.parametrize(
    ("frames", "protocol"),
    [(1, Verification(n_folds=2)), (2, Identification(draws=1))],
    ids=["stills", "singles"],
)
def test_it_is_skipped_where_it_could_learn_nothing(frames, protocol):
    data = Noisy(12, frames)
    if frames > 1:  # The gallery, which is the training set, then has one clip of each person.
        data.clips = {sample: clip for sample, clip in data.clips.items() if sample.scene != "2"}
    assert (
        "this training set lacks them"
        in bench.evaluate(Decoder(), data, protocol, aggregate=Attention()).reason
    )
