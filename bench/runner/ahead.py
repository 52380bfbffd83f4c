"""Looking over all folds before one is run: how long they will take, and what work they can share."""

import sys
from typing import Any

from ..contracts.indexed import distinct
from ..contracts.method import Method, overrides
from ..contracts.registration import name_of
from ..parallel import thread_count
from ..progress import LINE_SECONDS, roughly
from .calls import fresh_copy
from .loading import ClipTable
from .meter import Meter


def forecast(method: Method[Any], clips: ClipTable) -> None:
    number, fold = next(iter(clips.folds.items()))
    each = method.seconds(clips.training_set(number), fold.size)
    if each and (seconds := each * len(clips.folds) / thread_count()) > LINE_SECONDS:
        extent = f"{len(clips.folds)} folds of {fold.size:,} trials"
        print(f"{name_of(method)}: up to {roughly(seconds)} for {extent}, besides encoding", file=sys.stderr)


class Ahead:
    def __init__(self, method: Method[Any], clips: ClipTable, meter: Meter) -> None:
        self._method, self._clips, self._meter = method, clips, meter
        self._waiting = (
            list(clips.folds) if overrides(method, "work_ahead") and not method.is_restored else []
        )

    def before(self, number: int) -> None:
        """Call this for each fold that the cache does not have."""
        if number not in self._waiting:
            return
        table, coming = self._clips, self._waiting[self._waiting.index(number) :]
        labels = dict.fromkeys(table.folds[fold].training for fold in coming)
        done = len(coming)
        if len(labels) == len(coming) > 1:
            trainings = [table.trained.training_set(training, table.method_seed).clips for training in labels]
            every = [clip for training in trainings for clip in training]
            for fold in coming:
                for side in table.sides(table.folds[fold]):
                    every += [clip for clip_set in distinct(side) for clip in clip_set]
            # Sorted by key, so that the order tells the method nothing about the labels.
            clips = [clip for _, clip in sorted({clip.key: clip for clip in every}.items())]
            with self._meter.stage("fit"):
                done = fresh_copy(self._method).work_ahead(trainings, clips, table.method_seed)
        self._waiting = coming[max(done, 1) :]
