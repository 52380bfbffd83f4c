"""The task contract. The runner, the report, the analyses and MLflow know a task only through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.protocol import Entry, Fold, Protocol
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..contracts.scores import FoldScores, release
from ..errors import InputError
from ..metrics import Metric, average_folds
from ..metrics.curve import Curve, Steps

if TYPE_CHECKING:
    from ..contracts.surveillance import Watched
    from ..metrics.estimates import Leeway
    from ..metrics.statistics import Estimate
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet
    from .matching import Scored

MAX_FOLD_TRIALS = 500_000_000
"""A fold's scores are held in memory once: 4.5 GB at this size. A larger search keeps shortlists."""
HasFace = Callable[[Entry], object]
"""True for an entry in which a face was found."""
FAILURE_TO_ACQUIRE = Metric("failure_to_acquire", "No face", lower_is_better=True, is_rate=False)
FRAMES_WITHOUT_FACE = Metric("frames_without_face", "Frames lost", lower_is_better=True, is_rate=False)
NO_FACE = {metric.name: metric for metric in (FAILURE_TO_ACQUIRE, FRAMES_WITHOUT_FACE)}
"""Shares that every task reports."""


@dataclass(frozen=True)
class Outcome:
    """What came of one fold."""

    trials: FoldScores
    threshold: float | None = None
    """The one that the fold's training pairs set or, on uncut footage, the run's operating point."""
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
    measures_shortlists: bool = False
    """Whether its metrics are right on `Shortlists`. It then takes distractors and an index, and their search
    takes the place of `run`. This is not inherited."""
    joins_galleries: bool = False
    """Whether InsightFace's scripts search all of a benchmark's galleries as one."""
    method_chooses_rows: bool = False
    """Whether runs of one plan may score different rows, as of the frames that a method keeps."""
    tracks_footage: bool = False
    """Whether the probes are the tracks that a run finds in uncut footage. See `outcome_of_footage`."""
    false_accept_title: str | None = None
    """What the rate of false accepts at a threshold is called; `None` if the task rejects nobody."""
    miss_title: str = "Missed at rank 1"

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

    def outcome_of_footage(self, trials: FoldScores, watched: Watched) -> Outcome:
        """Label the tracks × gallery scores by the annotations. Only if the task `tracks_footage`."""
        raise InputError(f"the task {self.name} tracks footage, so it must define outcome_of_footage")

    @abstractmethod
    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        """One fold's metrics by name, with `None` for one that its trials are too few for."""

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str | None:
        """The rate to rank a run by, among its `means` over folds. `false_rate` is `Plan.rate`.

        Uncut footage may give none, and such a run is on no leaderboard.
        """
        return self.definitions[0].name

    def notes(self, main_metric: str) -> list[str]:
        """What the reader of a run must be told."""
        return []

    def remarks(self, outcome: Outcome) -> list[str]:
        """More notes, which follow from a fold's trials."""
        return []

    def table_metrics(self, main: Metric, means: Mapping[str, float]) -> list[str]:
        """The metrics that a leaderboard shows after the main one. It leaves out those that no run has."""
        return [metric.name for metric in self.definitions]

    # Intervals and curves.

    def reduce(self, outcome: Outcome, main: Metric) -> Any:
        """What `estimates`, `curves` and `per_person` get of a fold. Do the work that they share here."""
        return outcome

    @abstractmethod
    def estimates(self, outcomes: Sequence[Any], main: Metric) -> Mapping[str, Estimate]:
        """The main metric, and any other rate, as estimates over people: for intervals and paired tests."""

    def curves(self, outcomes: Sequence[Any], main: Metric) -> list[Curve]:
        """What a run plots and a leaderboard draws, the most telling first."""
        return []

    def caveats(self, outcomes: Sequence[Any]) -> list[str]:
        """What a leaderboard must say under a run's figures."""
        return []

    def published_curve(self, name: str, metrics: Mapping[str, float], roc: Steps | None) -> Steps | None:
        """What a published figure, of these metrics and perhaps an ROC, gives of the curve `name`."""
        return None

    def per_person(self, outcomes: Sequence[Any]) -> dict[str, tuple[int, int]]:
        """Each person's right and wrong probes over all folds, if the task reports them."""
        return {}

    # Errors and groups.

    def split_probe_id(self, probe_id: str) -> tuple[str, int | None]:
        """The id of the entry that a row of the scores came from, and the row's frame if it is one."""
        return probe_id, None

    def thresholded(self, trials: FoldScores) -> tuple[NDArray[np.floating], NDArray[np.bool_]]:
        """The scores that a threshold accepts or rejects, and whether each should be accepted."""
        return trials.scores, trials.labels

    def leeway(self, folds: Sequence[FoldScores], false_rate: float) -> Leeway:
        """The uncertainty of thresholds that these trials set for this rate of false accepts."""
        raise InputError(
            f"the task {self.name} cannot give intervals when a false-accept rate sets the threshold. Use "
            "--threshold SCORE"
        )

    # What follows from the above, and is not meant to be overridden.

    @property
    def name(self) -> str:
        return name_of(self)

    @property
    def takes_shortlists(self) -> bool:
        """Whether its own class sets `measures_shortlists`. A subclass may need the whole matrix."""
        return bool(vars(type(self)).get("measures_shortlists"))

    def measure(self, outcome: Outcome) -> dict[str, float]:
        """The fold's metrics that its trials resolve, and the share of trials that have no score."""
        found = {name: float(value) for name, value in self.metrics(outcome).items() if value is not None}
        if not outcome.trials.scores.size:
            return found
        return found | {FAILURE_TO_ACQUIRE.name: outcome.trials.share_without_score()}

    def average(self, folds: Sequence[Mapping[str, float]], *, overlapping: bool) -> dict[str, float]:
        rates = {metric.name for metric in self.definitions if metric.is_rate}
        return average_folds(folds, rates, overlapping=overlapping)

    def outcomes(self, result: Result) -> list[Any]:
        """A finished run's folds, as `reduce` gives them."""
        main, reduced = self.ranking_metric(result), []
        for trials, fold in zip(result.scores, result.folds, strict=True):
            reduced.append(self.reduce(Outcome(trials, fold.threshold), main))
            release(trials.scores)
        return reduced

    def metric(self, name: str) -> Metric:
        """The definition of any key of a result's metrics. A method's own figure is a plain number."""
        for metric in (*self.definitions, *NO_FACE.values()):
            if metric.name == name:
                return metric
        return Metric(name, name.replace("_", " ").capitalize(), is_rate=False)

    def without_speeds(self, metrics: Mapping[str, float]) -> dict[str, float]:
        """Those that come out the same on every machine."""
        return {name: value for name, value in metrics.items() if not self.metric(name).is_speed}

    def ranking_metric(self, result: Result) -> Metric:
        """A finished run's main metric. The task may have been edited since, and no direction is assumed."""
        main = self.metric(str(result.main_metric))
        if not main.is_rate:
            raise InputError(f"result.json: main_metric={result.main_metric} is not a rate of its task")
        return main

    def is_spread(self, name: str) -> bool:
        """Whether a key is a rate's standard error or standard deviation."""
        return name.endswith(("_se", "_sd")) and self.metric(name[:-3]).is_rate
