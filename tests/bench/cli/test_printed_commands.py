"""A command that is printed runs when pasted, also if the folders have spaces and quotes in their names."""

import html
import re
import shlex
import subprocess
import sys

import pytest

from bench import load_result

pytestmark = pytest.mark.slow

RESULTS = "Ann's results (2)"


def paste(space, text, **blanks):
    """Run the last command in `text`, with its words as a shell splits them. A blank must be explained."""
    line = re.findall(r"(?m)(?:^ *|: )(vfbench .*)$", text)[-1]
    for blank, value in blanks.items():
        assert f"in place of {blank}" in text or f"In place of {blank}" in text
        line = line.replace(f"={blank}", f"={shlex.quote(value)}")
    if sys.platform == "win32":
        words = shlex.split(line)
    else:
        words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True).splitlines()
    done = space.vfbench(*words[1:])
    assert done.code == 0, f"{line}\n{done.err}"
    return done.out


def folder_of(done):
    assert done.code == 0, done.err
    return done.out.rpartition("Files: ")[2].strip()


def test_the_commands_for_data_that_have_moved(workspace, layouts):
    root = layouts.cfp(workspace.folder / "cfp", folds=3)
    keys = ["dataset=cfp", "dataset.root=cfp", "dataset.size=32", "tracking.enabled=false"]
    run = workspace.folder / folder_of(workspace.vfbench("method=vdp", *keys, f"results_dir={RESULTS}"))
    root.rename(workspace.folder / "my data")
    printed = workspace.vfbench("errors", "last", f"results_dir={RESULTS}", "--top", "1").out
    page = run / "faces/errors.html"
    on_page = html.unescape(re.sub("<.*?>", "", page.read_text("utf-8")))
    assert "data:image/jpeg" not in page.read_text("utf-8")
    for text in (printed, on_page):
        page.unlink()
        assert "could not be opened" not in paste(workspace, text, PATH="my data")
        assert 1 <= page.read_text("utf-8").count('class="card"') <= 2
        assert "data:image/jpeg" in page.read_text("utf-8")


def test_the_commands_that_lead_to_groups(workspace):
    rows = "person,side\n" + "".join(f"p{i},{'ab'[i % 2]}\n" for i in range(12))
    (file := workspace.folder / "who is who.csv").write_text(rows.replace(",b", ",a"))
    ran = workspace.toy(f"results_dir={RESULTS}", f"dataset.attributes={file.name}")
    file.write_text(rows)
    assert "By side" in paste(workspace, ran.out)

    plain = folder_of(workspace.toy(f"results_dir={RESULTS}"))
    assert "By side" in paste(workspace, workspace.vfbench("groups", plain).err, FILE=file.name)


def test_the_commands_that_fill_mlflow(workspace):
    workspace.toy(f"results_dir={RESULTS}")
    assert "Sent 1 of 1" in paste(workspace, workspace.vfbench("ui", RESULTS).err)

    (store := workspace.folder / "other results/mlflow.db").mkdir(parents=True)
    failed = workspace.toy("results_dir=other results", "tracking.enabled=true")
    store.rmdir()
    assert "Sent 1 of 1" in paste(workspace, failed.err)


def test_the_command_of_a_fusion_still_means_its_runs_after_others_were_made(workspace):
    place = f"results_dir={RESULTS}"
    first = folder_of(workspace.toy("method.step=19", place))
    workspace.toy("method.step=23", place)
    fused = folder_of(workspace.vfbench("fuse", first, "last", place, "tracking.enabled=false"))
    again = paste(workspace, workspace.vfbench("rerun", fused).err).rpartition("Files: ")[2].strip()
    assert load_result(again).provenance.config == load_result(fused).provenance.config


@pytest.mark.parametrize("kind", ["--detector", "--tracker"])
def test_a_new_plugins_sweep_passes_its_checks_once_the_path_is_filled_in(kind, workspace, monkeypatch):
    class Accepted(BaseException):
        pass

    def accept(*arguments):
        raise Accepted

    (workspace.folder / "my videos").mkdir()
    printed = workspace.vfbench("new-method", "mine", kind).out
    monkeypatch.setattr("bench.cli.run.check_writable", accept)
    with pytest.raises(Accepted):
        paste(workspace, printed, PATH="my videos")
