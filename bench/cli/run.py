"""`vfbench KEY=VALUE ...`: one cell, or a sweep."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from ..contracts.result import Result
from ..errors import InputError
from ..registry.discovery import Catalog, discover
from .arguments import Parser, real_path
from .cell import Cell, cell_of, check_effects, check_settings
from .composer import CONFIG, Composer, explained, open_composer
from .execute import execute, main_figure, now, record_interrupted, track
from .grid import any_method, is_hydra_key, sweeps_by_itself
from .overrides import as_hydra, check_form, key_of, literal, path_keys, with_additions
from .tables import near, run_table
from .unsupported_options import check_hydra_keys, check_options


def main(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    catalog = load_catalog()
    with open_composer(catalog, options.config_dir) as composer:
        paths = path_keys(catalog, options.overrides)
        typed = [as_hydra(text, paths, sweeping=False) for text in options.overrides]
        swept = [o.input_line or "" for o in composer.parse(typed) if o.is_sweep_override()]
        choices = [o for o in typed if o not in swept and (key_of(o) == "experiment" or is_hydra_key(o))]
        if swept_hydra_keys := [override for override in swept if is_hydra_key(override)]:
            raise InputError(f"{swept_hydra_keys[0]}: Hydra's own settings cannot be swept")
        choices += any_method(composer, typed)
        master = composer.compose(choices)
        check_hydra_keys(master)
        if options.cfg or options.info:
            if swept:
                raise InputError(
                    f"{swept[0]}: --cfg and --info show the settings of a single run. Give one value."
                )
            return _show(composer, typed, options)
        logs = _verbose_logs(master)
        if options.multirun or sweeps_by_itself(master):
            if options.run or "hydra.mode=RUN" in typed:
                raise InputError("--run, hydra.mode=RUN: -m or the preset asks for a sweep. Leave one out.")
            from .sweep import Sweep  # slow to import

            overrides = [as_hydra(text, paths, sweeping=True) for text in options.overrides]
            sweep = Sweep(composer, catalog, [*overrides, *logs], [*choices, *logs], master)
            check_writable(sweep.results_dir)
            return sweep.run(shlex.join(["vfbench", *arguments]))
        if swept:
            key, _, value = swept[0].partition("=")
            raise InputError(
                f"{swept[0]}: add -m to sweep over these values, or write {key}=[{value}] for a list"
            )
        return _run_one(composer, catalog, [*typed, *logs])


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    """Parsed before the plugins load, so that a mistake is reported at once."""
    check_options(arguments)
    parser = Parser(None)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-r", "--run", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=real_path)
    parser.add_argument("-p", "--package")
    parser.add_argument("--resolve", action="store_true")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    shown.add_argument("-i", "--info", nargs="?", const="all", choices=topics)
    options = parser.parse_intermixed_args(arguments)
    if (options.package or options.resolve) and not options.cfg:
        raise InputError(f"{'--package' if options.package else '--resolve'}: add --cfg job")
    for text in options.overrides:
        check_form(text)
    return options


def load_catalog() -> Catalog:
    """Every plugin that works. The others are named on standard error."""
    return discover(warn=lambda problem: print(f"vfbench: warning: {problem}", file=sys.stderr))


def typed_cell(arguments: Sequence[str], catalog: Catalog | None = None) -> tuple[Cell, dict[str, Any]]:
    """For a command that takes a cell's keys: the cell, and its plugins."""
    for text in arguments:
        check_form(text)
    catalog = catalog or load_catalog()
    with open_composer(catalog) as composer:
        paths = path_keys(catalog, arguments)
        config = composer.compose([as_hydra(text, paths, sweeping=False) for text in arguments])
    cell = cell_of(config, config.hydra)
    check_settings(cell, catalog)
    return cell, cell.build(catalog)


def check_writable(results_dir: Path) -> None:
    """Refuse a results folder that cannot be written, before any work is done."""
    try:
        results_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=results_dir).close()
    except OSError as error:
        cause = "it is a file" if results_dir.is_file() else error.strerror
        raise InputError(f"results_dir={results_dir}: cannot write there: {cause}") from None


def _show(composer: Composer, overrides: list[str], options: argparse.Namespace) -> int:
    composer.compose(overrides)  # It explains a mistake better than Hydra does.
    overrides = with_additions(overrides)
    with explained():
        if options.info:
            composer.hydra.show_info(options.info, CONFIG, overrides)
        else:
            composer.hydra.show_cfg(CONFIG, overrides, options.cfg, options.package, options.resolve)
    return 0


def _verbose_logs(config: DictConfig) -> list[str]:
    """`hydra.verbose` only sets levels, and by default nothing here prints a log."""
    groups = {"hydra/job_logging": "stdout", "hydra/hydra_logging": "default"} if config.hydra.verbose else {}
    return [
        f"{group}={log}" for group, log in groups.items() if config.hydra.runtime.choices[group] == "none"
    ]


def _run_one(composer: Composer, catalog: Catalog, overrides: list[str]) -> int:
    config = composer.compose(overrides)
    cell = cell_of(config, config.hydra)
    sweep_only = [
        g for g in ("hydra/launcher", "hydra/sweeper") if config.hydra.runtime.choices[g] != "basic"
    ]
    if cell.keys["isolate"] and "isolate" in map(key_of, overrides):
        sweep_only.append("isolate")
    if sweep_only:
        raise InputError(f"{sweep_only[0]}: it has an effect only in a sweep. Add -m, even for a single run.")
    check_settings(cell, catalog)
    check_effects([cell])
    check_writable(cell.results_dir)
    started, outcomes = now(), list[Result | InputError]()

    def job(_: DictConfig) -> float:
        try:
            outcomes.append(result := execute(cell, catalog))
        except InputError as error:  # Hydra would add a line of its own.
            outcomes.append(error)
            return float("nan")
        return main_figure(result)

    try:
        folder = f"hydra.run.dir={literal(str(cell.results_dir))}"
        composer.hydra.run(CONFIG, job, [*with_additions(overrides), folder])
    except KeyboardInterrupt:
        record_interrupted(cell, started)
        track(cell, [cell.folder])
        raise
    return _conclude(cell, outcomes[0])


def _conclude(cell: Cell, outcome: Result | InputError) -> int:
    if isinstance(outcome, InputError):
        raise outcome
    if outcome.status == "finished":
        print(run_table(cell.label, cell.folder, outcome), flush=True)
    elif outcome.status == "skipped":
        print(f"{cell.label}: skipped: {outcome.reason}\nFiles: {near(cell.folder)}", flush=True)
    else:
        print(f"vfbench: {outcome.reason}", file=sys.stderr, flush=True)
    track(cell, [cell.folder])
    return int(outcome.status == "failed")
