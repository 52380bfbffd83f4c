import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError, OfficialPairs, Pair
from bench.datasets.lfw import LFW
from bench.protocols.verification import Verification


def trials(fold):
    pairs = zip(fold.probes, fold.references, fold.same, strict=True)
    return [(a.samples[0], b.samples[0], same) for a, b, same in pairs]


def people_in(entries):
    return {entry.person for entry in entries}


def assert_fair(plan, most):
    tested = [people_in([*fold.probes, *fold.references]) for fold in plan.folds]
    assert sum(map(len, tested)) == len(set().union(*tested))
    for fold, people in zip(plan.folds, tested, strict=True):
        assert not people & people_in(fold.training.entries)
        assert 0 < 2 * sum(fold.same) == len(fold.same) <= most
        assert len({frozenset((a, b)) for a, b, _ in trials(fold)}) == len(fold.same)
        for a, b, same in trials(fold):
            assert same == (a.person == b.person)
            assert not same or a.scene != b.scene or plan.splits == "official"


@given(
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), min_size=3, max_size=20),
    st.integers(0, 99),
    st.booleans(),
)
def test_drawn_folds_are_balanced_person_disjoint_and_cross_scene(labels, people, seed, restricted):
    protocol = Verification(n_folds=3, pairs_per_fold=21, restricted=restricted)
    plan = protocol.plan(labels([[1, 1]] * 3 + people), seed)
    assert (len(plan.folds), plan.splits, plan.overlapping) == (3, "drawn", False)
    assert all((fold.training.identities is None) == restricted for fold in plan.folds)
    assert_fair(plan, 21)


def test_the_seed_alone_decides_the_trials(labels):
    data = labels([[2, 2]] * 20)

    def drawn(seed, **settings):
        return [trials(fold) for fold in Verification(**settings).plan(data, seed).folds]

    assert drawn(1) == drawn(1, restricted=False, folds=[3]) != drawn(2)


def test_too_few_people_says_what_would_work(labels):
    with pytest.raises(InputError, match=r"n_folds=10: too few.*has 9 people.*protocol\.n_folds=4"):
        Verification().plan(labels([[1, 1]] * 9), 0)
    with pytest.raises(InputError, match=r"and 0 of them have such clips\. Add more people or clips\.$"):
        Verification().plan(labels([[1]] * 40), 0)
    with pytest.raises(InputError, match=r"protocol\.same_scene=true"):
        Verification().plan(labels([[3]] * 40), 0)
    assert len(Verification(same_scene=True).plan(labels([[3]] * 40), 0).folds) == 10


def test_official_splits_are_the_default_and_never_mix_with_drawn_ones(labels):
    s = labels([[1, 1]] * 20).samples()
    blocks = [[Pair(s[i], s[i + 1], False), Pair(s[i], s[i + 2], True)] for i in (0, 4, 8)]
    data = labels([[1, 1]] * 20, pairs=OfficialPairs(blocks, [2], "pairs.txt"))
    plan = Verification().plan(data, 0)
    assert plan.splits == "official"
    assert [trials(fold) for fold in plan.folds] == [[(s[8], s[9], False), (s[8], s[10], True)]]
    assert plan.folds[0].training.groups.tolist() == [0, 0, 1, 1]
    assert Verification(splits="drawn").plan(data, 0).splits == "drawn"
    with pytest.raises(InputError, match=r"protocol\.n_folds applies to drawn"):
        Verification(n_folds=3).plan(data, 0)
    with pytest.raises(InputError, match="no official splits"):
        Verification(splits="official").plan(labels([[1, 1]] * 20), 0)


@pytest.mark.slow
def test_lfw_view_2(real_data):
    plan = Verification().plan(LFW(root=str(real_data / "lfw")), 0)
    assert [(len(f.same), len(f.training.pairs), len(set(f.training.groups))) for f in plan.folds] == [
        (600, 5400, 9)
    ] * 10
    assert_fair(plan, 600)


def test_all_ytc_names(ytc_labels):
    plan = Verification().plan(ytc_labels, 0)
    assert [len(fold.same) for fold in plan.folds] == [600] * 10
    assert_fair(plan, 600)
