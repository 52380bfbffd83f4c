"""The lists that come with YouTube Faces: face boxes, and splits as text or a MATLAB file."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from bench import FaceBox, InputError
from bench.lists import integer, read_mat, shown, word_rows
from bench.media.images import FaceBoxes
from bench.names import composed

from .accounting import ANY_IMAGE
from .pair_lists import ListedPair

_FRAME = re.compile(r"(.+)[\\/]([^\\/]+)[\\/][0-9]+\.([0-9]{1,9})" + ANY_IMAGE, re.IGNORECASE)
_CLIP = re.compile(r".+[\\/][0-9]+")


def read_boxes(path: Path, person: str) -> dict[str, FaceBoxes]:
    """Each clip's boxes, from rows of: frame, unused, centre x, centre y, width, height, unused, unused."""
    clips: dict[str, dict[int, FaceBox]] = defaultdict(dict)
    for line, row in word_rows(path):
        if not clips and not any(re.search(ANY_IMAGE, field, re.IGNORECASE) for field in row):
            continue  # a title or header
        frame = _FRAME.fullmatch(row[0])
        try:
            _, x, y, width, height, _, _ = map(float, row[1:])
        except ValueError:
            frame = None
        if not frame or not all(map(math.isfinite, (x, y, width, height))) or min(width, height) < 1:
            raise InputError(
                f"{path}, line {line}: expected `Name\\0\\0.555.jpg,0,x,y,width,height,0.0,1`, "
                f"found {shown(row)}"
            )
        if composed(frame[1]).casefold() != composed(person).casefold():
            raise InputError(f"{path}, line {line}: the frame is of {frame[1]}, not of {person}")
        box = FaceBox(x, y, (width + height) / 2)
        if clips[frame[2]].setdefault(int(frame[3]), box) != box:
            raise InputError(f"{path}, line {line}: a second, different box for {row[0]}")
    return {clip: FaceBoxes.of(boxes) for clip, boxes in clips.items()}


def read_text_splits(path: Path, corrected: bool) -> list[list[ListedPair]]:
    """Rows of: fold, number in the fold, clip, clip, label and perhaps the corrected label."""
    folds: dict[int, dict[int, ListedPair]] = defaultdict(dict)
    width = 0
    for line, row in word_rows(path):
        if not any(map(_CLIP.fullmatch, row)) and not integer(row[0]):
            continue  # a title or header; the numbering below shows any pair that is lost
        where = f"{path}, line {line}"
        width = width or len(row)
        if len(row) != width or width not in (5, 6) or not all(map(integer, row[:2])):
            raise InputError(f"{where}: expected `fold, pair, Name/1, Name/2, same`, found {shown(row)}")
        if corrected and width == 5:
            raise InputError(f"{where}: dataset.labels=corrected needs the corrected label in a sixth column")
        label = row[5 if corrected else 4]
        if integer(label) not in (0, 1):
            raise InputError(f"{where}: the label is {label!r}, and must be 0 or 1")
        fold, number = integer(row[0]) or 0, integer(row[1]) or 0
        if number in folds[fold]:
            raise InputError(f"{where}: pair {number} of fold {fold} is listed twice")
        first, second = (name.replace("\\", "/") for name in row[2:4])
        folds[fold][number] = ListedPair(where, first, second, integer(label) == 1)
    if not folds:
        raise InputError(f"{path}: holds no pairs like `1, 1, Name/1, Name/2, 1`")

    numbers = range(1, max(map(len, folds.values())) + 1)
    order = range(1, len(folds) + 1)
    for fold in order:
        for number in numbers:
            if number not in folds.get(fold, {}):
                raise InputError(f"{path}: pair {number} of fold {fold} is missing")
    return [[folds[fold][number] for number in numbers] for fold in order]


def read_mat_splits(path: Path, corrected: bool) -> list[list[ListedPair]]:
    """`Splits` is pairs × (clip, clip, label) × folds, and counts `video_names` from 1."""
    if corrected:
        raise InputError(f"{path}: has only the original labels; the corrected are in splits_corrected.txt")
    variables = read_mat(path, "video_names", "Splits")
    try:
        names = [str(name.item()).replace("\\", "/") for name in variables["video_names"].ravel()]
        splits = np.atleast_3d(variables["Splits"]).astype(np.int64)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: video_names must hold text, and Splits numbers ({error})") from None
    clips, labels = splits[:, :2], splits[:, 2:]
    if (
        splits.shape[1] != 3
        or ((clips < 1) | (clips > len(names))).any()
        or not np.isin(labels, (0, 1)).all()
    ):
        raise InputError(f"{path}: each row of Splits must be two numbers of video_names and a 0 or 1")
    return [
        [
            ListedPair(f"{path}, pair {number} of fold {fold}", names[a - 1], names[b - 1], same == 1)
            for number, (a, b, same) in enumerate(rows, 1)
        ]
        for fold, rows in enumerate(splits.transpose(2, 0, 1).tolist(), 1)
    ]
