import pytest

pytestmark = pytest.mark.usefixtures("no_charts")


def run(fingerprint, source="", root="/a", size=64, **more):
    return {
        "fingerprint": fingerprint,
        "conditions": {"source": source, "data": {"crop": f"{size}x{size}"}},
        "dataset_settings": {"root": root, "size": size, **more},
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "boards"),
    [
        pytest.param([run("f", "s"), run("g", "s", "/b", 32)], ["01"], id="equal sources"),
        pytest.param([run("f", "s"), run("g", "t", size=32)], ["0", "1"], id="other sources"),
        pytest.param([run("f", "s"), run("f", "t")], ["0", "1"], id="other sources, cut alike"),
        pytest.param([run("f"), run("f+train", root="/b")], ["01"], id="equal fingerprints"),
        pytest.param([run("f"), run("f", "s"), run("g", "s", "/b", 32)], ["012"], id="a bridge"),
        pytest.param([run("f"), run("g", size=32)], ["0", "1"], id="another crop"),
        pytest.param([run("f", "s"), run("g", frame_policy="first:1")], ["0", "1"], id="other frames"),
        pytest.param([run("f"), run("g")], ["0", "1"], id="replaced in place"),
        pytest.param([run("f", "s"), run("f"), run("f", "t")], ["0", "1", "2"], id="either source"),
    ],
)
def test_runs_share_a_board_only_on_the_same_pictures(results, runs, boards):
    for number, options in enumerate(runs):
        results.add(str(number), **options)
    report = results.report()
    assert sorted("".join(row["run"] for row in board) for board in report.tables("leaderboard")) == boards
    titles = {line for line in report.markdown.splitlines() if line.startswith("## ")}
    assert len(titles) == len(boards)
    assert all((", data " in title) == (len(boards) > 1) for title in titles)
