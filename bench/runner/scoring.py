"""A run's folds on their way through the cache."""

from collections.abc import Sequence
from typing import Any

from .. import cache
from ..contracts.method import Method, overrides
from .ahead import Ahead
from .clips import ClipSet
from .fold import Fitter, FoldJob, RawScores, run_fold
from .loading import ClipTable
from .meter import Meter
from .planning import CheckedPlan


class Scorer:
    def __init__(
        self, method: Method[Any], plan: CheckedPlan, clips: ClipTable, meter: Meter, reuse: bool
    ) -> None:
        """`reuse` is whether an earlier run's folds can be shown to be fresh."""
        self.method, self.plan, self.clips, self.meter, self._reuse = method, plan, clips, meter, reuse
        trainings = len({fold.training for fold in clips.folds.values()}) if method.learns else 1
        self._fitter, self._ahead = Fitter(shared=trainings < len(clips.folds)), Ahead(method, clips, meter)

    def score(
        self, number: int, sides: tuple[Sequence[ClipSet], Sequence[ClipSet]], illustrate: bool = False
    ) -> tuple[RawScores, bool]:
        """Fit, encode and score these probes and references, and say whether the cache had it all."""
        task, train = self.plan.task, self.clips.training_set(number)
        illustrate = illustrate and overrides(self.method, "plots")
        needs_threshold = task.needs_threshold(self.plan.whole.rate)
        job = FoldJob(self.method, task.run, train, *sides, number, illustrate, needs_threshold)

        def compute() -> RawScores:
            self._ahead.before(number)
            return run_fold(job, self._fitter)

        raw, replayed = cache.fetch((run_fold, job), compute) if self._reuse else (compute(), False)
        self.meter.add(raw.meter, replayed=replayed)
        return raw, replayed
