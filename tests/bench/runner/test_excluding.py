import pytest

from bench import InputError, evaluate
from bench.protocols.verification import Verification


@pytest.mark.slow
def test_an_excluded_sample_is_in_no_trial_and_no_training_set(toy, protocol, tmp_path):
    (file := tmp_path / "bad.csv").write_text('\nid;why\np3/1;a bystander\n"P7/0"\n')
    data = toy.People()
    whole = evaluate(toy.Weighted(), data, protocol)
    data.lose_face("p3/1", "p7/0")
    result = evaluate(toy.Weighted(), data, protocol, exclude=file)
    assert (result.faceless, result.conditions.data["excluded"]) == ([], "2")
    assert "Columns of bad.csv that were not read (1): why." in result.notes
    assert result.conditions.trials != whole.conditions.trials


def test_a_list_keeps_its_other_pairs_and_is_no_longer_official(toy, tmp_path):
    (file := tmp_path / "bad.txt").write_text("p0/1\n")
    whole, result = (
        evaluate(toy.Pixels(), toy.People(listed=4), Verification(), exclude=f) for f in (None, file)
    )
    before, after = (
        list(zip(r.scores[0].probe_ids, r.scores[0].reference_ids, strict=True)) for r in (whole, result)
    )
    assert after == [pair for pair in before if "p0/1" not in pair] != before
    assert result.conditions.splits == "listed"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p0/7\np1/1\n", "line 1: 1 of the 2 .* missing from the data set: p0/7"),
        ("p1/1\nAnn\nBob\n", "line 2: 2 of the 3 .*: Ann, Bob"),
        ("Ann\np1/1\n", "line 1: 1 of the 2 .*: Ann"),
        ("p1/1,p2/1\n", "line 1: .* a column id"),
        ("probe,reference\np1/1,p2/1\n", "line 1: .* a column id"),
        ("1\n", "line 1: 1 fits .* samples"),
        ("p1/1\np99/p2/1\n", "line 2: 1 of the 2"),
        ("id\n", "no sample"),
    ],
)
def test_an_unknown_sample_is_refused(text, message, toy, tmp_path):
    (file := tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(toy.Pixels(), toy.People(), Verification(), exclude=file)
