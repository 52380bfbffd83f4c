"""OpenVINO: the fastest on a processor."""

import functools
import sys
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ..errors import InputError
from ..parallel import thread_count
from .session import Axes, Session, loading

_CONVERTER = "openvino.tools.ovc"
_importing = threading.Lock()


class OpenVinoSession(Session):
    """It has a stream of one thread for each of the run's threads. The streams share the weights."""

    def _compile(self, content: bytes, axes: Axes, precision: str, device: str) -> None:
        with _importing:
            core = _core()
        from openvino import passes

        if precision == "bfloat16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            raise InputError("precision=bfloat16: this processor has no such instructions. Leave it out")
        settings = {
            # Its default is a lower precision on processors that have one, and for quantised weights.
            "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[precision],
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": thread_count(),
            "INFERENCE_NUM_THREADS": thread_count(),
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
        }
        with loading(self._path, " by OpenVINO"):
            model = core.read_model(content)
            shape = model.input().get_partial_shape()
            model.reshape([axes[axis] or -1 if axis in axes else side for axis, side in enumerate(shape)])
            # With several streams, quantised weights that are left to it to expand come out wrong.
            folding = passes.Manager()
            folding.register_pass(passes.ConstantFolding())
            folding.run_passes(model)
            self._model = core.compile_model(model, "CPU", settings)
        self._idle_requests = deque[Any]()

    def _run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        try:
            request = self._idle_requests.pop()
        except IndexError:
            request = self._model.create_infer_request()
        request.infer([batch], share_inputs=True, share_outputs=True)
        outputs = [request.get_tensor(name).data.copy() for name in names]
        self._idle_requests.append(request)
        return outputs


@functools.cache
def _core() -> Any:
    """Importing OpenVINO's model converter reports to its maker, so it is made to look missing meanwhile."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault(_CONVERTER, None)
    try:
        import openvino
    finally:
        if modules[_CONVERTER] is None:
            del modules[_CONVERTER]
    # Its first use of NumPy's types deadlocks if two threads make it at once.
    openvino.Type.f32.to_dtype()
    return openvino.Core()
