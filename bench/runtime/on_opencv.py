"""OpenCV's own engine, so that a detector works without the `onnx` extra."""

import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .session import Axes, Session, loading


class OpenCvSession(Session):
    def _compile(self, content: bytes, axes: Axes, precision: str, device: str) -> None:
        self._content, self._threads = np.frombuffer(content, np.uint8), threading.local()
        with loading(self._path, " by OpenCV"):
            self._network()

    def _run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        network = self._network()
        network.setInput(batch)
        return [output.copy() for output in network.forward(list(names))]

    def _network(self) -> Any:
        """One for each thread, since it keeps state while it runs."""
        if not hasattr(self._threads, "network"):
            self._threads.network = cv2.dnn.readNetFromONNX(self._content)
        return self._threads.network
