"""The published figures in conf/published/, with their sources and conditions."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import BaseModel, Field, ValidationError

from ..errors import InputError

_CAUSES = {
    "missing": "it is missing",
    "extra_forbidden": "there is no such key",
    "literal_error": "this vfbench reads format 1",
    "less_than_equal": "it is not a rate in percent",
}


class Published(BaseModel, extra="forbid"):
    """A figure, with what it inherits from its table and its file."""

    format: Literal[1]
    source: str
    citation: str
    where: str
    dataset: str
    protocol: str
    size: dict[str, Any]
    """What must be equal before a run may stand beside the figure at all."""
    conditions: dict[str, Any]
    """What may differ, as long as the report says so."""
    name: str
    metrics: dict[str, Annotated[float, Field(ge=0, le=100)]]
    """Once read: rates as fractions, and the counts."""
    counts: dict[str, int | float] = {}
    method: str = ""
    settings: dict[str, Any] = {}
    remark: str = ""
    curve: Any = None
    """Once read, shape (points, 2): false and true accept rate."""


@cache
def published_figures() -> list[Published]:
    return read_published(files("bench.conf") / "published")


def read_published(folder: Traversable) -> list[Published]:
    figures = []
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        try:
            source = (
                yaml.load(file.read_text("utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
                if file.name.endswith(".yaml") and file.name[0] != "."
                else {"tables": []}
            )
            for table in source.pop("tables"):
                figures += [_figure(source | table, entry, folder) for entry in table.pop("figures")]
        except ValidationError as error:
            fault = error.errors()[0]
            cause = _CAUSES.get(fault["type"], fault["msg"])
            raise InputError(f"{file}: {'.'.join(map(str, fault['loc']))}: {cause}") from error
        except (yaml.YAMLError, OSError, KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{file}: {cause}") from error
    return figures


def _figure(table: dict[str, Any], entry: dict[str, Any], folder: Traversable) -> Published:
    figure = Published(**table | entry | {"conditions": table["conditions"] | entry.get("conditions", {})})
    figure.source, figure.citation = f"{figure.source}, {figure.where}", f"{figure.source}: {figure.citation}"
    figure.size = {"same_scene": False, "distractors": 0} | figure.size
    figure.metrics = {key: round(rate / 100, 8) for key, rate in figure.metrics.items()} | figure.counts
    if figure.curve:
        header, *rows = (
            row for row in (folder / figure.curve).read_text("utf-8").splitlines() if row[:1] != "#"
        )
        points = np.loadtxt(rows, delimiter=",", ndmin=2)
        if header != "far,tar" or (np.diff(points, axis=0) < 0).any() or points.min() < 0 or points.max() > 1:
            raise ValueError(
                f"{figure.curve}: expected the header far,tar and two rising columns of fractions"
            )
        figure.curve = points
    return figure
