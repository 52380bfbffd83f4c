"""How our runs differ from a published figure, as small tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .boards import RankedRun
from .labels import shown
from .published import Published
from .runs import grouped
from .tables import Table
from .wording import listed

_NAMES = {
    "margin": "crop margin",
    "extent": "data",
    "variant": "images",
    "supervision": "training labels",
    "labels": "test labels",
}
_VALUES = {"deepfunneled": "deep-funneled", "true": "yes", "false": "no"}
SHARE = "frames_kept_share"


class Difference(NamedTuple):
    what: str
    ours: str
    published: str
    sentence: str = ""
    """How a CSV file says it, if not as the two values."""
    runs: str = ""
    """Which of several runs have it, if not all."""

    def __str__(self) -> str:
        text = self.sentence or f"{self.what}: {self.ours} here, {self.published} there"
        return f"{text} ({self.runs})" if self.runs else text


def facts(entry: RankedRun) -> dict[str, Any]:
    """What a published figure's `size` and `conditions` are compared with."""
    conditions = entry.result.conditions
    return {
        **entry.run.settings,
        **conditions.data,
        **entry.evidence.size,
        "splits": conditions.splits,
        "folds": len(entry.result.folds),
        "supervision": entry.run.supervision,
        "outside_data": conditions.outside_data,
        "same_scene": conditions.same_scene,
        "distractors": conditions.distractors,
    }


def from_counterpart(entry: RankedRun, figure: Published) -> list[Difference]:
    """Everything known to differ between a run and a figure of its own method."""
    settings = {
        key.removeprefix("method."): v for key, v in entry.run.settings.items() if key.startswith("method.")
    }
    for key, asked in settings.items():
        # A method reports a size that the data capped as a figure of the same name.
        if type(asked) is int and key in entry.result.metrics:
            settings[key] = round(entry.result.metrics[key])
    found = _of_conditions(entry, figure.conditions) + unequal(settings, figure.settings, spell=False)
    ours, theirs = entry.result.metrics.get(SHARE), figure.metrics.get(SHARE)
    if ours is not None and theirs is not None and round(ours, 3) != round(theirs, 3):
        found.append(Difference("frames kept", f"{ours:.1%}", f"{theirs:.1%}"))
    if figure.remark:
        found.append(Difference("remark", "", figure.remark, figure.remark))
    return found


def from_conditions(entries: Sequence[RankedRun], conditions: Mapping[str, Any]) -> list[Difference]:
    """Each difference in data and protocol once, with the runs that have it or, if fewer, that do not."""
    having: dict[Difference, list[str]] = {}
    for entry in entries:
        for difference in _of_conditions(entry, conditions):
            having.setdefault(difference, []).append(entry.label)
    found = []
    for difference, has in having.items():
        runs = f"only {', '.join(has)}"
        if 2 * len(has) > len(entries):
            rest = sorted({entry.label for entry in entries}.difference(has))
            runs = f"all but {', '.join(rest)}" if rest else ""
        found.append(difference._replace(runs=runs))
    return found


def _of_conditions(entry: RankedRun, theirs: Mapping[str, Any]) -> list[Difference]:
    conditions = entry.result.conditions
    found = unequal(facts(entry), theirs)
    if conditions.partial:
        found.append(Difference("partial run", "yes", "no", "ours is a partial run"))
    if conditions.degraded:
        found.append(Difference("degraded probes", "yes", "no", "our probes are degraded"))
    if conditions.index:
        found.append(Difference("search", "approximate", "exact", "our search is approximate"))
    if other := conditions.trained_on:
        found.append(Difference("trained on", other, "", f"ours was trained on {other}"))
    return found


def unequal(ours: Mapping[str, Any], theirs: Mapping[str, Any], *, spell: bool = True) -> list[Difference]:
    """With `spell`, keys and values are put in words; settings stay as they are typed."""
    found = []
    for key, value in theirs.items():
        here, there = shown(ours[key]) if key in ours else "not recorded", shown(value)
        if here != there and ours.get(key) != value:
            if spell:
                key = _NAMES.get(key, key.rpartition(".")[2].replace("_", " "))
                here, there = _VALUES.get(here, here), _VALUES.get(there, there)
            found.append(Difference(key, here, there))
    return found


def small_table(title: str, differences: Iterable[Difference]) -> Table:
    """To append to another table."""
    rows = [
        {"What differs": one.what, "Ours": one.ours, "Published": one.published, "Which runs": one.runs}
        for one in differences
    ]
    if any(row["Which runs"] for row in rows):
        rows = [row | {"Which runs": row["Which runs"] or "all"} for row in rows]
    return Table("", title, rows, [], ["What differs", "Ours", "Published", "Which runs"])


def condition_tables(
    entries: Sequence[RankedRun], figures: Sequence[Published], where: str = ""
) -> list[Table]:
    """How the runs differ from the figures in data and protocol. Figures that are alike share a table."""
    alike = grouped(figures, lambda figure: tuple(from_conditions(entries, figure.conditions)))
    return [
        small_table(f"Our runs{where} against {listed([figure.name for figure in those])}", found)
        for found, those in alike.items()
        if found
    ]
