"""Running `map_clips` on an existing Dask cluster."""

import logging
import pickle
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from .. import cache, parallel
from ..cache.files import Pins, current_pins
from ..cache.keys import Key
from ..cache.reads import Read, Reads, current_reads
from ..cache.runs import RunState, current_run, running
from ..cache.sources import code_on_disk
from ..errors import InputError
from ..progress import progress
from ..registry import plugin_folder

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
_POLL_SECONDS = 1
_BATCHES_PER_WORKER = 4


@dataclass(frozen=True)
class _Job:
    """What every batch of one map needs.

    The function and the clips travel as bytes: a worker must set up the plugins folder to unpickle them.
    """

    function: bytes
    threads: bool
    plugins: Path
    code: dict[str, str]
    cache: tuple[Path | None, int]
    run: RunState
    pins: Pins
    reads: str | None


@dataclass(frozen=True)
class _Done:
    """What a worker sends back for a batch."""

    values: bytes
    seconds: float
    hits: Counter[str]
    reads: dict[Read, str]


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._key = f"dask.scheduler={address}"

    def map(self, fn: Callable[[Any], Any], items: Sequence[Any], threads: bool) -> tuple[list[Any], float]:
        """The results in order, and the processor time that the workers spent on them."""
        job = self._job(fn, items[0], threads)
        size = -(-len(items) // (self._workers() * _BATCHES_PER_WORKER))
        executor = self._client.get_executor(pure=False)
        results, seconds = [], 0.0
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                batches = [
                    executor.submit(_run_batch, job, cloudpickle.dumps(items[start : start + size]))
                    for start in range(0, len(items), size)
                ]
            for batch in progress(batches, "batches on Dask"):
                done = self._result(batch)
                results += pickle.loads(done.values)
                seconds += done.seconds
                cache.count_hits(done.hits)
                current_reads().add(done.reads)
        except BaseException:
            if self._client.status == "running":
                executor.shutdown(wait=False)
            raise
        if (pins := current_pins()) is not None:  # This process cannot see which of them the workers opened.
            pins.check(list(pins.pins))
        return results, seconds

    def _job(self, fn: Callable[[Any], Any], item: Any, threads: bool) -> _Job:
        key = Key()
        for part in (fn, item):
            key.of(part)
        try:
            function = cloudpickle.dumps(fn)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"{self._key}: the method cannot be sent to a worker: {error}. "
                "Leave that object out of its __getstate__, and open it on first use."
            ) from None
        plugins = Path(next(iter(plugin_folder.search_path), plugin_folder.default_folder()))
        code = {name: source.digest for name, source in key.sources.items()}
        store, pins = cache.store_in_use(), (current_pins() or Pins()).for_worker()
        location = (None, 0) if store is None else (store.folder, store.max_bytes)
        reads = None if store is None else current_reads().stored(store)
        return _Job(function, threads, plugins, code, location, current_run(), pins, reads)

    def _result(self, batch: Future[_Done]) -> _Done:
        from distributed import KilledWorker

        while not wait([batch], _POLL_SECONDS).done:
            self._workers()  # With none left, Dask would wait for ever.
        try:
            return batch.result()
        except KilledWorker:
            raise InputError(
                f"{self._key}: the same clips killed one worker after another. "
                "The method crashes on them, or the workers lack memory."
            ) from None
        except CancelledError:
            raise InputError(f"{self._key}: the connection to the scheduler was lost") from None

    def _workers(self) -> int:
        """How many there are, once there is one."""
        deadline = None
        while not (count := self._count_workers()):
            if deadline is None:
                deadline = time.monotonic() + _WORKER_SECONDS
                waiting = f"it has no worker. Waiting up to {_WORKER_SECONDS} s for one."
                print(f"vfbench: {self._key}: {waiting}", file=sys.stderr, flush=True)
            elif time.monotonic() > deadline:
                raise InputError(
                    f"{self._key}: no worker joined in {_WORKER_SECONDS} s. Start one, and run this again."
                )
            time.sleep(_POLL_SECONDS)
        return count

    def _count_workers(self) -> int:
        try:
            return len(self._client.nthreads())
        except Exception:  # Dask raises different errors, depending on when the connection broke.
            raise InputError(f"{self._key}: the connection to the scheduler was lost") from None


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Let `map_clips` use the workers of this Dask scheduler, which is left running."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"dask.scheduler={address}: install vfbench with its `dask` extra") from None
    # It logs tracebacks of its own when the scheduler goes away.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"dask.scheduler={address}: no Dask scheduler answers there ({error})") from None
    with client, parallel.using_cluster(Cluster(client, address).map):
        yield


_one_batch = threading.Lock()
_code_loaded: dict[str, str] = {}


def _run_batch(job: _Job, items: bytes) -> _Done:
    """On a worker. One batch at a time uses all its threads, so the process's time is this batch's time."""
    from distributed import get_worker

    reads = Reads(job.reads)
    reads.add_earlier(job.run.modules)
    with _one_batch, running(job.run, job.pins, reads):
        _load_code(job)
        fn, batch = pickle.loads(job.function), pickle.loads(items)
        with parallel.using_threads(get_worker().state.nthreads), cache.using_cache(*job.cache):
            started, hits = time.process_time(), cache.hits()
            values = parallel.map_threads(fn, batch) if job.threads else [fn(item) for item in batch]
            spent = time.process_time() - started
        return _Done(cloudpickle.dumps(values), spent, cache.hits() - hits, reads.files)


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
