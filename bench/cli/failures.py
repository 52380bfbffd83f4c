"""What to tell the user about an exception in a cell."""

import itertools
import os
import re
import traceback

import bench

from .cell import Cell

_FRAMEWORK = os.path.dirname(bench.__file__) + os.sep
# OpenCV, C++, the system, the loader, PyTorch and ONNX Runtime raise no MemoryError.
_NO_MEMORY = re.compile(
    "insufficient memory|bad_alloc|(cannot|can't|failed to) allocate|failed to map segment|out of memory",
    re.IGNORECASE,
)


def plugin_traceback(error: BaseException) -> str:
    """The traceback without the framework's frames that lead up to a plugin's."""
    summary = traceback.TracebackException.from_exception(error)
    frames = list(itertools.dropwhile(lambda frame: frame.filename.startswith(_FRAMEWORK), summary.stack))
    summary.stack[:] = frames or summary.stack
    return "".join(summary.format())


def is_from_scheduler(error: BaseException) -> bool:
    """Whether submitit raised it, on SLURM's signal that the job is pre-empted or out of time."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") == "submitit.core.job_environment"


def is_out_of_memory(error: BaseException) -> bool:
    return any(isinstance(e, MemoryError) or _NO_MEMORY.search(str(e)) for e in (error, error.__cause__))


def memory_advice(error: BaseException, cell: Cell) -> str:
    """Name the settings to lower. Of the method's, those with the largest integer values are suggested."""
    method, dataset = cell.plugins["method"], cell.plugins["dataset"]
    sizes = sorted((name for name, v in method.items() if type(v) is int and v > 1), key=lambda n: -method[n])
    keys = [f"dataset.{name}={dataset[name]}" for name in ("size", "frame_policy") if name in dataset]
    keys += [f"method.{name}={method[name]}" for name in sizes[:4]]
    if cell.keys["n_jobs"] != 1:
        keys.append(f"n_jobs={cell.keys['n_jobs']}")
    detail = " ".join(str(error).split())[:200]
    advice = f"Lower one of {', '.join(keys)}, or give" if keys else "Give"
    return f"Memory ran out{f' ({detail})' if detail else ''}. {advice} the run more memory."
