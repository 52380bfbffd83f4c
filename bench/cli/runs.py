"""`vfbench runs`."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..contracts.result import Result
from ..contracts.settings import shown
from ..errors import InputError, counted
from ..metrics import Metric
from ..result_files.overview import Row, columns_of, local_time, read_rows
from ..tasks.base import NO_FACE
from ..tasks.lookup import UnknownTask, task_of
from .arguments import Parser, real_path
from .results import load_tasks_of
from .tables import columns, near

Listed = tuple[Row, Result | None]
_FILTER = re.compile(r"([\w.]+)(!?=)(.*)", re.DOTALL)
_USUAL_COLUMNS = ("name", "dataset", "protocol", "status", "main_metric", "result", "marks")


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    results_dir, filters = _folder_and_filters(parser, options.words)
    every = read_rows(results_dir)
    if not every:
        raise InputError(f"{results_dir / 'runs'}: no runs here. Name another results folder.")
    known = columns_of([row for row, _ in every])
    for key in [*(key for key, _, _ in filters), *options.columns, *filter(None, [options.sort])]:
        if key not in known:
            close = get_close_matches(key, known, n=3)
            guess = f"Did you mean {' or '.join(close)}? " if close else ""
            raise InputError(f"{key}: no run has this column. {guess}With --csv, every column is printed.")
    runs = [run for run in every if all(_passes(run[0], *one) for one in filters)]
    load_tasks_of({row.get("task"): Path(row["path"]) for row, _ in runs if row.get("task")}.values())
    runs = _sorted(runs, options.sort or "started", options.reverse)
    if options.limit:
        runs = runs[: options.limit] if options.sort or options.reverse else runs[-options.limit :]
    if options.csv:
        _print_csv(runs, options.columns or known)
    elif runs:
        keys = [*_USUAL_COLUMNS, *filter(None, [options.sort])]
        keys = list(dict.fromkeys(options.columns or [*keys, "folder"]))
        print(columns([keys, *([_cell(run, key) for key in keys] for run in runs)]))
    share = f"{len(runs):,} of " if len(runs) < len(every) else ""
    print(f"{share}{counted(len(every), 'run')} in {near(results_dir)}", file=sys.stderr)
    return 0


def _parser() -> Parser:
    parser = Parser("runs")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RESULTS_DIR | KEY=VALUE",
        help="the results folder (default: ./results), and filters such as dataset=lfw, seed=1,2, "
        "'name=big*' or status!=finished",
    )
    parser.add_argument(
        "--sort", metavar="KEY", help="sort by this column; `result` and other rates put the best run first"
    )
    parser.add_argument("--reverse", action="store_true", help="turn the order round")
    parser.add_argument(
        "--limit",
        type=_count,
        metavar="N",
        help="show the latest N runs or, with --sort, the first N",
    )
    parser.add_argument(
        "--columns", nargs="+", default=[], metavar="KEY", help="show these, such as name eer method.parts"
    )
    parser.add_argument("--csv", action="store_true", help="print CSV, with all columns unless you name some")
    return parser


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("it must be a whole number above 0")
    return int(text)


def _folder_and_filters(
    parser: Parser, words: Sequence[str]
) -> tuple[Path, list[tuple[str, bool, list[str]]]]:
    """Each filter is a key, whether it must match, and the values that match."""
    folders, filters = [], []
    for word in words:
        match = _FILTER.fullmatch(word)
        if match and match[1] != "results_dir" and not real_path(word).is_dir():
            filters.append((match[1], match[2] == "=", [match[3], *match[3].split(",")]))
        else:
            folders.append(word.removeprefix("results_dir="))
    if len(folders) > 1:
        parser.error(
            f"{folders[1]}: this is no filter of the form KEY=VALUE, and one results folder is given"
        )
    return real_path(folders[0] if folders else "results"), filters


def _passes(row: Row, key: str, must_match: bool, patterns: Sequence[str]) -> bool:
    value = row.get(key)
    texts = [_text(value), *value.split(", ")] if key == "marks" and value else [_text(value)]
    if isinstance(value, int | float) and not isinstance(value, bool):
        for pattern in patterns:
            with suppress(ValueError):
                if float(pattern) == value:
                    return must_match
    # Brackets stand for themselves, since settings have them.
    matches = (fnmatchcase(t.lower(), p.lower().replace("[", "[[]")) for t in texts for p in patterns)
    return any(matches) == must_match


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return local_time(value)
    return value if isinstance(value, str) else shown(value)


def _sorted(runs: Sequence[Listed], key: str, reverse: bool) -> list[Listed]:
    """Runs without a value come last. Results in different metrics are not mixed."""

    def place(run: Listed) -> tuple[str, Any]:
        value, metric = run[0][key], _metric(run, key)
        if metric and metric.is_rate:
            return metric.name, value if metric.lower_is_better else -value
        if isinstance(value, int | float):
            return "", value
        return ("time", value) if isinstance(value, datetime) else ("text", _text(value).casefold())

    with_value = sorted((run for run in runs if run[0].get(key) is not None), key=place, reverse=reverse)
    return [*with_value, *(run for run in runs if run[0].get(key) is None)]


def _metric(run: Listed, key: str) -> Metric | None:
    """The metric that a column holds, if it holds one and the run's task is known."""
    row, result = run
    name = row.get("main_metric") if key == "result" else key
    if result is not None and name in result.metrics:
        with suppress(UnknownTask):
            return task_of(result).metric(name)
    return None


def _cell(run: Listed, key: str) -> str:
    value, metric = run[0].get(key), _metric(run, key)
    if value is None:
        return ""
    if metric and (metric.is_rate or metric.name in NO_FACE):
        return f"{value:.2%}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "".join(letter if letter.isprintable() else " " for letter in _text(value))


def _print_csv(runs: Sequence[Listed], keys: Sequence[str]) -> None:
    from ..report.tables import Table, to_csv  # slow to import

    def field(value: Any) -> Any:
        if isinstance(value, datetime):
            return value.isoformat()
        return shown(value) if isinstance(value, list | bool) else value

    records = [{key: field(row.get(key)) for key in keys} for row, _ in runs]
    print(to_csv(Table("runs", "", [], records)) if records else f"{','.join(keys)}\n", end="")
