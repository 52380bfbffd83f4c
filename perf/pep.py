"""The PEP kernels against their peers, on LFW."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from bench import Clip, TrainingSet, map_clips
from bench.datasets.lfw import LFW
from bench.methods.eigen_pep import EigenPep, Gallery
from bench.methods.mtjsr import Mtjsr
from bench.methods.pep.mixture import VARIANCE_FLOOR, Descriptors, Mixture, em_step, initial_mixture
from bench.methods.pep.parts import fit_parts, sample_descriptors
from bench.methods.pep_svm import PepSvm
from bench.parallel import using_threads

from . import vlfeat
from .timing import Race, best_times

EM_STEPS = 5


def lfw_clips(data: Path, count: int | None = None) -> list[Clip]:
    dataset = LFW(str(data / "lfw"))
    return [dataset.clip(sample) for sample in dataset.samples()[::20][:count]]


def sift(data: Path) -> Iterator[Race]:
    if not vlfeat.available():
        print("VLFeat is not installed (Debian: libvlfeat-dev), so dense SIFT has no peer.")
        return
    frames = [next(clip.frames()) for clip in lfw_clips(data, 20)]
    descriptor = replace(EigenPep().recipe().descriptor, kind="sift")
    pyramids = [descriptor.pyramid(frame) for frame in frames]
    filters = [
        vlfeat.DenseSift(image.shape, descriptor.step, descriptor.window // 4) for image in pyramids[0]
    ]
    ours, theirs = len(descriptor.grid(frames[0]).centres), sum(f.count for f in filters)

    def peer() -> None:
        for pyramid in pyramids:
            for process, image in zip(filters, pyramid, strict=True):
                process(image)

    times = best_times(lambda: [len(descriptor.describe(frame)) for frame in frames], peer, per=len(frames))
    remark = "the peer's time is scaled to our number of patches, and leaves out the pyramid"
    yield Race(
        "dense SIFT, 150×150, 3 scales", "VLFeat, flat window", times[0], times[1] * ours / theirs, remark
    )


def frame(data: Path) -> Iterator[Race]:
    clips = lfw_clips(data, 640)
    frames = [next(clip.frames()) for clip in clips[:40]]
    with using_threads(-1):
        mirrored = fit_parts(EigenPep().recipe(), clips[40:], 0)
    plain = replace(mirrored, recipe=replace(mirrored.recipe, mirror=False))
    descriptor = plain.recipe.descriptor
    described = np.hstack([descriptor.describe(frames[0]), descriptor.grid(frames[0]).centres])
    means = np.hstack([plain.appearance, plain.location])
    wide, tall = (
        np.empty((len(means), len(described)), np.float32),
        np.empty((len(described), len(means)), np.float32),
    )
    one, two, *products = best_times(
        lambda: [len(plain.select(frame).patches) for frame in frames],
        lambda: [len(mirrored.select(frame).patches) for frame in frames],
        lambda: [np.matmul(means, described.T, out=wide) for _ in frames],
        lambda: [np.matmul(described, means.T, out=tall) for _ in frames],
        rounds=3,
        per=len(frames),
    )
    shape = f"{len(described):,} descriptors, {len(means):,} parts"
    yield Race("a PEP frame: SIFT and selection", "the bare float32 product", one, min(products), shape)
    yield Race("a PEP frame and its mirror image", "two such products", two, 2 * min(products))

    def encode(threads: int) -> None:
        with using_threads(threads):
            map_clips(mirrored.pool_mean, [[clip] for clip in clips[:256]])

    both, single = best_times(lambda: encode(2), lambda: encode(1), rounds=3, per=256)
    yield Race("reading and encoding a still, two cores", "one core", both, single)


def mixture(data: Path) -> Iterator[Race]:
    recipe = replace(EigenPep().recipe(), em_descriptors=60_000)
    appearance, location = sample_descriptors(recipe, lfw_clips(data, 600), 0)
    start, joined = initial_mixture(appearance, location, recipe.parts, 0), np.hstack([appearance, location])
    found: dict[str, Mixture] = {}

    def ours() -> None:
        found["ours"], descriptors = start, Descriptors(appearance, location)
        for _ in range(EM_STEPS):
            found["ours"] = em_step(found["ours"], descriptors)[0]

    def peer(steps: int) -> None:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = GaussianMixture(
                recipe.parts,
                covariance_type="spherical",
                tol=0,
                reg_covar=VARIANCE_FLOOR,
                max_iter=steps,
                weights_init=start.weights.astype(np.float32),
                means_init=np.hstack([start.appearance, start.location]),
                precisions_init=(1 / start.variances).astype(np.float32),
            ).fit(joined)
        means = fitted.means_.astype(np.float32)
        weights, variances = fitted.weights_.astype(np.float64), fitted.covariances_.astype(np.float64)
        found["peer"] = Mixture(weights, means[:, :-2].copy(), means[:, -2:].copy(), variances)

    # The difference from a one-step fit leaves out the peer's set-up and its closing prediction.
    seconds, short, long = best_times(ours, lambda: peer(1), lambda: peer(EM_STEPS), rounds=2)
    seconds, theirs = seconds / EM_STEPS, (long - short) / (EM_STEPS - 1)
    likelihoods = " against ".join(
        f"{em_step(found[who], Descriptors(appearance, location))[1]:.3f}" for who in ("ours", "peer")
    )
    remark = f"{len(joined):,} descriptors; log likelihood {likelihoods}"
    yield Race("an EM step, 1,024 components", "scikit-learn, float32", seconds, theirs, remark)


def search(data: Path) -> Iterator[Race]:
    dataset = LFW(str(data / "lfw"), view=1, size=72)
    listed, tested = dataset.official_pairs().blocks
    clips = [dataset.clip(sample) for pair in listed[::2] for sample in (pair.first, pair.second)]
    pairs = np.array([(2 * i, 2 * i + 1, pair.same) for i, pair in enumerate(listed[::2])])
    train = TrainingSet(clips, pairs, np.zeros(len(pairs), np.int64), None, 0)
    people = [[dataset.clip(pair.second)] for pair in tested]
    eigen, svm, sparse = (
        EigenPep(parts=200, window=8, em_steps=3, pca_size=500),
        PepSvm(parts=200, window=8, em_steps=3),
        Mtjsr(),
    )
    with using_threads(-1):
        eigen.fit(train)
        svm.fit(train)
        sparse.fit(train)
        short, long, frames = eigen.encode_many(people), svm.encode_many(people), sparse.encode_many(people)
    gallery = Gallery(eigen.model)
    for number, template in enumerate(short):
        gallery.enrol(str(number), template)
    matrix, probe = eigen.model.stack(short), short[0]
    ours, bare = best_times(
        lambda: [len(gallery.scores(probe)) for _ in range(200)],
        lambda: [len(matrix @ probe.vector) for _ in range(200)],
        rounds=10,
        per=200,
    )
    (theirs,) = best_times(lambda: svm.score(long[:1], long), rounds=2)
    work = f"one probe against {len(matrix):,} people, {matrix.shape[1]} dimensions"
    yield Race(work, "our `pep_svm`", ours, theirs, f"200 parts, {len(pairs):,} training pairs")
    (coding,) = best_times(lambda: sparse.score(frames[:50], frames), rounds=2, per=50)
    yield Race(work, "our `mtjsr`", ours, coding, "one frame a template, its cheapest case")
    yield Race(work, "a bare matrix-vector product", ours, bare)
