"""More genuine pairs, in which one face looks like a frame of video: badly placed, small and compressed."""

from dataclasses import replace

import cv2
import numpy as np

from bench import Clip, Frame, TrainingSet, map_clips

ROLL, SCALE, SHIFT = 7.0, 0.07, 0.027
"""Deviations: in degrees, of the scale's logarithm, and as a share of the crop's side."""
SIZES = (0.25, 0.7)
"""The range of the size at which a copy is compressed, as a share of the crop's."""
QUALITIES = (20, 70)
"""The range of its JPEG quality."""


def with_degraded_pairs(train: TrainingSet, count: int) -> TrainingSet:
    """Repeat `count` genuine pairs, with a degraded frame in place of their first clip.

    The new clips and pairs come after the others, and keep their person and their group.
    """
    random, genuine = np.random.default_rng(train.seed), np.flatnonzero(train.pairs[:, 2])
    drawn = random.permutation(genuine)[:count]
    pairs, originals = train.pairs[drawn], train.pairs[drawn, 0]
    tasks = [(train.clips[i], int(random.integers(2**63))) for i in originals]
    pairs[:, 0] = len(train.clips) + np.arange(len(pairs))
    return replace(
        train,
        clips=[*train.clips, *map_clips(_degraded_still, tasks)],
        pairs=np.vstack([train.pairs, pairs]),
        groups=np.append(train.groups, train.groups[drawn]),
        identities=None
        if train.identities is None
        else np.append(train.identities, train.identities[originals]),
    )


def _degraded_still(task: tuple[Clip, int]) -> Clip:
    clip, seed = task
    random = np.random.default_rng(seed)
    (frame,) = clip.select([int(random.integers(len(clip)))]).frames()
    return Clip.from_frames([degraded(frame, random)])


def degraded(frame: Frame, random: np.random.Generator) -> Frame:
    height, width = frame.shape[:2]
    centre = ((width - 1) / 2, (height - 1) / 2)
    matrix = cv2.getRotationMatrix2D(centre, random.normal(0, ROLL), np.exp(random.normal(0, SCALE)))
    matrix[:, 2] = matrix[:, 2] + random.normal(0, SHIFT, 2) * (width, height)
    moved = cv2.warpAffine(frame[:, :, ::-1], matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    size = random.uniform(*SIZES)
    small = cv2.resize(moved, None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(*QUALITIES))])
    return np.asarray(cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)), (width, height)))
