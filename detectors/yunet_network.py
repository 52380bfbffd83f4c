"""YuNet's network, and the faces in its raw outputs."""

import functools
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import Detection
from bench.contracts.detector import Picture
from bench.models import ModelFile
from bench.parallel import thread_count
from bench.runtime import Runtime, Session

MODEL = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for kind in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_MOST_OVERLAP = 0.3
_PIXELS_A_BATCH = 2**18
"""More outgrow the processor's caches."""
Array = NDArray[np.floating]
_loading = threading.Lock()


def faces_in(
    pictures: Sequence[Picture], confidence: float, runtime: Runtime, is_window: bool
) -> Iterator[list[Detection]]:
    """For each picture, the surest first. The network sees faces of about 10 to 300 pixels.

    Square windows come one at a time and in a few sizes, so the network is compiled for each size.
    """
    for (rows, columns, _), alike in groupby(pictures, lambda picture: picture.shape):
        height, width = (-(-side // 32) * 32 for side in (rows, columns))
        with _loading:
            session = _session(runtime, height if is_window else None, thread_count())
        # A power of two, so that a tracker's batch is split evenly.
        size = 2 ** max(0, (_PIXELS_A_BATCH // (height * width)).bit_length() - 1)
        while some := list(islice(alike, size)):
            batch = np.zeros((len(some), 3, height, width), np.float32)
            for planes, picture in zip(batch, some, strict=True):
                planes[::-1, :rows, :columns] = picture.transpose(2, 0, 1)
            outputs = [x.reshape(len(some), -1, x.shape[-1]) for x in session.run(_OUTPUTS, batch)]
            classes, objects, boxes, points = (np.concatenate(outputs[i : i + 3], 1) for i in (0, 3, 6, 9))
            scores = np.sqrt(classes * objects)[..., 0]
            yield from map(
                functools.partial(_faces, _cells(height, width), confidence), scores, boxes, points
            )


def _faces(grid: Array, confidence: float, scores: Array, boxes: Array, points: Array) -> list[Detection]:
    (found,) = np.nonzero(scores >= confidence)
    if not len(found):
        return []
    # A picture has so few candidates that plain numbers are faster than arrays.
    cells, boxes = grid.take(found, axis=0).tolist(), boxes.take(found, axis=0)
    sizes, rectangles = np.exp(np.minimum(boxes[:, 2:], 10)).tolist(), []
    for (x, y, stride), (across, down, _, _), size in zip(cells, boxes.tolist(), sizes, strict=True):
        width, height = size[0] * stride, size[1] * stride
        rectangles.append((x + across * stride - width / 2, y + down * stride - height / 2, width, height))
    confidences, faces = [min(score, 1.0) for score in scores.take(found).tolist()], []
    for i in cv2.dnn.NMSBoxes(rectangles, confidences, 0, _MOST_OVERLAP):
        if min(rectangles[i][2:]) >= 4:
            cell = grid[found[i]]
            landmarks = cell[:2] + points[found[i]].reshape(5, 2) * cell[2:]
            faces.append(Detection(*rectangles[i], confidences[i], landmarks))
    return faces


@functools.lru_cache(maxsize=32)
def _cells(height: int, width: int) -> Array:
    """The x and y of each output's cell, and its stride."""
    grids = []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        grids.append(np.column_stack([x, y, np.full(len(x), stride)]))
    return np.concatenate(grids).astype(np.float64)


@functools.cache
def _session(runtime: Runtime, window_side: int | None, threads: int) -> Session:
    path = MODEL.path()
    return runtime.load(
        path, path.read_bytes(), {0: 1 if window_side else None, 2: window_side, 3: window_side}
    )
