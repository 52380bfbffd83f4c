"""Real footage for the races of `perf.networks`, laid out as a user's folder."""

import csv
from collections import defaultdict
from itertools import chain, cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from bench.media.video import video_frames


def stills(data: Path, root: Path, count: int) -> list[Path]:
    """LFW's people from the last, with up to four photos each."""
    people = sorted(next((data / "lfw").glob("lfw*/")).iterdir(), reverse=True)
    photos = islice((photo for person in people for photo in sorted(person.glob("*.jpg"))[:4]), count)
    return [_linked(photo, root / photo.parent.name / photo.name) for photo in photos]


def videos(data: Path, root: Path, people: slice) -> list[Path]:
    """The uncut YouTube Faces videos of some of the people who have several."""
    with (data / "ytf-uncut/faces.csv").open(encoding="utf-8") as file:
        shown = {row["path"]: row["person"] for row in csv.DictReader(file)}
    paths = defaultdict(list)
    for path, person in shown.items():
        paths[person].append(data / "ytf-uncut" / path)
    chosen = sorted(person for person in paths if len(paths[person]) > 1)[people]
    return [_linked(path, root / person / path.name) for person in chosen for path in paths[person]]


def in_1080p(path: Path, count: int) -> None:
    """Replace a video by `count` enlarged frames of it, played forwards and backwards."""
    frames = list(video_frames(path))
    path.unlink()
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "veryfast", "g": "50"}, width=1920, height=1080)
        for frame in islice(cycle(chain(frames, frames[::-1])), count):
            picture = np.asarray(cv2.resize(frame, (1440, 1080)), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(picture, [(0, 0), (240, 240), (0, 0)]))))
        file.mux(stream.encode())


def as_still(path: Path) -> None:
    """Replace a video by its first frame."""
    cv2.imwrite(str(path.with_suffix(".jpg")), next(video_frames(path))[..., ::-1])
    path.unlink()


def _linked(source: Path, link: Path) -> Path:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(source.absolute())
    return link
