"""Tasks by name. Protocols and results hold only the name."""

import sys
from collections.abc import Sequence

from ..contracts.registration import registered
from ..contracts.result import Result
from ..errors import InputError
from .base import Task
from .frame_identification import FrameIdentification
from .identification import Identification
from .surveillance import Surveillance
from .verification import Verification
from .watchlist import Watchlist

BUILT_IN = (Verification, Identification, Watchlist, FrameIdentification, Surveillance)
"""In the order of a report's boards."""


class UnknownTask(InputError):
    """No loaded class has the name."""


def task_named(name: str) -> Task:
    """A built-in task, or one that a loaded plugin has registered."""
    tasks = [cls for cls in registered() if issubclass(cls, Task) and cls.__module__ in sys.modules]
    named = [cls for cls in tasks if vars(cls)["registered_name"] == name]
    if not named:
        raise UnknownTask(
            f"the task {name} is not loaded. Put the plugin that defines it in the plugins folder or, in "
            "Python, import it"
        )
    if len(named) > 1:
        classes = " and ".join(f"{cls.__module__}.{cls.__qualname__}" for cls in named)
        raise InputError(f"the task name {name} is used by {classes}. Give each its own")
    if missing := sorted(named[0].__abstractmethods__):
        raise InputError(f"the task {name} must define {', '.join(missing)}")
    task = named[0]()
    if not task.definitions:
        raise InputError(f"the task {name} must list its metrics in `definitions`")
    return task


def task_of(result: Result) -> Task:
    return task_named(result.conditions.task)


def place_in_reports(task: Task) -> tuple[int, str]:
    """Sorts the built-in tasks first."""
    return BUILT_IN.index(type(task)) if type(task) in BUILT_IN else len(BUILT_IN), task.name


def common_main_metric(results: Sequence[Result]) -> str | None:
    """For runs on the same trials: the first of their main metrics that all of them have, if any.

    A run that loses faces has fewer impostor scores, and so may not resolve the rate that ranks the others.
    """
    mains = {result.main_metric for result in results}
    names = (metric.name for metric in task_of(results[0]).definitions if metric.name in mains)
    return next((name for name in names if all(name in result.metrics for result in results)), None)
