"""Error against discard for a finished run: a table of partial areas, and a chart."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, counted
from ..metrics.discard import DiscardCurve, DiscardOrder, area_intervals, ideal_curve, random_curve
from ..metrics.statistics import LEAST_PEOPLE
from ..plots.charts import Chart, Ruler, Series, draw
from ..report.tables import Record, Table, to_csv
from ..result_files.records import write_text, writing
from .genuine import Genuine, has_a_scale_for_each_fold
from .saved import Finished

IDEAL, RANDOM = "ideal", "random"
_MOST_CURVES, _MOST_STEPS = 9, 1000
_FEW_ERRORS = 50


@dataclass(frozen=True)
class Discarding:
    genuine: Genuine
    share: float
    """Of the genuine pairs, the most that the threshold rejects."""
    up_to: float
    """The discarded share at which the area ends."""

    def __post_init__(self) -> None:
        scores = self.genuine.pairs.scores
        unscored = np.count_nonzero(np.isnan(scores))
        if np.count_nonzero(self.rejected) > unscored:
            return
        reason = "they are too few, or their lowest scores are tied"
        if unscored:
            reason = f"{unscored:,} of them have no score, and are rejected at any threshold"
        raise InputError(
            f"--reject {self.share:g}: no threshold rejects that share of the run's "
            f"{counted(len(scores), 'genuine pair')}, since {reason}. Give a higher share."
        )

    @property
    def rejected(self) -> NDArray[np.bool_]:
        return self.genuine.pairs.rejected(self.share)

    def write(self, run: Finished, qualities: Mapping[str, NDArray[np.float64]]) -> tuple[Table, Path]:
        """`qualities` has a value for each pair, or NaN, which goes first. The path is the chart's."""
        rejected = self.rejected
        orders = {
            name: DiscardOrder(np.nan_to_num(values, nan=-np.inf)) for name, values in qualities.items()
        }
        curves = {name: order.curve(rejected) for name, order in orders.items()}
        curves = dict(sorted(curves.items(), key=lambda item: item[1].area(self.up_to)))
        bounds = {IDEAL: ideal_curve(rejected), RANDOM: random_curve(rejected)}
        intervals = area_intervals(self.genuine.pairs, orders, self.share, self.up_to)
        rows, records = [], list[Record]()
        for name, curve in ({IDEAL: bounds[IDEAL]} | curves | bounds).items():
            area, interval = curve.area(self.up_to), intervals.get(name)
            missing = int(np.count_nonzero(np.isnan(qualities[name]))) if name in qualities else None
            rows.append(
                {
                    "Quality": name,
                    "Partial area": f"{area:.5f}",
                    "95% interval": f"{interval[0]:.5f} to {interval[1]:.5f}" if interval else "",
                    "Pairs with no value": f"{missing:,}" if missing else "",
                }
            )
            records.append(
                {
                    "quality": name,
                    "pauc": area,
                    "interval_low": interval and interval[0],
                    "interval_high": interval and interval[1],
                    "pairs": len(rejected),
                    "pairs_without_value": missing,
                    "starting_error": float(rejected.mean()),
                    "discarded_up_to": self.up_to,
                }
            )
        table = Table("discard", "Error against discard", rows, records, ["Quality"], self._notes(qualities))
        write_text(run.folder / "discard.csv", to_csv(table))
        drawing = draw(self._chart(run, curves, bounds))
        write_text(path := run.folder / "discard.svg", drawing.svg)
        with writing(path.with_suffix(".pdf")) as draft:
            draft.write_bytes(drawing.pdf)
        return table, path

    def _notes(self, qualities: Mapping[str, NDArray[np.float64]]) -> list[str]:
        pairs, rejected = self.genuine.pairs, self.rejected
        people = counted(pairs.people.max() + 1, "person", "people")
        thresholds = "The threshold rejects"
        if has_a_scale_for_each_fold(self.genuine.result):
            thresholds = "Each fold has its own model and threshold, and these reject"
        notes = [
            f"{thresholds} {np.count_nonzero(rejected):,} of {len(rejected):,} genuine pairs "
            f"({rejected.mean():.1%}), which show {people}.",
            f"The area ends at {100 * self.up_to:g}% discarded. Lower is better.",
        ]
        if pairs.people.max() + 1 < LEAST_PEOPLE:
            notes.append(f"A confidence interval needs at least {LEAST_PEOPLE} people.")
        elif np.count_nonzero(rejected) < _FEW_ERRORS:
            notes.append("With so few rejected pairs, the intervals are rough. A higher --reject gives more.")
        if unscored := np.count_nonzero(np.isnan(pairs.scores)):
            notes.append(f"Pairs with no face or no score count as rejected: {unscored:,}.")
        if any(np.isnan(values).any() for values in qualities.values()):
            notes.append("Pairs with no value are discarded first, and together.")
        if len(qualities) > _MOST_CURVES:
            notes.append(f"The chart has the best {_MOST_CURVES} measures.")
        return notes

    def _chart(
        self, run: Finished, curves: Mapping[str, DiscardCurve], bounds: Mapping[str, DiscardCurve]
    ) -> Chart:
        shown = list(curves.items())[:_MOST_CURVES]
        series = [self._series(name, curve, style, False) for style, (name, curve) in enumerate(shown)]
        series += [
            self._series(name, curve, style, True) for style, (name, curve) in enumerate(bounds.items())
        ]
        context = " · ".join([f"{run.label} on {run.result.dataset}", *run.result.conditions.marks])
        highest = max(float(np.max(one.y)) for one in series)
        return Chart(
            "discard",
            "Error against discard",
            context,
            Ruler("Genuine pairs discarded (%)", limits=(0, 100 * self.up_to)),
            Ruler("Rejected, of those that remain (%)", limits=(-0.02 * highest, 1.05 * highest)),
            series,
        )

    def _series(self, name: str, curve: DiscardCurve, style: int, is_bound: bool) -> Series:
        shares = np.append(curve.discarded[curve.discarded < self.up_to], self.up_to)
        if len(shares) > _MOST_STEPS:
            shares = np.linspace(0, self.up_to, _MOST_STEPS)
        errors = curve.errors[(curve.discarded.searchsorted(shares) - 1).clip(0)]
        errors[:-1] = curve.errors[curve.discarded.searchsorted(shares[:-1], "right") - 1]
        label = f"{name} ({curve.area(self.up_to):.4f})"
        return Series(label, 100 * shares, 100 * errors, style, "steps", published=is_bound)
