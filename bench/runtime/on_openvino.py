"""OpenVINO: the fastest on a processor."""

import functools
import sys
import threading
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ..errors import InputError
from ..parallel import thread_count
from .session import Axes, Session, loading

_CONVERTER = "openvino.tools.ovc"
_SMALL = 2**20
"""Bytes of a model that is cheap to copy."""
_importing = threading.Lock()


class OpenVinoSession(Session):
    """It has a stream of one thread for each of the run's threads. The streams share the weights.

    A small model is copied for each thread instead. A lone stream runs in its caller's thread, and waking
    another takes as long as such a model does.
    """

    def _compile(self, content: bytes, axes: Axes, precision: str, device: str) -> None:
        with _importing:
            core = _core()
        from openvino import passes

        if precision == "bfloat16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            raise InputError("precision=bfloat16: this processor has no such instructions. Leave it out")
        is_small = len(content) < _SMALL
        streams = 1 if is_small else thread_count()
        self._settings = {
            # Its default is a lower precision on processors that have one, and for quantised weights.
            "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[precision],
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams,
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
            self._model = core.compile_model(model, "CPU", self._settings)
        outputs = enumerate(self._model.outputs)
        self._places = {name: place for place, output in outputs for name in output.get_names()}
        self._exported = self._model.export_model().getvalue() if is_small else None
        self._idle_requests = {threading.get_ident(): self._model.create_infer_request()}
        """By the thread that ran each last, whose core may still have it in its cache."""
        self._lock = threading.Lock()

    def _run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        from openvino import Tensor

        request = self._idle_request() or self._new_request()
        # Handing it an array, or asking for outputs by name, takes as long as a small network does.
        outputs = request.infer(Tensor(batch, shared_memory=True)).to_tuple()
        with self._lock:
            self._idle_requests[threading.get_ident()] = request
        return [outputs[self._places[name]] for name in names]

    def _idle_request(self) -> Any:
        with self._lock:
            if not self._idle_requests:
                return None
            return self._idle_requests.pop(threading.get_ident(), None) or self._idle_requests.popitem()[1]

    def _new_request(self) -> Any:
        if self._exported is None:
            return self._model.create_infer_request()
        return _core().import_model(self._exported, "CPU", self._settings).create_infer_request()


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
