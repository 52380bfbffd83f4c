"""Whole cold SFace commands against the OpenCV loop: `python -m perf.networks`."""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from bench import load_result
from bench.detectors.yunet_network import MODEL as YUNET
from bench.methods.networks.onnx_file import read_model
from bench.methods.sface import MODEL as SFACE

from . import footage
from .commands import VFBENCH, Cost, cost_of, measured

SFACE_KEYS = "method=sface", "method.mirror=false", "dataset=folder"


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
    return measured("the OpenCV loop", folder, *map(str, (script, *models, faces, *files)))


def cold(*keys: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        return cost_of(Path(scratch), *VFBENCH, *SFACE_KEYS, *keys)


def race(folder: Path, files: Sequence[Path], *settings: str) -> None:
    peer = loop(folder, files)
    for setting in settings:
        ours = cold(f"dataset.root={folder / 'data'}", "protocol=all_pairs", setting)
        print(f"  {setting}: {ours}: {peer.processor / ours.processor:.2f}×", flush=True)


def stills(folder: Path, data: Path) -> None:
    race(
        folder,
        footage.stills(data, folder / "data", 2000),
        "method.precision=float32",
        "method.precision=bfloat16",
    )


def videos(folder: Path, data: Path) -> None:
    """The settings were chosen on the first six people's."""
    files = footage.videos(data, folder / "data", slice(6, 14))
    race(
        folder,
        files,
        "dataset.frame_policy=all",
        "method.precision=bfloat16",
        "dataset.frame_policy=spread:8",
    )


def videos_1080p(folder: Path, data: Path) -> None:
    files = footage.videos(data, folder / "data", slice(14, 16))
    for file in files:
        footage.in_1080p(file, 150)
    race(folder, files, "dataset.frame_policy=all", "dataset.frame_policy=spread:8")


def surveillance(folder: Path, data: Path) -> None:
    """All of the uncut YouTube Faces videos. The loop embeds every face."""
    root, keys = data / "ytf-uncut", ["protocol=surveillance"]
    keys += [f"dataset.manifest={root / 'manifest.csv'}", f"dataset.annotations={root / 'faces.csv'}"]
    peer = loop(folder, sorted((root / "videos").iterdir()), "every")
    for precision in ("float32", "bfloat16"):
        (folder / precision).mkdir()
        ours = cost_of(folder / precision, *VFBENCH, *SFACE_KEYS, *keys, f"method.precision={precision}")
        rank_1 = load_result(next((folder / precision).glob("results/runs/*")), scores=False).metrics[
            "rank_1"
        ]
        print(
            f"  {precision}: {ours}: {peer.processor / ours.processor:.2f}×, rank 1 {rank_1:.3f}", flush=True
        )


def hour(folder: Path, data: Path) -> None:
    """Six minutes of drawn footage, and an hour."""
    keys = "dataset=synthetic_footage", "protocol=surveillance", "dataset.videos=1"
    for seconds in (360, 3600):
        (folder / str(seconds)).mkdir()
        measured(
            f"{seconds} s",
            folder / str(seconds),
            *VFBENCH,
            *SFACE_KEYS[:2],
            *keys,
            f"dataset.seconds={seconds}",
        )


def cores(folder: Path, data: Path) -> None:
    """One long video at two lengths, with three stills to compare it with; and a folder of videos."""
    for count in (300, 3000):
        root = folder / str(count)
        video, *others = footage.videos(data, root, slice(16, 18))
        footage.in_1080p(video, count)
        for other in others:
            footage.as_still(other)
    footage.videos(data, folder / "many", slice(6, 14))
    for name, threads in (("300", [1]), ("3000", [1, 2]), ("many", [1, 2])):
        costs = [cold(f"dataset.root={folder / name}", "protocol=all_pairs", f"n_jobs={n}") for n in threads]
        for n_jobs, cost in zip(threads, costs, strict=True):
            print(f"  {name}, n_jobs={n_jobs}: {cost}: {costs[0].wall / cost.wall:.2f}×", flush=True)


def main() -> None:
    races = {each.__name__: each for each in (stills, videos, videos_1080p, surveillance, hour, cores)}
    parser = argparse.ArgumentParser("python -m perf.networks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=races, default=races)
    options = parser.parse_args()
    if not os.environ.get("VFBENCH_DATA"):
        sys.exit("Set VFBENCH_DATA to a folder with lfw/, ytf-uncut/ and models/")
    data = Path(os.environ["VFBENCH_DATA"]).absolute()
    os.environ["VFBENCH_DATA"] = str(data)
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(name, flush=True)
            races[name](Path(scratch), data)


if __name__ == "__main__":
    main()
