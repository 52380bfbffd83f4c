"""`vfbench KEY=VALUE ...`: one cell, or a sweep."""

from __future__ import annotations

import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ..discovery import Catalog, discover
from ..errors import InputError
from ..result import Result
from .arguments import Parser, user_path
from .cell import Cell, cell_of, check_settings
from .composer import CONFIG, Composer, explained, open_composer
from .execute import execute, now, record_interrupted, track
from .grid import is_hydra_key, sweeps_by_itself
from .overrides import as_hydra, check_form, key_of, literal, path_keys
from .sweep import Sweep
from .tables import near, run_table
from .workers import main_figure


def main(arguments: Sequence[str]) -> int:
    parser = Parser(None)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=user_path)
    options = parser.parse_intermixed_args(arguments)
    for text in options.overrides:  # A mistyped command need not wait for the plugins to load.
        check_form(text)
    catalog = load_catalog()
    with open_composer(catalog, options.config_dir) as composer:
        paths = path_keys(catalog)
        typed = [as_hydra(text, paths, sweeping=False) for text in options.overrides]
        several = [o.input_line or "" for o in composer.parse(typed) if o.is_sweep_override()]
        choices = [o for o in typed if o not in several and (key_of(o) == "experiment" or is_hydra_key(o))]
        for override in filter(is_hydra_key, several):
            raise InputError(f"{override}: Hydra's own settings cannot be swept")
        master = composer.compose(choices)
        if options.cfg:
            _show(composer.compose([o for o in typed if o not in several]), options.cfg, options.resolve)
            return 0
        if options.multirun or sweeps_by_itself(master):
            overrides = [as_hydra(text, paths, sweeping=True) for text in options.overrides]
            sweep = Sweep(composer, catalog, overrides, choices, master)
            check_writable(sweep.results_dir)
            return sweep.run(shlex.join(["vfbench", *arguments]))
        if several:
            key, _, value = several[0].partition("=")
            raise InputError(
                f"{several[0]}: add -m to sweep over these values, or write {key}=[{value}] for a list"
            )
        return _run_one(composer, catalog, typed)


def load_catalog() -> Catalog:
    """Every plugin that works. The others are named on standard error."""
    catalog = discover()
    for problem in catalog.problems:
        print(f"vfbench: warning: {problem}", file=sys.stderr)
    return catalog


def check_writable(results_dir: Path) -> None:
    """Find out now, and not after the work."""
    try:
        results_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=results_dir).close()
    except OSError as error:
        cause = "it is a file" if results_dir.is_file() else error.strerror
        raise InputError(f"results_dir={results_dir}: cannot write there: {cause}") from None


def _show(config: DictConfig, part: str, resolve: bool) -> None:
    keys = [str(key) for key in config if part == "all" or (key == "hydra") == (part == "hydra")]
    with explained():
        print(OmegaConf.to_yaml(OmegaConf.masked_copy(config, keys), resolve=resolve), end="")


def _run_one(composer: Composer, catalog: Catalog, overrides: list[str]) -> int:
    config = composer.compose(overrides)
    if "Basic" not in config.hydra.launcher._target_:
        raise InputError("hydra/launcher: Hydra uses a launcher only in a sweep. Add -m, even for one cell.")
    cell = cell_of(config, config.hydra)
    check_settings(cell, catalog)
    check_writable(cell.results_dir)
    outcomes: list[Result | InputError] = []

    def job(_: DictConfig) -> float:
        try:
            outcomes.append(result := execute(cell, catalog))
        except InputError as error:  # Hydra would add a line of its own.
            outcomes.append(error)
            return float("nan")
        return main_figure(result)

    started = now()
    try:
        composer.hydra.run(CONFIG, job, [*overrides, f"hydra.run.dir={literal(str(cell.results_dir))}"])
    except KeyboardInterrupt:
        record_interrupted(cell, started)
        track(cell, [cell.folder])
        raise
    return _conclude(cell, outcomes[0])


def _conclude(cell: Cell, outcome: Result | InputError) -> int:
    if isinstance(outcome, InputError):
        raise outcome
    if outcome.status == "finished":
        print(run_table(cell, outcome), flush=True)
    elif outcome.status == "skipped":
        print(f"{cell.label}: skipped: {outcome.reason}\nFiles: {near(cell.folder)}", flush=True)
    else:
        print(f"vfbench: {outcome.reason}", file=sys.stderr, flush=True)
    track(cell, [cell.folder])
    return int(outcome.status == "failed")
