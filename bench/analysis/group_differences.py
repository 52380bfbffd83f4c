"""Whether two groups' error rates really differ."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ..metrics.statistics import LEAST_PEOPLE, LEVEL, Difference, Estimate, compare_groups, holm
from ..report.tables import Record
from ..report.wording import counted, probability
from .group_tally import percent

_MOST_FINDINGS = 8
"""Of one attribute, in words. The CSV file has them all."""


class GroupRate(NamedTuple):
    group: str
    measure: str
    estimate: Estimate


class Comparison(NamedTuple):
    attribute: str
    measure: str
    higher: str
    lower: str
    difference: Difference
    corrected_p: float = 1

    @property
    def differs(self) -> bool:
        return self.corrected_p <= 1 - LEVEL

    @property
    def record(self) -> Record:
        return {
            "attribute": self.attribute,
            "measure": self.measure,
            "higher_group": self.higher,
            "lower_group": self.lower,
            "difference": self.difference.value,
            "interval_low": self.difference.low,
            "interval_high": self.difference.high,
            "p": self.difference.p,
            "corrected_p": self.corrected_p,
            "differs": int(self.differs),
        }


def comparisons(attribute: str, rates: Sequence[GroupRate]) -> Iterator[Comparison]:
    """Every two groups that have enough people, on each measure."""
    for higher, lower in combinations(sorted(rates, key=lambda rate: -rate.estimate.value), 2):
        if higher.measure == lower.measure and (found := compare_groups(higher.estimate, lower.estimate)):
            yield Comparison(attribute, higher.measure, higher.group, lower.group, found)


def corrected(family: Sequence[Comparison]) -> list[Comparison]:
    """With p-values that bound the chance of any false finding among them all."""
    p_values = holm([one.difference.p for one in family], len(family))
    return [one._replace(corrected_p=p) for one, p in zip(family, p_values, strict=True)]


def findings(compared: Iterable[Comparison]) -> list[str]:
    """What one attribute's comparisons show, in sentences. The clearest come first."""
    ordered = sorted(compared, key=lambda one: (one.difference.p, -one.difference.value))
    if not ordered:
        return [f"The groups cannot be compared: that needs two groups of at least {LEAST_PEOPLE} people."]
    differing = [one for one in ordered if one.differs]
    sentences = [f"The groups differ: {_in_words(one)}." for one in differing[:_MOST_FINDINGS]]
    if more := len(differing[_MOST_FINDINGS:]):
        sentences.append(f"The file group-differences.csv has {counted(more, 'more such difference')}.")
    for measure in sorted({one.measure for one in ordered} - {one.measure for one in differing}):
        closest = next(one for one in ordered if one.measure == measure)
        if closest.difference.value:
            sentences.append(f"No difference in {measure} is shown. {_could_be_chance(closest)}")
        else:
            sentences.append(f"No difference in {measure} is shown.")
    return sentences


def _in_words(one: Comparison) -> str:
    return (
        f"{one.measure} is {percent(one.difference.value)} points higher for “{one.higher}” "
        f"than for “{one.lower}” ({_p(one)})"
    )


def _could_be_chance(one: Comparison) -> str:
    return (
        f"The gap of {percent(one.difference.value)} points between “{one.higher}” and “{one.lower}” "
        f"could be chance ({_p(one)})."
    )


def _p(one: Comparison) -> str:
    text = probability(one.corrected_p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"
