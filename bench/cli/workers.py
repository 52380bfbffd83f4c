"""A sweep's job, as a launcher runs it in any process."""

import dataclasses
import functools
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import configure_log
from joblib.externals import loky
from omegaconf import DictConfig, OmegaConf
from tqdm.auto import tqdm

from ..cache.sources import is_outside
from ..contracts.registration import registered
from ..contracts.result import Result
from ..registry.discovery import Catalog, discover
from ..result_files import RESULT_FILE, load_result
from ..result_files.records import cell_file, cells_folder, write_json
from .cell import Cell, cell_of
from .execute import execute, main_figure, now, record_unfinished, track
from .tables import outcome

CRASHED = "Its process died: it crashed in compiled code, ran out of memory or time, or was killed."
_SHARED_WITH_THE_REPORT = ("bench.plots.painting", "scipy.sparse", "scipy.special")
_worker: ProcessPoolExecutor | loky.ProcessPoolExecutor | None = None


@dataclass(frozen=True)
class Job:
    """Hydra's task function. It reports through files, since one failure loses all return values."""

    folder: Path
    results_dir: Path
    plugins: Path
    varied: list[str] | None
    threads: int
    """What `n_jobs=-1` stands for."""
    isolate: bool
    owner: int | None
    """The process that leads the sweep, if workers on this machine must not outlive it."""

    def __call__(self, config: DictConfig) -> float:
        cell = cell_of(config, HydraConfig.get(), self.varied)  # type: ignore[arg-type]
        return main_figure(self.run(cell))

    def adopt(self, cell: Cell) -> Cell:
        """The cell as part of this sweep."""
        threads = self.threads if cell.keys["n_jobs"] == -1 else cell.keys["n_jobs"]
        cell = cell.with_keys(n_jobs=threads, results_dir=str(self.results_dir))
        return dataclasses.replace(cell, sweep=self.folder.name)

    def run(self, cell: Cell) -> Result:
        cell, started = self.adopt(cell), now()
        self.announce(cell, started)
        result = self._run_isolated(cell, started) if self.isolate else self._run_here(cell)
        print(f"{result.status:8}  {cell.label}: {outcome(result)}", file=sys.stderr, flush=True)
        return result

    def announce(self, cell: Cell, started: str) -> None:
        write_json(cell_file(self.folder, cell.folder_name), [started, dataclasses.asdict(cell)])

    def started_cells(self) -> list[tuple[str, Cell]]:
        """Each cell that has begun, with its time, oldest first."""
        entries = [json.loads(path.read_bytes()) for path in cells_folder(self.folder).glob("[!.]*.json")]
        return sorted(((started, Cell(**fields)) for started, fields in entries), key=lambda entry: entry[0])

    def attempts(self) -> dict[tuple[str, ...], tuple[str, Cell]]:
        """The latest of `started_cells` for each list of overrides. A pre-empted job starts again."""
        return {tuple(cell.overrides): (started, cell) for started, cell in self.started_cells()}

    def _run_here(self, cell: Cell) -> Result:
        if self.owner not in (None, os.getpid()):
            _exit_with(self.owner)
            tqdm.set_lock(threading.RLock())  # A killed worker would leak tqdm's default lock, a semaphore.
        result = execute(cell, _catalog(self.plugins, self.folder), self.varied or ())
        # The sweep's leader tries again at the end, and says so once if that fails too.
        track(cell, [cell.folder], quiet=True)
        return dataclasses.replace(result, scores=[])

    def _run_isolated(self, cell: Cell, started: str) -> Result:
        global _worker
        _worker = _worker or _start_worker()
        try:
            result: Result = _worker.submit(self._run_here, cell).result()
        except BrokenProcessPool:
            stop_worker()
            if (cell.folder / RESULT_FILE).exists():
                return load_result(cell.folder, scores=False)
            return record_unfinished(cell, "failed", CRASHED, started)
        return result


@functools.lru_cache(maxsize=1)
def _catalog(plugins: Path, sweep: Path) -> Catalog:
    """Discovered once for each sweep."""
    return discover(plugins)


def _start_worker() -> ProcessPoolExecutor | loky.ProcessPoolExecutor:
    """Start the process for isolated cells, and set up Hydra's logging there too."""
    if _may_fork():
        for module in _SHARED_WITH_THE_REPORT:
            import_module(module)
    if _may_fork():
        fork = multiprocessing.get_context("fork")
        return ProcessPoolExecutor(1, fork, signal.signal, (signal.SIGTERM, signal.SIG_DFL))
    if not HydraConfig.initialized():
        return loky.ProcessPoolExecutor(1)
    hydra = HydraConfig.get()
    log = OmegaConf.create(OmegaConf.to_container(hydra.job_logging, resolve=True))
    return loky.ProcessPoolExecutor(1, initializer=configure_log, initargs=(log, hydra.verbose))


def _may_fork() -> bool:
    """A fork need not import everything again. But it would lack any other thread, and a user's plugin may
    have opened something that no fork can use, such as a GPU."""
    only_built_in = not any(is_outside(cls.__module__) for cls in registered())
    return sys.platform == "linux" and only_built_in and psutil.Process().num_threads() == 1


def stop_worker() -> None:
    """End the process that isolated cells have run in."""
    global _worker
    if isinstance(_worker, loky.ProcessPoolExecutor):
        _worker.shutdown(kill_workers=True)
    elif _worker is not None:
        for process in multiprocessing.active_children():
            if isinstance(process, multiprocessing.context.ForkProcess):
                process.kill()
        _worker.shutdown()
    _worker = None


@functools.cache
def _exit_with(pid: int) -> None:
    """End this worker when the process `pid` ends, so that killing a sweep leaves no cell running."""

    def watch() -> None:
        try:
            leader = psutil.Process(pid)
            while leader.is_running() and leader.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        except psutil.NoSuchProcess:
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
