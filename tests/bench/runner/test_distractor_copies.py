"""Ready distractors that are made of tested or training clips."""

import numpy as np
import pytest

from bench import InputError, evaluate
from bench.aggregators.attention import Attention
from bench.contracts.aggregator import unit
from bench.datasets.folder import Folder
from bench.methods.features import Features
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.watchlist import Watchlist
from bench.result_files.model_files import read_index

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plots")]
PEOPLE, CLIPS, FRAMES, WIDTH = 20, 2, 5, 64
WARNING = "Some distractors seem to be tested people"


def drawn(seed):
    """people × clips × frames × width, of many lengths."""
    rng, shape = np.random.default_rng(seed), (PEOPLE, CLIPS, FRAMES)
    vectors = sum(rng.normal(size=(*shape[:n], *[1] * (3 - n), WIDTH)) / n for n in (1, 2, 3))
    return vectors * rng.uniform(0.5, 2, (*shape, 1))


def save(file, vectors, **more):
    paths = [f"{file.stem}{p}/v{c}/{f}.jpg" for p, c, f in np.ndindex(vectors.shape[:3])]
    arrays = {"features": vectors, **more}
    np.savez(file, paths=paths, **{k: a.reshape(len(paths), *a.shape[3:]) for k, a in arrays.items()})
    return file


def run(file, copies=None, protocol=None, policy="all", **options):
    """`copies` join 300 strangers."""
    crowd = None
    if copies is not None:
        strangers = np.random.default_rng(9).normal(size=(300, WIDTH))
        np.save(crowd := file.with_name("crowd.npy"), np.vstack([strangers, np.reshape(copies, (-1, WIDTH))]))
    method, data = Features(file, distractors=crowd), Folder(frame_policy=policy)
    return evaluate(method, data, protocol or Identification(draws=1), n_jobs=1, **options)


def test_the_usual_templates_are_left_out(tmp_path):
    own = drawn(0)
    mirrored = own + 0.3 * drawn(1)
    confidences = np.random.default_rng(0).uniform(0.2, 1, own.shape[:3])
    file = save(tmp_path / "a.npz", own, mirror_features=mirrored, confidences=confidences)
    both, units = own + mirrored, unit(own) + unit(mirrored)
    templates = [
        *(own, mirrored, both, units),
        *(frames.mean(axis=2) for frames in (own, unit(own), both, unit(both), units)),
        (both * confidences[..., None]).sum(axis=2),
        own[:, :, :3].mean(axis=2),
        own.mean(axis=(1, 2)),
    ]
    copies = np.vstack([each.reshape(-1, WIDTH) for each in templates]).astype(np.float16)
    clean, result = (run(file, more, policy="first:3") for more in ([], copies))
    assert result.scores[0].left_out == len(copies)
    assert result.metrics["rank_1"] == clean.metrics["rank_1"] == 1


@pytest.mark.parametrize("protocol", [Identification(draws=1), Watchlist(draws=1)], ids=["closed", "open"])
def test_any_other_pooling_gets_a_warning_and_strangers_get_none(tmp_path, protocol):
    file, medians = save(tmp_path / "a.npz", drawn(0)), np.median(drawn(0), axis=2)
    assert WARNING in " ".join(run(file, medians, protocol).notes)
    assert WARNING in " ".join(run(file, medians[:4], protocol).notes)
    assert WARNING not in " ".join(run(file, drawn(1), protocol).notes)
    blind = save(tmp_path / "b.npz", np.random.default_rng(0).normal(size=drawn(0).shape))
    assert WARNING not in " ".join(run(blind, [], protocol).notes)


@pytest.mark.parametrize("fitted_with", [None, []], ids=["without", "with"])
def test_a_model_takes_any_distractors_but_copies_of_its_training(tmp_path, fitted_with):
    own, protocol, saved = drawn(0), IdentificationUnseen(draws=1), tmp_path / "run"
    file, options = save(tmp_path / "a.npz", own), {"protocol": protocol, "aggregate": Attention()}
    run(file, fitted_with, folder=saved, **options)
    assert run(file, fitted=saved, **options).status == "finished"
    copies = np.concatenate([own, own.mean(axis=2, keepdims=True), unit(own).mean(axis=2, keepdims=True)], 2)
    fit, again = run(file, copies, **options), run(file, copies, fitted=saved, **options)
    assert again.scores[0].left_out == fit.scores[0].left_out == PEOPLE * CLIPS * (FRAMES + 2)
    np.testing.assert_allclose(again.scores[0].scores, fit.scores[0].scores, atol=1e-5)
    assert "another file" not in " ".join(again.notes)


def test_a_later_frame_of_training_is_not_tested_and_the_sketches_are_bounded(tmp_path, monkeypatch):
    own, new, saved = drawn(0), drawn(1), tmp_path / "run"
    file = save(tmp_path / "a.npz", own)
    options = {"protocol": IdentificationUnseen(draws=1), "aggregate": Attention()}
    run(file, folder=saved, **options)
    new[:, 1, 2] = own[:, 0, 3]
    with pytest.raises(InputError, match="clips with a picture that the model was trained on: 10,"):
        run(save(tmp_path / "b.npz", new), fitted=saved, aggregate=Attention())
    monkeypatch.setattr("bench.runner.trainees._MOST_FRAMES", 3 * PEOPLE)
    run(file, folder=saved, **options)
    *_, trainees = read_index(saved / "fitted")
    assert np.bincount(trainees.owners).tolist() == [3 + 2] * PEOPLE
