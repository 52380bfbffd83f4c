"""The typed result of one cell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .scores import FoldScores

FORMAT = 2
Status = Literal["finished", "skipped", "failed"]


@dataclass(frozen=True)
class FoldResult:
    fold: int
    metrics: dict[str, float]
    threshold: float | None = None
    trials: int | None = None
    """How many scores the fold has, so that a score file that was cut short is noticed."""


@dataclass(frozen=True)
class Conditions:
    """What a reader must know before setting this result beside another."""

    task: str = "verification"
    """The name of the task, whose metrics and curves apply."""
    splits: str = ""
    """`official` (the published lists), `listed` (lists that are not known to be those) or `drawn`."""
    trials: str = ""
    """A digest of the folds' trials and labels. Only runs that share it may be ranked together."""
    source: str = ""
    """A digest of the tested clips' source pictures, whatever the crop and frame policy; empty if unknown."""
    supervision: str = "none"
    """The labels that the method had: `none`, `pairs` or `identities`."""
    outside_data: bool = False
    trained_on: str | None = None
    """The other data set that supplied the training data, if any."""
    preprocess: str = "box"
    declared_preprocess: str = "box"
    """What the method was trained on."""
    same_scene: bool = False
    partial: bool = False
    synthetic: bool = False
    overlapping_folds: bool = False
    """Whether folds are overlapping draws, which give a spread and not a standard error."""
    data: dict[str, str] = field(default_factory=dict)
    """The data set's own conditions, with its crop and frame policy."""
    scores_from: Literal["method", "imported", "fused"] = "method"
    degraded: bool = False
    """Whether `probe.*` changed the probes."""
    index: str | None = None
    """The index that searched the gallery, unless the search was exact."""
    degraded_training: bool = False
    """Whether it changed the training clips too."""

    @property
    def distractors(self) -> int:
        """How many were chosen for the gallery."""
        count = self.data.get("distractors", "")
        return int(count) if count.isdecimal() else 0

    @property
    def distractors_lost(self) -> int:
        """How many of those were left out, if that made the gallery easier: over one in a hundred."""
        count = self.data.get("distractors_left_out", "")
        return int(count) if count.isdecimal() and 100 * int(count) > self.distractors else 0

    @property
    def marks(self) -> list[str]:
        """What a reader must not miss, wherever a figure is shown."""
        flags = {
            "outside data": self.outside_data,
            f"trained on {self.trained_on}": self.trained_on,
            f"preprocess={self.preprocess}": self.preprocess != self.declared_preprocess,
            self.scores_from: self.scores_from != "method",
            "degraded probes": self.degraded,
            "degraded training": self.degraded_training,
            "approximate search": self.index,
            "same-scene": self.same_scene,
            "partial": self.partial,
            "synthetic": self.synthetic,
        }
        return [mark for mark, holds in flags.items() if holds]


@dataclass(frozen=True)
class PluginVersion:
    """What a plugin was made of when it ran."""

    source: str = ""
    """A digest of its source code, with every module of its author's that it imports."""
    files: dict[str, str] = field(default_factory=dict)
    """A digest of each file or folder that it names, such as weights, by path."""


@dataclass(frozen=True)
class Provenance:
    config: dict[str, Any] = field(default_factory=dict)
    """The resolved config: `method`, `dataset`, `protocol` and `train` hold each plugin's settings."""
    seed: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    commit: str | None = None
    data_fingerprint: str = ""
    hardware: dict[str, Any] = field(default_factory=dict)
    started: str = ""
    """ISO 8601, UTC."""
    plugins: dict[str, PluginVersion] = field(default_factory=dict)
    """By their keys in `config`."""
    command: str = ""
    """What to type for this run alone; empty if it was started from Python."""
    directory: str = ""
    """Where the command's relative paths start."""


def flattened(values: dict[str, Any], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """Nested values by dotted keys. `spell` gives each part of a key."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= {f"{spell(key)}.{inner}": leaf for inner, leaf in flattened(value, spell).items()}
        else:
            flat[spell(key)] = value
    return flat


@dataclass(frozen=True)
class Result:
    status: Status
    method: str
    dataset: str
    protocol: str
    reason: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    main_metric: str | None = None
    """The key in `metrics` that leaderboards rank by."""
    folds: list[FoldResult] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    cached: list[str] = field(default_factory=list)
    """The stages that the cache served, wholly or in part. Their timings say nothing about speed."""
    peak_memory_bytes: int | None = None
    notes: list[str] = field(default_factory=list)
    faceless: list[str] = field(default_factory=list)
    """The ids of the data set's clips in which no face was found."""
    conditions: Conditions = field(default_factory=Conditions)
    provenance: Provenance = field(default_factory=Provenance)
    name: str | None = None
    """What the user calls this run."""
    scores: list[FoldScores] = field(default_factory=list, repr=False, compare=False)
    """Every trial. Saved beside `result.json`, not in it."""
