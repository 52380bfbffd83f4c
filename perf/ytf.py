"""`experiment=ytf_eigen_pep` on drawn clips with YouTube Faces' own lists: `python -m perf.ytf`."""

import argparse
import os
import tempfile
from pathlib import Path

import cv2

from bench import load_result, map_threads
from bench.datasets.drawing import Take
from bench.lists import read_mat

from .commands import VFBENCH, measured

_SIDE, _FACE = 200, 143


def write_clips(root: Path, lists: Path, frames: int) -> int:
    names = [cell.item() for cell in read_mat(lists, "video_names")["video_names"].ravel()]
    people = {name: i for i, name in enumerate(dict.fromkeys(name.split("/")[0] for name in names))}

    def write(name: str) -> None:
        person, video = name.split("/")
        (folder := root / "aligned_images_DB" / name).mkdir(parents=True, exist_ok=True)
        take = Take(0, people[person], int(video), 0, 1.0)
        for frame in range(frames):
            picture = cv2.resize(take.frame(frame, _SIDE // 2, _SIDE // 2, _SIDE / _FACE), (_SIDE, _SIDE))
            cv2.imwrite(str(folder / f"aligned_detect_{video}.{frame}.jpg"), picture[..., ::-1])

    map_threads(write, names)
    return len(names)


def main() -> None:
    parser = argparse.ArgumentParser("python -m perf.ytf", description=__doc__)
    default = Path(os.environ.get("VFBENCH_DATA", "."), "ytf-protocol/meta_data/meta_and_splits.mat")
    parser.add_argument("--lists", type=Path, default=default, help="meta_and_splits.mat")
    parser.add_argument("--frames", type=int, default=8, help="a clip")
    parser.add_argument("keys", nargs="*", help="more keys for the run, such as dask.scheduler=")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clips = write_clips(folder := Path(scratch), options.lists, options.frames)
        print(f"{clips:,} clips of {options.frames} frames", flush=True)
        keys = "experiment=ytf_eigen_pep", "dataset.root=.", f"dataset.pairs_file={options.lists.absolute()}"
        measured("vfbench", folder, *VFBENCH, *keys, *options.keys)
        result = load_result(next(folder.glob("results/runs/*")), scores=False)
        print(
            f"  {len(result.folds)} {result.conditions.splits} folds; seconds:",
            {k: round(v) for k, v in result.timings.items()},
        )
        print(f"  on disk: {sum(f.stat().st_size for f in folder.glob('results/**/*')) / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
