import numpy as np
import pytest

from bench import TrainingSet
from bench.datasets.synthetic import Synthetic


@pytest.fixture(scope="session")
def people():
    """Twelve drawn people, with four clips of three 32 px frames each."""
    dataset = Synthetic(people=12, clips=4, frames=3, size=32)
    clips = {}
    for sample in dataset.samples():
        clips.setdefault(sample.person, []).append(dataset.clip(sample))
    return list(clips.values())


@pytest.fixture(scope="session")
def training(people):
    """The first nine people in three groups, with pair labels only."""
    pairs, groups = [], []
    for person in range(9):
        other = person // 3 * 3 + (person + 1) % 3
        for i in range(4):
            pairs += [(4 * person + i, 4 * person + (i + 1) % 4, 1), (4 * person + i, 4 * other + i, 0)]
            groups += [person // 3] * 2
    return TrainingSet([c for clips in people[:9] for c in clips], np.array(pairs), np.array(groups), None, 0)


@pytest.fixture(scope="session")
def small():
    """PEP settings that fit in a moment."""
    return {"parts": 24, "window": 8, "em_steps": 3, "em_descriptors": 3000}
