"""A fitted method, with every call timed and every answer checked."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import parallel
from ..cache.runs import fitting
from ..contracts.clip import Clip, facts_of
from ..contracts.method import FrameTemplates, Method, TrainingSet, overrides
from ..errors import InputError
from ..progress import chunks
from ..tasks.matching import CHUNK, TEMPLATE_BUDGET
from .clips import ClipSet
from .meter import Meter

Key = tuple[tuple[str | bytes, ...], ...]


def fresh_copy(method: Method[Any]) -> Method[Any]:
    """A copy that shares no state with the method that the user gave."""
    try:
        return copy.deepcopy(method)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{type(method).__name__} cannot be copied for each fold: {error}. Let its constructor only "
            "store the settings, and open models, files and locks on first use."
        ) from error


def key_of(clips: ClipSet) -> Key:
    """What makes two templates the same: their frames, and what the aggregator is told of those."""
    return tuple((clip.key, *(values.tobytes() for values in facts_of(clip).values())) for clip in clips)


class Calls:
    """A method for one training set. It may serve several folds, and then keeps templates between them."""

    def __init__(self, method: Method[Any], meter: Meter, *, keep_templates: bool) -> None:
        self.method = method
        self.meter = meter
        self.sizes: list[int] = []
        """The size of each template that the current fold used."""
        self._trained_on: set[str] = set()
        self._kept: dict[Key, tuple[Any, int]] = {}
        self._room = TEMPLATE_BUDGET if keep_templates else 0

    def fit(self, train: TrainingSet) -> Calls:
        """Fit on a copy of the labels, since the runner needs them unchanged for the threshold."""
        identities = None if train.identities is None else train.identities.copy()
        copied = TrainingSet(
            list(train.clips), train.pairs.copy(), train.groups.copy(), identities, train.seed
        )
        with self.meter.stage("fit"), fitting():
            self.method.fit_all(copied)
        self._trained_on = {clip.key for clip in train.clips}
        return self

    def encode(self, clip_sets: Sequence[ClipSet], label: str = "encoding") -> list[Any]:
        """One template for each set of clips. Equal sets are encoded once."""
        keys = [key_of(clips) for clips in clip_sets]
        made = {key: self._kept[key] for key in keys if key in self._kept}
        wanted = {key: clips for key, clips in zip(keys, clip_sets, strict=True) if key not in made}
        for chunk in chunks(list(wanted), CHUNK, label):
            batch = [list(wanted[key]) for key in chunk]
            with self.meter.encoding(self._fresh_frames([clip for clips in batch for clip in clips])):
                templates = self.method.encode_many(batch)
            if not hasattr(templates, "__len__") or len(templates) != len(batch):
                raise self.fault(
                    "encode_many", f"must return a list of {len(batch)} templates, one for each set of clips"
                )
            for key, template in zip(chunk, templates, strict=True):
                if template is None:
                    raise self.fault("encode", "returned None. It must return the template")
                size = self.method.template_bytes(template)
                made[key] = template, size
                if size < self._room:
                    self._kept[key] = made[key]
                    self._room -= size
        self.sizes += [size for _, size in made.values()]
        return [made[key][0] for key in keys]

    def encode_beginnings(self, clips: Sequence[Clip], lengths: Sequence[Sequence[int]]) -> list[Any]:
        """A template for each of each clip's lengths, of which the last is the whole."""
        with self.meter.encoding(self._fresh_frames(clips)):
            templates = self.method.encode_beginnings(clips, lengths)
        count = sum(map(len, lengths))
        if not hasattr(templates, "__len__") or len(templates) != count:
            raise self.fault(
                "encode_many", f"must return a list of {count} templates, one for each set of clips"
            )
        self.sizes += [
            self.method.template_bytes(templates[end - 1]) for end in accumulate(map(len, lengths))
        ]
        return list(templates)

    def encode_frames(self, clips: Sequence[Clip]) -> list[FrameTemplates[Any]]:
        """The templates of the frames that the method keeps of each clip."""
        with self.meter.encoding(self._fresh_frames(clips)):
            found = parallel.map_clips(self.method.encode_frames, clips, threads=self.method.thread_safe)
        for clip, frames in zip(clips, found, strict=True):
            if not (
                isinstance(frames, FrameTemplates)
                and 0 < len(frames.positions) == len(frames.templates)
                and all(a < b for a, b in pairwise([-1, *frames.positions, len(clip)]))
            ):
                raise self.fault(
                    "encode_frames",
                    "must return FrameTemplates with at least one frame: rising positions from 0 to "
                    f"{len(clip) - 1} for this clip, and one template for each",
                )
            self.sizes += [self.method.template_bytes(template) for template in frames.templates]
        return found

    def score(self, probes: Sequence[Any], references: Sequence[Any]) -> NDArray[np.floating]:
        """The probes × references matrix."""
        with self.meter.matching(len(probes) * len(references)):
            scores = self.method.score(list(probes), list(references))
        return self.checked("score", scores, (len(probes), len(references)), "probes × references")

    def score_pairs(self, probes: Sequence[Any], references: Sequence[Any]) -> NDArray[np.floating]:
        """The score of each probe against the reference at its position."""
        overridden = overrides(self.method, "score_pairs")
        if not overridden:
            # Scores of single pairs look the same whichever way round the matrix is.
            self.checked(
                "score",
                self.method.score(list(probes[:1]) * 2, [references[0]]),
                (2, 1),
                "probes × references",
            )
        with self.meter.matching(len(probes)):
            scores = self.method.score_pairs(list(probes), list(references))
        return self.checked(
            "score_pairs" if overridden else "score", scores, (len(probes),), "one score a pair"
        )

    def checked(
        self, call: str, answer: Any, shape: tuple[int, ...], meaning: str, where: Any = Ellipsis
    ) -> NDArray[np.floating]:
        """The answer as floats, if it has this shape and is finite at `where`."""
        try:
            scores = np.asarray(answer)
        except ValueError:
            raise self.fault(call, f"returned rows of unequal length. It must return {meaning}") from None
        if scores.dtype.kind not in "fiub":
            kind = f"an array of {scores.dtype}" if scores.ndim else type(answer).__name__
            raise self.fault(call, f"returned {kind}. It must return an array of real numbers: {meaning}")
        if scores.shape != shape:
            raise self.fault(call, f"returned shape {scores.shape}. It must return {shape}: {meaning}")
        if bad := np.count_nonzero(~np.isfinite(scores[where])):
            raise self.fault(
                call,
                f"returned NaN or infinity for {bad} of {scores[where].size} scores. Every score must be "
                "finite: look there and in encode for a division by a zero norm, or a logarithm of 0",
            )
        return scores if scores.dtype == np.float32 else scores.astype(np.float64)

    def fault(self, call: str, text: str) -> InputError:
        """The error for a broken contract."""
        return InputError(f"{type(self.method).__name__}.{call} {text}.")

    def _fresh_frames(self, clips: Sequence[Clip]) -> int:
        """The frames that count for the rate: none if `fit` may have encoded them."""
        if any(clip.key in self._trained_on for clip in clips):
            return 0
        return sum(map(len, clips))
