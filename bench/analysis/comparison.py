"""A new run against a base run on the same trials."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import InputError, suggest
from ..metrics import Metric
from ..metrics.statistics import Difference, Estimate, compare
from ..report.runs import Run
from ..report.same_data import same_data
from ..tasks.lookup import common_main_metric, task_of
from .saved import Finished, require_same_trials

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Change:
    metric: Metric
    new: float
    base: float
    paired: Difference | None
    """`None` if there are too few people for an interval, or the rate is not broken down by person."""
    is_by_person: bool
    is_judged: bool

    @property
    def points_worse(self) -> float:
        """In points of percent. It is negative if the new run is better."""
        return round(100 * (self.new - self.base if self.metric.lower_is_better else self.base - self.new), 9)


def changes(new: Finished, base: Finished, metrics: Sequence[str] = ()) -> list[Change]:
    """The change in each rate that both runs have. Those that are judged come first."""
    if new.folder == base.folder:
        raise InputError(f"{new.folder}: NEW and BASE are the same run. Did the new run fail to start?")
    require_same_trials([base, new])
    if len(same_data([Run(*new), Run(*base)])) > 1:
        raise InputError(
            f"{new.folder}: nothing shows that it saw the same pictures as {base.folder.name}. Their crops "
            "differ, and one of them records no digest of its source pictures."
        )
    ours, theirs = _estimates(new), _estimates(base)
    task, results = task_of(new.result), [new.result, base.result]
    rates = (metric.name for metric in task.definitions if metric.is_rate)
    shared = [name for name in rates if all(name in result.metrics for result in results)]
    if not metrics:
        if not (common := common_main_metric(results)):
            raise InputError(
                f"NEW is ranked by {new.result.main_metric}, and BASE by {base.result.main_metric}. "
                f"Choose a rate with --metric. {suggest('', shared)}"
            )
        metrics = [common]
    for name in metrics:
        if name not in shared:
            raise InputError(
                f"--metric {name}: these runs cannot be compared by it, since it is not a rate that both "
                f"have. {suggest(name, shared)}"
            )
        ours, theirs = _with_estimate(new, name, ours), _with_estimate(base, name, theirs)
    found = []
    for name in dict.fromkeys([*metrics, *shared]):
        is_by_person = name in ours and name in theirs
        paired = compare(ours[name], theirs[name]) if is_by_person else None
        values = new.result.metrics[name], base.result.metrics[name]
        found.append(Change(task.metric(name), *values, paired, is_by_person, name in metrics))
    return found


def _with_estimate(run: Finished, name: str, known: Mapping[str, Estimate]) -> Mapping[str, Estimate]:
    """A task may break a rate down by person only when asked to rank by it, or not at all."""
    if name not in known:
        with suppress(InputError):
            return {**_estimates(Finished(run.folder, replace(run.result, main_metric=name))), **known}
    return known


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
