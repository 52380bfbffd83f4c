"""The way from a row of the ranking to its run, its other pages and its command."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..result_files import RESULT_FILE
from ..tasks.lookup import task_of
from .commands import RESULTS, Command, own_command, run_argument
from .labels import assignments
from .runs import Run

_OUR_FOLDERS = {"..", RESULTS, "runs"}
_PAGES = {"Errors": ("faces/errors.html", "errors"), "Groups": ("groups.html", "groups")}
_FOOTAGE_PAGES = {"Timeline": ("timeline.html", "errors"), "Errors": _PAGES["Errors"]}
_ATTRIBUTES = Command(
    ["dataset.attributes=ATTRIBUTES"],
    {"ATTRIBUTES": "a CSV file that has the column person, and a column for each attribute"},
)


@dataclass(frozen=True)
class Step:
    title: str
    text: str = ""
    links: tuple[tuple[str, str], ...] = ()
    """Each one's text and relative address."""
    command: Command | None = None


def run_links(run: Run, page_folder: Path, results_dir: Path) -> list[Step]:
    """Where a page cannot be linked, its step is the command that writes it."""
    name, address, provenance = run.folder.name, _address(run.folder, page_folder), run.result.provenance
    typed = run_argument(run.folder, results_dir)
    settings = assignments(run, (key for key in run.settings if key.startswith("method.")))
    links = ((name, f"{address}/"), (RESULT_FILE, f"{address}/{RESULT_FILE}"))
    steps = [
        Step("Method", f"{run.result.method} ({settings})" if settings else run.result.method),
        Step("Run", links=links) if address else Step("Run", name),
    ]
    for title, (file, verb) in (_FOOTAGE_PAGES if task_of(run.result).tracks_footage else _PAGES).items():
        command = Command.of("vfbench", verb, typed)
        if address and os.path.isfile(run.folder / file):
            steps.append(Step(title, links=((file, f"{address}/{file}"),)))
        elif verb == "groups" and not provenance.config.get("attributes"):
            without = "Without that setting, it uses what the data set knows, if anything."
            steps.append(Step(title, without, command=Command.of(command, _ATTRIBUTES)))
        else:
            steps.append(Step(title, command=command))
    if made_by := own_command(run, results_dir):
        steps.append(Step("Command", command=made_by))
    if run.result.conditions.scores_from == "method":
        remark = "" if made_by else "It was run from Python, so its own classes must first be made plugins."
        steps.append(Step("Repeat", remark, command=Command.of("vfbench", "rerun", typed)))
    return steps


def _address(folder: Path, page_folder: Path) -> str:
    """Empty if the way there leads through a folder that the user named."""
    try:
        *way, name = Path(os.path.relpath(folder, page_folder.resolve())).parts or (".",)
    except ValueError:  # On another drive.
        return ""
    return quote("/".join([*way, name]), errors="replace") if _OUR_FOLDERS.issuperset(way) else ""
