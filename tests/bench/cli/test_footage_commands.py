import csv
import re
from dataclasses import replace

import av
import pytest

from bench.cli.tables import outcome, run_table
from tests.footage_cases import finish, random_case

pytestmark = pytest.mark.slow

RUN = [
    "method=vdp",
    "dataset=synthetic_footage",
    "protocol=surveillance",
    "dataset.videos=1",
    "dataset.seconds=6",
]
RUN += ["dataset.people=3", "dataset.strangers=1", "dataset.training_people=4", "tracking.enabled=false"]


def test_a_run_on_footage_shows_its_errors_and_refuses_what_cannot_work(workspace):
    assert workspace.vfbench(*RUN, "protocol.threshold=1e9").code == 0
    (run,), (result,) = workspace.folder.glob("results/runs/*"), workspace.results()
    assert result.cached == []
    assert "base64" not in (run / "timeline.html").read_text("utf-8")
    assert (run / "faces/errors.html").read_text("utf-8").count("<img") >= 2 * result.metrics["misses"] > 0

    done = workspace.vfbench("errors", str(run), "--threshold=-1e9", "--video")
    errors = list(csv.DictReader((run / "errors.csv").read_text("utf-8").splitlines()))
    missed = round((1 - result.metrics["rank_1"]) * result.metrics["appearances"])
    assert sum(error["kind"] == "miss" for error in errors) == missed
    assert f": {missed} of " in done.out
    (video,) = run.glob("faces/videos/*.mp4")
    with av.open(video) as container:
        assert container.duration / av.time_base == pytest.approx(6)

    other = workspace.folder / "other"
    other.mkdir()
    for file in filter(lambda path: path.is_file(), run.iterdir()):
        (other / file.name).write_bytes(file.read_bytes())
    for arguments, message in [
        (["groups", run], "uncut footage"),
        (["fuse", run, other], "cannot be fused"),
        (["errors", run, other], "run: vfbench report"),
        (["errors", run, "--far", "0.1"], "Use --false-alarms-per-hour"),
        (["errors", run, "--false-alarms-per-hour", "10"], "needs 6 minutes of footage"),
        (["errors", run, "--video", "nothing.mp4"], "no video with this path"),
        (["import-scores", run / "scores.csv", "name=x", *RUN[1:3]], "cannot be imported"),
    ]:
        done = workspace.vfbench(*map(str, arguments))
        assert done.code == 1
        assert re.fullmatch(f"vfbench: .*{message}.*\n", done.err)


def test_a_run_with_no_rate_is_shown_and_logged(workspace):
    trials, watched = random_case(0)
    result = finish(trials, replace(watched, truth=None), run := workspace.folder / "results/runs/plain")
    assert outcome(result) == "no rate"
    assert "no rate is reported" in run_table("toy", run, result)
    assert workspace.vfbench("upload").code == 0
    (logged,) = workspace.mlflow_runs()
    assert logged.info.status == "FINISHED"
    assert "main_score" not in logged.data.metrics
    assert logged.data.metrics["tracks"] == len(watched.tracks)

    done = workspace.vfbench("errors", str(run), "--threshold", "0.5")
    assert "data could not be opened" in done.out
    assert "Candidates" in (run / "faces/errors.html").read_text("utf-8")
    assert "Give --threshold" in workspace.vfbench("errors", str(run), "--false-alarms-per-hour", "5").err
    assert (
        "--video: The run's data could not be opened" in workspace.vfbench("errors", str(run), "--video").err
    )
