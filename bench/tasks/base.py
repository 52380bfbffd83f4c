"""The task contract. The runner, the report, the analyses and MLflow know a task only through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..contracts.protocol import Entry, Fold, Protocol
from ..contracts.registration import name_of
from ..contracts.scores import FoldScores
from ..metrics import Metric, average_folds

if TYPE_CHECKING:
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet
    from .matching import Scored

HasFace = Callable[[Entry], object]
"""True for an entry in which a face was found."""
FAILURE_TO_ACQUIRE = Metric("failure_to_acquire", "No face", lower_is_better=True, is_rate=False)


@dataclass(frozen=True)
class Outcome:
    """What came of one fold."""

    trials: FoldScores
    threshold: float | None = None
    """The one that the fold's training pairs set."""
    as_insightface: bool = False
    """Whether the trials are those of InsightFace's scripts, whose figures are then wanted too."""


class Task(ABC):
    """What is asked of a method, and how its answers are measured.

    Register a subclass under a name, and give that name as a protocol's `task`. It has no settings.
    """

    definitions: Sequence[Metric] = ()
    """The metrics that it can give. Runs are ranked by the first, unless `main_metric` says otherwise."""
    compares_pairs: bool = False
    """Whether a fold lists its trials, each with a label. If not, every probe meets every reference."""
    searches_people: bool = False
    """Whether a probe is scored against one template of each person at once, as some methods need."""
    joins_galleries: bool = False
    """Whether InsightFace's scripts search all of a benchmark's galleries as one."""

    # Before the scores.

    def check(self, fold: Fold) -> str | None:
        """Why the fold cannot be run, in words that follow "fold 3"."""
        return None

    def lost_to_failures(self, fold: Fold, probe_found: HasFace, reference_found: HasFace) -> str | None:
        """What is lost, if no metric is left, in words that come before "in which no face was found"."""
        return None

    def lists_read(self, protocol: Protocol, fold: Fold) -> str | None:
        """Which of a data set's lists a protocol reads if it does not draw its folds, as `Use.lists`."""
        return None

    def needs_threshold(self, false_rate: float | None) -> bool:
        """Whether each fold sets a threshold on its training pairs. `false_rate` is `Plan.rate`."""
        return False

    @abstractmethod
    def run(
        self,
        fitted: Calls,
        probes: Sequence[ClipSet],
        references: Sequence[ClipSet],
        rng: np.random.Generator,
        /,
    ) -> Scored:
        """Score a fold's trials, with no name or label in sight.

        It joins the fold's cache key: a method with all of its class, and a function with only its module.
        So `run = staticmethod(score_matrix)` keeps the scores when a metric is edited.
        """

    # Metrics.

    @abstractmethod
    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        """One fold's metrics by name, with `None` for one that its trials are too few for."""

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str:
        """The rate to rank a run by, among its `means` over folds. `false_rate` is `Plan.rate`."""
        return self.definitions[0].name

    def notes(self, main_metric: str) -> list[str]:
        """What the reader of a run must be told."""
        return []

    # What follows from the above, and is not meant to be overridden.

    @property
    def name(self) -> str:
        return name_of(self)

    def measure(self, outcome: Outcome) -> dict[str, float]:
        """The fold's metrics that its trials resolve, and the share of trials that have no score."""
        scores = outcome.trials.scores
        found = {name: float(value) for name, value in self.metrics(outcome).items() if value is not None}
        return found | {FAILURE_TO_ACQUIRE.name: float(np.count_nonzero(np.isnan(scores)) / scores.size)}

    def average(self, folds: Sequence[Mapping[str, float]], *, overlapping: bool) -> dict[str, float]:
        rates = {metric.name for metric in self.definitions if metric.is_rate}
        return average_folds(folds, rates, overlapping=overlapping)

    def metric(self, name: str) -> Metric:
        """The definition of any key of a result's metrics. A method's own figure is a plain number."""
        for metric in (*self.definitions, FAILURE_TO_ACQUIRE):
            if metric.name == name:
                return metric
        return Metric(name, name.replace("_", " ").capitalize(), is_rate=False)

    def is_spread(self, name: str) -> bool:
        """Whether a key is a rate's standard error or standard deviation."""
        return name.endswith(("_se", "_sd")) and self.metric(name[:-3]).is_rate
