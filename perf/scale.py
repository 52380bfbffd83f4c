"""Run at the papers' sizes, on generated data, and print time and memory: `python -m perf.scale`."""

import argparse
import resource
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import bench
from bench.datasets.celebrity1000 import Celebrity1000
from bench.datasets.synthetic import Synthetic
from bench.methods.eigen_pep import EigenPep
from bench.methods.vdp import Vdp
from bench.parallel import using_threads
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification

from .timing import best_times

SEQUENCES, PEOPLE, VIDEOS = 159_726, 1000, 8


class Pixels(bench.EmbeddingMethod):
    def embed(self, frames: NDArray[np.uint8]) -> NDArray[np.floating]:
        return frames[..., 0].reshape(len(frames), -1) - 127.5


class Thumbnail(Pixels):
    preprocess, thread_safe = "align", True

    def embed(self, frames: NDArray[np.uint8]) -> NDArray[np.floating]:
        return super().embed(frames[:, ::14, ::7]).astype(np.float32)


def celebrity() -> Iterator[str]:
    """Celebrity-1000's layout and number of sequences, each of one small frame."""
    random = np.random.default_rng(0)
    faces = random.integers(256, size=(PEOPLE, 16, 16))
    detection = "\r\n".join(["image", "1", "", *"0000", "0.9", *"000", "[0 0 16 16]", *"0" * 12, ""]).encode()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "names.txt").write_text("".join(f"{p + 1} Person{p}\n" for p in range(PEOPLE)), "utf-8")
        for number in range(SEQUENCES):
            sequence, person = divmod(number, PEOPLE)
            folder = root / "face_data" / f"{person + 1:04}" / str(sequence % VIDEOS) / str(sequence)
            folder.mkdir(parents=True)
            picture = (0.2 * faces[person] + 0.8 * random.integers(256, size=(16, 16))).astype(np.uint8)
            cv2.imwrite(str(folder / "0_ori.jpg"), picture)
            (folder / "0.jpg.txt").write_bytes(detection)
        dataset, protocol = Celebrity1000(str(root), size=16), Identification(gallery_share=0.5, draws=1)
        result = bench.evaluate(Pixels(mirror=False), dataset, protocol, folder=root / "run")
        probes, people = bench.load_result(root / "run").scores[0].scores.shape
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    yield f"{len(dataset.samples()):,} sequences; {probes:,} probes × {people:,} people, scored and saved"
    yield f"{result.timings['total']:.0f} s, peak {peak:.2f} GB, rank 1 {result.metrics['rank_1']:.1%}"


def vdp() -> Iterator[str]:
    """The VDP paper's match of 7,745 frames against 8,224."""
    dataset, method = Synthetic(people=47, clips=2, scenes=1, frames=175, margin=1.0), Vdp()
    clips = [dataset.clip(sample) for sample in dataset.samples()]
    probes, gallery = (
        [t for c in clips[side::2] for t in method.encode_frames(c).templates] for side in (0, 1)
    )
    method.score(probes[:1], gallery[:1])
    start = time.perf_counter()
    rows, columns = method.score(probes[:7745], gallery[:8224]).shape
    yield f"{rows:,} × {columns:,} frames matched in {time.perf_counter() - start:.1f} s"


def growth() -> Iterator[str]:
    """Eigen-PEP's encoding, with ten times the clips and ten times the frames."""
    dataset, method = Synthetic(people=10, clips=4, frames=10), EigenPep(em_steps=3)
    clips = [dataset.clip(sample) for sample in dataset.samples()]
    method.fit(
        bench.TrainingSet(clips, np.empty((0, 3), np.int64), np.empty(0, np.int64), np.arange(40) // 4, 0)
    )
    frames = list(clips[0].frames())
    for count, length in ((256, 1), (2560, 1), (8, 100), (8, 1000)):
        sets = [[bench.Clip.from_frames((frames * 100)[:length])]] * count
        tracemalloc.start()
        method.encode_many(sets)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        (seconds,) = best_times(lambda sets=sets: method.encode_many(sets), rounds=1)  # type: ignore[misc]
        yield f"{count:,} clips of {length:,} frames: {seconds:.2f} s, {peak:.0f} MB"


def embedding() -> Iterator[str]:
    """A run of an embedding method on aligned crops, with ten times the clips and ten times the frames."""
    for people, frames in ((100, 1), (1000, 1), (4, 100), (4, 1000)):
        dataset = Synthetic(people=people, clips=2, scenes=2, frames=frames)
        tracemalloc.start()
        bench.evaluate(Thumbnail(), dataset, Verification(n_folds=2))
        yield f"{2 * people:,} clips of {frames:,} frames: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        tracemalloc.stop()


def main() -> None:
    # Celebrity-1000 goes first, since the peak memory is that of the whole process.
    runs = {run.__name__: run for run in (celebrity, vdp, growth, embedding)}
    parser = argparse.ArgumentParser("python -m perf.scale", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    chosen = parser.parse_args().only
    with using_threads(-1):
        for run in (run for name, run in runs.items() if name in chosen):
            print(run.__doc__, *(f"  {line}" for line in run()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
