import dataclasses
from random import Random

import numpy as np
import pytest

from bench import (
    NO_GROUP,
    Clip,
    Degradation,
    Entry,
    Fold,
    InputError,
    Pair,
    Plan,
    Protocol,
    TrainOptions,
    evaluate,
    training_from_people,
)
from bench.aggregators.attention import Attention
from bench.aggregators.frame_pairs import Max, Softmax
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification

MIXED = {"probe": Degradation(noise=40, share=0.5), "train_options": TrainOptions(degrade=True)}


def fitted(toy, data, protocol, **options):
    """All that the first fold learnt and was given to learn from, and then its scores."""
    seen = []

    class Spy(toy.Weighted):
        def fit(self, train):
            super().fit(train)
            seen.append(
                [[c.key for c in train.clips], train.pairs, train.groups, train.identities, self.weights]
            )

    result = evaluate(Spy(), data, protocol, n_jobs=1, **options)
    return [seen[0], result.folds[0].threshold], result.scores[0].scores


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, MIXED], ids=["clean", "mixed"])
def test_test_pixels_move_nothing_fitted(toy, protocol, options):
    data = toy.People()
    before, scores = fitted(toy, data, protocol, **options)
    fold = protocol.plan(data, 0).folds[0]
    for entry in [*fold.probes, *(fold.references if protocol.unseen_people else [])]:
        frames = list(data.clips[entry.samples[0]].frames())
        data.clips[entry.samples[0]] = Clip.from_frames([*frames[:-1], frames[-1] // 2])
    after, changed = fitted(toy, data, protocol, **options)
    np.testing.assert_equal(after, before)
    assert not np.array_equal(changed, scores)


@pytest.mark.slow
@pytest.mark.parametrize("restricted", [True, False])
def test_test_labels_move_nothing_fitted_and_no_score(toy, restricted):
    data, protocol = toy.People(listed=4), Verification(restricted=restricted, folds=[0])
    before = fitted(toy, data, protocol)
    data.blocks[0] = [Pair(p.first, p.second, not p.same) for p in data.blocks[0]]
    np.testing.assert_equal(fitted(toy, data, protocol), before)
    data.blocks[1] = [Pair(p.first, p.second, not p.same) for p in data.blocks[1]]
    assert fitted(toy, data, protocol)[0][1] != before[0][1]


def pooled(toy, data, protocol, kind, train=None, n_jobs=1):
    """As `fitted`, for an aggregator, with half of the frames of the probes and of training degraded."""
    seen = []

    class Spy(Attention):
        def fit(self, train, features_of):
            super().fit(train, features_of)
            seen.append([[c.key for c in train.clips], train.pairs, train.identities, self.query])

    result = evaluate(
        toy.Network(),
        data,
        protocol,
        aggregate=Spy() if kind is Attention else kind(),
        train=train,
        probe=MIXED["probe"],
        train_options=TrainOptions(degrade=True, labels="identities" if train else "auto"),
        n_jobs=n_jobs,
    )
    return [seen[:1], result.folds[0].threshold], result.scores[0].scores


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "cross"), [(Attention, False), (Attention, True), (Max, False), (Softmax, False)]
)
def test_test_pixels_labels_and_threads_move_nothing_that_pooling_fits(toy, kind, cross):
    data, protocol = toy.People(12, listed=3), Verification(folds=[0])
    train = toy.People("abcdefgh", each=2, seed=1, listed=2) if cross else None
    before, scores = pooled(toy, data, protocol, kind, train)
    data.blocks[0] = [Pair(p.first, p.second, not p.same) for p in data.blocks[0]]
    np.testing.assert_equal(pooled(toy, data, protocol, kind, train, n_jobs=3), (before, scores))
    for pair in data.blocks[0]:
        data.clips[pair.first] = Clip.from_frames(
            frame[::-1] // 2 for frame in data.clips[pair.first].frames()
        )
    after, changed = pooled(toy, data, protocol, kind, train)
    np.testing.assert_equal(after, before)
    assert not np.array_equal(changed, scores)


@pytest.mark.slow
def test_shuffled_labels_give_chance(toy):
    data = toy.People(80, each=4, frames=1)
    assert evaluate(toy.Weighted(), data, Verification(n_folds=4), n_jobs=1).metrics["accuracy"] > 0.9
    data.clips = dict(zip(data.clips, Random(0).sample(list(data.clips.values()), 320), strict=True))
    pairs = evaluate(toy.Weighted(), data, Verification(n_folds=4), n_jobs=1).metrics
    assert (pairs["accuracy"], pairs["auc"]) == pytest.approx((0.5, 0.5), abs=0.06)
    assert evaluate(toy.Weighted(), data, Identification(draws=3), n_jobs=1).metrics["rank_1"] < 0.05


@pytest.mark.slow
def test_one_seed_gives_one_result_at_any_n_jobs(toy, protocol):
    data = toy.People()
    one, three, other = (
        evaluate(toy.Weighted(), data, protocol, seed=seed, n_jobs=n) for seed, n in ((5, 1), (5, 3), (6, 1))
    )
    assert (one.metrics, one.folds, one.conditions) == (three.metrics, three.folds, three.conditions)
    np.testing.assert_equal([vars(fold) for fold in one.scores], [vars(fold) for fold in three.scores])
    assert one.conditions.trials != other.conditions.trials


def test_a_fold_run_alone_scores_as_in_the_whole_run(toy):
    data = toy.People()
    whole, part = (evaluate(toy.Weighted(), data, Verification(n_folds=4, folds=f)) for f in (None, [2]))
    assert part.folds == whole.folds[2:3]
    assert (whole.conditions.partial, part.conditions.partial) == (False, True)
    assert whole.conditions.trials != part.conditions.trials
    with pytest.raises(InputError, match="numbered 0 to 3"):
        evaluate(toy.Pixels(), data, Verification(n_folds=4, folds=[4]))


@pytest.mark.slow
def test_order_gives_no_label_away(toy):
    data = toy.People(120, frames=1, listed=3)
    person = {clip.key: sample.person for sample, clip in data.clips.items()}
    neighbours = []

    class ByOrder(toy.Pixels):
        def fit(self, train):
            neighbours.append([person[clip.key] for clip in train.clips])
            assert 0.3 < train.pairs[:40, 2].mean() < 0.7

        def encode_many(self, clip_sets):
            neighbours.append([person[clips[0].key] for clips in clip_sets])
            return [np.zeros(1)] * len(clip_sets)

        def score_pairs(self, probes, references):
            return -np.arange(len(probes))

        def score(self, probes, references):
            return np.eye(len(probes), len(references))

    assert evaluate(ByOrder(), data, Verification()).metrics["auc"] == pytest.approx(0.5, abs=0.07)
    assert evaluate(ByOrder(), data, Identification(draws=1)).metrics["rank_1"] < 0.05
    assert max(np.mean(np.array(names[1:]) == names[:-1]) for names in neighbours) < 0.1


@pytest.mark.slow
def test_the_threshold_comes_from_people_whom_the_fit_never_saw(toy):
    class Memoriser(toy.Pixels):
        def fit(self, train):
            self.known = {clip.key for clip in train.clips}

        def encode(self, clips):
            return super().encode(clips) * (0 if clips[0].key in self.known else 1)

    for restricted in (True, False):
        result = evaluate(
            Memoriser(), toy.People(48, noise=10), Verification(n_folds=4, restricted=restricted)
        )
        assert result.metrics["accuracy"] > 0.97
        assert "held out" in result.notes[0]


@pytest.mark.slow
def test_a_methods_own_validation_scores_set_the_threshold(toy):
    sizes = []

    class Own(toy.Pixels):
        def fit(self, train):
            sizes.append(len(train.pairs))
            self.scores = np.where(train.groups == NO_GROUP, np.nan, 10.0 + 4 * train.pairs[:, 2])
            train.pairs[:, 2] = 0

        def validation_scores(self):
            return self.scores

    class Declines(Own):
        def validation_scores(self):
            return None

    result = evaluate(Own(), toy.People(listed=2), Verification())
    assert [fold.threshold for fold in result.folds] == [12, 12]
    assert (result.metrics["validation_accuracy"], result.metrics["validation_auc"]) == (1, 1)
    assert sizes == [72, 72]
    evaluate(Declines(), toy.People(listed=4), Verification(folds=[0]))
    assert sizes[-1] == 72  # Two of the three training blocks.


@pytest.mark.slow
def test_a_restricted_protocol_withholds_identities(toy):
    skipped = evaluate(toy.NeedsNames(), toy.People(), Verification())
    assert (skipped.status, skipped.metrics) == ("skipped", {})
    assert "protocol.restricted=false" in skipped.reason
    assert (
        evaluate(toy.NeedsNames(), toy.People(), Verification(restricted=False)).conditions.supervision
        == "identities"
    )


@pytest.mark.parametrize("kept", [True, False])
def test_a_fold_with_one_class_is_refused(toy, tmp_path, kept):
    data = toy.People(listed=4)
    data.blocks[2] = [pair for pair in data.blocks[2] if pair.same == kept]
    with pytest.raises(InputError, match=r"pairs\.txt: fold 2 has only one class"):
        evaluate(toy.Pixels(), data, Verification(), folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_folds_that_share_a_person_are_open_only_to_a_method_that_learns_nothing(toy):
    data = toy.People(listed=4)
    data.blocks[3].append(data.blocks[0][0])
    assert evaluate(toy.Pixels(), data, Verification()).status == "finished"
    learner = evaluate(toy.Weighted(), data, Verification())
    assert (learner.status, "has folds that share people" in learner.reason) == ("skipped", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("train", "probes", "gallery", "message"),
    [
        ([0], [1, 4], [0, 3], None),
        ([1], [1, 4], [0, 3], "trains on p0/1, which is also a probe"),
        ([0], [3], [0, 3], "p1/0 both in the gallery and among the probes"),
        ([0], [1, 7], [0, 3], "probe p2/1, but its person is not in the gallery"),
        ([0], [2], [0, 1, 3], "gallery person p0 twice"),
        ([0], [1, 1], [0, 3], "probe p0/1 twice"),
        ([0], [], [0, 3], "no probe"),
        ([0], [1], [0], "too few people"),
    ],
)
def test_an_outside_protocol_is_checked(toy, train, probes, gallery, message):
    class Mine(Protocol):
        task, unseen_people = "identification", False

        def plan(self, dataset, seed):
            trained, *sides = (
                [Entry.of(dataset.samples()[i]) for i in side] for side in (train, probes, gallery)
            )
            return Plan([Fold(training_from_people(trained, Random(seed)), *sides)])

    if message is None:
        result = evaluate(toy.Pixels(), toy.People(3), Mine())
        assert (result.protocol, result.metrics["rank_1"]) == ("Mine", 1)
    else:
        with pytest.raises(InputError, match=f"protocol=Mine: fold 0 .*{message}"):
            evaluate(toy.Pixels(), toy.People(3), Mine())


@pytest.mark.slow
def test_same_scene_is_told_from_the_trials(toy, protocol):
    assert evaluate(toy.Pixels(), toy.People(), protocol).conditions.same_scene == (
        protocol.task == "frame_identification"
    )


def test_ignoring_scenes_labels_the_result(toy):
    data = toy.People()
    data.clips = {dataclasses.replace(sample, scene="one"): clip for sample, clip in data.clips.items()}
    for protocol in (Verification(same_scene=True), Identification(scenes="any", draws=1)):
        assert evaluate(toy.Pixels(), data, protocol).conditions.same_scene


def test_saved_names_agree_with_corrected_labels(toy):
    data = toy.People(listed=4)
    for i in (0, -1):
        data.blocks[0][i] = dataclasses.replace(data.blocks[0][i], same=not data.blocks[0][i].same)
    fold = evaluate(toy.Pixels(), data, Verification()).scores[0]
    assert fold.labels.tolist() == [pair.same for pair in data.blocks[0]]
    np.testing.assert_array_equal(np.array(fold.probe_people) == fold.reference_people, fold.labels)


def test_copies_of_a_clip_are_pointed_out(toy):
    data = toy.People()
    data.clips[data.samples()[1]] = data.clips[data.samples()[0]]
    assert "p0/0 and p0/1" in evaluate(toy.Pixels(), data, Identification(draws=1)).notes[0]
