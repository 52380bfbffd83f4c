"""Spreading work over threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

A = TypeVar("A")
R = TypeVar("R")
_threads = 1


@contextmanager
def using_threads(n_jobs: int) -> Iterator[None]:
    """Let the helpers below use `n_jobs` threads, and hold BLAS to one so that results do not depend on it."""
    global _threads
    before, _threads = _threads, n_jobs
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _threads = before


def map_threads(fn: Callable[[A], R], items: Iterable[A]) -> list[R]:
    """Call `fn` on each item in this process's threads, for work on shared arrays. Results keep their order."""
    if _threads == 1:
        return [fn(item) for item in items]
    with ThreadPoolExecutor(_threads) as pool:
        return list(pool.map(fn, items))


def map_clips(fn: Callable[[A], R], clips: Iterable[A], *, threads: bool = True) -> list[R]:
    """Call `fn` on each clip, or set of clips, wherever the run has workers. Results keep their order."""
    return map_threads(fn, clips) if threads else [fn(clip) for clip in clips]
