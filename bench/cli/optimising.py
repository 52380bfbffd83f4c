"""Sweeps whose sweeper picks the values as it goes, such as Optuna's."""

import logging
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig

from ..contracts.result import Result
from ..errors import InputError
from ..tasks.lookup import task_named, task_of
from .composer import explained
from .execute import main_figure


def sweeper_overrides(config: DictConfig, task: str) -> list[str]:
    """Optuna's own defaults would minimise accuracy, and give up at the first failed trial."""
    sweeper = config.hydra.sweeper
    if not _is_optuna(sweeper):
        return []
    if "max_failure_rate" not in sweeper:
        raise InputError("hydra/sweeper=optuna: install hydra-optuna-sweeper 1.3 or later")
    direction = "minimize" if task_named(task).definitions[0].lower_is_better else "maximize"
    for typed in config.hydra.overrides.hydra:
        if "hydra.sweeper.direction=" in typed and not typed.endswith(f"={direction}"):
            raise InputError(
                f"{typed}: leave it out. The main metric of {task} sets the direction, which is {direction}."
            )
    rate = sweeper.max_failure_rate or 1
    return [f"hydra.sweeper.direction={direction}", f"hydra.sweeper.max_failure_rate={rate}"]


def optimise(
    sweeper: Any, config: DictConfig, overrides: list[str], run: Callable[..., list[Result]]
) -> None:
    """`run` takes the sweeper's launcher, a batch of trials and its first number, and outlasts any crash."""
    driver = getattr(sweeper, "sweeper", sweeper)  # Hydra's plugins wrap the object that does the work.
    launcher = driver.launcher

    def launch(job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        results = run(launcher, job_overrides, initial_job_idx)
        return [_answer(*trial, config.hydra.sweeper) for trial in zip(job_overrides, results, strict=True)]

    driver.launcher = SimpleNamespace(launch=launch)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hydra_plugins").setLevel(logging.INFO)  # A sweeper logs the best settings.
    with explained():
        sweeper.sweep(overrides)


def _is_optuna(sweeper: DictConfig) -> bool:
    return str(sweeper._target_).endswith(".OptunaSweeper")


def _direction(result: Result) -> str | None:
    if result.main_metric is None:
        return None
    return "minimize" if task_of(result).metric(result.main_metric).lower_is_better else "maximize"


def _answer(overrides: Sequence[str], result: Result, sweeper: DictConfig) -> JobReturn:
    """NaN tells most sweepers that a trial gave nothing. Optuna's stops at one, and needs an exception."""
    answer = JobReturn(overrides=list(overrides), status=JobStatus.COMPLETED)
    answer.return_value = main_figure(result)
    # A watchlist with too few non-mated probes ranks by rank 1, which must not be minimised.
    if _is_optuna(sweeper) and _direction(result) != sweeper.direction:
        answer.status = JobStatus.FAILED
        answer.return_value = InputError(result.reason or f"cannot {sweeper.direction} {result.main_metric}")
    return answer
