import shutil

import numpy as np
import pytest

import bench
from bench.aggregators.means import Quality
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.ytf import YTF
from bench.methods.features import Features
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification

pytestmark = pytest.mark.slow


def table(folder):
    paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.jpg"))
    return np.array(paths), np.random.default_rng(0).normal(size=(len(paths), 5))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.fixture
def lfw(tmp_path, layouts):
    layouts.lfw(tmp_path)
    paths, vectors = table(tmp_path / "lfw_funneled")

    def run(paths=paths, features=vectors, **more):
        np.savez(tmp_path / "f.npz", paths=paths, features=features, **more)
        return bench.evaluate(Features(tmp_path / "f.npz"), LFW(tmp_path), Verification())

    return run, paths, vectors


def test_scores_are_the_rows_cosines_with_or_without_the_images(lfw, tmp_path):
    run, paths, vectors = lfw
    rows = dict(zip((path.split("/")[1][:-4] for path in paths), unit(vectors), strict=True))
    with_images = run()
    shutil.rmtree(tmp_path / "lfw_funneled")
    windows = np.char.replace(paths, "/", "\\")
    for result in (with_images, run(), run(windows[::-1], vectors[::-1])):
        trials = result.scores[0]
        expected = [rows[a] @ rows[b] for a, b in zip(trials.probe_ids, trials.reference_ids, strict=True)]
        np.testing.assert_allclose(trials.scores, expected, atol=1e-6)
        assert result.conditions.outside_data


def test_faulty_rows_are_named_and_counted(lfw, tmp_path):
    run, paths, vectors = lfw
    with pytest.raises(bench.InputError, match=r"f.npz: it has no row for Aa_Doe_000\d. In all, 2 samples"):
        run(paths[2:], vectors[2:])
    with pytest.raises(bench.InputError, match=f"1 of its rows are repeated: {paths[3]}"):
        run(np.append(paths, paths[3]), np.vstack([vectors, vectors[3]]))
    with pytest.raises(bench.InputError, match=f"2 of its rows hold NaN or infinity: {paths[1]}"):
        run(paths, vectors * np.array([1, np.nan, np.inf, *[1] * (len(paths) - 3)])[:, None])
    with pytest.raises(bench.InputError, match="one entry for each"):
        run(paths[1:])
    with pytest.raises(bench.InputError, match="numbers and text alone"):
        run(paths.astype(object))
    np.save(tmp_path / "f.npy", vectors)
    with pytest.raises(bench.InputError, match="has no list of images"):
        bench.evaluate(Features(tmp_path / "f.npy"), LFW(tmp_path), Verification())


@pytest.mark.parametrize("on_disk", [True, False])
def test_frames_are_pooled_under_the_frame_policy(tmp_path, layouts, on_disk):
    layouts.ytf(tmp_path, sources=("aligned",))
    paths, vectors = table(tmp_path / "aligned_images_DB")
    confidences = np.linspace(0.2, 1, len(paths))
    np.savez(tmp_path / "f.npz", paths=paths, features=vectors, confidences=confidences)
    if not on_disk:
        shutil.rmtree(tmp_path / "aligned_images_DB")
    dataset = YTF(tmp_path, frame_policy="first:2")
    trials = bench.evaluate(
        Features(tmp_path / "f.npz"), dataset, Verification(), aggregate=Quality()
    ).scores[0]

    def template(clip):
        rows = [i for i, path in enumerate(paths) if path.startswith(f"{clip}/")]
        rows = sorted(rows, key=lambda i: int(paths[i].split(".")[-2]))[:2]
        return unit(confidences[rows] @ vectors[rows])

    expected = [
        template(a) @ template(b) for a, b in zip(trials.probe_ids, trials.reference_ids, strict=True)
    ]
    np.testing.assert_allclose(trials.scores, expected, atol=1e-6)


def test_a_folder_needs_only_the_paths(tmp_path):
    paths = [f"{person}/{clip}.mp4#{frame}" for person in "ABC" for clip in "xy" for frame in range(2)]
    people, videos = np.eye(3).repeat(4, axis=0), np.eye(6).repeat(2, axis=0)
    np.savez(tmp_path / "f.npz", paths=paths, features=np.hstack([people, videos]))
    result = bench.evaluate(Features(tmp_path / "f.npz"), Folder(tmp_path), Identification(draws=1))
    assert result.metrics["rank_1"] == 1
    assert result.scores[0].scores.shape == (3, 3)
