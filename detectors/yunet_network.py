"""YuNet's network, and the faces in its raw outputs."""

import functools
import threading

import cv2
import numpy as np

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
_loading = threading.Lock()


def faces_in(picture: Picture, confidence: float, runtime: Runtime, is_window: bool) -> list[Detection]:
    """The surest first. The network sees faces of about 10 to 300 pixels.

    A change of size costs as much as a small picture does, so each size of window has its own session.
    """
    height, width = (-(-side // 32) * 32 for side in picture.shape[:2])
    batch = np.zeros((1, 3, height, width), np.float32)
    batch[0, ::-1, : picture.shape[0], : picture.shape[1]] = picture.transpose(2, 0, 1)
    with _loading:
        session = _session(runtime, height if is_window else None, thread_count())
    outputs = session.run(_OUTPUTS, batch)
    classes, objects, boxes, points = (np.concatenate(outputs[i : i + 3], axis=1)[0] for i in (0, 3, 6, 9))
    scores = np.sqrt(classes * objects)[:, 0]
    (found,) = np.nonzero(scores >= confidence)
    if not len(found):
        return []
    cells = _cells(height, width)[found]
    corners, strides = cells[:, :2], cells[:, 2:]
    sizes = np.exp(boxes[found, 2:].clip(max=10)) * strides
    rectangles = np.hstack([corners + boxes[found, :2] * strides - sizes / 2, sizes]).tolist()
    landmarks = corners[:, None] + points[found].reshape(-1, 5, 2) * strides[:, None]
    confidences = scores[found].clip(max=1).tolist()
    kept = cv2.dnn.NMSBoxes(rectangles, confidences, 0, _MOST_OVERLAP)
    kept = [i for i in kept if sizes[i].min() >= 4]
    return [Detection._make([*rectangles[i], confidences[i], landmarks[i]]) for i in kept]


@functools.lru_cache(maxsize=32)
def _cells(height: int, width: int) -> np.ndarray:
    """The x and y of each output's cell, and its stride."""
    grids = []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        grids.append(np.column_stack([x, y, np.full(len(x), stride)]))
    return np.concatenate(grids).astype(np.float64)


@functools.cache
def _session(runtime: Runtime, window_side: int | None, threads: int) -> Session:
    path = MODEL.path()
    return runtime.load(path, path.read_bytes(), free_axes=(2, 3))
