"""The peer: OpenCV's own detector and recogniser on every frame, on one thread.

python opencv_loop.py YUNET SFACE largest|every FILE...
"""

import sys
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np


def frames(path: str) -> Iterator[Any]:
    if path.lower().endswith(".jpg"):
        yield cv2.imread(path)
        return
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := capture.read()[1]) is not None:
        yield frame


def main() -> None:
    yunet, sface, which, *paths = sys.argv[1:]
    cv2.setNumThreads(1)
    detector, recogniser = (
        cv2.FaceDetectorYN.create(yunet, "", (320, 320), 0.5),
        cv2.FaceRecognizerSF.create(sface, ""),
    )
    vectors = []
    for path in paths:
        for frame in frames(path):
            detector.setInputSize(frame.shape[1::-1])
            found = detector.detect(frame)[1]
            faces = [] if found is None else sorted(found, key=lambda face: -face[2] * face[3])
            for face in faces[:1] if which == "largest" else faces:
                vectors.append(recogniser.feature(recogniser.alignCrop(frame, face)).copy())
    np.save("vectors.npy", np.concatenate(vectors))


if __name__ == "__main__":
    main()
