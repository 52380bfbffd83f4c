import numpy as np
import pytest

from bench.metrics.statistics import compare, holm, interval, jackknife


def one_trial_each(values):
    values, who = np.array(values, float), np.arange(len(values))
    return jackknife(np.full(len(who), 1 / len(who)), values, who, who, len(who))


def test_independent_trials_give_the_usual_standard_error():
    values = np.random.default_rng(0).random(50) < 0.7
    assert one_trial_each(values).error == pytest.approx(values.std(ddof=1) / 49**0.5)


def test_a_perfect_rate_still_has_an_interval():
    low, high = interval(one_trial_each([1] * 30))
    assert 0.85 < low < 0.9
    assert high == pytest.approx(1)


def test_equal_outcomes_are_no_difference_and_no_proof_of_equality():
    run = one_trial_each([1, 0, 1] * 10)
    gap = compare(run, run)
    assert (gap.value, gap.p) == (0, 1)
    assert gap.low < -0.05 < 0.05 < gap.high


def test_a_clean_sweep_is_worth_a_sign_test():
    assert compare(one_trial_each([1] * 11), one_trial_each([0] * 11)).p == 2**-10


def test_nine_people_get_no_interval_and_no_test():
    nine, ten = one_trial_each([1, 0, 1] * 3), one_trial_each([1, 0] * 5)
    assert (interval(nine), compare(nine, nine)) == (None, None)
    assert None not in (interval(ten), compare(ten, ten))


def test_a_difference_excludes_zero_just_when_its_test_says_so():
    rng = np.random.default_rng(0)
    for _ in range(200):
        gap = compare(*(one_trial_each(rng.random(30) < rate) for rate in (0.95, 0.75)))
        assert (gap.p < 0.05) == (not gap.low <= 0 <= gap.high)


def test_four_lucky_people_are_no_finding_but_twelve_are():
    best = one_trial_each([1] * 60)
    assert compare(best, one_trial_each([0] * 4 + [1] * 56)).p > 0.05
    assert compare(best, one_trial_each([0] * 12 + [1] * 48)).p < 0.01


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9], 5) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7], 2) == [1, 1]
    assert holm([0.002, 0.001], 100) == pytest.approx([0.198, 0.1])
