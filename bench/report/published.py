"""The published figures in conf/published/, with their sources and conditions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from ..errors import InputError

FORMAT = 1
_TABLE_KEYS = {"where", "dataset", "protocol", "size", "conditions", "figures"}
_FIGURE_KEYS = {"name", "metrics", "counts", "method", "conditions", "settings", "remark", "curve"}


@dataclass(frozen=True, eq=False)
class Published:
    name: str
    source: str
    citation: str
    dataset: str
    protocol: str
    size: dict[str, Any]
    """What must be equal before a run may stand beside the figure at all."""
    conditions: dict[str, Any]
    """What may differ, as long as the report says so."""
    metrics: dict[str, float]
    """Rates as fractions, and counts."""
    method: str
    """The name of our counterpart, in which `*` stands for anything; empty if there is none."""
    settings: dict[str, Any]
    remark: str
    """A difference from our counterpart that no setting shows."""
    curve: NDArray[np.float64] | None
    """Shape (points, 2): false and true accept rate."""


@cache
def published_figures() -> list[Published]:
    return read_published(files("bench.conf") / "published")


def read_published(folder: Traversable) -> list[Published]:
    figures = []
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".yaml") and not file.name.startswith("."):
            try:
                figures += _figures(yaml.safe_load(file.read_text("utf-8")), folder)
            except KeyError as error:
                raise InputError(f"{file}: the key {error} is missing") from error
            except (yaml.YAMLError, OSError, TypeError, ValueError, AttributeError) as error:
                raise InputError(f"{file}: {error}") from error
    return figures


def _figures(source: dict[str, Any], folder: Traversable) -> list[Published]:
    if source["format"] != FORMAT:
        raise ValueError(f"format: {source['format']}, but this release reads format {FORMAT}")
    figures = []
    for table in source["tables"]:
        _only(table, _TABLE_KEYS)
        for figure in table["figures"]:
            _only(figure, _FIGURE_KEYS)
            for key, rate in figure["metrics"].items():
                if not isinstance(rate, int | float) or not 0 <= rate <= 100:
                    raise ValueError(f"{figure['name']}: {key}: {rate} is not a rate in percent")
            rates = {key: round(rate / 100, 8) for key, rate in figure["metrics"].items()}
            figures.append(
                Published(
                    name=str(figure["name"]),
                    source=f"{source['source']}, {table['where']}",
                    citation=f"{source['source']}: {source['citation']}",
                    dataset=table["dataset"],
                    protocol=table["protocol"],
                    size={"same_scene": False} | table["size"],
                    conditions=table["conditions"] | figure.get("conditions", {}),
                    metrics=rates | figure.get("counts", {}),
                    method=figure.get("method", ""),
                    settings=figure.get("settings", {}),
                    remark=figure.get("remark", ""),
                    curve=_curve(folder.joinpath(figure["curve"])) if "curve" in figure else None,
                )
            )
    return figures


def _only(entry: dict[str, Any], keys: set[str]) -> None:
    if unknown := sorted(set(entry) - keys):
        raise ValueError(f"unknown key {unknown[0]!r}; the keys here are {', '.join(sorted(keys))}")


def _curve(file: Traversable) -> NDArray[np.float64]:
    header, *rows = (line for line in file.read_text("utf-8").splitlines() if not line.startswith("#"))
    points = np.loadtxt(rows, delimiter=",", ndmin=2)
    if header != "far,tar" or (np.diff(points, axis=0) < 0).any() or points.min() < 0 or points.max() > 1:
        raise ValueError(f"{file.name}: expected the header far,tar and two rising columns of fractions")
    return points
