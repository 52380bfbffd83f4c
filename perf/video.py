"""Selecting parts in video over ten refitted folds, against the bare product."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.cache import using_cache
from bench.datasets.ytf import YTF
from bench.methods.eigen_pep import EigenPep
from bench.methods.pep.parts import Selector, fit_parts
from bench.parallel import using_threads

from .timing import Race, best_times

FOLDS, CLIPS = 10, 8


def video(data: Path) -> Iterator[Race]:
    """With the paper's settings. The time includes reading the frames from their files, and the cache."""
    root = str((data / ("ytf" if (data / "ytf").is_dir() else "ytf-sample")).absolute())
    dataset = YTF(root=root, source="frames", margin=0.7, size=100, frame_policy="first:48")
    recipe = EigenPep(descriptor="sift", window=8).recipe()
    samples = dataset.samples()[:200]
    every, timed = list(map(dataset.clip, samples)), samples[:: len(samples) // CLIPS][:CLIPS]
    clips, folds = list(map(dataset.clip, timed)), np.arange(len(every)) * FOLDS // len(every)
    with using_threads(-1):
        models = [fit_parts(recipe, [every[i] for i in np.flatnonzero(folds != k)], 0) for k in range(FOLDS)]
    selector, frames = Selector(tuple(models)), sum(map(len, clips))

    def together() -> None:
        with tempfile.TemporaryDirectory() as cache, using_cache(Path(cache)):
            for clip in clips:
                selector.kept_sums(clip)
            for model in models:
                for clip in clips:
                    model.pool_mean([clip])

    described = np.ones((len(recipe.descriptor.grid(next(clips[0].frames())).centres), 130), np.float32)
    means, out = (
        np.ones((130, 2 * recipe.parts), np.float32),
        np.empty((len(described), 2 * recipe.parts), np.float32),
    )
    (seconds,) = best_times(together, rounds=3, per=frames)
    (product,) = best_times(partial(np.matmul, described, means, out=out), rounds=50)
    work = "a video frame and its mirror image, for each of ten folds"
    yield Race(work, "the bare float32 product", seconds / FOLDS, product)
