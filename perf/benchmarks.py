"""The whole command at IJB-C's and BLUFR's sizes, on generated features: `python -m perf.benchmarks`."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from random import Random

import numpy as np
from scipy.io import loadmat

from bench import load_result

from .commands import VFBENCH, measured, warm_up

WIDTH = 512
USUAL = """
import sys
import numpy as np, pandas as pd
from sklearn.metrics import roc_curve

features = np.load("features.npy")
templates = pd.read_csv("meta/ijbc_face_tid_mid.txt", sep=" ", header=None)[1].to_numpy()
first, second, same = pd.read_csv("meta/ijbc_template_pair_label.txt", sep=" ", header=None).to_numpy().T
pooled = np.zeros((templates.max() + 1, features.shape[1]))
for number, rows in pd.Series(templates).groupby(templates).indices.items():
    own = features[rows].astype(np.float64)
    pooled[number] = (own / np.linalg.norm(own, axis=1, keepdims=True)).mean(axis=0)
    pooled[number] /= np.linalg.norm(pooled[number])
parts = [slice(start, start + 100_000) for start in range(0, len(same), 100_000)]
scores = np.concatenate([(pooled[first[part]] * pooled[second[part]]).sum(axis=1) for part in parts])
far, tar, _ = roc_curve(same, scores, drop_intermediate=False)
print(*(tar[far <= 10.0**-power][-1] for power in range(1, 8)), file=open("usual.txt", "w"))
"""


def save_features(path: Path, people: np.ndarray, noise: float) -> None:
    random = np.random.default_rng(0)
    faces = random.standard_normal((people.max() + 1, WIDTH), np.float32)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(people), WIDTH)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in np.array_split(people, 100):
            (faces[block] + noise * random.standard_normal((len(block), WIDTH), np.float32)).tofile(file)


def write_ijb_c(folder: Path) -> None:
    """Its numbers of images, templates and pairs, in InsightFace's layout."""
    random, (gallery, probes, images) = np.random.default_rng(0), (3531, 19_593, 469_375)
    people = np.append(np.arange(gallery), random.integers(gallery, size=probes))
    templates = np.sort(
        np.append(np.arange(len(people)), random.integers(len(people), size=images - len(people)))
    )
    save_features(folder / "features.npy", people[templates], 8)
    (meta := folder / "meta").mkdir()
    with (
        (meta / "ijbc_face_tid_mid.txt").open("w", encoding="utf-8") as file,
        (meta / "ijbc_name_5pts_score.txt").open("w", encoding="utf-8") as points,
    ):
        for i, template in enumerate(templates.tolist()):
            file.write(f"{i + 1}.jpg {template + 1} {i // 4}\n")
            points.write(
                f"{i + 1}.jpg 46.060 62.026 87.785 60.323 68.851 77.656 52.162 99.875 86.450 98.648 0.999\n"
            )
    with (meta / "ijbc_template_pair_label.txt").open("w", encoding="utf-8") as file:
        for person in range(gallery):
            mates = np.flatnonzero(people[gallery:] == person)
            others = random.choice(
                np.flatnonzero(people[gallery:] != person), 4429 + (person < 133), replace=False
            )
            for label, chosen in ((1, mates), (0, others)):
                file.writelines(f"{person + 1} {gallery + probe + 1} {label}\n" for probe in chosen.tolist())


def shuffle_lines(path: Path) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    Random(0).shuffle(lines)
    path.write_bytes(b"".join(lines))


def ijb_c(folder: Path, data: Path) -> None:
    write_ijb_c(folder)
    keys = "method=features", f"method.path={folder}/features.npy", "dataset=ijb", f"dataset.root={folder}"
    warm_up(*VFBENCH, *keys)
    for order in ("by template", "shuffled"):
        if order == "shuffled":
            shutil.rmtree(folder / "results")
            shuffle_lines(folder / "meta/ijbc_template_pair_label.txt")
        print(f" pairs {order}")
        usual = measured("gathering in float64, then scikit-learn", folder, "-c", USUAL)
        ours = measured("vfbench, which also makes its MLflow store", folder, *VFBENCH, *keys)
        result = load_result(next(folder.glob("results/runs/*")), scores=False)
        rates = [result.metrics[f"tar_at_far_0.{'0' * zeros}1"] for zeros in range(7)]
        gap = np.abs(np.loadtxt(folder / "usual.txt") - rates).max()
        print(f"  {usual.processor / ours.processor:.1f} times as fast; the rates differ by {gap:g}")


def blufr(folder: Path, data: Path) -> None:
    """Its real trials, from `blufr_lfw_config.mat`."""
    config = loadmat(trials := (data / "lfw/blufr_lfw_config.mat").absolute())
    save_features(folder / "features.npy", config["labels"].ravel(), 2)
    paths = [name.item() for name in config["imageList"].ravel()]
    np.savez(folder / "features.npz", paths=paths, features=np.load(folder / "features.npy"))
    keys = "method=features", "method.path=features.npz", "dataset.root=.", f"dataset.trials={trials}"
    measured("vfbench", folder, *VFBENCH, "experiment=lfw_blufr", *keys)


def main() -> None:
    runs = {run.__name__: run for run in (ijb_c, blufr)}
    parser = argparse.ArgumentParser("python -m perf.benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("VFBENCH_DATA", "."), help="holds lfw/")
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(name, flush=True)
            runs[name](folder := Path(scratch), options.data)
            print(f"  on disk: {sum(f.stat().st_size for f in folder.glob('results/**/*')) / 1e9:.2f} GB")
            measured("the report", folder, *VFBENCH, "report")


if __name__ == "__main__":
    main()
