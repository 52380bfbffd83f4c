"""The small experiment that the rules of the contract are tried on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.clip import Clip
from ..contracts.dataset import Dataset
from ..contracts.embedding import EmbeddingMethod
from ..contracts.method import Method
from ..contracts.protocol import Entry
from ..contracts.registration import settings_of
from ..errors import InputError
from ..pairing import by_person
from ..registry import plugin_folder
from ..registry.discovery import discover, with_defaults
from ..runner.calls import Calls, fresh_copy
from ..runner.clips import Clips
from ..runner.meter import Meter
from ..runner.preparing import Source, declared_preprocessor, pooling
from ..training import training_from_people

PROBES, REFERENCES, TRAINED = 6, 8, 16
"""Numbers of people. Probes and references differ in number, so that a transposed matrix shows."""
Scores = NDArray[np.floating]


class Thumbnails(EmbeddingMethod):
    """The network under an aggregator that is checked."""

    def embed(self, frames: NDArray[np.uint8]) -> Scores:
        grey = frames[:, ::3, ::3].mean(axis=3).reshape(len(frames), -1)
        return np.asarray(grey - grey.mean(axis=1, keepdims=True))


def drawn_faces(method: Method[Any]) -> Dataset:
    # Naming the folder in use keeps the plugins that are loaded from it.
    synthetic = discover(*map(Path, plugin_folder.search_path)).get("dataset", "synthetic").cls
    size = {"size": 48} if declared_preprocessor(method).uses_dataset_crop and not method.input_size() else {}
    return synthetic(people=TRAINED + REFERENCES, clips=4, scenes=2, frames=2, variation=0.4, **size)


class Fixture:
    """Probe i and reference i show the same person."""

    def __init__(self, method: Method[Any], dataset: Dataset) -> None:
        self.method = method
        people = [samples[:4] for samples in by_person(dataset.samples()).values() if len(samples) > 1]
        chosen = [list(map(Entry.of, samples)) for samples in people[: REFERENCES + TRAINED]]
        source = Source.of(
            dataset, declared_preprocessor(method), method, quality=with_defaults("quality", "sharpness")
        )
        clips = Clips(source, [entry for entries in chosen for entry in entries])
        chosen = [found for entries in chosen if len(found := list(filter(clips.of, entries))) > 1]
        if len(chosen) < 2 * REFERENCES:
            raise InputError(
                f"checking takes {2 * REFERENCES} people with two or more clips each, not {len(chosen)}"
            )
        self.people = [[clips.of(entry)[0] for entry in entries] for entries in chosen[:REFERENCES]]
        self.probes = [[person[-1]] for person in self.people[:PROBES]]
        self.references = [[person[0]] for person in self.people]
        others = [entry for entries in chosen[REFERENCES:] for entry in entries]
        self.train = clips.training_set(training_from_people(others, Random(0), 160), 0)
        if method.supervision != "identities":
            self.train = replace(self.train, identities=None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("model", "scores")}

    def rebuilt(self) -> Fixture:
        """The fixture of a method that is built anew, as in another run, if its arguments are known."""
        if "registered_name" in vars(type(self.method)):
            self.method = type(self.method)(**settings_of(self.method))
        elif "registered_name" in vars(type(aggregator := getattr(self.method, "aggregator", None))):
            self.method = pooling(Thumbnails(), type(aggregator)(**settings_of(aggregator)))
        return self

    def fit(self) -> Calls:
        return Calls(fresh_copy(self.method), Meter(), keep_templates=False).fit(self.train)

    @cached_property
    def model(self) -> Calls:
        return self.fit()

    @cached_property
    def scores(self) -> Scores:
        return scores_of(self.model, self.probes, self.references)

    def differs(self, found: Any, expected: Any) -> bool:
        """Whether two sets of scores differ by more than float32 rounding can explain."""
        tolerance = 1e-3 * float(np.ptp(self.scores)) + 1e-6 * float(np.abs(self.scores).max())
        return not np.allclose(found, expected, rtol=0, atol=tolerance, equal_nan=True)


def scores_of(model: Calls, probes: Sequence[Sequence[Clip]], references: Sequence[Sequence[Clip]]) -> Scores:
    return model.score(*(model.encode([tuple(clips) for clips in side]) for side in (probes, references)))
