"""How numbers and metrics are written."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from ..errors import counted as counted
from ..metrics import Metric
from ..metrics.statistics import LEVEL

INTERVAL = f"{LEVEL:.0%} interval"


def in_a_sentence(metric: Metric) -> str:
    return metric.title if metric.title[:2].isupper() else metric.title.lower()


def percent(rate: float | None) -> str:
    return "" if rate is None else f"{100 * rate:.2f}"


def points(difference: float) -> str:
    text = f"{100 * difference:+.2f}"
    return "0.00" if float(text) == 0 else text.replace("-", "−")


def with_spread(metrics: dict[str, float], metric: str) -> str:
    """The rate with its standard error or, for overlapping draws, their standard deviation."""
    rate = percent(metrics.get(metric))
    if f"{metric}_se" in metrics:
        return f"{rate} ± {percent(metrics[f'{metric}_se'])}"
    return f"{rate} (sd {percent(metrics[f'{metric}_sd'])})" if f"{metric}_sd" in metrics else rate


def probability(p: float) -> str:
    # Rounded up, so that 0.0504 does not read as a finding.
    return "<0.001" if p < 0.001 else f"{math.ceil(round(p * 1000, 6)) / 1000:.3f}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def size(count: float | None) -> str:
    return _scaled(count, {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9})


def duration(seconds: float | None) -> str:
    return _scaled(seconds, {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600})


def _scaled(value: float | None, units: dict[str, float]) -> str:
    if value is None:
        return ""
    rounded = float(f"{value:.3g}")
    unit = max(
        (unit for unit in units if units[unit] <= rounded), key=units.__getitem__, default=next(iter(units))
    )
    return f"{value / units[unit]:.3g} {unit}"


def listed(names: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spans(ranks: Iterable[int]) -> str:
    """Such as `2, 4–7`."""
    found = []
    for _, span in groupby(enumerate(sorted(set(ranks))), lambda pair: pair[1] - pair[0]):
        numbers = [str(rank) for _, rank in span]
        found += numbers if len(numbers) < 3 else [f"{numbers[0]}–{numbers[-1]}"]
    return ", ".join(found)
