import pytest

from bench import Crop, InputError, evaluate
from bench.datasets.lfw import LFW
from bench.names import plain_name
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.runner.cross_training import cross_training

TESTED = ["José_Núñez", "ann lee", "Søren-K", "O'Neil", "李雷", "Only Here"]
TRAINED = ["JOSE NUNEZ", "Ann_Lee", "sorenk", "oneil", "李_雷", "李明", *(f"p{i}" for i in range(18))]


@pytest.mark.parametrize("listed", [0, 4])
def test_shared_people_are_taken_out_and_the_draws_share_one_fit(toy, listed):
    train, fits, encoded = toy.People(TRAINED, seed=1, listed=listed), [], []
    person = {clip.key: sample.person for sample, clip in train.clips.items()}

    class Spy(toy.Weighted):
        def fit(self, train):
            super().fit(train)
            fits.append(({person[clip.key] for clip in train.clips}, train.identities is None))

        def encode(self, clips):
            encoded.append(tuple(clip.key for clip in clips))
            return super().encode(clips)

    result = evaluate(Spy(), toy.People(TESTED), Identification(), train=train)
    assert fits == [(set(TRAINED[5:]), bool(listed))]
    assert len(encoded) == len(set(encoded))
    assert (len(result.folds), result.metrics["train_people_removed"]) == (10, 5)
    conditions = result.conditions
    assert (conditions.outside_data, conditions.trained_on) == (True, "People")
    assert conditions.supervision == ("pairs" if listed else "identities")
    assert conditions.trials == evaluate(toy.Pixels(), toy.People(TESTED), Identification()).conditions.trials


def test_the_threshold_comes_from_the_other_data_set(toy):
    result = evaluate(toy.Weighted(), toy.People(TESTED), Verification(n_folds=3), train=toy.People(seed=1))
    assert len({fold.threshold for fold in result.folds}) == 1
    assert result.conditions.supervision == "pairs"


@pytest.mark.parametrize("crop", [Crop(1.2, 4, 4), Crop(1.0, 4, 5), Crop(None, 8, 8)])
def test_another_crop_is_refused(toy, crop):
    train = toy.People(seed=1)
    train.crop = crop
    with pytest.raises(InputError, match=r"crop of dataset@train .* differs"):
        evaluate(toy.Pixels(), toy.People(TESTED), Identification(), train=train)


def test_ready_crops_are_compared_by_size(toy):
    data = toy.People(TESTED)
    data.crop = Crop(None, 4, 4)
    assert (
        "an unknown margin"
        in evaluate(toy.Pixels(), data, Identification(), train=toy.People(seed=1)).notes[0]
    )


def test_the_test_data_cannot_be_trained_on_under_any_name(toy):
    with pytest.raises(InputError, match=r"nothing is left .* 24 people"):
        evaluate(toy.Pixels(), toy.People(), Identification(), train=toy.People())
    result = evaluate(toy.Pixels(), toy.People(["a", "b", "c"]), Identification(), train=toy.People())
    assert result.metrics["train_people_removed"] == 3
    assert "is a copy of p0/" in " ".join(result.notes)


@pytest.mark.slow
def test_the_people_whom_real_data_sets_share_with_lfw(toy, real_data):
    ytf = [path.name for path in (real_data / "ytf-sample/frame_images_DB").iterdir() if path.is_dir()]
    ytc = {name[12:-4] for name in (real_data / "ytc-sample/all-filenames.txt").read_text().split()}
    lfw = LFW(root=str(real_data / "lfw"))
    for names, shared in ((ytf, 59), (sorted(ytc), 38)):
        training, removed = cross_training(lfw, toy.People(names, each=1), 0, False)
        assert removed == shared
        assert not {plain_name(entry.person) for entry in training.entries} & set(map(plain_name, names))
        assert (training.identities, len(set(training.groups))) == (None, 10)
