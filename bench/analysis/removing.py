"""Removing runs, with every trace of them in their results folder and in MLflow."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..mlflow_log.removal import Store, delete, stores_of
from ..result_files import RESULT_FILE, load_result
from ..result_files.finding import ListedRun, has_generated_name, list_runs
from ..result_files.records import SWEEP_TABLE, SweepRecord, cell_file, comparison_stem, write_text
from ..result_files.report_folder import files_of_report, report_lock, tables_for_a_paper


@dataclass(frozen=True)
class Removal:
    """What goes from one results folder, and what changes there."""

    results_dir: Path
    runs: list[ListedRun]
    others: list[ListedRun]
    """The runs that stay."""
    comparisons: dict[Path, list[str]]
    """By another run's folder, its files that compare it with one of these, as relative paths."""
    reports: dict[Path, list[Path]]
    """By the folder of a report that has one of these, the runs that stay in it."""
    sweeps: dict[Path, list[ListedRun]]
    """By the folder of an ended sweep that has one of these, the runs that stay in it."""
    stores: list[Store]

    @property
    def folders(self) -> list[Path]:
        return [run.folder for run in self.runs]

    @property
    def emptied_sweeps(self) -> list[Path]:
        return [sweep for sweep, left in self.sweeps.items() if not left]

    @property
    def lost_tables(self) -> list[Path]:
        """The tables for a paper that an earlier report left, and that so cannot be written again."""
        return [file for folder, left in self.reports.items() if left for file in _earlier_tables(folder)]

    @property
    def derived(self) -> list[ListedRun]:
        """The runs that stay, and were made from one of these, as by `fuse`."""
        names = [folder.name for folder in self.folders]
        texts = ((run, json.dumps(run.fields.get("provenance"), ensure_ascii=False)) for run in self.others)
        return [run for run, text in texts if any(f'{name}"' in text for name in names)]


def results_dir_of(folder: Path) -> Path:
    """The results folder of a run that may be removed. `folder` is as the user reached it."""
    if folder.is_symlink():
        raise InputError(
            f"{folder}: this is a symbolic link to {folder.resolve()}. To remove that run, give its own "
            "folder. To take only the link away, delete it yourself."
        )
    if folder.parent.name != "runs":
        raise InputError(
            f"{folder}: it does not lie under RESULTS_DIR/runs, so it may hold other files than a run's. "
            "Delete it yourself."
        )
    if not has_generated_name(folder):
        load_result(folder, scores=False)  # Other programs have folders called `runs` too.
    return folder.parents[1].resolve()


def plan_removal(results_dir: Path, folder_names: Collection[str]) -> Removal:
    """Find what there is to remove. Nothing changes yet."""
    every = list_runs(results_dir)
    runs = [run for run in every if run.folder.name in folder_names]
    if absent := set(folder_names) - {run.folder.name for run in runs}:
        raise InputError(f"{results_dir / 'runs' / min(absent)}: this is not one of the folder's runs.")
    others = [run for run in every if run.folder.name not in folder_names]
    sweeps = {
        sweep: [other for other in others if other.sweep == sweep.name]
        for sweep in _real_folders(results_dir / "sweeps")
        if any(run.sweep == sweep.name for run in runs) and _has_ended(sweep)
    }
    reports = {}
    kept_sweeps = [sweep for sweep in _real_folders(results_dir / "sweeps") if sweeps.get(sweep) != []]
    for folder in [*results_dir.glob("*/"), *(sweep / "report" for sweep in kept_sweeps)]:
        text = _text_of_report(folder)
        if any(name in text for name in folder_names):
            left = sweeps.get(folder.parent) or _shown_or_repeated(text, runs, others)
            reports[folder] = [run.folder for run in left]
    comparisons = {other.folder: found for other in others if (found := _comparisons(other.folder, runs))}
    stores = stores_of(results_dir, [*(run.folder for run in runs), *sweeps, *comparisons])
    return Removal(results_dir, runs, others, comparisons, reports, sweeps, stores)


def remove(removal: Removal) -> None:
    """The runs' own folders go last, so that the same command can finish what a failure left."""
    try:
        for store in removal.stores:
            store.remove([*removal.folders, *removal.emptied_sweeps])
        for folder, names in removal.comparisons.items():
            for name in names:
                delete(folder / name)
            for store in removal.stores:
                store.renew(folder, names)
        _rewrite_reports(removal)
        _update_sweeps(removal)
        for folder in removal.folders:
            for path in sorted(folder.iterdir(), key=lambda path: path.name == RESULT_FILE):
                delete(path)
            folder.rmdir()
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot remove it: {error.strerror}. Once that is mended, run this again."
        ) from None


def _real_folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("*/") if not path.is_symlink())


def _has_ended(sweep: Path) -> bool:
    """One that is going on still needs its folder."""
    record = SweepRecord.load(sweep)
    return record is not None and record.status != "unfinished"


def _earlier_tables(folder: Path) -> list[Path]:
    """Those that the report's page does not link to, or whose options it did not record."""
    from ..report.remembered import Remembered  # slow to import

    page = folder / "index.html"
    text = page.read_text("utf-8", errors="replace") if Remembered.read(folder) and page.is_file() else ""
    return [file for file in tables_for_a_paper(folder) if f'"tables/{file.name}"' not in text]


def _text_of_report(folder: Path) -> str:
    """The page, tables and options of any report in this folder. They name the folder of each run."""
    files = [file for file in files_of_report(folder) if file.suffix in (".html", ".csv", ".json")]
    return "".join(file.read_text("utf-8", errors="replace") for file in files)


def _shown_or_repeated(text: str, gone: Sequence[ListedRun], others: Sequence[ListedRun]) -> list[ListedRun]:
    """A report names only the latest of a run's repeats. When that goes, an earlier one takes its place."""
    repeated = [run.fields.get("folds") for run in gone if run.fields.get("folds")]
    return [run for run in others if run.folder.name in text or run.fields.get("folds") in repeated]


def _comparisons(other: Path, runs: Sequence[ListedRun]) -> list[str]:
    """What `vfbench errors OTHER RUN` wrote."""
    stems = {comparison_stem(run.folder) for run in runs}
    found = [name for name in os.listdir(other) if name.removesuffix(".csv") in stems]
    if (other / "faces").is_dir():
        found += [f"faces/{n}" for n in os.listdir(other / "faces") if n.removesuffix(".html") in stems]
    return sorted(found)


def _rewrite_reports(removal: Removal) -> None:
    if not removal.reports:
        return
    from ..report import rewrite_report  # slow to import

    with report_lock(removal.results_dir):
        for folder, runs in removal.reports.items():
            rewrite_report(removal.results_dir, folder, runs)


def _update_sweeps(removal: Removal) -> None:
    for sweep, left in removal.sweeps.items():
        if not left:
            delete(sweep)
            continue
        lines = "".join(f"{_cell_line(run)}\n" for run in left)
        write_text(sweep / SWEEP_TABLE, f"Some of this sweep's runs were removed. These are left:\n{lines}")
        for store in removal.stores:
            store.renew(sweep, ["report", SWEEP_TABLE])
    for sweep in _real_folders(removal.results_dir / "sweeps"):
        for run in removal.runs:
            if run.sweep == sweep.name:
                cell_file(sweep, run.folder.name).unlink(missing_ok=True)


def _cell_line(run: ListedRun) -> str:
    try:
        result = load_result(run.folder, scores=False)
    except InputError:
        return f"{run.label}: unreadable"
    value = result.metrics.get(result.main_metric or "")
    return f"{run.label}: {result.status}" + ("" if value is None else f", {result.main_metric} {value:.2%}")
