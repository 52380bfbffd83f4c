"""The way from a row of the ranking to its run, its other pages and its command."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from ..result_files import RESULT_FILE
from ..tasks.lookup import task_of
from .labels import assignments
from .runs import Run

_OUR_FOLDERS = {"..", "results", "runs"}
_PAGES = {"Errors": ("faces/errors.html", "errors"), "Groups": ("groups.html", "groups")}
_FOOTAGE_PAGES = {"Timeline": ("timeline.html", "errors"), "Errors": _PAGES["Errors"]}


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    links: tuple[tuple[str, str], ...] = ()
    """Each one's text and relative address."""


def run_links(run: Run, page_folder: Path) -> list[Step]:
    """Where a page cannot be linked, its step is the command that writes it."""
    name, address = run.folder.name, _address(run.folder, page_folder)
    typed = _quoted(_last_part(str(run.folder)))
    settings = assignments(run, (key for key in run.settings if key.startswith("method.")))
    links = ((name, f"{address}/"), (RESULT_FILE, f"{address}/{RESULT_FILE}"))
    steps = [
        Step("Method", f"{run.result.method} ({settings})" if settings else run.result.method),
        Step("Run", "", links) if address else Step("Run", name),
    ]
    for title, (file, command) in (_FOOTAGE_PAGES if task_of(run.result).tracks_footage else _PAGES).items():
        if address and os.path.isfile(run.folder / file):
            steps.append(Step(title, "", ((file, f"{address}/{file}"),)))
        else:
            steps.append(Step(title, f"vfbench {command} {typed}"))
    if run.result.provenance.command:
        steps.append(Step("Command", public_command(run)))
    if run.result.conditions.scores_from == "method":
        steps.append(Step("Repeat", f"vfbench rerun {typed}"))
    return steps


def public_command(run: Run) -> str:
    """The run's command without the user's folders."""
    command = run.result.provenance.command
    try:
        words = shlex.split(command)
    except ValueError:
        return run.public(command)
    shown = []
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:  # Such as a score file, or the folder of a run that was fused.
            shown.append(_last_part(word))
        else:
            shown.append(f"{key}={'…' if key.endswith(('.root', 'results_dir')) else run.public(value)}")
    return " ".join(map(_quoted, shown))


def _last_part(path: str) -> str:
    """A run in the usual place keeps a path that can be typed."""
    *folders, last = PureWindowsPath(path).parts or [path]
    return f"{'results/runs' if folders[-2:] == ['results', 'runs'] else '…'}/{last}" if folders else path


def _quoted(word: str) -> str:
    """For a shell. The ellipsis alone is no reason for quotes."""
    plain = word.replace("…", "")
    return word if shlex.quote(plain) == plain else shlex.quote(word)


def _address(folder: Path, page_folder: Path) -> str:
    """Empty if the way there leads through a folder that the user named."""
    try:
        *way, name = Path(os.path.relpath(folder, page_folder.resolve())).parts or (".",)
    except ValueError:  # On another drive.
        return ""
    return quote("/".join([*way, name]), errors="replace") if _OUR_FOLDERS.issuperset(way) else ""
