"""A run's folds on their way through the cache."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .. import cache
from ..contracts.method import Method, overrides
from .ahead import Ahead
from .clips import ClipSet
from .fold import Fitter, FoldJob, RawScores, run_fold
from .loading import ClipTable
from .meter import Meter
from .planning import CheckedPlan
from .saving import ModelKeeper
from .searching import search_of
from .threshold import Threshold


class Scorer:
    def __init__(
        self,
        method: Method[Any],
        plan: CheckedPlan,
        clips: ClipTable,
        meter: Meter,
        reuse: bool,
        models: ModelKeeper,
        threshold: Threshold | None,
    ) -> None:
        """`reuse` is whether earlier folds can be shown to be fresh. `threshold` is a saved model's."""
        self._models, self._threshold = models, threshold
        self.method, self.plan, self.clips, self.meter, self._reuse = method, plan, clips, meter, reuse
        trainings = len({fold.training for fold in clips.folds.values()}) if method.learns else 1
        self._fitter, self._ahead = Fitter(shared=trainings < len(clips.folds)), Ahead(method, clips, meter)

    def score(
        self, number: int, sides: tuple[Sequence[ClipSet], Sequence[ClipSet]], illustrate: bool = False
    ) -> tuple[RawScores, bool]:
        """Fit, encode and score these probes and references, and say whether the cache had it all."""
        task, train = self.plan.task, self.clips.training_set(number)
        illustrate = illustrate and overrides(self.method, "plots")
        needs_threshold = task.needs_threshold(self.plan.whole.rate) and self._threshold is None
        run = (
            search_of(self.clips.folds[number], self.plan, self.clips)
            if self.plan.keeps_shortlists
            else task.run
        )
        job = FoldJob(self.method, run, train, *sides, number, illustrate, needs_threshold)

        def compute() -> RawScores:
            self._ahead.before(number)
            return run_fold(job, self._fitter)

        raw, replayed = cache.fetch((run_fold, job), compute) if self._reuse else (compute(), False)
        self.meter.add(raw.meter, replayed=replayed)
        self._models.keep(job, lambda: self._fitter.fit(job, Meter()), self._reuse)
        if saved := self._threshold:
            figures, notes = saved.figures | raw.figures, [*saved.notes, *raw.notes]
            raw = replace(raw, threshold=saved.value, figures=figures, notes=notes)
        return raw, replayed
