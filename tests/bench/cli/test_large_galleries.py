import csv
from pathlib import Path

import numpy as np
import pytest

from bench import load_result
from bench.plots.charts import Drawing
from bench.report import sweeps

pytestmark = pytest.mark.slow
KEYS = ["method=features", "method.path=features.npz", "dataset=folder", "dataset.root=images"]
KEYS += ["protocol.draws=1", "tracking.enabled=false", "n_jobs=1"]


@pytest.fixture
def space(workspace):
    """Its `run` gives the new run's folder."""
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(60, 1, 16)) + rng.normal(size=(60, 2, 16)) * 0.7).reshape(120, 16)
    paths = [f"p{person}/{name}.jpg" for person in range(60) for name in "ab"]
    np.savez("features.npz", paths=paths, features=vectors)
    for name in ("more", "other"):
        np.save(f"{name}.npy", rng.normal(size=(5000, 16)))
    Path("images").mkdir()

    def run(*keys, file="more.npy"):
        outcome = workspace.vfbench(*KEYS, f"method.distractors={file}", *keys)
        assert outcome.code == 0, outcome.err
        return outcome.out.rpartition("Files: ")[2].strip()

    workspace.run = run
    return workspace


def test_each_set_of_distractors_has_its_board_and_a_sweep_is_drawn_by_gallery_size(space, monkeypatch):
    counts = ("0", "40", "null")
    runs = [space.run("protocol=identification", f"protocol.distractors={count}") for count in counts]
    space.run("protocol=identification", "protocol.distractors=40", file="other.npy")
    monkeypatch.setattr("bench.report.document.draw", lambda chart: Drawing("<svg/>", b""))
    charts, draw = [], sweeps._chart
    monkeypatch.setattr(sweeps, "_chart", lambda *given: charts.append(draw(*given)) or charts[-1])
    assert space.vfbench("report").code == 0
    titles = [
        line for line in Path("results/report/leaderboard.md").read_text().splitlines() if line[:3] == "## "
    ]
    assert sum("identification" in title for title in titles) == 4
    assert sum("40 distractors, trials" in title for title in titles) == 2
    (chart,) = charts
    (line,) = chart.series
    assert (chart.title, list(line.x)) == ("Rank 1 against gallery size", [60, 100, 5060])
    assert list(line.y) == [100 * load_result(run).metrics["rank_1"] for run in runs]
    assert "other trials" in space.vfbench("compare", *runs[1:]).err


def test_every_command_is_right_on_shortlists_or_says_why_not(space):
    pytest.importorskip("faiss")
    exact, indexed = (space.run("protocol=watchlist", f"index={index}") for index in ("exact", "ivf"))
    metrics = load_result(exact).metrics

    def rows(command, name, *more):
        assert space.vfbench(command, exact, *more).code == 0
        with open(f"{exact}/{name}", newline="") as file:
            return list(csv.DictReader(file))

    errors = rows("errors", "errors.csv")
    missed = sum(row["kind"] != "false accept" for row in errors)
    assert missed / 20 == pytest.approx(metrics["fnir_at_fpir_0.1"])
    assert any(row["reference"].startswith("distractor:more.npy#") for row in errors)
    assert "were not read" not in Path(exact, "faces/errors.html").read_text()
    Path("halves.csv").write_text("person,half\n" + "".join(f"p{n},{'xy'[n % 2]}\n" for n in range(60)))
    groups = rows("groups", "groups.csv", "dataset.attributes=halves.csv")
    assert sum(int(row["errors"]) for row in groups if row["measure"] == "FNIR") == missed
    assert sum(row["rank"] == row["label"] == "1" for row in rows("export-scores", "scores.csv")) == round(
        20 * metrics["rank_1"]
    )
    assert space.vfbench("compare", indexed, exact).code == 0
    assert space.vfbench("rerun", indexed, "tracking.enabled=false").code == 0
    assert "keeps only each probe's best candidates" in space.vfbench("fuse", exact, indexed).err
    assert "best candidates" in space.vfbench("import-scores", f"{exact}/scores.csv", "name=x").err
