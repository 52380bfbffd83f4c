import pytest

from bench.report import rewrite_report

pytestmark = pytest.mark.usefixtures("no_charts")


def rewritten(results, report, *runs):
    rewrite_report(results.root, report.folder, runs)
    return type(report)(report.folder)


def test_names_rows_and_columns_outlive_the_runs_that_go(results):
    small, large, unlisted = (results.add("a", n, dataset="stills", settings={"size": n}) for n in (1, 3, 2))
    other = results.add("b", dataset="clips", task="identification")
    report = results.report(
        rows=["a (size=1)", "Ours", "b"],
        columns=["stills:eer", "clips:rank_1"],
        names={"a (size=3)": "Ours", "stills": "Photos"},
    )
    first, second, _ = report.table("paper")
    table = rewritten(results, report, small, large, unlisted).table("paper")
    assert [(row["run"], row["Photos:eer"]) for row in table] == [
        ("a", first["Photos:eer"]),
        ("Ours", second["Photos:eer"]),
    ]
    assert other.name not in (report.folder / ".report-options.json").read_text()
    assert [row["run"] for row in rewritten(results, report, small, unlisted).table("paper")] == ["a"]
    assert not rewritten(results, report, unlisted).tables("paper")


def test_an_older_repeat_takes_the_row_and_the_name_of_the_run_that_goes(results):
    older, newer, rival = results.add("a"), results.add("a"), results.add("b", 3)
    report = results.report(rows=[newer.name], columns=["auc"], names={newer.name: "Ours"})
    before = report.table("paper")
    assert rewritten(results, report, older, rival).table("paper") == before


def test_a_column_stays_with_its_board_when_that_boards_name_changes(results):
    kept = results.add("a", 1, conditions={"source": "one"})
    results.add("a", 3, conditions={"source": "another"})
    files = sorted(results.report().folder.glob("tables/*-leaderboard.csv"))
    columns = [f"{file.stem.removesuffix('-leaderboard')}:auc" for file in files]
    report = results.report(columns=columns)
    (before,) = report.table("paper")
    (after,) = rewritten(results, report, kept).table("paper")
    worse = min(columns, key=lambda column: float(before[column]))
    assert {key: after[key] for key in columns if key in after} == {worse: before[worse]}


def test_a_report_without_times_stays_so(results):
    runs = results.add("a"), results.add("b", noise=1), results.add("c", cached=["encode"], timings={})
    timed = results.report()
    assert all(word in timed.markdown for word in (" ms |", "cached", "encoding time"))
    report = results.report(times=False)
    for each in (report, rewritten(results, report, *runs[1:])):
        assert not any(word in each.markdown for word in (" ms |", "cached", "encoding time"))
        assert {row["encode_ms_per_frame"] for row in each.table("leaderboard")} == {""}
