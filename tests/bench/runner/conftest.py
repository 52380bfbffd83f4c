from types import SimpleNamespace

import numpy as np
import pytest

from bench import Clip, Crop, Dataset, EmbeddingMethod, Method, OfficialPairs, Pair, Sample
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist


class People(Dataset):
    """Each person is a 4×4 pattern, and each clip a noisy copy. Tests may edit `clips` and `blocks`."""

    crop = Crop(1.0, 4, 4)

    def __init__(self, names=24, each=3, frames=3, noise=25, seed=0, listed=0):
        rng = np.random.default_rng(seed)
        self.clips = {}
        for name in [f"p{i}" for i in range(names)] if isinstance(names, int) else names:
            face = rng.normal(128, 30, (4, 4, 3))
            for i in range(each):
                pixels = face + rng.normal(0, noise, face.shape) + rng.normal(0, 5, (frames, *face.shape))
                self.clips[Sample(f"{name}/{i}", name, str(i))] = Clip.from_frames(
                    pixels.clip(0, 255).astype(np.uint8)
                )
        # As in published lists, genuine pairs come first.
        s = np.array(list(self.clips)).reshape(listed or 1, -1, each)
        self.blocks = [
            [Pair(a, b, True) for a, b in zip(block.flat, np.roll(block, 1, 1).flat, strict=True)]
            + [Pair(a, b, False) for a, b in zip(block.flat, np.roll(block, 1, 0).flat, strict=True)]
            for block in s[:listed]
        ]

    def samples(self):
        return list(self.clips)

    def clip(self, sample):
        return self.clips[sample]

    def official_pairs(self):
        return OfficialPairs(self.blocks, range(len(self.blocks)), "pairs.txt") if self.blocks else None

    def lose_face(self, *ids):
        self.clips |= {sample: None for sample in self.clips if sample.id in ids}


class Pixels(Method):
    """Learns nothing."""

    thread_safe = True

    def encode(self, clips):
        return np.mean([frame.ravel() for clip in clips for frame in clip.frames()], axis=0)

    def score(self, probes, references):
        return -np.square(np.array(probes)[:, None] - np.array(references)).sum(axis=2)


class Weighted(Pixels):
    """Learns from pixels, labels and the seed, and shows what it learnt."""

    supervision = "pairs"

    def fit(self, train):
        assert not hasattr(self, "weights"), "each fit must get a fresh copy"
        vectors = np.array([Pixels.encode(self, [clip]) for clip in train.clips])
        first, second, _ = train.pairs[train.pairs[:, 2] == 1].T
        spread = np.abs(vectors[first] - vectors[second]).sum(axis=0) / max(1, len(first))
        self.weights = np.random.default_rng(train.seed).uniform(0.9, 1.1, 48) / (
            spread + vectors.std(axis=0)
        )

    def encode(self, clips):
        return super().encode(clips) * self.weights


class NeedsNames(Pixels):
    """Checks that the identities it gets agree with the pairs' labels."""

    supervision = "identities"

    def fit(self, train):
        first, second, same = train.pairs.T
        np.testing.assert_array_equal(train.identities[first] == train.identities[second], same)


class Network(EmbeddingMethod):
    def embed(self, frames):
        return frames.reshape(len(frames), -1) - 128.0


@pytest.fixture(scope="session")
def toy():
    return SimpleNamespace(
        People=People, Pixels=Pixels, Weighted=Weighted, NeedsNames=NeedsNames, Network=Network
    )


@pytest.fixture(
    params=[
        Verification(n_folds=4),
        Verification(n_folds=4, restricted=False),
        Identification(draws=2),
        IdentificationUnseen(draws=2),
        Watchlist(draws=2),
        FrameIdentification(draws=2),
    ],
    ids=["verification", "unrestricted", "identification", "unseen", "watchlist", "frames"],
)
def protocol(request):
    return request.param
