import numpy as np
import pytest

from bench.contracts.result import PluginVersion
from bench.plots.charts import Chart, Drawing, Ruler, Series, draw
from bench.report.published import published_figures
from bench.result_files import load_result


@pytest.fixture
def charts(results, monkeypatch):
    """Write the report, and give what it would draw by the end of each chart's name."""

    def collect():
        drawn = []
        monkeypatch.setattr("bench.report.document.draw", lambda one: drawn.append(one) or Drawing("", b""))
        results.report()
        return {chart.name.split("-", 3)[3]: chart for chart in drawn}

    return collect


@pytest.mark.slow
def test_lfw_curves_are_overlaid_with_the_published_ones(results, charts):
    ours = load_result(results.add_lfw(shape={"folds": 2})).metrics
    drawn = charts()
    roc, det = drawn["roc"], drawn["det"]
    assert [series.published for series in roc.series] == [False, True, True, True, True]
    assert (roc.large, roc.x.scale, roc.x.limits) == (True, "rate", pytest.approx((100 / 300, 100)))
    x, y = det.series[0].x, 100 - det.series[0].y
    assert np.diff(x) @ y[:-1] / 1e4 == pytest.approx(ours["auc"])
    far, tar = roc.series[0].x, roc.series[0].y
    assert tar[far < 1.001][-1] == pytest.approx(100 * ours["tar_at_far_0.01"])
    rows = results.report().table("roc-points")
    assert [row["curve"] for row in rows] == [series.label for series in roc.series]
    assert float(rows[0]["tar_at_far_0.01"]) == ours["tar_at_far_0.01"]
    assert "tar_at_far_0.001" not in rows[0], "300 impostor pairs do not resolve it"
    # Read off the whole curve on the LFW results page.
    apem = rows[-1]
    assert (apem["curve"], apem["tar_at_far_0.01"], apem["tar_at_far_0.1"]) == (
        "APEM (fusion), published",
        "0.533",
        "0.771",
    )
    assert "They differ from ours in folds and images." in roc.caption
    assert all("POP-PEP, published" in draw(chart).svg for chart in (roc, det))


def test_watchlist_curves_pass_through_the_reported_rates(results, charts):
    ours = load_result(results.add(task="watchlist", shape={"strangers": 20})).metrics
    drawn = charts()
    (curve,), (cmc,) = drawn["watchlist"].series, drawn["cmc"].series
    assert curve.y[curve.x <= 10][-1] == pytest.approx(100 * ours["fnir_at_fpir_0.1"])
    assert cmc.y[cmc.x <= 5][-1] == pytest.approx(100 * ours["rank_5"])
    report = results.report()
    for name, key in (("watchlist", "fnir_at_fpir_0.1"), ("cmc", "rank_5")):
        assert float(report.table(f"{name}-points")[0][key]) == ours[key]


def test_a_published_rank_that_the_source_does_not_give_stays_empty(results, charts, monkeypatch):
    results.add(
        "a", task="identification", dataset="celebrity1000", shape={"people": 200, "each": 1, "folds": 1}
    )
    figure = next(f for f in published_figures() if f.size.get("gallery_people") == 200)
    figure = figure.model_copy(update={"metrics": {"rank_1": 0.4, "rank_5": 0.6}})
    monkeypatch.setattr("bench.report.published_figures", lambda: [figure])
    charts()
    _, theirs = results.report().table("cmc-points")
    assert [theirs[f"rank_{rank}"] for rank in (1, 2, 5, 10)] == ["0.4", "", "0.6", ""]


@pytest.mark.slow
def test_a_swept_setting_is_plotted_with_all_else_equal(results, charts):
    rates = {}
    for size, mirror in [(400, True), (20, True), (100, True), (100, False)]:
        folder = results.add(skill=np.log10(size) + mirror, settings={"size": size, "mirror": mirror})
        rates[size, mirror] = 100 * load_result(folder).metrics["accuracy"]
    drawn = charts()
    (line,) = drawn["sweep-method-size"].series
    assert (line.x, line.y) == ([20, 100, 400], [rates[size, True] for size in (20, 100, 400)])
    mirror = drawn["sweep-method-mirror"]
    assert dict(zip(mirror.x.categories, mirror.series[0].y, strict=True)) == {
        "true": rates[100, True],
        "false": rates[100, False],
    }
    assert ">400<" in draw(drawn["sweep-method-size"]).svg
    assert ">false<" in draw(mirror).svg


def test_a_sweep_over_trials_says_so(results, charts):
    for people in (8, 12):
        results.add(task="identification", protocol_settings={"people": people}, shape={"people": people})
    assert "trials differ" in charts()["sweep-protocol-people"].caption


def version(source="v1", **files):
    return {"method": PluginVersion(source, {f"/models/{name}.npy": sum for name, sum in files.items()})}


@pytest.mark.parametrize("other", [version("v2", net="a"), version(net="b"), None])
def test_a_line_joins_one_version_of_a_plugin(results, charts, other):
    for step, plugins in enumerate([version(net="a"), other, version(net="a")]):
        results.add(settings={"step": step}, plugins=plugins)
    (line,) = charts()["sweep-method-step"].series
    assert line.x == [0, 2]


def test_files_may_differ_along_a_line_if_the_swept_setting_names_them(results, charts):
    results.add(settings={"weights": "~/small.npy"}, plugins=version(small="s", mean="m"))
    results.add(settings={"weights": "large"}, plugins=version(small="s", large="l", mean="m"))
    results.add(settings={"weights": "huge.npy"}, plugins=version(huge="h", mean="changed"))
    assert charts()["sweep-method-weights"].x.categories == ["large", "…/small.npy"]


def test_a_line_goes_through_the_newer_result_and_not_the_better(results, charts):
    results.add(skill=4, settings={"step": 1})
    folders = [results.add(skill=1, settings={"step": step}) for step in (1, 2)]
    (line,) = charts()["sweep-method-step"].series
    assert line.y == [100 * load_result(folder).metrics["accuracy"] for folder in folders]


def test_other_pictures_are_no_sweep_of_the_crop(results, charts):
    for size in (32, 64):
        results.add(dataset_settings={"size": size}, conditions={"source": f"at {size}"})
    assert not any("sweep" in name for name in charts())


def test_few_people_get_no_bars(results, charts):
    for step in (1, 2):
        results.add(task="identification", settings={"step": step}, shape={"people": 9})
    chart = charts()["sweep-method-step"]
    assert np.isnan(chart.series[0].bounds).all()
    assert "interval" not in chart.caption
    assert "<svg" in draw(chart).svg


def test_only_twenty_boards_of_a_kind_are_drawn(results, no_charts):
    for seed in range(22):
        results.add(shape={"folds": 1}, conditions={"trials": str(seed)})
    report = results.report()
    assert len(report.tables("leaderboard")) == 22
    assert len(list(report.folder.glob("figures/*-roc.svg"))) == 20
    assert report.markdown.count("For its charts") == 2


def test_costs_leave_out_cached_runs(results, charts):
    results.add("quick", 3)
    results.add("slow", 2, noise=1)
    results.add("cached", 1, timings={"encode": 0.001}, cached=["encode"])
    drawn = charts()
    assert [(series.label, series.x) for series in drawn["encoding"].series] == [
        ("quick", [2]),
        ("slow", [3]),
    ]
    assert [series.x for series in drawn["size"].series] == [[400], [1200], [400]]


def test_frames_are_plotted_against_matching_time_and_by_person(results, charts):
    results.add("all", task="frame_identification", protocol="frames")
    results.add("key", task="frame_identification", protocol="frames", shape={"keep": 2})
    drawn = charts()
    points = [(series.label, series.x, series.y) for series in drawn["frames"].series]
    assert points == [("all", [48], [4]), ("key [50% of frames]", [24], [1])]
    assert all(len(series.y) == 12 and series.y == sorted(series.y) for series in drawn["people"].series)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "ticks"), [(1e-6, ["10⁻⁸", "10⁻¹", "1"]), (1 / 3, ["0.5%", "1%", "100%"])])
def test_an_axis_of_rates_is_labelled_down_to_the_lowest(start, ticks):
    series = [Series("toy", [start, 100], [50, 100], 0, "steps")]
    drawing = draw(Chart("roc", "ROC", "", Ruler("FAR", "rate", (start, 100)), Ruler(""), series, large=True))
    assert all(f">{tick}<" in svg for tick in ticks for svg in (drawing.svg, drawing.wide_svg))
    assert drawing.pdf.startswith(b"%PDF")
    assert b"/BaseFont" not in drawing.pdf


def test_a_probe_sweep_is_one_chart_with_each_methods_curve_and_its_undegraded_level(results, charts):
    rates = {}
    for noise, method in enumerate("ab"):
        for frames in (1, 2, 4, None):
            probe = frames and {"frames": frames}
            folder = results.add(method, (frames or 8) ** 0.5 - noise / 2, noise=noise, probe=probe)
            rates[method, frames] = 100 * load_result(folder).metrics["accuracy"]
    results.add("best", 9)
    drawn = charts()
    assert [name for name in drawn if "sweep" in name] == ["sweep-probe-frames"]
    assert [(s.label, s.x, s.y, s.level) for s in drawn["sweep-probe-frames"].series] == [
        (method, [1, 2, 4], [rates[method, frames] for frames in (1, 2, 4)], rates[method, None])
        for method in "ab"
    ]
    assert [(s.label, s.style) for s in drawn["roc"].series] == [("best", 0), ("a", 1), ("b", 2)]
    assert [series.style for series in drawn["sweep-probe-frames"].series] == [1, 2]


def test_a_line_does_not_take_the_name_of_one_of_its_points(results, charts):
    for size, name in enumerate(["small", "large"]):
        results.add(settings={"size": size}, name=name)
    assert [series.label for series in charts()["sweep-method-size"].series] == ["toy"]
