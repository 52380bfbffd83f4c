import csv
import re

import av
import pytest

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
        (["errors", run, other], "Give one run"),
        (["errors", run, "--far", "0.1"], "Give --false-alarms-per-hour"),
        (["errors", run, "--false-alarms-per-hour", "10"], "takes 6 minutes of footage"),
        (["errors", run, "--video", "nothing.mp4"], "no such path"),
        (["import-scores", run / "scores.csv", "name=x", *RUN[1:3]], "cannot be imported"),
    ]:
        done = workspace.vfbench(*map(str, arguments))
        assert done.code == 1
        assert re.fullmatch(f"vfbench: .*{message}.*\n", done.err)
