"""Ten folds of `eigen_pep` on the YouTube Faces sample, against release 0.1.0: `python -m perf.folds`."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from bench import load_result

from .commands import VFBENCH, earlier_code, measured, warm_up

RELEASE = "4a789f3"
KEYS = (
    "experiment=ytf_eigen_pep",
    "method.descriptor=sift",
    "method.window=8",
    "dataset.source=frames",
    "dataset.margin=0.7",
    "dataset.size=100",
    "protocol.splits=drawn",
    "n_jobs=1",
)
"""The paper's settings and crops. The sample has too few of the official pairs."""
SHORT = "protocol.folds=[0,1]", "dataset.frame_policy=first:8", "method.em_steps=1"


def scores_of(name: str, keys: list[str], environment: dict[str, str]) -> tuple[float, np.ndarray]:
    """The processor time of a run with an empty cache, and its scores."""
    warm_up(*VFBENCH, *keys, *SHORT, environment=environment)
    with tempfile.TemporaryDirectory() as scratch:
        cost = measured(name, folder := Path(scratch), *VFBENCH, *keys, environment=environment)
        result = load_result(next(folder.glob("results/runs/*")))
        return cost.processor, np.concatenate([fold.scores for fold in result.scores])


def main() -> None:
    parser = argparse.ArgumentParser("python -m perf.folds", description=__doc__)
    default = os.environ.get("VFBENCH_DATA", ".")
    parser.add_argument("--data", type=Path, default=default, help="holds ytf-sample/")
    keys = [*KEYS, f"dataset.root={parser.parse_args().data.absolute() / 'ytf-sample'}"]
    with earlier_code(RELEASE) as environment:
        then, theirs = scores_of(f"commit {RELEASE}", keys, environment)
    now, ours = scores_of("vfbench", keys, {})
    gap = np.abs(ours - theirs).max() / theirs.std()
    print(
        f"  {then / now:.2f} times as fast; {len(ours)} scores differ by up to {gap:.1g} of their deviation"
    )


if __name__ == "__main__":
    main()
