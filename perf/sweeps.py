"""Race light cells against release 0.2.0: one, and a sweep of 12, with MLflow, plots and the report.

Each command starts in an empty folder. What is made once for a user is there for both sides: bytecode,
matplotlib's list of fonts and, today, MLflow's empty store.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np

from .commands import VFBENCH, earlier_code, measured, warm_up

RELEASE = "1d63c3c"
PEOPLE, VIDEOS, FRAMES = 100, 4, 5
SWEEP = "-m", "protocol=verification,identification,watchlist", "seed=0,1"


def write_features(folder: Path, numbers: int) -> Path:
    """Drawn vectors, which vary between a person's videos and between a video's frames."""
    rng = np.random.default_rng(0)
    people, videos = rng.normal(size=(PEOPLE, 1, 1, numbers)), rng.normal(size=(PEOPLE, VIDEOS, 1, numbers))
    features = people + 1.6 * videos + rng.normal(size=(PEOPLE, VIDEOS, FRAMES, numbers))
    paths = [f"p{p:03}/v{v}/{f + 1:04}.jpg" for p, v, f in np.ndindex(PEOPLE, VIDEOS, FRAMES)]
    file = folder / f"features_{numbers}.npz"
    np.savez(file, paths=paths, features=features.reshape(-1, numbers).astype(np.float32))
    return file


def outputs(results: Path) -> tuple[list[float], list[int]]:
    """Each run's main figure, and the numbers of plots, of their copies in MLflow, and of charts."""
    runs = [json.loads(file.read_bytes()) for file in results.glob("runs/*/result.json")]
    patterns = "runs/*/*.png", "mlartifacts/*/artifacts/*.png", "report/figures/*"
    figures = sorted(round(run["metrics"][run["main_metric"]], 6) for run in runs)
    return figures, [len(list(results.glob(pattern))) for pattern in patterns]


def race(keys: Sequence[str], sides: Mapping[str, Mapping[str, str]], turns: int) -> dict[str, float]:
    """Each side's median processor time."""
    seconds, made = {name: list[float]() for name in sides}, []
    for _ in range(turns):
        for name, environment in sides.items():
            with tempfile.TemporaryDirectory() as folder:
                cost = measured(name, Path(folder), *VFBENCH, *keys, environment=environment)
                seconds[name].append(cost.processor)
                made.append(outputs(Path(folder, "results")))
    if any(other != made[0] for other in made):
        sys.exit(f"The two sides made different things: {made}")
    return {name: statistics.median(times) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser("python -m perf.sweeps", description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as scratch, earlier_code(RELEASE) as earlier:
        # With one size of template, only the earlier release would draw charts against it.
        longer, shorter = (write_features(Path(scratch), numbers) for numbers in (128, 96))
        cell = ["method=features", "dataset=folder", f"method.path={longer}"]
        sweep = [*SWEEP, "method=features", "dataset=folder", f"method.path={longer},{shorter}"]
        sides = {"today": {}, RELEASE: earlier}
        for environment in sides.values():
            warm_up(*VFBENCH, "-m", *cell, environment=environment)
        for title, keys in {"One cell": cell, "A sweep of 12 cells": sweep}.items():
            print(title)
            ours, theirs = race(keys, sides, turns).values()
            print(f"  {ours:.2f} s against {theirs:.2f} s: {theirs / ours:.1f} times as fast")
        print("One cell, as the first with this release of MLflow")
        (folder := Path(scratch, "first")).mkdir()
        fonts = {"MPLCONFIGDIR": matplotlib.get_cachedir()}
        measured("today", folder, *VFBENCH, *cell, environment={"XDG_CACHE_HOME": scratch} | fonts)


if __name__ == "__main__":
    main()
