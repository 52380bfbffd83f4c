"""Fisher encoding against VLFeat's, on LFW."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.methods.common.arrays import Doubles, Floats
from bench.methods.fisher.encoder import fit_encoder
from bench.methods.fisher_vector import FisherVector
from bench.parallel import using_threads

from . import vlfeat
from .pep import lfw_clips
from .timing import Race, best_times


def encoding(data: Path) -> Iterator[Race]:
    if not vlfeat.available():
        print("VLFeat is not installed (Debian: libvlfeat-dev), so Fisher encoding has no peer.")
        return
    clips = lfw_clips(data)
    with using_threads(-1):
        encoder = fit_encoder(FisherVector().recipe(), clips[10:], 0)
    mixture, faces = (
        encoder.mixture,
        [np.vstack(list(encoder.descriptors(next(c.frames())))) for c in clips[:10]],
    )
    peer = vlfeat.Fisher(mixture.weights, mixture.means, mixture.variances)

    def ours(descriptors: Floats) -> Doubles:
        return mixture.gradients(mixture.statistics(descriptors))

    times = best_times(
        lambda: list(map(ours, faces)), lambda: list(map(peer, faces)), rounds=3, per=len(faces)
    )
    apart = max(np.linalg.norm(ours(face) - peer(face)) / np.linalg.norm(peer(face)) for face in faces)
    work = f"a Fisher vector of {len(faces[0]):,} descriptors, {len(mixture.weights)} components"
    yield Race(work, "VLFeat", times[0], times[1], f"the vectors differ by {apart:.1e} of their length")
