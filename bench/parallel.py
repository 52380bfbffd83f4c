"""Spreading work over threads, or over a Dask cluster."""

import functools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import InputError
from .progress import is_counting_frames, progress
from .thread_map import Cores, ThreadMap, is_within_map, library_pools

A = TypeVar("A")
R = TypeVar("R")
_cores: Cores | None = None
RemoteMap = Callable[[Callable[[Any], Any], list[Any], bool], tuple[list[Any], float]]
"""From a function, its items and whether threads may share it, to the results and the processor time."""
_cluster: RemoteMap | None = None
_remote_seconds = 0.0


@functools.cache
def usable_cores() -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def thread_count() -> int:
    """How many threads `map_threads` may use at most."""
    return _cores.count if _cores else usable_cores()


def cpu_seconds() -> float:
    """The processor time of this process, plus what a cluster's workers have spent on its behalf."""
    return time.process_time() + _remote_seconds


@contextmanager
def using_threads(n_jobs: int) -> Iterator[None]:
    """Let the helpers below use `n_jobs` threads; -1 is every usable core.

    BLAS and OpenCV are held to one thread, so results do not depend on `n_jobs` and no core is overbooked.
    """
    global _cores
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, int) or not (n_jobs == -1 or 1 <= n_jobs <= 4096):
        raise InputError(f"n_jobs={n_jobs}: give a number of threads from 1 to 4096, or -1 for all cores")
    # Only a loaded library can be limited, and SciPy brings a BLAS of its own.
    import cv2

    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import scipy.linalg  # noqa: F401

    count = usable_cores() if n_jobs == -1 else n_jobs
    before, opencv = _cores, cv2.getNumThreads()
    _cores = Cores(count)
    cv2.setNumThreads(1)
    try:
        with library_pools().limit(limits={"blas": 1, "openmp": count}):
            yield
    finally:
        _cores = before
        cv2.setNumThreads(opencv)


@contextmanager
def using_cluster(cluster: RemoteMap | None) -> Iterator[None]:
    """Let `map_clips` send its work to a cluster; `None` keeps the work here."""
    global _cluster
    before, _cluster = _cluster, cluster
    try:
        yield
    finally:
        _cluster = before


def has_cluster() -> bool:
    return _cluster is not None


def map_threads(fn: Callable[[A], R], items: Iterable[A]) -> list[R]:
    """Call `fn` on each item in this process's threads, for work on shared arrays. Results keep their order.

    Items are drawn one at a time. Calls may nest: an inner one gets the threads that the outer leaves idle.
    After an error or Ctrl-C no further item starts.
    """
    if _cores is None:
        with using_threads(-1):
            return map_threads(fn, items)
    return ThreadMap(fn, items, _cores).run()


def map_clips(fn: Callable[[A], R], clips: Iterable[A], *, threads: bool = True) -> list[R]:
    """Call `fn` on each clip, or set of clips, wherever the run has workers. Results keep their order.

    On a cluster `fn` is a copy, so only what it returns comes back. With `threads=False`,
    no process runs two calls at once.
    """
    global _remote_seconds
    items = list(clips)
    if len(items) < 2 or is_within_map():
        return map_threads(fn, items) if threads else [fn(item) for item in items]
    if _cluster is not None:
        results, seconds = _cluster(fn, items, threads)
        _remote_seconds += seconds
        return results
    shown = items if is_counting_frames() else progress(items, "clips", len(items))
    return map_threads(fn, shown) if threads else [fn(item) for item in shown]
