"""Spreading work over threads, or over a Dask cluster."""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

from .errors import InputError
from .progress import is_counting_frames, progress

A = TypeVar("A")
R = TypeVar("R")
_spare: threading.Semaphore | None = None
"""One permit for each thread that may work beside the caller's. Nested maps share them."""
_threads: int | None = None
RemoteMap = Callable[[Callable[[Any], Any], list[Any], bool], tuple[list[Any], float]]
"""From a function, its items and whether threads may share it, to the results and the processor time."""
_cluster: RemoteMap | None = None
_remote_seconds = 0.0
_here = threading.local()


@functools.cache
def usable_cores() -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def thread_count() -> int:
    """How many threads `map_threads` may use at most."""
    return _threads or usable_cores()


def cpu_seconds() -> float:
    """The processor time of this process, plus what a cluster's workers have spent on its behalf."""
    return time.process_time() + _remote_seconds


@contextmanager
def using_threads(n_jobs: int) -> Iterator[None]:
    """Let the helpers below use `n_jobs` threads; -1 is every usable core.

    BLAS and OpenCV are held to one thread, so results do not depend on `n_jobs` and no core is overbooked.
    """
    global _spare, _threads
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, int) or not (n_jobs == -1 or 1 <= n_jobs <= 4096):
        raise InputError(f"n_jobs={n_jobs}: give a number of threads from 1 to 4096, or -1 for all cores")
    # Only a loaded library can be limited, and SciPy brings a BLAS of its own.
    import cv2

    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import scipy.linalg  # noqa: F401

    count = usable_cores() if n_jobs == -1 else n_jobs
    before, opencv = (_spare, _threads), cv2.getNumThreads()
    _spare, _threads = threading.Semaphore(count - 1), count
    cv2.setNumThreads(1)
    try:
        with _pools().limit(limits={"blas": 1, "openmp": count}):
            yield
    finally:
        _spare, _threads = before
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
    if _spare is None:
        with using_threads(-1):
            return map_threads(fn, items)
    return _Map(fn, items).run(_spare)


def map_clips(fn: Callable[[A], R], clips: Iterable[A], *, threads: bool = True) -> list[R]:
    """Call `fn` on each clip, or set of clips, wherever the run has workers. Results keep their order.

    On a cluster `fn` is a copy, so only what it returns comes back. With `threads=False`,
    no process runs two calls at once.
    """
    global _remote_seconds
    items = list(clips)
    if len(items) < 2 or getattr(_here, "map", None) is not None:
        return map_threads(fn, items) if threads else [fn(item) for item in items]
    if _cluster is not None:
        results, seconds = _cluster(fn, items, threads)
        _remote_seconds += seconds
        return results
    shown = items if is_counting_frames() else progress(items, "clips", len(items))
    return map_threads(fn, shown) if threads else [fn(item) for item in shown]


def _pools() -> Any:
    return _pools_among(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _pools_among(modules: int) -> Any:
    """Finding the loaded thread pools is slow, and only an import can add one."""
    return ThreadpoolController()


class _Abandoned(BaseException):
    """Ends an inner map whose outer map has stopped."""


class _Map(Generic[A, R]):
    """One call of `map_threads`. The caller works too, so a nested call can never wait for a thread."""

    def __init__(self, fn: Callable[[A], R], items: Iterable[A]) -> None:
        self._fn = fn
        self._items: Iterator[tuple[int, A]] = enumerate(items)
        self._outer: _Map[Any, Any] | None = getattr(_here, "map", None)
        self._lock = threading.Lock()
        self._results: dict[int, R] = {}
        self._errors: list[tuple[float, BaseException]] = []

    def run(self, spare: threading.Semaphore) -> list[R]:
        first = list(islice(self._items, thread_count()))
        self._items = chain(first, self._items)
        helpers: list[threading.Thread] = []

        def recruit() -> None:
            while len(helpers) < len(first) - 1 and spare.acquire(blocking=False):
                helper = threading.Thread(target=self._help, args=(spare,), daemon=True)
                helper.start()
                helpers.append(helper)

        try:
            self._work(alone=len(first) < 2, before_each=recruit)
            if any(helper.is_alive() for helper in helpers):
                spare.release()  # While the caller waits, its helpers' own maps may use its core.
                for helper in helpers:
                    helper.join()
                spare.acquire()
        except BaseException as error:
            self._errors.append((-1, error))
            for helper in helpers:  # Ctrl-C does not wait for a long item.
                helper.join(1 / len(helpers))
            raise
        if self._errors:
            # The error of the earliest item, so that it does not depend on the number of threads.
            raise min(self._errors, key=lambda failure: failure[0])[1]
        if self._stopped():
            raise _Abandoned
        return [self._results[index] for index in range(len(self._results))]

    def _stopped(self) -> bool:
        return bool(self._errors) or (self._outer is not None and self._outer._stopped())

    def _help(self, spare: threading.Semaphore) -> None:
        try:
            self._work(alone=False)
        except BaseException as error:
            self._errors.append((-1, error))
        finally:
            spare.release()

    def _work(self, alone: bool, before_each: Callable[[], None] = lambda: None) -> None:
        before, _here.map = getattr(_here, "map", None), self
        try:
            with ExitStack() as stack:
                if not alone:  # OpenMP's limit belongs to each thread.
                    stack.enter_context(_pools().select(user_api="openmp").limit(limits=1))
                while not self._stopped():
                    before_each()
                    if not self._step():
                        break
        finally:
            _here.map = before

    def _step(self) -> bool:
        position = float("inf")
        try:
            with self._lock:
                drawn = next(self._items, None)
            if drawn is None:
                return False
            position = drawn[0]
            self._results[drawn[0]] = self._fn(drawn[1])
        except _Abandoned:
            return False
        except Exception as error:
            self._errors.append((position, error))
        return True
