import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow
PLUGINS = '''
import numpy as np

from bench import Aggregator, Clip, Crop, EmbeddingMethod, MediaDataset, Sample, register
from bench.contracts.clip import MemorySource


@register("pixels")
class Pixels(EmbeddingMethod):
    def __init__(self, mirror: bool = True, euclidean: bool = False):
        super().__init__(mirror)
        self.euclidean = euclidean

    def embed(self, frames):
        return frames[:, :2, :3].reshape(len(frames), -1) / 7


@register("own_score")
class OwnScore(Pixels):
    def score(self, probes, references):
        return super().score(probes, references) ** 3


@register("late")
class Late(Aggregator):
    needs = ("numbers",)

    def pool(self, features):
        return (1 + features.numbers) @ features.scaled.mean(axis=1)


class Mixed(MemorySource):
    def details(self, numbers):
        return 1 / (1 + np.array(numbers)), np.array(numbers) // 4


@register("reels")
class Reels(MediaDataset):
    """Clips of two media each. Some frames are blank, and so is one whole clip."""

    crop = Crop(None, 32, 32)

    def __init__(self, frame_policy: str = "auto", salt: int = 0, first: int = 0):
        super().__init__(frame_policy)
        self.salt, self.people = salt, range(first, first + 12)

    def samples(self):
        return [Sample(f"p{person}/{n}", f"p{person}", str(n)) for person in self.people for n in range(4)]

    def origin(self, sample):
        return sample.id

    def media(self, sample):
        person, n = map(int, sample.id[1:].split("/"))
        face = np.random.default_rng(person).integers(120, size=(32, 32, 3))
        noise = np.random.default_rng([person, n, self.salt]).integers(120, size=(7, 32, 32, 3))
        frames = (face + noise).astype(np.uint8)
        frames[2] *= n != 1
        frames *= sample.id != "p3/2"
        return Clip(Mixed(dict(enumerate(frames))), range(7))
'''
PAIRS = "protocol.n_folds=3"


@pytest.fixture
def space(workspace):
    Path("plugins/reels.py").write_text(PLUGINS)

    def run(keys):
        outcome = workspace.vfbench("dataset=reels", "method=pixels", *keys.split(), "tracking.enabled=false")
        assert outcome.code == 0, outcome.err

    workspace.run = run
    return workspace


@pytest.mark.parametrize(
    "keys",
    [
        f"{PAIRS} aggregate=quality seed=3",
        f"{PAIRS} method.euclidean=true dataset.frame_policy=best:3 quality=sharpness",
        "protocol=identification protocol.draws=2 aggregate=max probe.frames=2 dataset.frame_policy=spread:3",
        f"{PAIRS} aggregate=late dataset.frame_policy=spread:2",
        "protocol=watchlist protocol.draws=2 dataset@distractors=reels distractors.first=20",
        "protocol=frame_identification protocol.draws=1 method.mirror=false dataset.frame_policy=first:4",
    ],
)
def test_the_printed_command_gives_the_same_scores(space, keys):
    space.run(keys)
    outcome = space.vfbench("export-features", "last", "--out", "my vectors, 1.npz")
    assert outcome.code == 0, outcome.err
    command = shlex.split(outcome.out.splitlines()[-1])
    assert space.vfbench(*command[1:], "tracking.enabled=false").code == 0
    first, second = space.results()
    assert second.method == "features"
    assert first.faceless == second.faceless == ["p3/2"]
    for metric in (first.main_metric, "frames_without_face"):
        assert first.metrics[metric] == second.metrics[metric]
    for ours, theirs in zip(first.scores, second.scores, strict=True):
        np.testing.assert_array_equal(ours.scores, theirs.scores)


@pytest.mark.parametrize(
    ("keys", "changes", "cause"),
    [
        ("method=own_score", [], "compares its templates in its own way"),
        ("method=toy", [], "does not make one vector for each frame"),
        (
            "aggregate=weighted quality=sharpness",
            [],
            "aggregate=weighted reads each frame's quality=sharpness",
        ),
        ("probe.blur=1", [], "degraded"),
    ],
)
def test_a_file_that_would_give_other_scores_is_not_written(space, keys, changes, cause):
    space.run(f"{PAIRS} {keys}")
    outcome = space.vfbench("export-features", "last", *changes, "--out", "out/f.npz")
    assert outcome.code == 1
    assert cause in outcome.err
    assert not list(Path("out").iterdir())


def test_a_network_that_has_changed_unseen_is_caught_by_its_scores(space, monkeypatch):
    space.run(f"{PAIRS} cache=false")
    pixels = sys.modules["bench.plugins.reels"].Pixels
    monkeypatch.setattr(pixels, "embed", lambda self, frames: frames[:, 5, :4].reshape(len(frames), -1) / 7)
    outcome = space.vfbench("export-features", "last", "cache=false")
    assert (outcome.code, "scores differ" in outcome.err) == (1, True), outcome.err
    assert not list(Path("results").rglob("features.npz"))
