"""Any face model in ONNX."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench import EmbeddingMethod, InputError, register
from bench.cache.files import file_digest
from bench.errors import Unavailable
from bench.models import model_path, path_beside
from bench.parallel import thread_count
from bench.runtime import Device, Precision, Runtime, RuntimeName, is_installed, missing_extra, runtimes

from .networks.network import Network, load
from .networks.onnx_file import weights_files
from .networks.pixels import Pixels, PixelsName

Positive = Annotated[float, Field(gt=0)]
_loading = threading.Lock()


@register("onnx")
class Onnx(EmbeddingMethod):
    """A pretrained face model from an ONNX file, on aligned crops. Its size and layout come from the file.

    Args:
        model: The file, its name in the models folder, or hf://owner/repository[@revision]/file.
        pixels: The channels and range that it was trained on: 0 to 255, `unit` (0 to 1) or `signed` (-1
            to 1). A wrong one gives plausible, wrong figures, so there is no default.
        mean: A number to subtract after that, or three in the same channel order.
        std: A number to divide by after that, or three.
        output: The output that holds the features, if there are several.
        size: The side of its input, if the file leaves that open.
        euclidean: Compare the output, as it is, by distance instead of by cosine.
        device: `cpu` or `cuda`.
        runtime: `openvino` or `onnxruntime`. `auto` is the first, if it gives the second's vectors.
        precision: `float32`, or `bfloat16`, which is faster on processors that have it.
    """

    outside_data = True
    thread_safe = True
    preprocess = "align"

    def __init__(
        self,
        model: str | Path | None = None,
        pixels: PixelsName | None = None,
        mean: float | tuple[float, float, float] | None = None,
        std: Positive | tuple[Positive, Positive, Positive] | None = None,
        output: str | None = None,
        size: Annotated[int, Field(ge=8, le=1024)] | None = None,
        euclidean: bool = False,
        device: Device = "cpu",
        runtime: RuntimeName = "auto",
        precision: Precision = "float32",
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.model, self.pixels, self.mean, self.std = model, pixels, mean, std
        self.output, self.size, self.euclidean, self.device = output, size, euclidean, device
        self.runtime, self.precision = runtime, precision

    def files(self) -> Sequence[Path]:
        if self.model is None:
            raise Unavailable("method=onnx needs method.model=FILE and method.pixels=NAME")
        if self.pixels is None:
            raise InputError(
                "method.pixels is not set, and the model file does not say how to scale pixels. It is "
                "rgb_255 for InsightFace's MXNet exports, rgb_signed for its PyTorch exports and for "
                "CVLface's models, AdaFace included, bgr_signed for AdaFace from its original repository, "
                "bgr_unit for MagFace and grey_unit for Light CNN"
            )
        self.runtimes()
        path = model_path(self.model)
        return [path, *(path_beside(self.model, name) for name in weights_files(path))]

    def runtimes(self) -> list[Runtime]:
        """Those that the settings allow, the fastest first."""
        if not (is_installed("onnx") and is_installed("onnxruntime")):
            raise missing_extra("ONNX models need", self.device)
        return runtimes("method", self.runtime, self.precision, self.device)

    def judge(self) -> Runtime | None:
        """The runtime whose vectors count as the file's own."""
        return runtimes("method", "onnxruntime", device=self.device)[0]

    def runs_on(self) -> str:
        return str(self.network().runtime)

    def network(self) -> Network:
        files = self.files()
        order, _, span = str(self.pixels).partition("_")
        pixels = Pixels(order, span, _numbers(self.mean), _numbers(self.std))
        digests = tuple(map(file_digest, files))
        # A network that is compared by distance was trained on the distances of its unit vectors.
        settings = pixels, self.size, self.output, not self.euclidean
        with _loading:
            return load((digests, thread_count()), files[0], tuple(self.runtimes()), self.judge(), *settings)

    def input_size(self) -> tuple[int, int]:
        return self.network().size

    def embed(self, frames: NDArray[np.uint8]) -> NDArray[Any]:
        return self.network()(frames)


def _numbers(setting: float | Sequence[float] | None) -> tuple[float, ...]:
    return () if setting is None else tuple(np.ravel(setting).tolist())
