"""SFace: Zhong, Deng, Hu, Zhao, Li and Wen, "SFace: Sigmoid-Constrained Hypersphere Loss", 2021."""

from collections.abc import Sequence
from pathlib import Path

from bench import register
from bench.models import ModelFile
from bench.runtime import Device, Precision, RuntimeName

from .onnx import Onnx

MODEL = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)


@register("sface")
class SFace(Onnx):
    """OpenCV Zoo's SFace, pretrained: 128 numbers from an aligned crop. It is downloaded on first use."""

    def __init__(
        self,
        mirror: bool = True,
        device: Device = "cpu",
        runtime: RuntimeName = "auto",
        precision: Precision = "float32",
    ) -> None:
        super().__init__(pixels="rgb_255", device=device, runtime=runtime, precision=precision, mirror=mirror)

    def files(self) -> Sequence[Path]:
        self.runtimes()
        return [MODEL.path()]

    # The file is known to run on every runtime, so a run that the cache serves need not load it.

    def judge(self) -> None:
        return None

    def runs_on(self) -> str:
        return str(self.runtimes()[0])

    def input_size(self) -> tuple[int, int]:
        return 112, 112
