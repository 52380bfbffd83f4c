"""Running a sweep's cells with Hydra's launcher: sharing the cores, and going on after a crash."""

import dataclasses
import io
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from subprocess import CalledProcessError

from hydra.plugins.launcher import Launcher
from joblib import effective_n_jobs
from joblib.externals.loky import BrokenProcessPool
from omegaconf import DictConfig
from submitit.core.utils import UncompletedJobError

from ..errors import InputError
from ..parallel import map_threads, usable_cores, using_threads
from ..result_files import RESULT_FILE
from .cell import Cell
from .execute import now, record_unfinished
from .workers import CRASHED, Job

_OUT_OF_TIME = "Its job ran out of time. Raise hydra.launcher.timeout_min, and run the same command again."
_KINDS = {
    "BasicLauncher": "serial",
    "JoblibLauncher": "joblib",
    "LocalLauncher": "local",
    "SlurmLauncher": "slurm",
}


@dataclass(frozen=True)
class Placement:
    """Where the cells run."""

    kind: str
    """`serial`, `joblib`, `local` or `slurm` (both submitit's), or `other`."""
    at_once: int
    threads: int
    """For each cell; -1 where only the worker can tell."""

    @property
    def on_this_machine(self) -> bool:
        return self.kind in ("serial", "joblib", "local")


def placement_of(launcher: DictConfig, cells: int | None, n_jobs: int) -> Placement:
    kind = _KINDS.get(launcher._target_.rpartition(".")[2], "other")
    if kind == "slurm":
        return Placement(kind, launcher.array_parallelism, launcher.cpus_per_task or -1)
    if kind == "joblib":
        if launcher.n_jobs == 0:
            raise InputError(
                "hydra.launcher.n_jobs=0: give the number of runs to do at once, or -1 for one on each core"
            )
        at_once = effective_n_jobs(launcher.n_jobs)
        if launcher.n_jobs == -1 and n_jobs > 1:
            at_once = usable_cores() // n_jobs
    elif kind == "local":
        # Left alone, submitit would start every cell at once.
        at_once = usable_cores() // max(n_jobs, launcher.cpus_per_task or 1)
    else:
        return Placement(kind, 1, -1)
    at_once = max(1, min(at_once, cells or at_once))
    return Placement(kind, at_once, max(1, usable_cores() // at_once))


def launch(launcher: Launcher, job: Job, cells: Sequence[Cell], first_number: int, where: Placement) -> None:
    """Run every cell. Each ends with a result, even if its process dies."""

    def submit(batch: Sequence[Cell], offset: int) -> None:
        for done in launcher.launch([cell.overrides for cell in batch], first_number + offset):
            _ = done.return_value  # Raises what the job could not even record.

    def submit_alone(number: int) -> None:
        """In one call for all cells, submitit would give up on them all at the first that dies."""
        try:
            submit([cells[number]], number)
        except (RuntimeError, OSError) as error:
            if not isinstance(error, UncompletedJobError) or isinstance(error.__cause__, CalledProcessError):
                cause = " ".join(str(error).split()) or error.__cause__
                raise InputError(f"hydra/launcher: cannot submit the job: {cause}") from None
            started, cell = job.attempts().get(
                tuple(cells[number].overrides), (now(), job.adopt(cells[number]))
            )
            if not (cell.folder / RESULT_FILE).exists():
                job.announce(cell, started)
                reason = _OUT_OF_TIME if "timed-out" in str(error) else CRASHED
                record_unfinished(cell, "failed", reason, started, trace=str(error))

    if where.kind in ("local", "slurm"):
        # submitit prints what sbatch said, once for each job, and then raises it too.
        with using_threads(min(where.at_once, len(cells), 4096)), redirect_stderr(io.StringIO()):
            map_threads(submit_alone, range(len(cells)))
        return
    waiting = list(cells)
    while waiting:
        try:
            submit(waiting, len(cells) - len(waiting))
            break
        except BrokenProcessPool:
            waiting = _recover(job, waiting)


def _recover(job: Job, cells: Sequence[Cell]) -> list[Cell]:
    """When one worker dies, joblib stops them all. Rerun each unfinished cell in a separate process.

    Returns the cells that have yet to start.
    """
    attempts = job.attempts()
    begun = [attempts[tuple(cell.overrides)][1] for cell in cells if tuple(cell.overrides) in attempts]
    waiting = [cell for cell in cells if tuple(cell.overrides) not in attempts]
    suspects = [cell for cell in begun if not (cell.folder / RESULT_FILE).exists()]
    if not begun:  # The workers died while starting, and would again.
        suspects, waiting = waiting, []
    for cell in suspects:
        dataclasses.replace(job, isolate=True).run(cell)
    return waiting
