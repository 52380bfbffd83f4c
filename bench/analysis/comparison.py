"""A new run against a base run on the same trials."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import InputError, suggest
from ..metrics import Metric
from ..metrics.statistics import Difference, Estimate, compare
from ..report.runs import Run
from ..report.same_data import same_data
from ..tasks.lookup import task_of
from .saved import Finished, require_same_trials

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Change:
    metric: Metric
    new: float
    base: float
    paired: Difference | None
    """`None` if there are too few people for an interval."""

    @property
    def points_worse(self) -> float:
        """In points of percent. It is negative if the new run is better."""
        return round(100 * (self.new - self.base if self.metric.lower_is_better else self.base - self.new), 9)


def changes(new: Finished, base: Finished, metric: str | None = None) -> list[Change]:
    """The change in each rate that has an interval. `metric`, or else the runs' main one, comes first."""
    if new.folder == base.folder:
        raise InputError(f"{new.folder}: NEW and BASE are the same run. Did the new run fail to start?")
    require_same_trials([base, new])
    if len(same_data([Run(*new), Run(*base)])) > 1:
        raise InputError(
            f"{new.folder}: nothing shows that it saw the same pictures as {base.folder.name}. Their crops "
            "differ, and one of them records no digest of its source pictures."
        )
    ours, theirs = _estimates(new), _estimates(base)
    shared = [name for name in ours if name in theirs]
    if metric is None:
        metric = str(new.result.main_metric)
        if metric != base.result.main_metric:
            raise InputError(
                f"NEW is ranked by {metric}, and BASE by {base.result.main_metric}. "
                f"Choose one with --metric. {suggest('', shared)}"
            )
    if metric not in shared:
        raise InputError(f"--metric {metric}: these runs cannot be compared by it. {suggest(metric, shared)}")
    task = task_of(new.result)
    return [
        Change(task.metric(name), ours[name].value, theirs[name].value, compare(ours[name], theirs[name]))
        for name in dict.fromkeys([metric, *shared])
    ]


def _estimates(run: Finished) -> Mapping[str, Estimate]:
    """From the scores, which must agree with `result.json`."""
    result, task = run.result, task_of(run.result)
    if result.main_metric is None:
        raise InputError(f"{run.folder}: it has no rate to compare, since no enrolled person is annotated.")
    estimates = task.estimates(task.outcomes(result), task.ranking_metric(result))
    for name, estimate in estimates.items():
        recorded = result.metrics.get(name)
        if recorded is None or not abs(estimate.value - recorded) < _ROUNDING:
            raise InputError(
                f"{run.folder}: its scores give {name}={estimate.value:.6g}, but result.json has {recorded}."
            )
    return estimates
