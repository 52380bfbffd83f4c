"""Steps 3 to 5: fit, encode and score one fold. The cache keeps this. No plugin sees a name or test label."""

import gc
import io
import math
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..contracts.method import Diagnostics, Method, TrainingSet
from ..errors import InputError, described, unmasking_interrupts
from ..metrics import is_reserved
from ..tasks.matching import Scored
from .calls import Calls, fresh_copy
from .clips import ClipSet
from .meter import Meter
from .threshold import Threshold, ThresholdsWithoutFit, fit_with_threshold

R = TypeVar("R")
_SLOW_SECONDS = 2


@dataclass(frozen=True)
class FoldJob:
    """All that a fold's scores depend on."""

    method: Method[Any]
    run: Callable[[Calls, Sequence[ClipSet], Sequence[ClipSet], np.random.Generator], Scored]
    """The task's. Its metrics are left out, so that editing one does not throw the scores away."""
    train: TrainingSet
    probes: Sequence[ClipSet]
    references: Sequence[ClipSet]
    number: int
    illustrate: bool
    threshold: bool


@dataclass(frozen=True)
class Fitted:
    calls: Calls
    threshold: Threshold | None


@dataclass(frozen=True)
class RawScores:
    scores: NDArray[np.floating]
    rows: list[tuple[int, int | None]] | None
    """Per frame: each row's probe and the frame's position in it, or `None` for a failure to acquire."""
    threshold: float | None
    figures: dict[str, float]
    notes: list[str]
    plots: dict[str, bytes]
    meter: Meter
    details: Any = None


class Fitter:
    """Fits for one fold after another, and reuses what they share. That saves work, and changes no score."""

    def __init__(self, shared: bool) -> None:
        """`shared` is whether several folds have the same model."""
        self._shared = shared
        self._train: TrainingSet | None = None
        self._fitted: Fitted | None = None
        self._last: Callable[[], object] = lambda: None
        self._slow = False
        self._thresholds = ThresholdsWithoutFit()

    def fit(self, job: FoldJob, meter: Meter) -> Fitted:
        def fresh() -> Calls:
            return Calls(fresh_copy(job.method), meter, keep_templates=self._shared)

        wanted = job.threshold
        if not job.method.learns:
            calls = self._fitted.calls if self._fitted else fresh()
            calls.method, calls.meter = fresh_copy(job.method), meter
            threshold = self._thresholds.of(calls, job.train) if wanted else None
            self._fitted = Fitted(calls, threshold)
        elif self._fitted is None or self._train is not job.train:
            self._fitted, self._train = None, job.train
            # A model can take gigabytes, and may hold reference cycles. Small ones are not worth the search.
            if self._slow or self._last() is not None:
                gc.collect()
            start = time.perf_counter()
            fitted = fit_with_threshold(fresh, job.train) if wanted else (fresh().fit(job.train), None)
            self._fitted, self._last = Fitted(*fitted), weakref.ref(fitted[0].method)
            self._slow = time.perf_counter() - start > _SLOW_SECONDS
        return self._fitted


def run_fold(job: FoldJob, fitter: Fitter) -> RawScores:
    meter, notes = Meter(), list[str]()
    with meter.watching_memory():
        fitted = fitter.fit(job, meter)
        meter.recount_scoring_as("threshold")
        calls, threshold = fitted.calls, fitted.threshold
        calls.meter, calls.sizes = meter, []
        rng = np.random.default_rng([job.train.seed, job.number, 1])
        scored = job.run(calls, job.probes, job.references, rng)
        figures = scored.figures | (threshold.figures if threshold else {})
        if calls.sizes:
            figures["template_bytes"] = float(np.mean(calls.sizes))

        def optional(call: str, work: Callable[[], R]) -> R | None:
            """An optional extra that fails costs a note, and not the scores."""
            try:
                with unmasking_interrupts():
                    return work()
            except Exception as error:
                fault = (
                    error
                    if isinstance(error, InputError)
                    else calls.fault(call, f"raised {described(error)}")
                )
                notes.append(str(fault))
                return None

        extra = (
            optional("diagnostics", lambda: _diagnostics(calls, scored.probe_templates, [*figures]))
            or Diagnostics()
        )
        plots = optional("plots", lambda: _plots(calls, job.probes)) if job.illustrate else None
    figures = {name: float(value) for name, value in {**figures, **extra.figures}.items()}
    notes = [*(threshold.notes if threshold else ()), *extra.notes, *notes]
    value = threshold.value if threshold else None
    return RawScores(scored.scores, scored.rows, value, figures, notes, plots or {}, meter, scored.details)


def _diagnostics(calls: Calls, probes: Sequence[Any], taken: Sequence[str]) -> Diagnostics:
    found = calls.method.diagnostics(probes) if probes else Diagnostics()
    if not isinstance(found, Diagnostics) or isinstance(found.notes, str):
        raise calls.fault("diagnostics", "must return Diagnostics(figures={name: number}, notes=[text])")
    for name, value in found.figures.items():
        if not isinstance(value, Real) or not math.isfinite(value):
            raise calls.fault("diagnostics", f"gave {name}={value!r}. Give a finite number, or leave it out")
        if name in taken or is_reserved(name):
            raise calls.fault(
                "diagnostics",
                f"gave {name}, but vfbench has a figure of its own with that name. Give it another name",
            )
    return found


def _plots(calls: Calls, probes: Sequence[ClipSet]) -> dict[str, bytes]:
    clip, pictures = next((clips[0] for clips in probes if clips), None), {}
    if clip is None:
        return {}
    with calls.meter.stage("plots"):
        for name, figure in calls.method.plots(clip).items():
            figure.savefig(buffer := io.BytesIO(), format="png")
            pictures[name] = buffer.getvalue()
    return pictures
