"""Commands that run when pasted. A path that the report withholds becomes a blank, which is explained."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from .runs import Run

RESULTS = "results"
"""The one name of a results folder that gives nothing away."""
_FOLDERS = {
    "dataset.root": "the data set's folder",
    "train.root": "the training set's folder",
    "distractors.root": "the distractors' folder",
    "results_dir": "the results folder",
}


@dataclass(frozen=True)
class Command:
    words: Sequence[str] = ()
    blanks: Mapping[str, str] = field(default_factory=dict)
    """What to put in the place of each word in capitals."""

    @staticmethod
    def of(*parts: "Command | str") -> "Command":
        """Words, and the words of other commands, in a row."""
        pieces = [part if isinstance(part, Command) else Command([part]) for part in parts]
        words = [word for piece in pieces for word in piece.words]
        return Command(words, {blank: text for piece in pieces for blank, text in piece.blanks.items()})

    @property
    def line(self) -> str:
        return shlex.join(self.words)

    @property
    def advice(self) -> str:
        return " ".join(f"Replace {blank} with {meaning}." for blank, meaning in self.blanks.items())


def on_results(command: str, results_dir: Path) -> Command:
    """A command whose first argument is the results folder."""
    if results_dir.name == RESULTS:
        return Command(["vfbench", command])
    return Command(["vfbench", command, "RESULTS_DIR"], {"RESULTS_DIR": _FOLDERS["results_dir"]})


def run_argument(folder: Path, results_dir: Path, blank: str = "RUN") -> Command:
    """How to type a run's folder, in the folder that holds the results."""
    if folder.parent != (results_dir / "runs").resolve():
        return Command([blank], {blank: f"the path of {folder.name}"})
    if results_dir.name == RESULTS:
        return Command([f"{RESULTS}/runs/{folder.name}"])
    return Command([f"RESULTS_DIR/runs/{folder.name}"], {"RESULTS_DIR": _FOLDERS["results_dir"]})


def own_command(run: Run, results_dir: Path) -> Command | None:
    """The command that made the run, if one was recorded."""
    try:
        words = shlex.split(run.result.provenance.command)
    except ValueError:
        return None
    command = Command()
    for word in words:
        key, equals, value = word.partition("=")
        if equals and re.fullmatch(r"[\w.@+~-]+", key):
            command = Command.of(command, _setting(run, key, value))
        elif len(parts := PureWindowsPath(word).parts) > 1:  # A score file, or a run that was fused.
            blank = f"PATH_{1 + sum(name.startswith('PATH_') for name in command.blanks)}"
            fused = (results_dir / "runs").resolve() / parts[-1]
            path = run_argument(fused if fused.is_dir() else Path(parts[-1]), results_dir, blank)
            command = Command.of(command, path)
        else:
            command = Command.of(command, word)
    return command if words else None


def _setting(run: Run, key: str, value: str) -> Command:
    public = run.public(value)
    if key not in _FOLDERS and not key.endswith(".root") and public == value:
        return Command([f"{key}={value}"])
    blank, name = re.sub(r"\W+", "_", key).strip("_").upper(), public.replace("…/", "").strip("'\"")
    meaning = f"the list {name}, with each file's path" if name.startswith("[") else f"the path of {name}"
    if key.endswith(".root"):
        meaning = "its folder"
    return Command([f"{key}={blank}"], {blank: _FOLDERS.get(key, meaning)})
