from collections import deque
from itertools import combinations

import numpy as np
import pytest

from bench import EmbeddingMethod, Sample, evaluate, load_result, result_files
from bench.contracts.scores import FoldScores
from bench.protocols.all_pairs import AllPairs
from bench.protocols.verification import Verification
from bench.tasks import matching, verification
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
    for ours, theirs in zip(evaluate(method, data, Verification()).scores, short.scores, strict=True):
        np.testing.assert_array_equal(ours.scores, theirs.scores)


@pytest.mark.slow
@pytest.mark.parametrize("euclidean", [False, True])
def test_listed_scores_are_cells_of_the_whole_matrix(euclidean):
    from bench.tasks.listed_scores import listed_scores

    random, method = np.random.default_rng(0), Flat()
    method.euclidean = euclidean
    for height, width, length, pairs in (
        (1, 1, 1, 1),
        (7, 64, 5, 2000),
        (40, 1100, 67, 20_000),
        (9, 600, 32, 5),
    ):
        first, second = (random.standard_normal((count, length), np.float32) for count in (height, width))
        second[-1], first[height // 2] = second[0], np.nan
        rows, columns = (random.integers(count, size=pairs, dtype=np.int32) for count in (height, width))
        found = listed_scores(first, second, rows, columns, euclidean)
        np.testing.assert_array_equal(found, method.score(first, second)[rows, columns])


def test_curves_are_the_same_whether_or_not_the_metrics_came_first(monkeypatch):
    monkeypatch.setattr(verification, "_LARGE_FOLD", 0)
    monkeypatch.setattr(verification, "_outlines", deque(maxlen=2))
    random, task = np.random.default_rng(0), task_named("verification")
    scores, main = random.random(5000), task.metric("tar_at_far_0.01")
    one, other = (Outcome(FoldScores(0, [], [], [], [], scores, random.random(5000) < 0.1)) for _ in range(2))
    expected = [task.reduce(outcome, main) for outcome in (one, other)]
    task.measure(one)
    for outcome, fresh in zip((one, other), expected, strict=True):
        found = task.reduce(outcome, main)
        np.testing.assert_array_equal(found.roc, fresh.roc)
        assert (found.impostors, found.cuts.scores) == (fresh.impostors, fresh.cuts.scores)
