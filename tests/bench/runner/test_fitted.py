import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bench import Aggregator, Clip, Crop, EmbeddingMethod, InputError, Quality, Sample, evaluate
from bench.cache import using_cache
from bench.datasets.folder import Folder
from bench.datasets.synthetic import Synthetic
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.errors import IdleSetting
from bench.faces.degrading import Degradation
from bench.methods.features import Features
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.surveillance import Surveillance
from bench.protocols.verification import Verification
from bench.registry.discovery import discover
from bench.runner import saving
from bench.runner.train_options import TrainOptions

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plots")]
STRANGERS = [f"q{i}" for i in range(24)]
PAIRS = Verification(n_folds=4)
FIRST = replace(PAIRS, folds=[0])


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("bench.runner.evaluation.with_plots", lambda result, *_: result)


@pytest.fixture
def learner(toy):
    class Learner(toy.Weighted):
        learned = ("weights",)

        def __init__(self, power=1):
            self.power = power

    return Learner


class Flat(EmbeddingMethod):
    def embed(self, frames):
        return frames.reshape(len(frames), -1) - 128.0


class Scaled(Aggregator):
    supervision, learned = "identities", ("scales",)

    def fit(self, train, features_of):
        vectors = np.concatenate([each.vectors[:, 0] for each in features_of(train.clips)])
        self.scales = np.random.default_rng(train.seed).uniform(0.5, 2, vectors.shape[1]) / vectors.std(
            axis=0
        )

    def pool(self, features):
        return features.vectors.mean(axis=(0, 1)) * self.scales


def run(*arguments, **options):
    return evaluate(*arguments, n_jobs=1, **options)


def assert_same(again, first, fold=0):
    np.testing.assert_array_equal(again.scores[0].scores, first.scores[fold].scores)
    assert again.folds == [first.folds[fold]]


def test_the_same_data_give_the_same_scores_and_conditions(toy, learner, protocol, tmp_path):
    data, one = toy.People(), replace(protocol, folds=[1])
    first = run(learner(), data, protocol, folder=tmp_path, train_seed=7)
    again = run(learner(), data, one, fitted=tmp_path, fitted_fold=1)
    assert_same(again, first, 1)
    assert again.conditions == run(learner(), data, one).conditions


@pytest.mark.parametrize("protocol", [FIRST, Identification(draws=1), AllPairs()], ids=type)
def test_other_people_get_the_scores_and_marks_of_training_on_that_data_set(toy, learner, protocol, tmp_path):
    train, strangers = toy.People(seed=1), toy.People(STRANGERS, seed=2)
    other = toy.People([f"r{i}" for i in range(24)], seed=3)
    run(learner(), other, protocol, train=train, folder=tmp_path)
    trained, reused = (
        run(learner(), strangers, protocol, train=train),
        run(learner(), strangers, protocol, fitted=tmp_path),
    )
    assert_same(reused, trained)
    assert reused.conditions == trained.conditions


def test_an_aggregator_keeps_its_supervision_and_marks_under_a_restricted_protocol(toy, tmp_path):
    degraded = {"probe": Degradation(frames=2), "train_options": TrainOptions(degrade=True)}
    run(Flat(), toy.People(), Identification(draws=1), aggregate=Scaled(), folder=tmp_path, **degraded)
    result = run(Flat(), toy.People(STRANGERS, seed=1), PAIRS, aggregate=Scaled(), fitted=tmp_path)
    assert result.conditions.supervision == "identities"
    assert result.conditions.marks == ["outside data", "trained on People", "degraded training"]
    assert len({fold.threshold for fold in result.folds}) > 1
    assert "The model has no threshold" in result.notes[1]


def test_other_frames_of_the_same_training_people_are_no_outside_data(tmp_path):
    def marks(**options):
        data = Synthetic(people=12, clips=2, frames=3, size=16, **options.pop("data", {}))
        return run(Flat(), data, AllPairs(training_people=4), aggregate=Scaled(), **options).conditions.marks

    assert marks(folder=tmp_path) == ["synthetic"]
    assert marks(fitted=tmp_path, data={"frame_policy": "first:2"}) == ["synthetic"]
    assert "outside data" in marks(fitted=tmp_path, data={"variation": 0.3})


def test_nothing_of_the_new_data_moves_the_model_or_its_threshold(toy, learner, tmp_path):
    first = run(learner(), toy.People(), FIRST, folder=tmp_path)
    data = toy.People(STRANGERS, seed=1, listed=4)
    before = run(learner(), data, Verification(), fitted=tmp_path)
    data.blocks[1] = [replace(pair, same=not pair.same) for pair in data.blocks[1]]
    for pair in data.blocks[2]:
        data.clips[pair.first] = Clip.from_frames([frame // 2 for frame in data.clips[pair.first].frames()])
    after = run(learner(), data, Verification(), fitted=tmp_path)
    assert {fold.threshold for fold in before.folds + after.folds} == {first.folds[0].threshold}
    np.testing.assert_array_equal(after.scores[0].scores, before.scores[0].scores)


def test_training_people_are_never_tested(toy, learner, protocol, tmp_path):
    data = toy.People()
    run(learner(), data, replace(protocol, folds=[0]), folder=tmp_path)
    with pytest.raises(InputError, match=r"people whom the model was trained on.*protocol.folds=\[0\]"):
        run(learner(), data, protocol, fitted=tmp_path)
    if protocol.task == "verification":
        protocol = PAIRS  # Its labels would have no effect.
    respelt = toy.People([f"P_{i:03}" for i in range(24)], seed=1)
    with pytest.raises(InputError, match="people whom the model was trained on"):
        run(learner(), respelt, protocol, fitted=tmp_path)
    with pytest.raises(InputError, match="a picture that the model was trained on"):
        run(learner(), toy.People(STRANGERS), protocol, fitted=tmp_path)


def test_a_gallery_is_the_models_own_only_with_the_same_pictures(toy, learner, tmp_path):
    run(learner(), toy.People(), Identification(draws=1), folder=tmp_path)
    with pytest.raises(InputError, match="people whom the model was trained on"):
        run(learner(), toy.People(seed=1), Identification(draws=1), fitted=tmp_path)


def test_a_list_whose_folds_share_people_has_no_fold_of_the_models_own(toy, learner, tmp_path):
    data, protocol = toy.People(listed=4), Verification(folds=[0])
    run(learner(), data, protocol, folder=tmp_path)
    data.blocks[0].append(data.blocks[1][0])
    with pytest.raises(InputError, match="people whom the model was trained on"):
        run(learner(), data, protocol, fitted=tmp_path)


def test_training_people_set_no_threshold(toy, learner, tmp_path):
    data = toy.People(listed=4)
    known = toy.People([data.blocks[1][0].first.person, *STRANGERS], seed=1)
    run(learner(), known, Identification(draws=1), folder=tmp_path)
    with pytest.raises(InputError, match="set its threshold on"):
        run(learner(), data, Verification(folds=[0]), fitted=tmp_path)


def test_a_changed_copy_of_a_training_picture_is_found(learner, toy, tmp_path):
    def textures(names, seed):
        data, rng = toy.People(names, each=2), np.random.default_rng(seed)
        data.crop = Crop(1.0, 64, 64)
        for sample in data.clips:
            small = rng.uniform(0, 255, (3, 10, 10, 3))
            pictures = (cv2.resize(one, (64, 64), interpolation=cv2.INTER_CUBIC) for one in small)
            data.clips[sample] = Clip.from_frames([one.clip(0, 255).astype(np.uint8) for one in pictures])
        return data

    train, test, protocol = textures(12, 0), textures(STRANGERS, 1), Identification(draws=1)
    run(Flat(), train, protocol, aggregate=Scaled(), folder=tmp_path)
    assert run(Flat(), test, protocol, aggregate=Scaled(), fitted=tmp_path).status == "finished"
    _, picture, _ = train.clips[protocol.plan(train, 0).folds[0].training.entries[0].samples[0]].frames()
    copy = cv2.imdecode(cv2.imencode(".jpg", picture[:, ::-1] // 2 + 40)[1], cv2.IMREAD_COLOR)
    test.clips[Sample("q3/1", "q3", "1")] = Clip.from_frames([copy])
    with pytest.raises(InputError, match="trained on: 1, such as q3/1"):
        run(Flat(), test, protocol, aggregate=Scaled(), fitted=tmp_path)


def test_features_must_be_as_long_and_no_copies(toy, tmp_path):
    def use(name, vectors, **options):
        paths = [f"{name}{i // 3}/{'abc'[i % 3]}.jpg" for i in range(len(vectors))]
        np.savez(tmp_path / f"{name}.npz", paths=paths, features=vectors)
        method = Features(tmp_path / f"{name}.npz")
        return run(method, Folder(), Identification(draws=1), aggregate=Scaled(), **options)

    known, new = np.random.default_rng(0).normal(size=(2, 36, 64))
    use("a", known, folder=tmp_path / "run")
    assert "another file than b.npz" in " ".join(use("b", new, fitted=tmp_path / "run").notes)
    with pytest.raises(InputError, match="features of 64 numbers, and this run has features of 32"):
        use("c", new[:, :32], fitted=tmp_path / "run")
    new[:3] = known[:3] + 0.1 * new[:3]
    with pytest.raises(InputError, match="trained on: 2, such as d0/"):
        use("d", new, fitted=tmp_path / "run")


def test_a_model_of_another_kind_is_refused(toy, learner, tmp_path):
    run(learner(), toy.People(), PAIRS, folder=tmp_path)
    data, wider = toy.People(STRANGERS, seed=1), toy.People(STRANGERS, seed=1)
    wider.crop = Crop(1.5, 4, 4)
    for method, tested, fold, message in [
        (learner(), data, None, "fitted 4 models.*fitted_fold=0"),
        (learner(), data, 4, "has the folds 0, 1, 2, 3"),
        (learner(power=2), data, 0, "fitted with method.power=1, and this run has method.power=2"),
        (toy.Weighted(), data, 0, "fitted with method=Learner, and this run has method=Weighted"),
        (learner(), wider, 0, r"margin 1.0\), and this run has .*margin 1.5"),
    ]:
        with pytest.raises(InputError, match=message):
            run(method, tested, PAIRS, fitted=tmp_path, fitted_fold=fold)


def test_an_aggregator_that_sees_qualities_needs_the_same_measure(toy, tmp_path):
    class Choosy(Scaled):
        needs = ("qualities",)

    class Bright(Quality):
        needs = ("crops",)

        def measure(self, faces):
            return faces.crops.mean(axis=(1, 2, 3))

    class Other(Bright):
        pass

    cell = Flat(), toy.People(), Identification(draws=1)
    first = run(*cell, aggregate=Choosy(), quality=Bright(), folder=tmp_path)
    assert_same(run(*cell, aggregate=Choosy(), quality=Bright(), fitted=tmp_path), first)
    with pytest.raises(InputError, match="with quality=Bright, and this run has quality=Other"):
        run(*cell, aggregate=Choosy(), quality=Other(), fitted=tmp_path)


def test_a_run_cannot_replace_the_one_whose_model_it_uses(toy, learner, tmp_path):
    run(learner(), toy.People(), FIRST, folder=tmp_path)
    with pytest.raises(InputError, match="another folder"):
        run(learner(), toy.People(), FIRST, folder=tmp_path, fitted=tmp_path)


def test_other_weights_are_refused_wherever_they_lie(toy, tmp_path):
    def network(name, content):
        (path := tmp_path / name).write_text(content)
        method = Flat()
        method.files = lambda: [path]
        return method

    protocol, data = Identification(draws=1), toy.People(STRANGERS, seed=1)
    run(network("a", "1"), toy.People(), protocol, aggregate=Scaled(), folder=tmp_path / "run")
    assert run(network("moved", "1"), data, protocol, aggregate=Scaled(), fitted=tmp_path / "run").metrics
    with pytest.raises(InputError, match="other files than this run's b"):
        run(network("b", "2"), data, protocol, aggregate=Scaled(), fitted=tmp_path / "run")


@pytest.mark.parametrize("name", ["fold_0.npz", "training.npz"])
def test_a_damaged_or_pickled_file_is_refused(toy, learner, tmp_path, name):
    run(learner(), toy.People(), FIRST, folder=tmp_path)
    path = tmp_path / "fitted" / name
    whole = path.read_bytes()
    with zipfile.ZipFile(path, "a") as archive, archive.open("method/more.npy", "w") as file:
        np.save(file, np.array([{}], object))
    for content in (path.read_bytes(), whole[:200], b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: not a saved"):
            run(learner(), toy.People(), FIRST, fitted=tmp_path)


def test_what_cannot_be_saved_gets_a_note(toy, learner, tmp_path):
    class Forgetful(learner):
        shift = 0

        def fit(self, train):
            super().fit(train)
            self.shift = 1000

        def score(self, probes, references):
            return super().score(probes, references) + self.shift

    class Objects(learner):
        def state(self):
            return {"weights": np.array([{}], object)}

    run(learner(), toy.People(), FIRST, folder=tmp_path)  # Its model must not pass for a later run's.
    for kind, cause in [(toy.Weighted, "has neither"), (Forgetful, "other scores"), (Objects, "no objects")]:
        result = run(kind(), toy.People(), FIRST, folder=tmp_path)
        assert (result.status, cause in result.notes[-1]) == ("finished", True)
        assert not list(tmp_path.glob("*fitted*"))
        with pytest.raises(InputError, match=f"has no model.*{cause}"):
            run(kind(), toy.People(), FIRST, fitted=tmp_path)


def test_large_models_are_saved_only_when_asked_for(toy, learner, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "USUAL_LIMIT", 1000)

    def saved(protocol, **options):
        notes = run(learner(), toy.People(), protocol, folder=tmp_path, **options).notes
        return len(list(tmp_path.glob("fitted/fold_*"))), "save_model=true" in notes[-1]

    assert saved(FIRST) == (1, False)
    assert saved(PAIRS) == (0, True)
    assert saved(PAIRS, save_model=True) == (4, False)
    assert saved(FIRST, save_model=False) == (0, False)


SMALL = {"parts": 8, "em_steps": 1, "em_descriptors": 400, "window": 16, "step": 8, "scales": 1}
BUILT_IN = {
    "eigen_pep": SMALL,
    "pep_jb": SMALL,
    "pep_svm": SMALL,
    "fisher_vector": SMALL | {"descriptor_size": 8},
    "eigen_pep_fusion": SMALL | {"lbp_parts": 4, "lbp_step": 8, "lbp_channels": ["contrast"]},
    "eigen_pep_plus": {"parts": 8, "channels": [], "em_steps": 1, "em_descriptors": 400, "part_size": 8},
    "mtjsr": {"pca_size": 20, "steps": 5},
}


def test_every_built_in_method_that_learns_is_listed():
    plugins = discover().plugins["method"]
    assert {name for name, plugin in plugins.items() if plugin.cls.fit is not Flat.fit} == set(BUILT_IN)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_method_is_saved_even_from_the_cache(name, tmp_path, monkeypatch):
    kind, protocol = discover().get("method", name).cls, IdentificationUnseen(draws=1)
    method, data = kind(**BUILT_IN[name]), Synthetic(people=16, clips=3, frames=1, size=32)
    with using_cache(tmp_path / "cache"):
        first = run(method, data, protocol, save_model=False)
        assert "fit" in run(method, data, protocol, folder=tmp_path / "refitted").cached
        monkeypatch.setattr("bench.runner.fold.Fitter.fit", None)
        assert run(method, data, protocol, folder=tmp_path / "cached").notes == first.notes
        monkeypatch.undo()
        again = run(method, data, protocol, fitted=tmp_path / "cached")
    scores = first.scores[0].scores
    np.testing.assert_allclose(again.scores[0].scores, scores, rtol=0, atol=1e-5 * np.ptp(scores))
    assert again.metrics == pytest.approx(first.metrics)


def test_the_cache_tells_two_models_apart(tmp_path):
    method, protocol = discover().get("method", "eigen_pep").cls(**SMALL), IdentificationUnseen(draws=1)
    data, found = Synthetic(people=16, clips=3, frames=1, size=32), []
    with using_cache(tmp_path / "cache"):
        for seed in (1, 2):
            first = run(method, data, protocol, train_seed=seed, folder=tmp_path / "run")
            found.append(run(method, data, protocol, fitted=tmp_path / "run").scores[0].scores)
            np.testing.assert_allclose(found[-1], first.scores[0].scores, rtol=1e-4)
    assert not np.allclose(*found, rtol=1e-2)


def each_setting_acts_or_is_refused(make, still, data, protocol, folder, **plugins):
    def scores(**options):
        result = run(make(), data, protocol, **plugins, **options)
        return result.scores[0].scores, result.conditions.trials

    (usual, trials), (varied, same_trials) = scores(), scores(train_seed=1, folder=folder)
    assert (np.array_equal(usual, varied), same_trials) == (False, trials)
    np.testing.assert_array_equal(scores(train_seed=0)[0], usual)
    plugins.pop("train", None)
    np.testing.assert_array_equal(scores(fitted=folder)[0], varied)
    for options in [
        {"fitted_fold": 0},
        {"save_model": True},
        {"fitted": folder, "train_seed": 1},
        {"fitted": folder, "save_model": False},
        {"fitted": folder, "train": data},
        {"fitted": folder, "probe": Degradation(noise=1), "train_options": TrainOptions(degrade=True)},
    ]:
        with pytest.raises(IdleSetting):
            scores(**options)
    for options in [{"train_seed": 1}, {"save_model": True}, {"save_model": False}, {"fitted": folder}]:
        with pytest.raises(IdleSetting, match="learns anything"):
            run(still, data, protocol, folder=folder / "other", **options)


def test_each_setting_acts_or_is_refused(toy, learner, protocol, tmp_path):
    each_setting_acts_or_is_refused(
        learner, toy.Pixels(), toy.People(), replace(protocol, folds=[0]), tmp_path
    )


@pytest.mark.parametrize("protocol", [AllPairs(), Surveillance()], ids=type)
def test_each_setting_acts_or_is_refused_where_no_fold_trains(toy, protocol, tmp_path):
    data = Synthetic(people=6, clips=2, frames=1, size=16)
    if protocol.task == "surveillance":
        data = SyntheticFootage(people=2, strangers=0, videos=1, seconds=4, training_people=0)
    train = Synthetic(people=4, clips=2, frames=1, seed=1, size=data.crop.height)
    each_setting_acts_or_is_refused(Flat, Flat(), data, protocol, tmp_path, aggregate=Scaled(), train=train)


def test_settings_of_the_protocols_training_are_refused_where_it_goes_unused(toy, learner, tmp_path):
    run(learner(), toy.People(), FIRST, folder=tmp_path)
    with pytest.raises(IdleSetting, match=r"protocol\.restricted"):
        run(learner(), toy.People(STRANGERS, seed=1), replace(PAIRS, restricted=False), fitted=tmp_path)
