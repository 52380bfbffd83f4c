"""Maps over threads that may nest, and share a fixed number of cores."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

A = TypeVar("A")
R = TypeVar("R")
_here = threading.local()


def is_within_map() -> bool:
    return getattr(_here, "map", None) is not None


def library_pools() -> Any:
    """The thread pools of BLAS and OpenMP."""
    return _pools_among(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _pools_among(modules: int) -> Any:
    """Finding the loaded thread pools is slow, and only an import can add one."""
    return ThreadpoolController()


class Cores:
    """A core that falls idle goes at once to the oldest map that can use another."""

    def __init__(self, count: int) -> None:
        self.count, self._idle = count, count - 1
        self._requests: list[ThreadMap[Any, Any]] = []
        """A map stands here once for each further helper that it could use."""
        self.lock = threading.RLock()

    def request(self, work: ThreadMap[Any, Any], helpers: int) -> None:
        with self.lock:
            self._requests += [work] * helpers
            self._hand_out()

    def withdraw(self, work: ThreadMap[Any, Any]) -> None:
        with self.lock:
            self._requests = [other for other in self._requests if other is not work]

    def release(self) -> None:
        with self.lock:
            self._idle += 1
            self._hand_out()

    def _hand_out(self) -> None:
        while self._idle and self._requests:
            self._idle -= 1
            self._requests.pop(0).start_helper()


class _Abandoned(BaseException):
    """Ends an inner map whose outer map has stopped."""


class ThreadMap(Generic[A, R]):
    """One call of `map_threads`. The caller works too, so a nested call can never wait for a thread."""

    def __init__(self, fn: Callable[[A], R], items: Iterable[A], cores: Cores) -> None:
        self._fn, self._cores = fn, cores
        self._items: Iterator[tuple[int, A]] = enumerate(items)
        self._outer: ThreadMap[Any, Any] | None = getattr(_here, "map", None)
        self._drawing = threading.Lock()
        self._results: dict[int, R] = {}
        self._errors: list[tuple[float, BaseException]] = []
        self._helpers: list[threading.Thread] = []
        self._working = 1
        """Threads, with the caller's."""

    def run(self) -> list[R]:
        first = list(islice(self._items, self._cores.count))
        self._items = chain(first, self._items)
        try:
            try:
                self._cores.request(self, len(first) - 1)
                self._work(alone=len(first) < 2)
            finally:
                self._leave()
            for helper in self._helpers:
                helper.join()
        except BaseException as error:
            self._errors.append((-1, error))
            for helper in self._helpers:  # Ctrl-C does not wait for a long item.
                helper.join(1 / len(self._helpers))
            raise
        if self._errors:
            # The error of the earliest item, so that it does not depend on the number of threads.
            raise min(self._errors, key=lambda failure: failure[0])[1]
        if self._stopped():
            raise _Abandoned
        return [self._results[index] for index in range(len(self._results))]

    def start_helper(self) -> None:
        helper = threading.Thread(target=self._help, daemon=True)
        helper.start()
        self._helpers.append(helper)
        self._working += 1

    def _leave(self) -> None:
        """A thread that runs out of items frees its core. The caller goes on with the last one's."""
        with self._cores.lock:
            self._cores.withdraw(self)
            self._working -= 1
            if self._working:
                self._cores.release()

    def _stopped(self) -> bool:
        return bool(self._errors) or (self._outer is not None and self._outer._stopped())

    def _help(self) -> None:
        try:
            self._work(alone=False)
        except BaseException as error:
            self._errors.append((-1, error))
        finally:
            self._leave()

    def _work(self, alone: bool) -> None:
        before, _here.map = getattr(_here, "map", None), self
        try:
            with ExitStack() as stack:
                if not alone:  # OpenMP's limit belongs to each thread.
                    stack.enter_context(library_pools().select(user_api="openmp").limit(limits=1))
                while not self._stopped() and self._step():
                    pass
        finally:
            _here.map = before

    def _step(self) -> bool:
        position = float("inf")
        try:
            with self._drawing:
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
