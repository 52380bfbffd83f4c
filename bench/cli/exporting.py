"""`vfbench export-features`."""

import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.differences import difference_in_scores
from ..analysis.exporting import Exported, feature_arrays, refuse_what_no_file_can_hold
from ..analysis.saved import Finished
from ..cache import using_cache
from ..contracts.result import Result
from ..errors import IdleSetting, InputError, Skip, counted
from ..parallel import using_threads
from ..registry.axes import FINDERS, OTHER_DATA
from ..registry.discovery import Catalog
from .arguments import Parser, real_path
from .cell import Cell
from .command_line import keys_of
from .execute import evaluate_cell
from .finished_runs import beside, finished_runs, only_keys, only_moved
from .fitting import recorded_fit_keys
from .overrides import key_of, typed
from .run import load_catalog, typed_cell
from .tables import near

_BEFORE_THE_VECTORS = ("method", "preprocess", *FINDERS)
"""The config nodes whose work a file of features has done."""
_OF_ONE_RUN = ("name", "results_dir", "cache", "cache_dir", "cache_gb", "n_jobs", "save_model")
_TOLERANCE = 1e-6
"""A network's last digit may depend on the batch, once the cache has lost the run's own vectors."""


def main(arguments: Sequence[str]) -> int:
    parser = Parser("export-features")
    parser.add_runs("the run; then keys for data or weights that have moved")
    parser.add_argument("--out", type=real_path, help="the .npz file to write (default: RUN/features.npz)")
    options = parser.parse_intermixed_args(arguments)
    (run,), keys = finished_runs(parser, options.words, 1, 1)
    only_keys(keys, "dataset", *OTHER_DATA, "method", *FINDERS, "results_dir", "cache", "cache_dir", "n_jobs")
    only_moved(run, keys, load_catalog())
    out = options.out or run.folder / "features.npz"
    if out.suffix.lower() != ".npz":
        raise InputError(f"--out {out}: the file is in NumPy's .npz form, so its name must end in .npz.")
    if os.path.lexists(out):
        raise InputError(f"--out {out}: it exists already. Remove it, or choose another name.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".vfbench-", dir=out.parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"--out {out}: cannot write there: {error.strerror}") from None
    with scratch:
        try:
            lines = _export(run, keys, Path(scratch.name), out)
        except (InputError, Skip) as error:
            raise InputError(f"{near(run.folder)} cannot be exported: {error}") from None
    print(*lines, sep="\n")
    return 0


def _export(run: Finished, changes: Sequence[str], scratch: Path, out: Path) -> list[str]:
    """The file takes its place only once it has given the run's scores."""
    refuse_what_no_file_can_hold(run.result)
    keys = keys_of(run.result, catalog := load_catalog(), beside(run, changes), fitting=True)
    cell, plugins = typed_cell(keys, catalog)
    with using_threads(cell.keys["n_jobs"]), using_cache(*cell.cache):
        exported = feature_arrays(run.result, plugins, cell.shared(catalog)["exclude"])
    draft = scratch / out.name
    try:
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **exported.arrays)
    except OSError as error:
        raise InputError(f"{out}: cannot write it: {error.strerror}") from None
    keys = _reading_keys([*keys, *recorded_fit_keys(run.result)], plugins, exported)
    replayed, keys = _read_back(keys, draft, cell, catalog)
    if difference := difference_in_scores(run.result, replayed, _TOLERANCE):
        raise InputError(
            f"method=features would not give its scores. {difference} To see whether its code, weights or "
            f"data have changed: {shlex.join(['vfbench', 'rerun', str(near(run.folder))])}"
        )
    draft.replace(out)
    rows, width = exported.arrays["features"].shape
    mirrored = ", each with its mirror image's" if "mirror_features" in exported.arrays else ""
    lines = [f"Wrote {counted(rows, 'vector')} of {width:,} numbers{mirrored}, to {near(out)}"]
    if exported.is_cut:
        lines.append("The file gives only the frames that the run's frame policy chose.")
    exactly = "" if difference_in_scores(run.result, replayed) is None else f" to within {_TOLERANCE:g}"
    command = ["vfbench", "method=features", f"method.path={typed(str(near(out)), True)}", *keys]
    if cell.results_dir != real_path("results"):
        command.append(f"results_dir={typed(str(near(cell.results_dir)), True)}")
    return [*lines, f"This command reads it back, and gave the same scores{exactly}:", shlex.join(command)]


def _reading_keys(keys: Sequence[str], plugins: Mapping[str, Any], exported: Exported) -> list[str]:
    """The run's keys for `method=features`, less its name and path."""
    words = ["method.euclidean=true"] if plugins["method"].euclidean else []
    if not plugins["method"].outside_data:
        words.append("method.outside_data=false")
    if exported.has_listing:
        words.append("method.mirror_halves=false")
    dropped = {*_BEFORE_THE_VECTORS, *_OF_ONE_RUN}
    if "qualities" not in plugins["aggregate"].needs:
        dropped.add("quality")
    for word in keys:
        node, _, setting = key_of(word).partition(".")
        # The file has no pictures to choose the best of, and holds the chosen frames already.
        is_done = exported.is_cut and setting == "frame_policy" and "=best:" in word
        is_wanted = node not in dropped or key_of(word) == "method.distractors"
        if is_wanted and word != "seed=0" and not is_done:
            words.append(word)
    return words


def _read_back(keys: list[str], file: Path, exporting: Cell, catalog: Catalog) -> tuple[Result, list[str]]:
    """The result of the file, and the keys less those that only shaped the crops."""
    own = ["method=features", f"method.path={typed(str(file))}", f"results_dir={typed(str(file.parent))}"]
    cell, plugins = typed_cell([*own, *keys], catalog)
    # With the run's cache, which spares the search of footage for its scenes.
    shared = {key: exporting.keys[key] for key in ("cache", "cache_gb", "n_jobs")}
    cell = cell.with_keys(**shared, cache_dir=exporting.cache[0])
    try:
        result = evaluate_cell(cell, catalog, plugins)
    except IdleSetting as idle:
        kept = [key for key in keys if key_of(key) != idle.args[0]]
        if kept == keys:
            raise
        return _read_back(kept, file, exporting, catalog)
    if result.status != "finished":
        raise InputError(f"method=features cannot run it. {result.reason}")
    return result, keys
