"""No protocol tests a clip that a manifest gives to training."""

import numpy as np
import pytest

import bench
from bench import InputError
from bench.datasets.folder import Folder
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.runner.cross_training import cross_training
from bench.runner.planning import plan_folds
from bench.runner.preparing import Source


@pytest.fixture(scope="module")
def manifest(layouts, tmp_path_factory):
    """Four people to test and two to train on, each with two clips in each of two scenes."""
    root, rng = tmp_path_factory.mktemp("roles"), np.random.default_rng(0)
    rows = ["path,person,scene,role"]
    for person in ("a", "b", "c", "d", "train1", "train2"):
        for clip in range(4):
            layouts.save_image(root / f"{person}/{clip}.png", rng.integers(0, 256, (16, 16, 3), np.uint8))
            role = "train" if person.startswith("train") else ("gallery", "probe")[clip // 2]
            rows.append(f"{person}/{clip}.png,{person},{clip // 2},{role}")
    (root / "list.csv").write_text("\n".join(rows))
    return root / "list.csv"


def plan(protocol, manifest, **settings):
    dataset = Folder(manifest=manifest, detect=False, **settings)
    return plan_folds(protocol, Source.plain(dataset), None, 0)


@pytest.mark.parametrize(
    ("protocol", "followed", "trained"),
    [
        (AllPairs(), False, True),
        (Verification(n_folds=2), False, False),
        (Identification(), True, False),
        (Identification(splits="drawn"), False, False),
        (FrameIdentification(), False, False),
    ],
)
def test_training_rows_are_not_tested_and_roles_not_followed_are_named(manifest, protocol, followed, trained):
    checked = plan(protocol, manifest)
    folds, notes = checked.folds.values(), " ".join(checked.notes)
    assert {entry.person for fold in folds for entry in fold.tested()} == set("abcd")
    assert ("train1" in {entry.person for fold in folds for entry in fold.training.entries}) == trained
    assert ("training set: 8, such as train1/0.png" in notes) != trained
    assert ("ignores the roles gallery and probe, so their 16 clips" in notes) != followed


def test_a_pair_list_may_not_name_a_training_row(manifest, tmp_path):
    rows = ["a/0.png a/2.png 1", "a/0.png train1/0.png 0"] * 10
    (tmp_path / "pairs.txt").write_text("\n".join(rows))
    with pytest.raises(
        InputError, match=r"pairs\.txt: it tests clips that have role=train: 1, such as train1/0"
    ):
        plan(Verification(), manifest, pairs=tmp_path / "pairs.txt")


def test_one_manifest_serves_as_training_and_as_test_data(manifest):
    dataset = Folder(manifest=manifest, detect=False)
    training, removed = cross_training(dataset, dataset, 0, restricted=False)
    assert ({entry.person for entry in training.entries}, removed) == ({"train1", "train2"}, 0)

    class Learner(bench.EmbeddingMethod):
        def fit(self, train):
            self.clips = len(train.clips)

        def embed(self, frames):
            return frames[:, ::10, ::10].reshape(len(frames), -1) - 128.0

    result = bench.evaluate(Learner(), dataset, Identification(), train=dataset)
    assert (
        "Training data: Clips that were left out of training because their role is not train: 16."
        in result.notes
    )


def test_na_may_be_a_persons_name(manifest):
    (other := manifest.with_name("na.csv")).write_text("path,person\na/0.png,NA\nb/0.png,Bob\n")
    dataset = Folder(manifest=other, detect=False)
    assert [sample.person for sample in dataset.samples()] == ["Bob", "NA"]
    assert dataset.notes() == [
        "NA is read as a person's name, not as a missing value. Clips with that name: 1."
    ]
