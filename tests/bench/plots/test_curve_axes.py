import numpy as np
import pytest

from bench.metrics.curve import Curve
from bench.plots.curves import curve_chart, step_series
from bench.report.published import published_figures

FAR = np.array([0, 0.01, 0.1, 1])


def chart_of(steps, scale="rate", y_is_error=False):
    curve = Curve("c", "C", "x", "y", scale, [], "auc", y_is_error=y_is_error, lowest_rate=1 / 300)
    return curve_chart(curve, [step_series(curve, one, "", 0) for one in steps], "")


@pytest.mark.parametrize(
    ("scale", "y_is_error"), [("rate", False), ("rate", True), ("per_hour", True), ("count", False)]
)
def test_every_curve_lies_whole_between_labelled_ends(scale, y_is_error):
    rng = np.random.default_rng(0)
    for _ in range(100):
        worst = rng.choice([0, 1, *10 ** rng.uniform(-4, 0, 4)], rng.integers(1, 4))
        errors = [size * np.array([1, *np.sort(rng.random(2))[::-1], 0]) for size in worst]
        x = np.arange(1.0, 5) if scale == "count" else FAR
        chart = chart_of([(x, one if y_is_error else 1 - one) for one in errors], scale, y_is_error)
        shares = chart.y.shares(np.concatenate([series.y for series in chart.series]))
        assert np.all((shares > 0) & (shares < 1))
        assert not worst.any() or np.ptp(shares) > 0.35
        ticks = chart.y.labelled_ticks()
        assert [float(text) for text in ticks.values()] == pytest.approx(list(ticks))
        assert len(ticks) >= 3
        assert np.abs(np.diff(chart.y.shares(list(ticks)))).min() > 0.04


def test_two_good_networks_lie_apart_and_the_published_curves_stay_in_sight():
    published = [tuple(figure.curve.T) for figure in published_figures() if figure.curve is not None]
    ours = [(FAR, np.array([start, start, 0.999, 1])) for start in (0.994, 0.989)]
    roc = chart_of(ours + published)
    first, second, *theirs = (roc.y.shares(series.y[0]) for series in roc.series)
    assert first - second > 0.08
    assert len(theirs) == 4
    assert min(theirs) > 0
    assert "stretched" in roc.y.label
    det = chart_of([(x, 1 - y) for x, y in ours + published], "probit", True)
    assert all(0 < det.y.shares(series.y[series.x <= 1][-1]) < 1 for series in det.series)


def test_curves_that_are_alike_keep_a_linear_axis():
    chart = chart_of([(FAR, np.array([start, 0.7, 0.9, 1])) for start in (0.5, 0.6)])
    assert (chart.y.scale, chart.y.limits[0]) == ("linear", 40)
