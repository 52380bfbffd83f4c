from dataclasses import replace

import cv2
import numpy as np

from bench.methods.plus.degrading import degraded, with_degraded_pairs


def test_a_copy_stands_in_a_genuine_pair_of_its_own_person_and_group(training, monkeypatch):
    monkeypatch.setattr("bench.methods.plus.degrading.degraded", lambda frame, random: frame)
    training = replace(training, identities=np.arange(36) // 4)
    more = with_degraded_pairs(training, 20)
    np.testing.assert_array_equal(more.pairs[:72], training.pairs)
    assert more.pairs[72:, 0].tolist() == list(range(36, 56))
    for (copy, other, same), group in zip(more.pairs[72:], more.groups[72:], strict=True):
        (frame,) = more.clips[copy].frames()
        (original,) = [
            i for i, clip in enumerate(training.clips) if any((frame == f).all() for f in clip.frames())
        ]
        assert [original, other, 1] in training.pairs.tolist()
        assert (same, group, more.identities[copy]) == (1, original // 12, original // 4)


def test_a_degraded_frame_keeps_its_shape_and_colour_and_loses_its_detail():
    random = np.random.default_rng(0)
    frame = (random.integers(100, size=(80, 64, 1)) + np.array([150, 70, 0])).astype(np.uint8)
    copy = degraded(frame, random)
    assert (copy.shape, copy.dtype) == (frame.shape, frame.dtype)
    np.testing.assert_allclose(copy.mean(axis=(0, 1)), frame.mean(axis=(0, 1)), atol=6)
    assert cv2.Laplacian(copy, cv2.CV_32F).std() < cv2.Laplacian(frame, cv2.CV_32F).std() / 3
