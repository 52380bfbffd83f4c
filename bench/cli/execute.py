"""Running one cell: its plugins, then its folder, then MLflow."""

import dataclasses
import shlex
import sys
import traceback
from collections.abc import Collection
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

import bench

from ..analysis.attributes import attribute_rows
from ..cache import using_cache
from ..contracts.result import Provenance, Result, Status
from ..errors import IdleSetting, InputError, Skip, Unavailable, unmasking_interrupts
from ..mlflow_log import Tracker, TrackingError
from ..registry.axes import AXES, FINDERS
from ..registry.discovery import Catalog
from ..result_files import RESULT_FILE, save_result
from ..result_files.records import RunRecord, write_command, write_text
from ..runner.cluster import connect
from .cell import Cell
from .command_line import command_of
from .failures import is_from_scheduler, is_out_of_memory, memory_advice, plugin_traceback
from .fitting import FIT_KEYS, is_for_another_cell
from .overrides import TRAIN_OPTIONS, key_of
from .tables import near


def execute(cell: Cell, catalog: Catalog, varied: Collection[str] = ()) -> Result:
    """Run the cell and write its folder, whatever becomes of it.

    A setting that a constructor refuses leaves no folder, unless the cell is part of a sweep. `varied`
    are the keys that differ within that.
    """
    started, plugins = now(), None
    cell = dataclasses.replace(cell, command=command_of(cell.plugins, cell.keys, catalog))
    try:
        with unmasking_interrupts():
            plugins = cell.build(catalog)
            result = evaluate_cell(cell, catalog, plugins)
    except Skip as skip:
        return record_unfinished(cell, "skipped", str(skip), started)
    except InputError as error:
        if isinstance(error, IdleSetting) and is_for_another_cell(error, varied):
            details = [detail for detail in cell.details if detail.partition("=")[0] not in FIT_KEYS]
            baseline = dataclasses.replace(cell.with_keys(**dict.fromkeys(FIT_KEYS)), details=details)
            return execute(baseline, catalog, varied)
        # In a sweep, a setting with no effect on this cell may be meant for another. Run without it.
        if isinstance(error, IdleSetting) and (reduced := _without(cell, error.args[0], varied)):
            return execute(reduced, catalog, varied)
        if isinstance(error, Unavailable) and cell.sweep is not None:
            return record_unfinished(cell, "skipped", str(error), started)
        if plugins is None and cell.sweep is None:
            raise
        return record_unfinished(cell, "failed", str(error), started)
    except (Exception, SystemExit) as error:
        if is_from_scheduler(error):
            raise
        traceback.clear_frames(error.__traceback__)  # Free the arrays that the frames hold.
        if is_out_of_memory(error):
            reason = memory_advice(error, cell)
        else:  # A fault in the code: its author needs the traceback.
            print(plugin_traceback(error), file=sys.stderr, end="")
            reason = f"{type(error).__name__}: {error}"
        return record_unfinished(cell, "failed", reason, started, trace=traceback.format_exc())
    _save_description(cell)
    return result


def _without(cell: Cell, idle: str, varied: Collection[str]) -> Cell | None:
    """The cell without an idle key, if the sweep's cells differ, and not by that key."""
    node, _, name = idle.partition(".")
    # A detector's or tracker's settings go with its name.
    dependent = [finder for finder in FINDERS if AXES[finder].choice == idle]
    cells_differ = any(not key.startswith(("method", "seed", "train_seed")) for key in varied)
    if idle in TRAIN_OPTIONS:  # Whether these have an effect depends on the method too.
        cells_differ = any(key not in ("seed", "train_seed") for key in varied)
    if idle == "quality":
        dependent = [idle]
        # The sweep has taken out what was typed for other cells, so any measure left is a preset's.
        if not any(key_of(override).partition(".")[0] == idle for override in cell.overrides):
            varied = ()
    is_varied = any(key == idle or key.partition(".")[0] in dependent for key in varied)
    if is_varied or not cells_differ or (name or "name") not in cell.plugins.get(node, ()):
        return None
    plugins = cell.plugins | {node: {key: value for key, value in cell.plugins[node].items() if key != name}}
    kept = {key: settings for key, settings in plugins.items() if settings and key not in dependent}
    return dataclasses.replace(cell, plugins=kept)


def evaluate_cell(cell: Cell, catalog: Catalog, plugins: dict[str, Any]) -> Result:
    keys, files = cell.keys, cell.shared(catalog)
    cluster = connect(keys["dask.scheduler"]) if keys["dask.scheduler"] else nullcontext()
    attributes = files["attributes"] and Path(files["attributes"])
    if attributes:  # Read it now, so that a mistake in it is reported before the run.
        attribute_rows(attributes)
    with using_cache(*cell.cache), cluster:
        result = bench.evaluate(
            **plugins,
            probe=cell.probe,
            train_options=cell.train_options(catalog),
            exclude=files["exclude"],
            seed=keys["seed"],
            **{key: keys[key] for key in FIT_KEYS},
            n_jobs=keys["n_jobs"],
            folder=cell.folder,
            config={"experiment": cell.experiment} | ({"attributes": str(attributes)} if attributes else {}),
            name=keys["name"],
            command=cell.command,
        )
    if attributes and result.status == "finished":
        from ..analysis.groups import break_down  # slow to import

        with using_cache(*cell.cache):
            notes = break_down(cell.folder, result, attributes, plugins)
        return dataclasses.replace(result, notes=[*result.notes, *notes])
    return result


def main_figure(result: Result) -> float:
    """What a job returns to Hydra: NaN if the cell has no figures."""
    return float(result.metrics.get(result.main_metric or "", float("nan")))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def record_unfinished(
    cell: Cell, status: Status, reason: str, started: str, *, trace: str = "", interrupted: bool = False
) -> Result:
    """Write the folder of a cell that has no figures."""
    seed = cell.keys["seed"]
    config = {"train": None, **cell.plugins, "seed": seed, "experiment": cell.experiment}
    config |= {key: cell.keys[key] for key in FIT_KEYS if cell.keys[key] is not None}
    provenance = Provenance(config=config, seed=seed, started=started, command=cell.command)
    result = Result(status, *cell.names, reason=reason, provenance=provenance, name=cell.keys["name"])
    _save_description(cell, interrupted)
    if trace:
        write_text(cell.folder / "traceback.txt", trace)
    save_result(result, cell.folder)
    return result


def record_interrupted(cell: Cell, started: str) -> None:
    if not (cell.folder / RESULT_FILE).exists():
        advice = "The same command goes on from the last finished fold." if cell.keys["cache"] else ""
        record_unfinished(cell, "failed", f"Interrupted. {advice}".strip(), started, interrupted=True)
    elif RunRecord.load(cell.folder) is None:
        _save_description(cell)


def _save_description(cell: Cell, interrupted: bool = False) -> None:
    RunRecord(
        cell.keys["name"] or cell.label,
        cell.sweep,
        interrupted,
        " ".join(d.removeprefix("method.") for d in cell.details),
        cache_dir=cell.keys["cache_dir"] if cell.keys["cache"] else None,
        cache_gb=cell.keys["cache_gb"],
    ).save(cell.folder)
    config: dict[str, Any] = {**cell.plugins, "experiment": cell.experiment}
    for key, value in cell.keys.items():
        outer, _, inner = key.rpartition(".")
        (config.setdefault(outer, {}) if outer else config)[inner] = value
    write_command(cell.folder, cell.command)
    write_text(cell.folder / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def track(cell: Cell, runs: list[Path], sweep: Path | None = None, *, quiet: bool = False) -> None:
    """Send folders to MLflow, as the cell's keys ask. If that fails, they wait on disk."""
    if not cell.keys["tracking.enabled"]:
        return
    tracker = Tracker(cell.results_dir, cell.keys["tracking.upload_faces"])
    try:
        for folder in runs:
            tracker.log_run(folder)
        if sweep is not None:
            tracker.log_sweep(sweep)
    except TrackingError as error:
        if not quiet:
            command = shlex.join(["vfbench", "upload", str(near(cell.results_dir))])
            if cell.keys["tracking.upload_faces"]:
                command += " --faces"
            print(f"vfbench: not logged to {error}", file=sys.stderr)
            print(f"The results are safe on disk. Send them later with: {command}", file=sys.stderr)
