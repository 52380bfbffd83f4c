from itertools import combinations

import numpy as np
import pytest

from bench import EmbeddingMethod, Sample, evaluate, load_result, result_files
from bench.protocols.all_pairs import AllPairs
from bench.protocols.verification import Verification
from bench.tasks import matching
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named


class Flat(EmbeddingMethod):
    def embed(self, frames):
        return frames.reshape(len(frames), -1) - 128.0


class Lopsided(Flat):
    def score(self, probes, references):
        return super().score(probes, references) + np.array(probes)[:, :1]


def by_pair(fold):
    return dict(zip(zip(fold.probe_ids, fold.reference_ids, strict=True), fold.scores, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("same_scene", [False, True])
def test_all_pairs_are_those_of_a_double_loop(same_scene, toy, monkeypatch, tmp_path):
    monkeypatch.setattr(matching, "_BLOCK_TRIALS", 200)
    monkeypatch.setattr(result_files, "MAX_CSV_TRIALS", 10)
    data, method = toy.People(12, each=4), toy.Pixels()
    data.clips = {Sample(s.id, s.person, str(int(s.scene) // 2)): clip for s, clip in data.clips.items()}
    data.lose_face("p3/1")
    result = evaluate(method, data, AllPairs(same_scene=same_scene), folder=tmp_path)
    expected = {}
    for a, b in combinations(sorted(data.clips, key=lambda s: (s.person, s.id)), 2):
        if same_scene or (a.person, a.scene) != (b.person, b.scene):
            sides = [[method.encode([clip])] for s in (a, b) if (clip := data.clips[s])]
            expected[a.id, b.id] = method.score(*sides).item() if len(sides) == 2 else np.nan
    (saved,) = load_result(tmp_path).scores
    assert by_pair(saved) == pytest.approx(expected, nan_ok=True)
    assert saved.labels.tolist() == [a.split("/")[0] == b.split("/")[0] for a, b in by_pair(saved)]
    assert task_named("verification").measure(Outcome(saved)).items() <= result.metrics.items()
    assert (result.main_metric, result.conditions.same_scene) == ("tar_at_far_0.001", same_scene)


def test_a_learner_needs_people_of_its_own(toy):
    assert "training_people" in evaluate(toy.Weighted(), toy.People(), AllPairs()).reason
    (fold,) = evaluate(toy.Weighted(), toy.People(), AllPairs(training_people=10)).scores
    assert len({*fold.probe_people, *fold.reference_people}) == 14


@pytest.mark.slow
@pytest.mark.parametrize("method", [Flat(), Lopsided()])
def test_a_long_list_gets_the_scores_of_a_short_one(method, toy, monkeypatch):
    data = toy.People(listed=2)
    data.blocks = [block[5:-7] for block in data.blocks]
    data.lose_face("p4/1")
    short = evaluate(method, data, Verification())
    monkeypatch.setattr(matching, "_LONG_LIST", 1)
    monkeypatch.setattr(matching, "_BLOCK_TRIALS", 200)
    for ours, theirs in zip(evaluate(method, data, Verification()).scores, short.scores, strict=True):
        np.testing.assert_array_equal(ours.scores, theirs.scores)
