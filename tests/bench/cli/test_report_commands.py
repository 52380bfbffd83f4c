"""Paste every command of the report, and fill in only what the page says to."""

import html
import re
import shlex
import subprocess

import pytest

from bench.plots.charts import Drawing
from tests.footage_cases import crowd, finish

pytestmark = pytest.mark.slow
COMMAND = re.compile(r'<div class="command"><code>(.*?)</code>(.*?)</div>', re.DOTALL)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("bench.report.document.draw", lambda chart: Drawing("<svg/>", b""))
    monkeypatch.setattr("bench.mlflow_log.Tracker.log_run", lambda *arguments, **options: False)


def pasted(page, meanings):
    """Each command's arguments as a shell splits them. `meanings` are the paths, by the page's words."""
    text = page.read_text("utf-8")
    assert "secret" not in text
    assert not re.search(r"vfbench (?!report<)", COMMAND.sub("", text)), "a command stands outside its box"
    for line, advice in dict.fromkeys(tuple(map(html.unescape, found)) for found in COMMAND.findall(text)):
        for blank, meaning in re.findall(r"Replace (\w+) with (.*?)\.(?= |<)", advice):
            line, count = re.subn(rf"\b{blank}\b", shlex.quote(str(meanings[meaning])), line)
            assert count
        words = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True).stdout
        program, *arguments, _ = words.decode().split("\0")
        assert program == "vfbench"
        yield arguments


@pytest.mark.parametrize("results", ["results", "secret results"])
def test_every_command_runs(workspace, layouts, results):
    def run(*arguments):
        outcome = workspace.vfbench(*arguments)
        assert outcome.code == 0, (arguments, outcome.err)

    root = layouts.folder(workspace.folder / "secret faces", people=4, clips=1, frames=1)
    where, folder = f"results_dir={results}", workspace.folder / results
    run(
        "method=toy_plain",
        "dataset=folder",
        f"dataset.root={root}",
        "dataset.detect=false",
        "protocol=identification",
        "protocol.draws=1",
        "protocol.scenes=any",
        where,
    )
    (real,) = folder.glob("runs/*")
    for step, name in ((1, "name=-first"), (2, 'name="it\'s $HOME & [co]"')):
        run(*workspace.with_toy([f"method.step={step}", name, where]))
    first, second = sorted(set(folder.glob("runs/*")) - {real})
    run("fuse", str(first), str(second))
    scores, attributes = root / "their scores.csv", root / "people.csv"
    run("export-scores", str(first), "--out", str(scores))
    run("import-scores", str(scores), "name=theirs", where)
    results_of = workspace.results(results)
    people = sorted({name for result in results_of for fold in result.scores for name in fold.probe_people})
    attributes.write_text("person,hat\n" + "".join(f"{name},{n % 2}\n" for n, name in enumerate(people)))
    meanings = {
        "the results folder": results,
        "the data set's folder": root,
        "the path of their scores.csv": scores,
        "a CSV file that has the column person, and a column for each attribute": attributes,
    }
    run("report", results, "--name", str(real), "Mine")
    commands = list(pasted(folder / "report/index.html", meanings))
    verbs = {arguments[0].partition("=")[0] for arguments in commands}
    assert verbs == {"errors", "groups", "rerun", "fuse", "import-scores", "method", "report"}
    if results == "results":  # Only a run's path differs from the other case, so one of each kind will do.
        commands = list({arguments[0].partition("=")[0]: arguments for arguments in commands}.values())
    # The tables come first, since new runs would change the names of their rows.
    for arguments in sorted(commands, key=lambda arguments: arguments[0] != "report"):
        (folder / "report/tables/paper.tex").unlink(missing_ok=True)
        run(*arguments)
        assert (folder / "report/tables/paper.tex").exists() == (arguments[0] == "report")


def test_a_report_of_chosen_runs_gives_commands_for_those_runs(workspace):
    folders = [workspace.folder / place for place in ("results/runs/a", "secret/b", "results/runs/left_out")]
    for skill, folder in enumerate(folders):
        finish(*crowd(0, skill=skill), folder, folder.name)
    assert workspace.vfbench("report", "--runs", *map(str, folders[:2])).code == 0
    report = workspace.folder / "results/report"
    commands = [c for c in pasted(report / "index.html", {"the path of b": folders[1]}) if c[0] == "report"]
    assert ["--false-alarms-per-hour" in arguments for arguments in commands] == [True, False]
    for arguments in commands:
        assert workspace.vfbench(*arguments).code == 0
        page = (report / "leaderboard.md").read_text("utf-8")
        assert "left_out" not in page
        assert ("50 false alarms an hour" in page) == ("50" in arguments)
