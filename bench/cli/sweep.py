"""A sweep: check every cell, launch them, and end with a table, a report and an exit code."""

import dataclasses
import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from ..contracts.result import Result
from ..contracts.settings import settings_in
from ..errors import InputError
from ..registry.axes import AXES, CHOICES, FINDERS
from ..registry.discovery import Catalog, NoSuchSetting
from ..registry.plugin_folder import default_folder
from ..result_files import RESULT_FILE, load_result
from ..result_files.records import SWEEP_TABLE, RunRecord, SweepRecord, folder_name, sweep_folder
from ..result_files.report_folder import report_lock
from .cell import Cell, cell_of, check_effects, check_settings, finder_keys, has_use_for_quality
from .composer import Composer
from .execute import record_interrupted, track
from .grid import expand, is_hydra_key, varied_keys
from .launching import launch, placement_of
from .optimising import optimise, sweeper_overrides
from .overrides import key_of, literal
from .tables import near, sweep_table
from .unsupported_options import check_hydra_keys
from .workers import Job, stop_worker

Row = tuple[Cell, str, Result | None]


class Sweep:
    def __init__(
        self,
        composer: Composer,
        catalog: Catalog,
        overrides: list[str],
        choices: list[str],
        master: DictConfig,
    ) -> None:
        """`choices` are the overrides that chose the preset and a method, and set up Hydra;
        `master` is their config."""
        self._composer, self._catalog, self._overrides = composer, catalog, overrides
        self._chosen = master.hydra.runtime.choices
        self._is_grid = master.hydra.sweeper._target_.endswith(".BasicSweeper")
        if self._is_grid:
            grid = expand(composer, overrides)
            self._varied: list[str] | None = varied_keys(grid)
        else:  # The sweeper picks the values as it goes, so only the fixed ones can be checked now.
            grid = [[o.input_line or "" for o in composer.parse(overrides) if not o.is_sweep_override()]]
            self._varied = None
        composed = [self._composed(cell) for cell in grid]
        self._usable = self._usable_keys(composed, master)
        self._uses_quality = any(has_use_for_quality(cell, catalog) for cell in composed)
        cells = [self._checked(typed, cell) for typed, cell in zip(grid, composed, strict=True)]
        self._cells = list({tuple(cell.overrides): cell for cell in cells}.values())
        self._first = self._cells[0]
        protocol: Any = catalog.get("protocol", self._first.names[2]).cls
        self._setup = choices if self._is_grid else [*grid[0], *sweeper_overrides(master, protocol.task)]
        self.results_dir = self._first.results_dir
        for key in ("results_dir", "tracking.enabled", "tracking.upload_faces"):
            if any(cell.keys[key] != self._first.keys[key] for cell in self._cells):
                raise InputError(f"{key}: it must be the same for every run of a sweep")
        check_effects(self._cells)
        count = len(self._cells) if self._is_grid else None
        self._placement = placement_of(
            master.hydra.launcher, count, max(c.keys["n_jobs"] for c in self._cells)
        )
        self._folder = sweep_folder(self.results_dir, folder_name())

    def _composed(self, overrides: Sequence[str]) -> Cell:
        with self._advising():
            config = self._composer.compose(overrides)
        cell = cell_of(config, config.hydra, self._varied)
        check_hydra_keys(config)
        for group in ("hydra/launcher", "hydra/sweeper"):
            choice, inner = config.hydra.runtime.choices[group], cell.experiment != self._chosen["experiment"]
            if inner and choice not in ("basic", self._chosen[group]):
                raise InputError(
                    f"experiment={cell.experiment}: a sweep has one {group} for all its presets. "
                    f"Type {group}={choice}, or take it out of the preset."
                )
        return cell

    def _usable_keys(self, cells: Sequence[Cell], master: DictConfig) -> set[str]:
        """The detectors' and trackers' settings that some cell has a use for."""
        usable = {key for cell in cells for key, fits in finder_keys(cell, self._catalog).items() if fits}
        if not self._is_grid:
            typed = [o.key_or_group for o in self._composer.parse(self._overrides) if o.is_sweep_override()]
            swept = {*typed, *map(key_of, master.hydra.sweeper.get("params") or ())}
            for node in FINDERS:
                if AXES[node].choice in swept:
                    plugins = self._catalog.plugins[node].values()
                    usable |= {f"{node}.{name}" for plugin in plugins for name in settings_in(plugin.cls)}
        return usable

    def _checked(self, overrides: Sequence[str], cell: Cell) -> Cell:
        """The cell of these overrides, less what is meant for other cells: a measure of quality, or the
        settings of another detector or tracker."""
        if self._uses_quality and has_use_for_quality(cell, self._catalog) is False:
            overrides = [one for one in overrides if key_of(one).partition(".")[0] != "quality"]
            cell = self._composed(overrides)  # If a preset chose the measure, the run leaves it out.
        foreign = {key for key, fits in finder_keys(cell, self._catalog).items() if not fits} & self._usable
        if foreign:
            kept = [override for override in overrides if key_of(override) not in foreign]
            from_preset = sorted(foreign - set(map(key_of, overrides)))
            overrides = [*kept, *(f"~{key}" for key in from_preset)]
            return self._checked(overrides, self._composed(overrides))
        with self._advising():
            check_settings(cell, self._catalog)
        return cell

    @contextmanager
    def _advising(self) -> Iterator[None]:
        try:
            yield
        except NoSuchSetting as error:
            is_finders = str(error).partition(".")[0] in FINDERS
            if is_finders or not {*CHOICES, "experiment"} & set(self._varied or ()):
                raise
            raise InputError(
                f"{error} A setting applies to every run of a sweep. To give each its own, write a preset "
                "for each and sweep over those: -m experiment=first,second"
            ) from None

    def run(self, command: str) -> int:
        placement = self._placement
        record = SweepRecord(f"sweep: {self._subject()}", command, time.time())
        record.save(self._folder)
        job = Job(
            self._folder,
            self.results_dir,
            default_folder(),
            self._varied,
            placement.threads,
            isolate=self._first.keys["isolate"]
            and placement.kind in ("serial", "joblib")
            and placement.at_once == 1,
            owner=os.getpid() if placement.on_this_machine else None,
        )
        try:
            self._launch(job)
        except KeyboardInterrupt:
            stop_worker()
            if placement.on_this_machine:
                for started, cell in job.started_cells():
                    record_interrupted(cell, started)
            else:
                print(
                    "vfbench: the jobs that were already submitted will keep running, and will save their "
                    "results",
                    file=sys.stderr,
                )
            self._conclude(job, record, "interrupted")
            raise
        except InputError:
            if job.started_cells():
                self._conclude(job, record, "failed")
            raise
        finally:
            stop_worker()
        return self._conclude(job, record)

    def _subject(self) -> str:
        return str(self._chosen["experiment"] or " × ".join(self._varied or ()) or self._first.label)

    def _launch(self, job: Job) -> None:
        sweep_keys = ["hydra.mode=MULTIRUN", f"hydra.sweep.dir={literal(str(self._folder))}"]
        if self._placement.kind == "joblib":
            sweep_keys.append(f"hydra.launcher.n_jobs={self._placement.at_once}")
        master = self._composer.compose([*self._setup, *sweep_keys])
        plugins = Plugins.instance()

        def run_trials(launcher: Launcher, trials: Sequence[Sequence[str]], number: int) -> list[Result]:
            cells = [self._checked(trial, self._composed(trial)) for trial in trials]
            launch(launcher, job, cells, number, self._placement)
            attempts = job.attempts()
            return [load_result(attempts[tuple(cell.overrides)][1].folder, scores=False) for cell in cells]

        with self._composer.sweeping(master) as context:
            if self._is_grid:
                cells = "1 cell" if len(self._cells) == 1 else f"{len(self._cells)} cells"
                print(f"Sweeping {cells}, {self._placement.at_once} at a time", file=sys.stderr)
                launch(
                    plugins.instantiate_launcher(context, job, master), job, self._cells, 0, self._placement
                )
            else:
                sweeper = plugins.instantiate_sweeper(hydra_context=context, task_function=job, config=master)
                optimise(sweeper, master, [o for o in self._overrides if not is_hydra_key(o)], run_trials)

    def _conclude(self, job: Job, record: SweepRecord, status: str | None = None) -> int:
        rows = self._rows(job)
        counts = Counter(status for _, status, _ in rows)
        table = f"{sweep_table(rows)}\n\n{', '.join(f'{count} {status}' for status, count in counts.items())}"
        print(f"\n{table}", flush=True)
        (self._folder / SWEEP_TABLE).write_text(f"{table}\n", "utf-8", errors="replace")
        folders = [cell.folder for cell, _, result in rows if result is not None]
        good = not counts.keys() - {"finished", "skipped"}
        status = status or ("finished" if good else "failed")
        try:
            if counts["finished"] and status != "interrupted":
                print(f"Report: {near(self._report(folders))}", flush=True)
        finally:
            dataclasses.replace(record, status=status, ended=time.time(), cells=dict(counts)).save(
                self._folder
            )
            track(self._first, folders, self._folder)
        return int(not good)

    def _rows(self, job: Job) -> list[Row]:
        latest = {overrides: cell for overrides, (_, cell) in job.attempts().items()}
        if self._is_grid:
            cells = [latest.get(tuple(cell.overrides), cell) for cell in self._cells]
        else:  # A sweeper may try the same values twice.
            cells = [cell for _, cell in job.started_cells() if (cell.folder / RESULT_FILE).exists()]
        rows: list[Row] = []
        for cell in cells:
            if (cell.folder / RESULT_FILE).exists():
                result, record = load_result(cell.folder, scores=False), RunRecord.load(cell.folder)
                rows.append((cell, "interrupted" if record and record.interrupted else result.status, result))
            else:
                rows.append((cell, "not run", None))
        return rows

    def _report(self, folders: list[Path]) -> Path:
        """Write the results folder's report on these runs, and keep a copy with the sweep."""
        from ..report import write_report

        with report_lock(self.results_dir):
            latest = write_report(self.results_dir, runs=folders)
            page = shutil.copytree(latest, self._folder / "report") / "index.html"
        if page.exists():  # The copy lies two folders deeper.
            page.write_bytes(page.read_bytes().replace(b'href="../runs/', b'href="../../../runs/'))
        return latest / "index.html"
