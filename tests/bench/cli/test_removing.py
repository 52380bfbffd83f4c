import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from bench.result_files.finding import find_run, list_runs

pytestmark = pytest.mark.slow
SWEEP = ["-m", "method=toy", "dataset=dots", "protocol.n_folds=3", "method.step=20,23", "isolate=false"]
GONE, KEPT = "toy step=20", "toy step=23"


@pytest.fixture(scope="module")
def made(make_results):
    """A sweep of two runs, a page that compares them, and all of that in MLflow."""
    return make_results(
        [*SWEEP, "tracking.enabled=false"], ["errors", GONE], ["errors", KEPT, GONE], ["upload"]
    )


@pytest.fixture
def space(workspace, made):
    shutil.copytree(made, "results")
    return workspace


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def traces(run, folder="results"):
    """Those files that have the end of the run's folder's name in their path or content."""
    mark = run.name[-7:]
    return [path for path, content in files(folder).items() if mark in str(path) or mark.encode() in content]


def logged(database="results/mlflow.db"):
    with closing(sqlite3.connect(database)) as connection:
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()
        return [name for (name,) in connection.execute("SELECT name FROM runs")]


def test_no_trace_of_a_run_is_left_and_the_other_run_and_the_original_of_a_copy_are_whole(space, made):
    gone, kept, original = find_run(GONE), find_run(KEPT), files(made)
    wanted = {path: content for path, content in files(kept).items() if "against" not in path.name}
    assert {path.parts[1] for path in traces(gone)} == {
        "runs",
        "sweeps",
        "report",
        "mlartifacts",
        "mlflow.db",
    }
    outcome = space.vfbench("remove", GONE, "--yes")
    assert outcome.code == 0, outcome.err
    assert not traces(gone)
    assert not [path for path in Path("results").rglob("cells.txt") if "step=20" in path.read_text()]
    assert (files(kept), files(made)) == (wanted, original)
    assert len(logged()) == len(os.listdir("results/mlartifacts")) == 2
    pages = list(Path("results").rglob("report/index.html"))
    assert len(pages) == 3
    assert all(kept.name in page.read_text() for page in pages)
    assert "still holds" in outcome.out

    assert space.vfbench("remove", "last", "--yes").code == 0
    assert not logged()
    assert {path.parts[1] for path in files("results")} == {"cache", "mlflow.db"}


def test_a_table_for_a_paper_is_kept_or_else_listed_among_what_goes(space):
    assert space.vfbench("report", "--rows", KEPT, "--columns", "dots:eer", "--name", "dots", "D").code == 0
    shutil.copytree("results/report", "results/old")
    Path("results/old/.report-options.json").unlink()
    gone, table = find_run(GONE), Path("results/report/tables/paper.csv")
    before = table.read_text()
    outcome = space.vfbench("remove", GONE, "--yes")
    assert table.read_text() == before.replace("toy (step=23)", "toy")
    assert not traces(gone)
    listed = [line.split(",")[0].strip() for line in outcome.out.splitlines() if "/paper." in line]
    assert listed == ["results/old/tables/paper.csv", "results/old/tables/paper.tex"]


def test_a_later_report_keeps_a_table_for_a_paper_and_removing_lists_it(space):
    assert space.vfbench("report", "--columns", "dots:eer").code == 0
    table = Path("results/report/tables/paper.tex")
    before = table.read_text()
    assert space.vfbench("report").code == 0
    assert table.read_text() == before
    outcome = space.vfbench("remove", GONE, "--yes")
    assert f"{table}, a table of an earlier report" in outcome.out
    assert not table.exists()


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_without_a_yes_it_only_shows_what_would_go(space, monkeypatch, answer):
    before = files("results")
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    outcome = space.vfbench("remove", GONE)
    assert outcome.code == 1
    assert all(part in outcome.out for part in (find_run(GONE).name, "errors-against", "1 run in MLflow"))
    assert files("results") == before


def test_links_and_folders_that_are_no_run_are_left_alone(space, monkeypatch):
    gone = find_run(GONE)
    shutil.copytree(gone, "mine")
    os.symlink(Path("mine").absolute(), "results/runs/link")
    os.symlink(Path("mine").absolute(), gone / "link")
    Path("results/runs/foreign").mkdir()
    Path("results/runs/foreign/result.json").write_text("{}")
    Path("results/runs/29990101-000000-toy-dots-verification-0a0a0a").mkdir()
    before = files(".")
    for word in ("link", "results/runs/link/", "mine", "foreign", "results", "results/runs", "", "last"):
        assert space.vfbench("remove", str(gone), word, "--yes").code == 1
    assert files(".") == before
    monkeypatch.setattr("sys.stdin", io.StringIO("Yes\n"))
    assert space.vfbench("remove", str(gone)).code == 0
    assert not gone.exists()
    assert files("mine") == {path: content for path, content in before.items() if path.parts[0] == "mine"}


def test_a_run_goes_from_another_store_too_and_stays_if_that_cannot_be_opened(space, monkeypatch):
    gone = find_run(GONE)
    Path("broken.db").write_text("This is no database. " * 100)
    monkeypatch.setattr("mlflow.store.db.utils.MAX_RETRY_COUNT", 1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('broken.db').absolute()}")
    assert "MLflow at" in space.vfbench("remove", GONE, "--yes").err
    assert gone.exists()
    Path("results/mlflow.db").rename("team.db")
    with closing(sqlite3.connect("team.db")) as database, database:
        own = Path("results/mlartifacts").absolute().as_uri()
        database.execute("UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts'", [own])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('team.db').absolute()}")
    assert space.vfbench("remove", GONE, "--yes").code == 0
    assert len(logged("team.db")) == 2
    assert not traces(gone)


@pytest.mark.parametrize("release", ["format_1", "format_2"])
def test_the_runs_of_earlier_releases_are_removed(workspace, release):
    with zipfile.ZipFile(Path(__file__).parents[1] / "result_files" / release / "results.zip") as archive:
        archive.extractall("old")
    (database,) = Path("old").rglob("mlflow.db")
    runs = [str(run.folder) for run in list_runs(database.parent)]
    assert logged(database)
    assert workspace.vfbench("remove", *runs, "--yes").code == 0
    assert not logged(database)
    assert not list(Path("old").rglob("result.json"))
