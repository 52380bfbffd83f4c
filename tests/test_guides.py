"""Each guide in docs/guides/ is followed as its reader would, in an empty folder.

- A block that comes after a line ending in a file's name, in backticks, and a colon is saved under that name.
- In a `console` block, each `$ command` runs in bash. It must succeed, unless the guide shows its
  `vfbench: ` message. Each line shown under it must be printed, in that order, but for times, memory, the
  names of run folders, and spacing. A guide may leave lines out, and write `...` for any part of a line.
- A `bash` block is for the reader's own data. Its `vfbench` commands stop once their settings are checked.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bench.cli import COMMANDS, main
from bench.cli.arguments import Parser

GUIDES = sorted(Path(__file__).parents[1].glob("docs/guides/*.md"))
BLOCK = re.compile(r"(?:`([\w./-]+\.\w+)`:\n+)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
UNSTEADY = [
    (r"\d{8}-\d{6}(-[\w.-]+)?", "FOLDER"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", "DATE"),
    (r"\b[\d.,]+ ?(ms|s|seconds?|minutes?|[kMG]B)(?![\w.]\w)\b( \(cached\))?", "AMOUNT"),
    (r"(\w*(_ms_per_|_per_second|_seconds)\w*) +[\d.,e+-]+( \(cached\))?", r"\1 AMOUNT"),
    (r"\s+", " "),
]


def steady(line):
    """The line without what differs from one run to the next."""
    for pattern, replacement in UNSTEADY:
        line = re.sub(pattern, replacement, line)
    return line.strip()


def first_not_printed(shown, printed):
    remaining = map(steady, printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            pattern = ".*".join(re.escape(part.strip()) for part in steady(line).split("..."))
            if not any(re.fullmatch(pattern, each) for each in remaining):
                return line
    return None


class Terminal:
    """Runs commands one at a time. A `cd` or an `export` holds for those that follow."""

    def __init__(self, folder):
        self.folder, self.earlier = folder, []
        self.environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("VFBENCH", "MLFLOW", "PYTEST"))
        }
        self.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment |= {"COLUMNS": "110", "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}

    def run(self, command):
        done = subprocess.run(
            ["bash", "-ec", "\n".join([*self.earlier, command])],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if re.fullmatch(r"(cd|export) [^&;]*", command):
            self.earlier.append(command)
        return done.returncode, done.stdout.replace(f"{self.folder}{os.sep}", "")


class Accepted(BaseException):
    """A command has passed its checks, and would now start to work."""


def accept(*arguments):
    raise Accepted


def check_without_running(words, monkeypatch):
    if words[:1] == ["preview"]:
        words = [word for word in words if "=" in word]
    with monkeypatch.context() as patch:
        # First, since a module that is imported while `run` is patched would keep the patch.
        patch.setattr("bench.cli.analysing.check_writable", accept)
        patch.setattr("bench.cli.run.check_writable", accept)
        if words and words[0] in COMMANDS:
            for name in ("parse_args", "parse_intermixed_args"):
                parse = getattr(Parser, name)
                patch.setattr(Parser, name, lambda *given, parse=parse: accept(parse(*given)))
        try:
            return main(words) == 0
        except Accepted:
            return True


def follow(text, folder, monkeypatch):
    terminal = Terminal(folder)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("VFBENCH_PLUGINS", raising=False)
    monkeypatch.setenv("VFBENCH_DATA", "PATH")
    for name, language, block in BLOCK.findall(text):
        if language == "console":
            assert block.startswith("$ "), f"A console block starts with `$ command`:\n{block}"
            for command, shown in COMMAND.findall(block):
                code, printed = terminal.run(command)
                assert code == 0 or re.search("(?m)^vfbench: ", shown), f"$ {command}\nfailed:\n{printed}"
                line = first_not_printed(shown, printed)
                assert line is None, f"$ {command}\ndid not print:\n{line}\nIt printed:\n{printed}"
        elif name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(block, "utf-8")
        if language == "bash":
            assert subprocess.run(["bash", "-n"], input=block, text=True).returncode == 0, block
            for line in re.findall(r"(?m)^ *vfbench (.*)", block.replace("\\\n", "")):
                words = shlex.split(line, comments=True)
                assert check_without_running(words, monkeypatch), f"refused: vfbench {line}"


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_the_guide_runs_and_shows_what_is_printed(guide, tmp_path, monkeypatch):
    text = guide.read_text("utf-8")
    assert "```console\n$ " in text
    if "onnx" in text:
        pytest.importorskip("onnx")
    follow(text, tmp_path.resolve(), monkeypatch)


def test_a_true_guide_passes(tmp_path, monkeypatch):
    guide = (
        "Save this as `in/a.txt`:\n\n```text\neer  4.20% ± 1.00 s.e.\nleft out\ntotal time 1.5 s\n```\n"
        "```console\n$ cd in\n$ cat \\\n  a.txt\neer 4.20% ...\n...\ntotal time 31.0 s\n```\n"
        "```bash\nvfbench -m method=vdp dataset=lfw dataset.root=PATH seed=1,2  # two\n"
        "vfbench errors RUN\n```\n"
    )
    follow(guide, tmp_path, monkeypatch)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("language", "block"),
    [
        ("console", "$ false"),
        ("console", "$ echo eer 4.20%\neer 4.21%"),
        ("console", "$ echo 4.2 ± 1.5 s.e.\n4.2 ± 1.6 s.e."),
        ("console", "$ echo a; echo b\nb\na"),
        ("bash", "vfbench method=vdp method.nothing=1"),
        ("bash", "vfbench errors RUN --nothing"),
    ],
)
def test_a_false_guide_fails(language, block, tmp_path, monkeypatch):
    with pytest.raises(AssertionError, match=r"failed:|did not print|refused"):
        follow(f"```{language}\n{block}\n```\n", tmp_path, monkeypatch)
