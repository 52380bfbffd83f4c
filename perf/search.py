"""Race the exact search and the index against NumPy's blocked product, on a million drawn vectors.

The distractors lie evenly on the sphere, so an index has no clusters to use. A probe's cosine with its mate
is drawn around 0.6, which leaves many of the exact hits only just ahead of the best distractor.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import Result, load_result
from bench.contracts.aggregator import unit
from bench.parallel import using_threads

from .commands import VFBENCH, Cost, cost_of

Floats = NDArray[np.float32]
PEER_BLOCKS = (1024, 4096)
"""The peer gets the faster of these numbers of gallery vectors to a product."""


def draw(folder: Path, people: int, distractors: int, width: int) -> tuple[Floats, Floats]:
    """Write the features of two photos a person, and the distractors. Return the probes and the gallery."""
    rng = np.random.default_rng(0)
    gallery = rng.standard_normal((people + distractors, width), np.float32)
    gallery /= np.linalg.norm(gallery, axis=1, keepdims=True)
    mates, cosines = gallery[:people], rng.normal(0.6, 0.13, (people, 1)).clip(0, 0.9)
    noise = rng.normal(size=mates.shape)
    noise = unit(noise - np.vecdot(noise, mates)[:, None] * mates)
    probes = (cosines * mates + np.sqrt(1 - cosines**2) * noise).astype(np.float32)
    paths = [f"p{person}/{role}.jpg" for role in ("gallery", "probe") for person in range(people)]
    rows = [f"{path},{path.partition('/')[0]},{Path(path).stem}\n" for path in paths]
    (folder / "manifest.csv").write_text("".join(["path,person,role\n", *rows]), "utf-8")
    np.savez(folder / "features.npz", paths=paths, features=np.concatenate([mates, probes]))
    np.save(folder / "distractors.npy", gallery[people:])
    return probes, gallery


def blocked_product(probes: Floats, gallery: Floats, block: int) -> tuple[float, float]:
    """The peer's seconds, and its rank 1. It finds the best match alone, and no rank below that."""
    start, everyone = time.perf_counter(), np.arange(len(probes))
    best, places = np.full(len(probes), -np.inf, np.float32), np.zeros(len(probes), np.intp)
    for first in range(0, len(gallery), block):
        scores = probes @ gallery[first : first + block].T
        columns = scores.argmax(axis=1)
        tops = scores[everyone, columns]
        places, best = np.where(tops > best, first + columns, places), np.maximum(tops, best)
    return time.perf_counter() - start, float(np.mean(places == everyone))


def command(folder: Path, index: str, *settings: str) -> tuple[Result, Cost]:
    keys = "method=features method.path=features.npz method.distractors=distractors.npy dataset=folder"
    keys += " dataset.manifest=manifest.csv protocol=identification n_jobs=1"
    cost = cost_of(folder, *VFBENCH, *keys.split(), f"index={index}", f"results_dir={index}", *settings)
    return load_result(next((folder / index / "runs").iterdir())), cost


def main() -> None:
    parser = argparse.ArgumentParser("python -m perf.search", description=__doc__)
    parser.add_argument("--probes", type=int, default=2000)
    parser.add_argument("--distractors", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("settings", nargs="*", help="for the index, such as index.searched=200")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, using_threads(1):
        probes, gallery = draw(folder := Path(name), options.probes, options.distractors, options.width)
        peer, rank_1 = min(blocked_product(probes, gallery, block) for block in PEER_BLOCKS)
        print(
            f"{len(probes):,} probes, {options.distractors:,} distractors, {options.width} numbers, one core"
        )
        print(f"NumPy's blocked product: {peer:.2f} s, rank 1 {rank_1:.2%}", flush=True)
        for index, settings in (("exact", []), ("ivf", options.settings)):
            result, cost = command(folder, index, *settings)
            seconds, found = result.timings["score"], result.metrics["rank_1"]
            print(f"index={index}: {seconds:.2f} s, {peer / seconds:.1f}× the peer, rank 1 {found:.2%}")
            if index == "ivf":
                print(f"  {result.notes[-1]}")
            elif abs(found - rank_1) > 1.5 / len(probes):  # The peer's rounding may move one.
                parser.exit(1, "The exact search and the peer disagree.\n")
            print(f"  The whole command: {cost}", flush=True)


if __name__ == "__main__":
    main()
