from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from scipy.special import ndtri

from bench.plots.charts import Chart, Ruler, Series, draw
from bench.plots.painting import png, text_width
from bench.plots.plot import Plot
from bench.plots.sheet import Box, Sheet


def plot_of(series, x=None, y=None):
    box = Box(0, 0, 200, 100)
    return Plot.of(Sheet(box), box, x or Ruler("x"), y or Ruler("y"), series, 9)


def test_the_probit_scale_is_the_normal_quantile():
    percent = np.array([0.01, 0.37, 5, 50, 81.3, 97])
    z = ndtri(percent / 100)
    shares = Ruler("", "probit", (0.01, 97)).shares(percent)
    np.testing.assert_allclose(shares, (z - z[0]) / (z[-1] - z[0]), atol=1e-5)


@pytest.mark.parametrize("scale", ["linear", "log", "count"])
@pytest.mark.parametrize("seed", range(8))
def test_limits_hold_the_values_and_ticks_say_where_they_stand(scale, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 100, 1 + seed) * 10.0 ** rng.integers(0 if scale == "count" else -9, 15)
    ruler = Ruler("", scale).around([*values, np.nan])
    assert np.all((ruler.shares(values) > 0) & (ruler.shares(values) < 1))
    ticks = ruler.labelled_ticks()
    assert len(ticks) > 1
    said = [float(text.replace(",", "").replace("−", "-")) for text in ticks.values()]
    np.testing.assert_allclose(ruler.shares(said), ruler.shares(list(ticks)), atol=1e-4)


def test_a_point_lies_where_the_labels_of_its_values_do():
    sheet = plot_of([Series("a", [1, 10, 1000], [-4, 2, 8], 0, "points")], Ruler("x", "log")).sheet
    labels, (x, y) = {label.text: label for label in sheet.labels}, sheet.shapes[-1].points[1]
    assert labels["10"].x == pytest.approx(x)
    assert labels["2"].y < y < labels["2"].y + 9


def test_intervals_and_levels_are_within_the_plot():
    plot = plot_of([Series("a", [1, 2], [5, 6], 0, "points", bounds=([1, np.nan], [9, np.nan]), level=20)])
    assert all(0 < plot.up(value) < 100 for value in (1, 9, 20))
    assert len([shape for shape in plot.sheet.shapes if shape.clip]) == 3


def test_long_numbers_do_not_overlap():
    sheet = plot_of([Series("a", [1e9, 8e9], [0, 1], 0)]).sheet
    labels = [label for label in sheet.labels if label.text.endswith(",000")]
    assert len(labels) > 1
    assert np.diff([label.x for label in labels]).min() > text_width(labels[0].text, 9)


@pytest.mark.filterwarnings("error")
def test_a_users_style_changes_nothing_and_names_stay_text():
    name = r"$\oops{$ <b> 李"
    chart = Chart(
        "a", name, "", Ruler("x", categories=[name, " "]), Ruler(""), [Series(name, [0, 1], [1, 2], 0)]
    )
    plain = draw(chart), png(plot_of(chart.series).sheet)
    with matplotlib.rc_context({"text.usetex": True, "text.antialiased": False, "svg.fonttype": "path"}):
        assert (draw(chart), png(plot_of(chart.series).sheet)) == plain
        assert matplotlib.rcParams["text.usetex"]
    assert plain[0].svg.count(r">$\oops{$ &lt;b&gt; 李<") == 3


def test_the_svg_has_its_labels_beside_their_points():
    series = Series("a", [1, 2], [10, 50], 0, "points")
    root = ElementTree.fromstring(draw(Chart("a", "", "", Ruler(""), Ruler(""), [series])).svg)
    heights = {text.text: float(text.get("y")) for text in root.iterfind(".//{*}text")}
    low, high, _in_legend = (float(marker.get("y")) for marker in root.iterfind(".//{*}use"))
    assert high < heights["50"] < high + 9 < low < heights["10"] < low + 9
