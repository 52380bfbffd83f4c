import json

import pytest

from bench import InputError
from bench.cli import main
from bench.contracts.result import PluginVersion
from bench.result_files import load_result

pytestmark = pytest.mark.usefixtures("no_charts")
COLUMNS = ["stills:accuracy", "clips:rank_1"]


def on_stills(results, method, skill=2, **options):
    return results.add(method, skill, dataset="stills", shape={"folds": 2}, **options)


def on_clips(results, method, skill=2, **options):
    return results.add(method, skill, dataset="clips", task="identification", **options)


def filled(report):
    """Each row's name, and the benchmarks on which it has a figure."""
    rows = report.table("paper")
    return [(row["run"], [column.split(":")[0] for column in COLUMNS if row[column]]) for row in rows]


def test_each_cell_is_the_figure_of_its_method_on_its_benchmark(results):
    folders = {
        ("a", "stills:accuracy"): on_stills(results, "a", 1, dataset_settings={"size": 3}),
        ("b", "stills:accuracy"): on_stills(results, "b", 3),
        ("a", "clips:rank_1"): on_clips(results, "a", 3, conditions={"trained_on": "stills"}),
        ("c", "clips:rank_1"): on_clips(results, "c", 1),
    }
    columns = ["stills:accuracy", "clips:rank_1", "stills:eer"]
    assert main(["report", str(results.root), "--name", "clips", "R&D", "--columns", *columns]) == 0
    lines = (results.root / "report/tables/paper.tex").read_text().splitlines()
    upper, rules, header, _, *rows = lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")]
    assert r"\multicolumn{2}{c}{stills} & \multicolumn{1}{c}{R\&D}" in upper
    assert rules == r"\cmidrule(lr){2-3} \cmidrule(lr){4-4}"
    assert header == r"Method & Accuracy & EER & Rank 1 & Marks \\"
    assert [row.split(" & ").count("--") for row in rows] == [1, 0, 2]
    assert r"trained on stills (R\&D)" in rows[1]

    table = results.report(columns=COLUMNS).table("paper")
    assert [row["run"] for row in table] == ["b", "a", "c"]
    assert {(row["run"], key): float(row[key]) for row in table for key in COLUMNS if row[key]} == {
        (method, key): load_result(folder).metrics[key.split(":")[1]]
        for (method, key), folder in folders.items()
    }


@pytest.mark.parametrize(
    ("other", "what"),
    [
        ({"settings": {"size": 2}}, "size"),
        ({"settings": {"size": 1}, "plugins": {"method": PluginVersion("edited")}}, "code"),
        ({"settings": {"size": 1}, "plugins": {"method": PluginVersion(files={"a.onnx": "new"})}}, "files"),
    ],
)
def test_runs_that_differ_share_a_row_only_by_the_users_name_and_with_a_note(results, other, what):
    on_stills(results, "a", settings={"size": 1})
    on_clips(results, "a", **other)
    apart = filled(results.report(columns=COLUMNS))
    assert [where for _, where in apart] == [["stills"], ["clips"]]
    assert len({name for name, _ in apart}) == 2
    report = results.report(columns=COLUMNS, names={"a": "Ours"})
    assert filled(report) == [("Ours", ["stills", "clips"])]
    assert f"The runs of Ours differ between benchmarks in {what}." in report.markdown


def test_of_two_runs_for_one_cell_neither_is_picked_until_the_user_does(results):
    first = on_stills(results, "a")
    second, _ = (on_clips(results, "a", frames, dataset_settings={"frames": frames}) for frames in (1, 2))
    assert filled(results.report(columns=COLUMNS)) == [
        ("a", ["stills"]),
        ("a (dataset.frames=2)", ["clips"]),
        ("a (dataset.frames=1)", ["clips"]),
    ]
    (row,) = results.report(columns=COLUMNS, rows=[str(first), second.name]).table("paper")
    assert float(row["clips:rank_1"]) == load_result(second).metrics["rank_1"]


def cut(policy, **more):
    return {"dataset_settings": {"frame_policy": policy, **more}}


def test_runs_on_one_data_set_pair_up_by_their_frame_policy(results):
    columns = ["clips-verification:accuracy", "clips-identification:rank_1"]
    pairs = results.add("a", dataset="clips", **cut("auto"))
    searches = on_clips(results, "a", 1, **cut("first:1"))
    assert len(results.report(columns=columns).table("paper")) == 2
    (row,) = results.report(columns=columns, names={"a": "Ours"}).table("paper")
    assert row["runs_differ_in"] == "dataset.frame_policy"

    folders = [(pairs, on_clips(results, "a", 3, **cut("all")))]
    folders.append((results.add("a", 1, dataset="clips", **cut("first:1")), searches))
    rows = results.report(columns=columns).table("paper")
    assert [[float(row[key]) for key in columns] for row in rows] == [
        [load_result(one).metrics["accuracy"], load_result(other).metrics["rank_1"]] for one, other in folders
    ]
    assert [row["run"] for row in rows] == [f"a (dataset.frame_policy={p})" for p in ("auto", "first:1")]


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (cut("auto", size=64) | {"command": "vfbench"}, ""),
        (cut("auto", size=64) | {"command": "vfbench dataset.size=64"}, "dataset.size"),
        (cut("spread:8", size=150), "dataset.frame_policy"),
        ({"plugins": {"detector": PluginVersion("edited")}}, "the code or files of detector"),
    ],
)
def test_between_data_sets_a_chosen_cut_is_said_and_the_usual_one_is_not(results, other, said):
    plugins = {"detector": PluginVersion("first")}
    on_stills(results, "a", dataset_settings={"size": 150}, command="vfbench", plugins=plugins)
    on_clips(results, "a", **other)
    report = results.report(columns=COLUMNS)
    assert [row["runs_differ_in"] for row in report.table("paper")] == [said]
    assert ("differ between benchmarks" in (report.folder / "tables/paper.tex").read_text()) == bool(said)


def test_no_two_rows_have_one_name(results):
    on_stills(results, "a")
    on_clips(results, "a", 3)
    on_clips(results, "a", 1, dataset_settings={"frames": 1})
    names = [name for name, _ in filled(results.report(columns=COLUMNS))]
    assert names == ["a", "a, on clips-identification-t", "a (dataset.frames=1)"]


def test_degraded_probes_never_share_a_row_with_clean_ones(results):
    on_stills(results, "a", name="Ours")
    on_clips(results, "a", name="Ours", probe={"blur": 2})
    assert [where for _, where in filled(results.report(columns=COLUMNS))] == [["stills"], ["clips"]]


def test_another_training_set_shares_a_row_and_another_way_of_training_does_not(results):
    on_stills(results, "a")
    file = on_clips(results, "a") / "result.json"
    for degrade, rows in (({}, 1), ({"degrade": True}, 2)):
        fields = json.loads(file.read_text())
        fields["provenance"]["config"]["train"] = {"name": "stills", **degrade}
        file.write_text(json.dumps(fields))
        assert len(results.report(columns=COLUMNS).table("paper")) == rows


def test_a_published_row_keeps_its_source_and_its_differences(results):
    results.add_lfw("a", shape={"folds": 1})
    on_clips(results, "a")
    report = results.report(columns=["lfw:accuracy", "clips:rank_1"], rows=["POP-PEP", "a"])
    theirs, ours = report.table("paper")
    assert (theirs["lfw:accuracy"], theirs["clips:rank_1"], ours["source"]) == ("0.911", "", "")
    latex = (report.folder / "tables/paper.tex").read_text()
    assert "Our runs on lfw against POP-PEP" in latex
    assert r"images & deep-funneled & funneled \\" in latex


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["still:accuracy"]}, "no board is called still. Did you mean stills"),
        ({"columns": ["clips:rank_1"]}, "2 boards start with clips. Write clips-verification for"),
        ({"columns": ["stills:rank_1"]}, "no run on this board has that figure"),
        ({"columns": ["stills:auc", "eer"]}, "as in stills:eer"),
        ({"columns": ["stills:auc"], "rows": ["b"]}, "no row of these benchmarks"),
        (
            {"columns": ["stills:auc", "clips-verification:auc"], "rows": ["b"]},
            "none of these is a run on stills",
        ),
        ({"columns": ["stills:auc"], "published": True}, "no published figure"),
    ],
)
def test_a_choice_that_is_unclear_or_without_effect_is_refused(results, options, message):
    on_stills(results, "a")
    on_clips(results, "a")
    results.add("b", dataset="clips", shape={"folds": 1})
    with pytest.raises(InputError, match=message):
        results.report(**options)
