"""Whole cold SFace commands against the OpenCV loop: `python -m perf.networks`."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from bench import load_result
from bench.detectors.yunet_network import MODEL as YUNET
from bench.methods.networks.onnx_file import read_model
from bench.methods.sface import MODEL as SFACE

from . import footage
from .commands import VFBENCH, Cost, cost_of

SFACE_KEYS = "method=sface", "method.mirror=false"
PEER = "the OpenCV loop"


def expanded(path: Path, out: Path) -> Path:
    """The model with its quantised weights as plain floats, which OpenCV needs."""
    model = read_model(path)
    graph, constants = model.graph, {weight.name for weight in model.graph.initializer}
    folded, kept = [], []
    for node in graph.node:
        if constants.issuperset(node.input):
            folded.append(node)
            constants.update(node.output)
        else:
            kept.append(node)
    names = sorted({name for node in kept for name in node.input} & constants)
    outputs = [onnx.ValueInfoProto(name=name) for name in names]
    values = ReferenceEvaluator(
        onnx.helper.make_graph(folded, "weights", [], outputs, graph.initializer), opsets={"": 21}
    ).run(None, {})
    weights = [onnx.numpy_helper.from_array(np.asarray(v), n) for v, n in zip(values, names, strict=True)]
    graph.CopyFrom(onnx.helper.make_graph(kept, "expanded", graph.input, graph.output, weights))
    onnx.save(model, out)
    return out


def loop(folder: Path, files: Sequence[Path], faces: str = "largest") -> Cost:
    models = YUNET.path(), expanded(SFACE.path(), folder / "sface.onnx")
    script = Path(__file__).with_name("opencv_loop.py")
    return cost_of(folder, *map(str, (script, *models, faces, *files)))


def cold(*keys: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        return cost_of(Path(scratch), *VFBENCH, *SFACE_KEYS, *keys)


def race(runners: Mapping[str, Callable[[], Cost]], rounds: int, by: str = "processor") -> None:
    """They take turns, and each one's best round counts. The ratios are to the first."""
    costs: dict[str, list[Cost]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            costs[name].append(run())
    times = {name: [getattr(cost, by) for cost in own] for name, own in costs.items()}
    first = min(next(iter(times.values())))
    for name, own in times.items():
        best, every = costs[name][own.index(min(own))], ", ".join(f"{seconds:.1f}" for seconds in own)
        print(f"  {name}: {best}: {first / min(own):.2f}× (rounds: {every})", flush=True)


def race_loop(folder: Path, files: Sequence[Path], rounds: int, *settings: str) -> None:
    keys = "dataset=folder", f"dataset.root={folder / 'data'}", "protocol=all_pairs"
    ours = {setting: partial(cold, *keys, setting) for setting in settings}
    race({PEER: partial(loop, folder, files), **ours}, rounds)


def stills(folder: Path, data: Path, rounds: int) -> None:
    files = footage.stills(data, folder / "data", 2000)
    race_loop(folder, files, rounds, "method.precision=float32", "method.precision=bfloat16")


def videos(folder: Path, data: Path, rounds: int) -> None:
    """The settings were chosen on the first six people's."""
    files = footage.videos(data, folder / "data", slice(6, 14))
    settings = "dataset.frame_policy=all", "method.precision=bfloat16", "dataset.frame_policy=spread:8"
    race_loop(folder, files, rounds, *settings)


def videos_1080p(folder: Path, data: Path, rounds: int) -> None:
    files = footage.videos(data, folder / "data", slice(14, 16))
    for file in files:
        footage.in_1080p(file, 150)
    race_loop(folder, files, rounds, "dataset.frame_policy=all", "dataset.frame_policy=spread:8")


def surveillance(folder: Path, data: Path, rounds: int) -> None:
    """All of the uncut YouTube Faces videos. The loop embeds every face."""
    root, keys = data / "ytf-uncut", ["dataset=folder", "protocol=surveillance"]
    keys += [f"dataset.manifest={root / 'manifest.csv'}", f"dataset.annotations={root / 'faces.csv'}"]

    def ours(precision: str) -> Cost:
        scratch = Path(tempfile.mkdtemp(dir=folder))
        cost = cost_of(scratch, *VFBENCH, *SFACE_KEYS, *keys, f"method.precision={precision}")
        result = load_result(next(scratch.glob("results/runs/*")), scores=False)
        print(f"  {precision}: rank 1 {result.metrics['rank_1']:.3f}")
        return cost

    peer = partial(loop, folder, sorted((root / "videos").iterdir()), "every")
    race({PEER: peer, "float32": partial(ours, "float32"), "bfloat16": partial(ours, "bfloat16")}, rounds)


def hour(folder: Path, data: Path, rounds: int) -> None:
    """Six minutes of drawn footage, and an hour."""
    keys = "dataset=synthetic_footage", "protocol=surveillance", "dataset.videos=1"
    race({f"{n} s": partial(cold, *keys, f"dataset.seconds={n}") for n in (360, 3600)}, rounds)


def cores(folder: Path, data: Path, rounds: int) -> None:
    """One long video at two lengths, with three stills to compare it with; and two folders of videos."""
    for count in (300, 3000):
        root = folder / str(count)
        video, *others = footage.videos(data, root, slice(16, 18))
        footage.in_1080p(video, count)
        for other in others:
            footage.as_still(other)
    footage.videos(data, folder / "eight", slice(6, 14))
    footage.videos(data, folder / "all", slice(6, None))
    for name, threads in (("300", [1]), ("3000", [1, 2]), ("eight", [1, 2]), ("all", [1, 2])):
        keys = "dataset=folder", f"dataset.root={folder / name}", "protocol=all_pairs"
        race({f"{name}, n_jobs={n}": partial(cold, *keys, f"n_jobs={n}") for n in threads}, rounds, by="wall")


def main() -> None:
    races = {each.__name__: each for each in (stills, videos, videos_1080p, surveillance, hour, cores)}
    parser = argparse.ArgumentParser("python -m perf.networks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=races, default=races)
    parser.add_argument("--rounds", type=int, default=3, help="how often each side runs")
    options = parser.parse_args()
    if not os.environ.get("VFBENCH_DATA"):
        sys.exit("Set VFBENCH_DATA to a folder with lfw/, ytf-uncut/ and models/")
    data = Path(os.environ["VFBENCH_DATA"]).absolute()
    os.environ["VFBENCH_DATA"] = str(data)
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(name, flush=True)
            races[name](Path(scratch), data, options.rounds)


if __name__ == "__main__":
    main()
