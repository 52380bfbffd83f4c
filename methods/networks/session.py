"""A model on ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from bench import InputError
from bench.errors import Unavailable

from .graph import Graph
from .onnx_file import loading, one_line

# TF32 would give other scores than the processor does. The default search may time cuDNN's algorithms, and so
# choose another in each run.
_CUDA = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}


def require_extra(device: str) -> None:
    try:
        import onnx  # noqa: F401
        import onnxruntime  # noqa: F401
    except ImportError:
        extra = "onnx" if device == "cpu" else "onnx-gpu"
        raise Unavailable(
            f'ONNX models need the `{extra}` extra: in vfbench\'s checkout, run pip install ".[{extra}]"'
        ) from None


class Session:
    def __init__(self, model: Any, graph: Graph, device: str) -> None:
        import onnxruntime

        provider = "CPUExecutionProvider" if device == "cpu" else "CUDAExecutionProvider"
        if provider not in onnxruntime.get_available_providers():
            raise InputError(
                "method.device=cuda: this ONNX Runtime has no GPU support. Run pip uninstall onnxruntime, "
                'and then pip install --force-reinstall ".[onnx-gpu]" in vfbench\'s checkout'
            )
        options = onnxruntime.SessionOptions()
        # One thread, since batches run side by side, and results must not depend on their number.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        onnxruntime.disable_telemetry_events()
        with loading(graph.path, f" on {device}"):
            if device == "cuda":
                onnxruntime.preload_dlls()  # Without it, pip's CUDA and cuDNN are not found.
                options.use_deterministic_compute = True
            providers = [provider if device == "cpu" else (provider, _CUDA)]
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers, enable_fallback=0
            )
        if session.get_providers()[0] != provider:
            raise InputError(
                "method.device=cuda: ONNX Runtime cannot use a GPU. Check that nvidia-smi shows one, with a "
                "driver new enough for the CUDA that pip installed"
            )
        session.disable_fallback()
        self._session, self._graph = session, graph

    def run(self, names: Sequence[str], batch: NDArray[Any]) -> list[Any]:
        """The named outputs, for a batch in the graph's own layout and type."""
        try:
            return list(self._session.run(list(names), {self._graph.input: batch}))
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(
                f"{self._graph.path}: it fails on inputs of shape {batch.shape}: {one_line(error)}"
            ) from error
