"""The three protocols that divide clips between a gallery and probes."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError, OfficialGallery
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.watchlist import Watchlist

populations = st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=4), min_size=6, max_size=15)


def samples_in(entries):
    return [sample for entry in entries for sample in entry.samples]


def people_in(entries):
    return {entry.person for entry in entries}


def scenes_in(entries):
    return {(sample.person, sample.scene) for sample in samples_in(entries)}


@given(populations, st.integers(0, 99))
def test_closed_set(labels, people, seed):
    people = [[1, 1], *people]
    data = labels(people)
    plan = Identification(draws=2).plan(data, seed)
    assert plan.overlapping
    for fold in plan.folds:
        assert [entry.person for entry in sorted(fold.references, key=lambda e: int(e.person[1:]))] == [
            f"p{i}" for i in range(len(people))
        ]
        assert people_in(fold.probes) == {f"p{i}" for i, scenes in enumerate(people) if len(scenes) > 1}
        assert all(1 <= len(entry.samples) <= 3 for entry in fold.references)
        assert set(samples_in(fold.training.entries)) == set(samples_in(fold.references))
        enrolled = scenes_in(fold.references)
        assert set(samples_in(fold.probes)) == {
            s for s in data.samples() if (s.person, s.scene) not in enrolled
        }
        for entry in fold.references:
            assert entry.id == (entry.samples[0].id if len(entry.samples) == 1 else entry.person)


def test_up_to_three_gallery_clips_always_leaving_a_probe(labels):
    plan = Identification().plan(labels([[1] * clips for clips in (1, 2, 3, 4, 7)]), 0)
    assert len(plan.folds) == 10
    assert len({frozenset(fold.probes) for fold in plan.folds}) > 1
    for fold in plan.folds:
        assert {e.person: len(e.samples) for e in fold.references} == {
            "p0": 1,
            "p1": 1,
            "p2": 2,
            "p3": 3,
            "p4": 3,
        }
        assert Counter(e.person for e in fold.probes) == {"p1": 1, "p2": 1, "p3": 1, "p4": 4}


def test_a_person_with_one_scene_is_a_distractor_unless_scenes_are_ignored(labels):
    data = labels([[1, 1], [4]])
    plan = Identification(draws=1).plan(data, 0)
    assert people_in(plan.folds[0].probes) == {"p0"}
    assert "only one scene: 1" in plan.notes[0]
    assert people_in(Identification(scenes="any").plan(data, 0).folds[0].probes) == {"p0", "p1"}


@pytest.mark.parametrize(
    ("protocol", "trained", "enrolled"),
    [
        (Identification(draws=1, people=10, gallery_share=0.7), 10, 10),
        (IdentificationUnseen(draws=1, people=8, training_people=20, gallery_share=0.7), 20, 8),
    ],
)
def test_celebrity_settings_divide_by_source_video(labels, protocol, trained, enrolled):
    (fold,) = protocol.plan(labels([[3] * 10] * 40), 0).folds
    assert (len(people_in(fold.training.entries)), len(fold.references)) == (trained, enrolled)
    assert {len(entry.samples) for entry in fold.references} == {21}
    assert len(fold.probes) == 9 * enrolled
    assert not scenes_in(fold.probes) & scenes_in(fold.references)


@given(populations, st.integers(0, 99), st.sampled_from([IdentificationUnseen, Watchlist]))
def test_training_people_are_neither_enrolled_nor_probes(labels, people, seed, protocol):
    for fold in protocol(draws=2).plan(labels([[1, 1], *people]), seed).folds:
        trained, enrolled, probed = map(people_in, (fold.training.entries, fold.references, fold.probes))
        assert len(trained) >= 2
        assert not trained & (enrolled | probed)
        assert len(trained | enrolled | probed) == len(people) + 1
        assert probed & enrolled
        assert bool(probed - enrolled) == (protocol is Watchlist)
        assert not scenes_in(fold.probes) & scenes_in(fold.references)


def test_listed_splits_are_followed(labels):
    s = labels([[1, 1, 1]] * 2).samples()
    listed = OfficialGallery([s[0], s[1], s[3]], [s[0], s[1], s[3]], [s[2], s[5]], "list.csv")
    data = labels([[1, 1, 1]] * 2, galleries=[listed])
    plan = Identification().plan(data, 0)
    assert (plan.splits, plan.source, len(plan.folds)) == ("official", "list.csv", 1)
    assert [entry.samples for entry in plan.folds[0].references] == [(s[0], s[1]), (s[3],)]
    assert samples_in(plan.folds[0].probes) == [s[2], s[5]]
    with pytest.raises(InputError, match=r"protocol\.gallery_clips applies to drawn"):
        Identification(gallery_clips=1).plan(data, 0)


@pytest.mark.parametrize(
    ("protocol", "people", "message"),
    [
        (Identification(), [[1, 1]], "too few people; the data set has 1"),
        (Identification(people=5), [[1, 1]] * 4, "people=5: too few people"),
        (Identification(), [[1]] * 4, r"too few clips.*Add more clips\.$"),
        (Identification(), [[2]] * 4, "scenes=any"),
        (IdentificationUnseen(), [[1, 1]] * 3, "too few people"),
        (IdentificationUnseen(people=8, training_people=3), [[1, 1]] * 10, "needs 3 to train on.*8 to test"),
        (Watchlist(), [[1, 1]] * 3, "too few people"),
        (Watchlist(), [[1]] * 30, "too few clips"),
    ],
)
def test_too_few_people_or_clips(labels, protocol, people, message):
    with pytest.raises(InputError, match=message):
        protocol.plan(labels(people), 0)


def test_ytc_three_gallery_and_six_probe_clips(ytc_labels):
    for scenes in ("any", "different"):
        for fold in Identification(probe_clips=6, scenes=scenes, training_pairs=20).plan(ytc_labels, 0).folds:
            assert [len(entry.samples) for entry in fold.references] == [3] * 47
            assert not set(samples_in(fold.probes)) & set(samples_in(fold.references))
            counts = Counter(entry.person for entry in fold.probes)
            assert len(counts) == 47
            if scenes == "any":
                assert set(counts.values()) == {6}
            else:
                assert max(counts.values()) == 6
                assert not scenes_in(fold.probes) & scenes_in(fold.references)


def test_ytc_one_gallery_and_one_probe_clip_of_one_video(ytc_labels):
    for fold in Identification(gallery_clips=1, probe_clips=1, scenes="same").plan(ytc_labels, 0).folds:
        assert len(set(samples_in([*fold.probes, *fold.references]))) == 2 * 47
        assert scenes_in(fold.probes) == scenes_in(fold.references)


@pytest.mark.parametrize(
    ("protocol", "sizes"), [(IdentificationUnseen, (23, 24, 24)), (Watchlist, (15, 16, 32))]
)
def test_ytc_with_other_training_people(ytc_labels, protocol, sizes):
    for fold in protocol(draws=2).plan(ytc_labels, 0).folds:
        assert (
            tuple(len(people_in(side)) for side in (fold.training.entries, fold.references, fold.probes))
            == sizes
        )
        assert not people_in(fold.training.entries) & people_in(fold.probes)
