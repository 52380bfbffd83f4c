"""ONNX Runtime: it runs every graph, and has the GPU."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ..errors import InputError
from .session import Axes, Session, loading

GPU_PACKAGE = "'onnxruntime-gpu[cuda,cudnn]'"
# TF32 would give other scores than the processor does. The default search may time cuDNN's algorithms, and so
# choose another in each run.
_CUDA = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}


class OnnxRuntimeSession(Session):
    def _compile(self, content: bytes, axes: Axes, precision: str, device: str) -> None:
        import onnxruntime

        provider = "CPUExecutionProvider" if device == "cpu" else "CUDAExecutionProvider"
        if provider not in onnxruntime.get_available_providers():
            raise InputError(
                "method.device=cuda: this ONNX Runtime has no GPU support. To replace it, run: "
                f"pip uninstall -y onnxruntime && pip install --force-reinstall {GPU_PACKAGE}"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        onnxruntime.disable_telemetry_events()
        with loading(self._path, f" on {device}"):
            if device == "cuda":
                onnxruntime.preload_dlls()  # Without it, pip's CUDA and cuDNN are not found.
                options.use_deterministic_compute = True
            providers = [provider if device == "cpu" else (provider, _CUDA)]
            content = _freed(content, axes) if axes else content
            self._session = onnxruntime.InferenceSession(content, options, providers, enable_fallback=0)
        if self._session.get_providers()[0] != provider:
            raise InputError(
                "method.device=cuda: ONNX Runtime cannot use a GPU. Check that nvidia-smi shows one, with a "
                "driver new enough for the CUDA that pip installed"
            )
        self._session.disable_fallback()
        self._input = self._session.get_inputs()[0].name

    def _run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        return list(self._session.run(list(names), {self._input: batch}))


def _freed(content: bytes, axes: Axes) -> bytes:
    import onnx

    model = onnx.load_model_from_string(content)
    for axis in axes:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"free_{axis}"
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())
