"""`vfbench remove`."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..analysis.removing import Removal, plan_removal, remove, results_dir_of
from ..errors import InputError, counted, some_of
from ..mlflow_log import TrackingError
from ..result_files import RESULT_FILE
from ..result_files.finding import LAST, ListedRun, locate_runs
from ..result_files.records import SWEEP_TABLE
from .arguments import Parser, results_dir_in
from .caching import caches_of, clearing_command, contents_of
from .results import load_tasks_of
from .tables import near


def main(arguments: Sequence[str]) -> int:
    parser = Parser("remove")
    parser.add_runs("the runs to remove")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    options = parser.parse_intermixed_args(arguments)
    chosen: dict[Path, set[str]] = {}
    words = [word for word in options.words if not word.startswith("results_dir=")]
    for word, folder in zip(words, locate_runs(words, results_dir_in(options.words)), strict=True):
        if word == LAST and not (folder / RESULT_FILE).exists():
            raise InputError(f"{folder}: the last run may still be going on. To remove it, give its folder.")
        chosen.setdefault(results_dir_of(folder), set()).add(folder.name)
    if not chosen:
        parser.error("give at least one run")
    try:
        removals = [plan_removal(results_dir, names) for results_dir, names in chosen.items()]
    except TrackingError as error:
        raise InputError(f"{error}. Nothing was removed, since copies may be there.") from None
    for removal in removals:
        print(*_what_goes(removal), sep="\n", flush=True)
    if not (options.yes or _agreed()):
        raise InputError("Nothing was removed. Answer yes, or add --yes.")
    for removal in removals:
        load_tasks_of({run for runs in removal.reports.values() for run in runs})
        remove(removal)
        print(f"Removed {counted(len(removal.runs), 'run')}.", *_what_stays(removal), sep="\n")
    return 0


def _agreed() -> bool:
    print("This cannot be undone. Go on? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer.endswith("\n"):
        print()
    return answer.strip().lower() in ("y", "yes")


def _what_goes(removal: Removal) -> Iterator[str]:
    yield "To be deleted:"
    for run in removal.runs:
        yield f"  {near(run.folder)}, the run {_described(run)}"
    for folder, names in removal.comparisons.items():
        yield from (f"  {near(folder / name)}, a comparison with it" for name in names)
    yield from (f"  {near(sweep)}, a sweep with no other run" for sweep in removal.emptied_sweeps)
    yield from (f"  {near(f)}, a report with no other run" for f, left in removal.reports.items() if not left)
    yield from (f"  {near(file)}, a table of an earlier report" for file in removal.lost_tables)
    for store in removal.stores:
        if copies := store.copies_of([*removal.folders, *removal.emptied_sweeps]):
            yield f"  {counted(len(copies), 'run')} in MLflow at {store.name}, with all artifacts"
    rewritten = [folder for folder, left in removal.reports.items() if left]
    rewritten += [sweep / SWEEP_TABLE for sweep, left in removal.sweeps.items() if left]
    if rewritten:
        yield "To be written again for the other runs, less any table or chart that has none of them:"
        yield from (f"  {near(path)}" for path in rewritten)
    if not any(store.copies_of(removal.folders) for store in removal.stores):
        yield "No copy was found in MLflow. If you logged to a server, set MLFLOW_TRACKING_URI first."


def _described(run: ListedRun) -> str:
    files = [Path(parent, name) for parent, _, names in os.walk(run.folder) for name in names]
    size = sum(file.lstat().st_size for file in files)
    state = run.fields.get("status") or "it has no result, and may still be running"
    return f"{run.name} ({state}; {counted(len(files), 'file')}, {size / 1e6:,.1f} MB)"


def _what_stays(removal: Removal) -> Iterator[str]:
    for store in removal.stores:
        if store.keeps_hidden_records and (
            copies := store.copies_of([*removal.folders, *removal.emptied_sweeps])
        ):
            ids = ",".join(copy.id for copy in copies)
            yield (
                f"The artifacts are gone from {store.name}, but a server only hides a run's settings and "
                f"figures. Whoever runs the server can erase them with MLflow's gc command. Their ids: {ids}"
            )
    if derived := [run.folder.name for run in removal.derived]:
        yield f"These runs were made from a removed one, and stay: {some_of(derived)}."
    contents = {cache: contents_of(cache) for cache in caches_of(removal.results_dir, removal.runs)}
    for cache, held in contents.items():
        if held:
            yield (
                f"The cache at {near(cache)} still holds {held}. They are not kept by run, and may include "
                "face crops, tracks, vectors and scores from what was removed."
            )
            yield f"To empty it: {clearing_command(removal.results_dir, cache)}"
    if not any(contents.values()):
        yield "The cache holds nothing."
