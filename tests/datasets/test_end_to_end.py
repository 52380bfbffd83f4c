"""The adapters under the real protocols and runner."""

import cv2
import numpy as np
import pytest

from bench import InputError, Method, evaluate
from bench.datasets.celebrity1000 import Celebrity1000
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.ytc import YTC
from bench.datasets.ytf import YTF
from bench.datasets.ytf_lists import read_mat_splits
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.verification import Verification


class Pixels(Method):
    def encode(self, clips):
        frames = [cv2.resize(f, (12, 12), interpolation=cv2.INTER_AREA) for c in clips for f in c.frames()]
        face = np.mean(frames, axis=0)[2:-2, 3:-3].ravel()
        return (face - face.mean()) / np.linalg.norm(face - face.mean())

    def score(self, probes, references):
        return np.array(probes) @ np.array(references).T


def run(dataset, protocol):
    return evaluate(Pixels(), dataset, protocol, n_jobs=1)


@pytest.mark.slow
def test_ytf_ten_official_folds_on_the_real_clip_names(real_data, layouts, tmp_path):
    folds = read_mat_splits(real_data / "ytf-protocol/meta_data/meta_and_splits.mat", False)
    names = sorted({name for fold in folds for pair in fold for name in (pair.first, pair.second)})
    layouts.ytf_clips(tmp_path, names, frames=1, sources=["frames"], side=32)
    dataset = YTF(tmp_path, "frames", size=16, pairs_file=real_data / "ytf-protocol/splits.txt")
    result = run(dataset, Verification())
    assert len(result.folds) == 10
    assert [len(scores.scores) for scores in result.scores] == [500] * 10
    assert result.metrics["accuracy"] > 0.65


def test_a_truncated_image_stops_the_run(layouts, tmp_path):
    path = layouts.lfw(tmp_path, folds=3) / "lfw_funneled/Ac_Doe/Ac_Doe_0002.jpg"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"Ac_Doe_0002\.jpg: truncated"):
        run(LFW(tmp_path), Verification())


def test_a_sequence_without_a_face_counts_as_a_miss(layouts, tmp_path):
    layouts.celebrity1000(tmp_path, people=4, frames=1)
    layouts.detector_file(tmp_path / "face_data/0004/3/1/8.jpg.txt", [])
    closed = run(Celebrity1000(tmp_path, closed_list=tmp_path / "closed.csv"), Identification())
    unseen = run(Celebrity1000(tmp_path, open_list=tmp_path / "open.csv"), IdentificationUnseen())
    assert closed.metrics["failure_to_acquire"] > 0
    assert 0.5 <= closed.metrics["rank_1"] <= 7 / 8
    assert 0.5 <= unseen.metrics["rank_1"] <= 3 / 4


@pytest.mark.slow
@pytest.mark.parametrize("adapter", [YTC, Folder])
def test_tracked_faces_are_recognised_across_scenes(layouts, tmp_path, adapter):
    getattr(layouts, adapter.registered_name)(tmp_path, people=5, frames=2)
    assert run(adapter(tmp_path, margin=1.0), Identification(draws=2)).metrics["rank_1"] > 0.5
