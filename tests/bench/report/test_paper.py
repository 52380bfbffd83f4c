import pytest

from bench import InputError
from bench.cli import main
from bench.result_files import load_result

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture
def folders(results):
    options = {"shape": {"folds": 2}}
    return [
        results.add_lfw("net", 6, conditions={"outside_data": True}, **options),
        results.add_lfw("weak", 1, **options),
        results.add("elsewhere"),
    ]


def test_the_command_chooses_names_rows_and_columns(results, folders):
    options = ["--name", "weak", "Ours", "--rows", "Ours", "POP-*", str(folders[0])]
    assert main(["report", str(results.root), *options, "--columns", "accuracy", "template_bytes"]) == 0
    (path,) = results.root.glob("report/tables/*-paper.tex")
    table, differences = path.read_text().split("Our runs against POP-PEP")
    header, ours, theirs, net = (line.split(" & ") for line in table.splitlines() if " & " in line)
    assert header == ["Method", "Accuracy", "Template", "Marks", r"Source \\"]
    assert (ours[0], ours[2]) == ("Ours", "400 B")
    assert ours[1].startswith(f"{100 * load_result(folders[1]).metrics['accuracy']:.2f} ")
    assert (theirs[0], theirs[1][:5]) == ("POP-PEP", "91.10")
    assert (net[0], net[3]) == ("net", "outside data")
    assert r"images & deep-funneled & funneled & all \\" in differences


def test_published_figures_join_in_order_and_leave_the_ranking_alone(results, folders):
    before = results.report(runs=folders[:2])
    ranking, published = before.table("leaderboard"), before.table("published")
    assert before.tables("paper") == []
    report = results.report(runs=folders[:2], published=True)
    rates = [float(row["accuracy"]) for row in report.table("paper")]
    assert (len(rates), rates) == (2 + len(published), sorted(rates, reverse=True))
    assert [row["run"] for row in report.table("paper") if not row["source"]] == ["net", "weak"]
    assert report.table("leaderboard") == ranking


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": ["week"]}, "Did you mean weak"),
        ({"rows": ["POP-PEP"]}, "Name a run too"),
        ({"columns": ["acuracy"]}, "Did you mean accuracy"),
        ({"names": {"weak": " "}}, "the new name is empty"),
    ],
)
def test_a_choice_without_effect_is_refused(results, folders, options, message):
    with pytest.raises(InputError, match=message):
        results.report(**options)


def test_published_is_refused_where_no_figure_is_comparable(results):
    results.add()
    with pytest.raises(InputError, match="no published figure"):
        results.report(published=True)
