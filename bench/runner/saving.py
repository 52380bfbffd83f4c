"""Saving what a run's fits learned. Whatever goes wrong here costs a note, and not the scores."""

import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import cache
from ..cache.sources import is_outside
from ..contracts.method import Method, TrainingSet
from ..contracts.protocol import Training
from ..contracts.registration import name_of
from ..contracts.result import Result
from ..contracts.state import Arrays
from ..errors import InputError, described
from ..result_files.model_files import FOLDER, INDEX, NOT_SAVED, SavedModel, write_index, write_model
from .fold import Fitted, FoldJob
from .loading import ClipTable
from .preparing import Source
from .state import learners, restored, state_of, undeclared
from .threshold import Threshold
from .trainees import input_of, labels_digest, pixels_digest, trainees_of

R = TypeVar("R")
USUAL_LIMIT = 64 * 10**6
"""The most bytes that a run's models may take together, unless the user asks for them."""
_TRIED_CLIPS, _TRIED_FRAMES = 3, 32


@dataclass(frozen=True)
class Learned:
    arrays: Arrays
    threshold: Threshold | None


class ModelKeeper:
    """Takes a run's models fold by fold. They appear in its folder only once all are there."""

    def __init__(
        self, folder: Path | None, wanted: bool | None, clips: ClipTable, train: Source | None
    ) -> None:
        """`wanted` is `save_model`. The training clips must not be degraded yet."""
        self._folder, self._wanted, self._clips, self._train = folder, wanted, clips, train
        self._draft = (folder or Path()) / f".{FOLDER}.{secrets.token_hex(4)}"
        self._models: dict[Training, SavedModel] = {}
        self._trainings = list(dict.fromkeys(fold.training for fold in clips.folds.values()))
        self._refusal: str | None = None

    def keep(self, job: FoldJob, fit: Callable[[], Fitted], may_reuse: bool) -> None:
        """`fit` gives the fold's model. If the cache served the fold, it has to fit that again."""
        if self._folder is None or self._wanted is False or self._refusal or not job.method.learns:
            return
        training = self._clips.folds[job.number].training
        if training in self._models:
            if job.number not in self._models[training].folds:
                self._models[training].folds.append(job.number)
            return

        def fetched(work: Callable[[Fitted, FoldJob], R]) -> R:
            if not may_reuse:
                return work(fit(), job)
            call = work, (job.method, job.train, job.threshold)
            # Taking the arrays costs no time, but having them again would cost a whole fit.
            return cache.fetch(call, lambda: work(fit(), job), worth=2 * USUAL_LIMIT)[0]

        try:
            self._refusal = undeclared(job.method)
            if not (self._refusal or self._wanted or self._models):
                self._refusal = _too_large(fetched(_size) * len(self._trainings))
            if not self._refusal:
                self._write(training, job, fetched(_learned))
        except Exception as error:
            self._refusal = _cause(error)

    def save(self, result: Result) -> Result:
        """Put the models in their place, or else say in the result why not."""
        if self._folder is None:
            return result
        try:
            if (self._folder / FOLDER / INDEX).exists():  # Of an earlier run, whose result is replaced too.
                shutil.rmtree(self._folder / FOLDER)
            if self._models and not self._refusal:
                source, clips = self._train or self._clips.source, self._clips.trained
                trainees = trainees_of(list(self._models), source, clips)
                write_index(self._draft, list(self._models.values()), input_of(source, clips), trainees)
                self._draft.rename(self._folder / FOLDER)
        except (InputError, OSError) as error:
            self._refusal = _cause(error)
        notes = [f"{NOT_SAVED}: {self._refusal}."] if self._refusal else []
        return replace(result, notes=[*result.notes, *notes])

    def __enter__(self) -> "ModelKeeper":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            shutil.rmtree(self._draft, ignore_errors=True)

    def _write(self, training: Training, job: FoldJob, learned: Learned) -> None:
        threshold = learned.threshold
        model = SavedModel(
            [job.number],
            labels_digest(training),
            pixels_digest(training, self._clips.trained),
            job.train.seed,
            float(threshold.value) if threshold else None,
            {name: float(value) for name, value in threshold.figures.items()} if threshold else {},
            list(threshold.notes) if threshold else [],
        )
        self._draft.mkdir(exist_ok=True)
        if _bytes(learned.arrays) + USUAL_LIMIT > shutil.disk_usage(self._draft).free:
            raise InputError("the disk has too little room")
        write_model(self._draft, model, learned.arrays)
        self._models[training] = model


def _size(fitted: Fitted, job: FoldJob) -> int:
    return _bytes(state_of(fitted.calls.method))


def _bytes(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


def _learned(fitted: Fitted, job: FoldJob) -> Learned:
    method = fitted.calls.method
    arrays = state_of(method)
    if outside := [one for one in learners(method).values() if is_outside(type(one).__module__)]:
        # A state that leaves something out would give a later run plausible, wrong figures.
        before, after = (_some_scores(one, job.train) for one in (method, restored(job.method, arrays)))
        if not np.allclose(before, after, rtol=0, atol=1e-3 * np.ptp(before) + 1e-6 * np.abs(before).max()):
            checks = " and ".join(f"vfbench check {name_of(one)}" for one in outside)
            raise InputError(f"it gives other scores after `state` and `load_state`. Try {checks}")
    return Learned(arrays, fitted.threshold)


def _some_scores(method: Method[Any], train: TrainingSet) -> Any:
    clips = [[clip.select(range(min(len(clip), _TRIED_FRAMES)))] for clip in train.clips[:_TRIED_CLIPS]]
    templates = list(method.encode_many(clips))
    return np.asarray(method.score(templates, templates), np.float64)


def _too_large(size: int) -> str | None:
    if size <= USUAL_LIMIT:
        return None
    return f"it takes about {size / 1e6:,.0f} MB. To use it again with fitted=, run with save_model=true"


def _cause(error: Exception) -> str:
    return (str(error) if isinstance(error, InputError) else described(error)).rstrip(".")
