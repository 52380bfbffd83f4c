"""What runs an ONNX file, for methods and detectors alike."""

import functools
import importlib.metadata
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..errors import InputError, Unavailable
from .on_onnxruntime import GPU_PACKAGE, OnnxRuntimeSession
from .on_opencv import OpenCvSession
from .on_openvino import OpenVinoSession
from .session import Axes
from .session import Session as Session

RuntimeName = Literal["auto", "openvino", "onnxruntime"]
Precision = Literal["float32", "bfloat16"]
Device = Literal["cpu", "cuda"]

_SESSIONS: dict[str, type[Session]] = {
    "openvino": OpenVinoSession,
    "onnxruntime": OnnxRuntimeSession,
    "opencv": OpenCvSession,
}
_MODULES = {"opencv": "cv2"}


@dataclass(frozen=True)
class Runtime:
    """One way to run a network. Its version is a field, so that it joins cache keys."""

    name: str
    version: str
    precision: Precision = "float32"
    device: Device = "cpu"

    def load(self, path: Path, content: bytes, axes: Axes | None = None) -> Session:
        """Compile a model of one input, for as many threads as the run has."""
        return _SESSIONS[self.name](path, content, axes or {}, self.precision, self.device)

    def __str__(self) -> str:
        return f"{self.name} {self.version}, {self.precision}, {self.device}"


def runtimes(
    key: str,
    name: str = "auto",
    precision: Precision = "float32",
    device: Device = "cpu",
    able: Sequence[str] = ("openvino", "onnxruntime"),
) -> list[Runtime]:
    """The installed runtimes that a plugin's settings allow. `key` is the plugin's, for messages.

    `able` are those that can run its file, the fastest first.
    """
    names = list(able) if name == "auto" else [name]
    needs = {f"{key}.device=cuda": "onnxruntime"} if device == "cuda" else {}
    if precision == "bfloat16":
        needs[f"{key}.precision=bfloat16"] = "openvino"
    chosen_by = f"{key}.runtime={name}"
    for setting, needed in needs.items():
        if needed not in names:
            raise InputError(f"{setting} needs {needed}, and cannot go with {chosen_by}")
        names, chosen_by = [needed], setting
    if installed := [each for each in names if is_installed(_MODULES.get(each, each))]:
        return [Runtime(each, _version(each), precision, device) for each in installed]
    raise missing_extra(f"{chosen_by} needs {names[0]}, of", device)


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def missing_extra(what_needs: str, device: str) -> Unavailable:
    extra, package = ("onnx", "onnxruntime") if device == "cpu" else ("onnx-gpu", GPU_PACKAGE)
    return Unavailable(
        f"{what_needs} the `{extra}` extra. To add it, run: pip install onnx {package} openvino"
    )


@functools.cache
def _version(name: str) -> str:
    """Without an import, if its package has its name and no GPU build can have overwritten that."""
    packages = {each for each in (name, f"{name}-gpu") if any(importlib.metadata.distributions(name=each))}
    if packages == {name}:
        return importlib.metadata.version(name)
    return str(importlib.import_module(_MODULES.get(name, name)).__version__)
