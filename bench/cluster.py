"""Running `map_clips` on an existing Dask cluster, through joblib's backend."""

from __future__ import annotations

import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from . import cache, parallel, plugin_folder
from .errors import InputError
from .keys import Key
from .progress import progress
from .sources import code_on_disk

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
_BATCHES_PER_WORKER = 4


@dataclass(frozen=True)
class _Job:
    """What every batch of one map needs.

    The function and the clips travel as bytes: a worker must set up the plugins folder to unpickle them,
    and joblib would scatter other large arguments to one worker, to be lost if that worker dies.
    """

    function: bytes
    threads: bool
    plugins: Path
    code: dict[str, str]
    cache: tuple[Path | None, int]


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def map(self, fn: Callable[[Any], Any], items: Sequence[Any], threads: bool) -> tuple[list[Any], float]:
        """The results in order, and the processor time that the workers spent on them."""
        import cloudpickle

        key = Key(readers=True)
        for part in (fn, items[0]):
            key.of(part)
        try:
            job = _Job(
                cloudpickle.dumps(fn),
                threads,
                Path(next(iter(plugin_folder.search_path), plugin_folder.default_folder())),
                {name: source.digest for name, source in key.sources.items()},
                cache.cache_in_use(),
            )
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"dask.scheduler={self._address}: the method cannot be sent to a worker: {error}. "
                "Leave that object out of its __getstate__, and open it on first use."
            ) from None
        size = -(-len(items) // (self._workers() * _BATCHES_PER_WORKER))
        starts = range(0, len(items), size)
        calls = (delayed(_run_batch)(job, cloudpickle.dumps(items[i : i + size])) for i in starts)
        results, seconds = [], 0.0
        with self._losses_explained(), warnings.catch_warnings(), parallel_config(_backend(self._client)):
            warnings.filterwarnings("ignore", "Sending large graph")
            batches = Parallel(n_jobs=-1, batch_size=1, return_as="generator")(calls)
            for values, spent, hits in progress(batches, "batches on Dask", len(starts)):
                results += pickle.loads(values)
                seconds += spent
                cache.count_hits(hits)
        return results, seconds

    @contextmanager
    def _losses_explained(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise InputError(
                f"dask.scheduler={self._address}: the same clips killed one worker after another. "
                "The method crashes on them, or the workers lack memory."
            ) from None
        except CancelledError:
            raise InputError(f"dask.scheduler={self._address}: the scheduler went away") from None

    def _workers(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"dask.scheduler={self._address}: no worker joined in {_WORKER_SECONDS} s"
            ) from None
        return max(1, len(self._client.nthreads()))


def _backend(client: Any) -> Any:
    from joblib._dask import DaskDistributedBackend

    class AlwaysRemote(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            # With one worker thread left, joblib would run the batches in the client.
            return max(2, int(super().effective_n_jobs(n_jobs)))

        def submit(self, func: Any, callback: Any = None) -> Any:
            # joblib is not told when Dask gives up on a task, and would wait for ever.
            future = super().submit(func, callback)
            future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
            return future

    return AlwaysRemote(client=client)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Join the cluster as a client. It is left running."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"dask.scheduler={address}: install vfbench with its `dask` extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"dask.scheduler={address}: no Dask scheduler answers there ({error})") from None
    with client:
        yield Cluster(client, address)


_one_batch = threading.Lock()
_code_loaded: dict[str, str] = {}


def _run_batch(job: _Job, items: bytes) -> tuple[bytes, float, int]:
    """On a worker. One batch at a time uses all its threads, so the process's time is this batch's time."""
    import cloudpickle
    from distributed import get_worker

    with _one_batch:
        _load_code(job)
        fn, batch = pickle.loads(job.function), pickle.loads(items)
        with parallel.using_threads(get_worker().state.nthreads), cache.using_cache(*job.cache):
            started, hits = time.process_time(), cache.hits()
            values = parallel.map_threads(fn, batch) if job.threads else [fn(item) for item in batch]
            spent = time.process_time() - started
        return cloudpickle.dumps(values), spent, cache.hits() - hits


def _load_code(job: _Job) -> None:
    """A worker outlives edits to the code, and must never answer with an older version than the client's."""
    plugin_folder.use_folder(job.plugins)
    changed = [name for name, digest in job.code.items() if _code_loaded.get(name, digest) != digest]
    stale = [name for name in changed if not plugin_folder.holds(name) and name in sys.modules]
    if stale:
        raise InputError(f"{stale[0]} has changed since a Dask worker loaded it: restart the workers")
    if changed:
        plugin_folder.forget_plugins()
    for name, digest in job.code.items():
        if _code_loaded.get(name) != digest and code_on_disk(name) not in (digest, None):
            raise InputError(f"a Dask worker has another version of {name}: workers must see the same files")
    _code_loaded.update(job.code)
