"""The commands that look into finished runs, or make a run from scores."""

import argparse
import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ..analysis import footage_errors
from ..analysis.attributes import Attributes, known_attributes, read_attributes
from ..analysis.decisions import operating_point
from ..analysis.differences import causes, difference_in_scores
from ..analysis.errors import Errors, write_errors
from ..analysis.groups import people_of, usable, write_groups
from ..analysis.importing import import_scores
from ..analysis.run_data import RunData
from ..analysis.saved import Finished, finished, refuse_footage, require_same_trials
from ..analysis.score_lists import read_scores
from ..cache import using_cache
from ..errors import InputError, Skip, suggest
from ..parallel import using_threads
from ..registry.axes import FINDERS, OTHER_DATA
from ..tasks.lookup import task_named, task_of
from .arguments import Parser, positive, real_path, runs_and_keys
from .cell import Cell
from .command_line import keys_of
from .execute import execute, track
from .overrides import key_of, typed
from .results import load_tasks_of
from .run import check_writable, load_catalog, typed_cell
from .tables import columns, near, outcome, run_table


def errors(arguments: Sequence[str]) -> int:
    parser, point = _deciding("errors", "one run, or two to compare; then keys for data that have moved")
    point.add_argument(
        "--false-alarms-per-hour", type=positive, metavar="RATE", help="on uncut footage, in place of --far"
    )
    parser.add_argument(
        "--video",
        nargs="?",
        const="",
        action="append",
        default=[],
        metavar="PATH",
        help="write this uncut video, or all, with boxes and names drawn in; may be repeated",
    )
    parser.add_argument(
        "--top", type=int, choices=range(1, 501), default=24, metavar="N", help="errors a section"
    )
    options = parser.parse_intermixed_args(arguments)
    runs, keys = _runs_and_keys(parser, options.words, 1, 2)
    if len(runs) > 1:
        refuse_footage(runs, "whose tracks are its own. Give one run, or compare them with vfbench report")
    elif task_of(runs[0].result).tracks_footage:
        return _errors_in_footage(runs[0], keys, options)
    if options.video or options.false_alarms_per_hour:
        raise InputError(f"--video, --false-alarms-per-hour: {runs[0].folder} is no run on uncut footage")
    require_same_trials(runs)
    if len(runs) > 1 and options.threshold is not None:
        raise InputError("--threshold: two runs' scores have different scales. Give --far")
    first, *others = (Errors.of(run, options.far, options.threshold) for run in runs)
    with _reopened(runs[0], keys) as (data, notes):
        page, sections = write_errors(first, next(iter(others), None), options.far, data, options.top, notes)
    counts = columns([(section.title, f"{section.total:,}") for section in sections], "  ")
    print(first.point.meaning, counts or "  There are no errors.", *notes, f"Page: {near(page)}", sep="\n")
    return 0


def _errors_in_footage(run: Finished, keys: Sequence[str], options: argparse.Namespace) -> int:
    if options.far is not None:
        raise InputError("--far: uncut footage has no set number of trials. Give --false-alarms-per-hour")
    threshold, meaning = footage_errors.chosen_threshold(
        run, options.threshold, options.false_alarms_per_hour
    )
    videos = footage_errors.chosen_videos(run, options.video)
    with _reopened(run, keys) as (data, notes):
        pictures = data.footage if data else None
        if videos and not pictures:
            raise InputError(f"--video: {notes[0]}")
        pages = footage_errors.write_pages(run, threshold, meaning, notes, pictures, options.top)
        counts = columns([(title, f"{total:,}") for title, total in pages.totals.items()], "  ")
        files = (f"Page: {near(run.folder / name)}" for name in pages.files)
        print(*filter(None, [meaning, counts]), *pages.notes, *files, sep="\n", flush=True)
        for path in footage_errors.write_videos(run, videos, threshold, pictures) if pictures else ():
            print(f"Video: {near(path)}", flush=True)
    return 0


def groups(arguments: Sequence[str]) -> int:
    parser, _ = _deciding(
        "groups", "the run; then dataset.attributes=FILE, and keys for data that have moved"
    )
    parser.add_argument("--by", action="append", metavar="ATTRIBUTE", help="only this one; may be repeated")
    options = parser.parse_intermixed_args(arguments)
    (run,), keys = _runs_and_keys(parser, options.words, 1, 1)
    refuse_footage([run], "which has no results by group. Its appearances.csv has each person's score")
    point = operating_point(run.result, options.far, options.threshold)
    given = [key for key in keys if key_of(key) == "dataset.attributes"]
    recorded = run.result.provenance.config.get("attributes")
    file = (
        real_path(given[-1].partition("=")[2])
        if given
        else recorded and Path(run.result.provenance.directory, recorded)
    )
    wanted = ["".join(filter(str.isalnum, name.casefold())) for name in options.by or ()]
    with _reopened(run, [key for key in keys if key not in given]) as (data, notes):
        listed: Attributes = {}
        if file:
            dataset = data.source.dataset if data else None
            listed, unused = read_attributes(file, people_of(run.result), dataset)
            notes += unused
        found, left_out = usable(listed)
        notes += left_out
        if data and not (wanted and listed.keys() >= set(wanted)):
            known = known_attributes(data)
            found |= usable({name: values for name, values in known.items() if name not in listed})[0]
    names = {"".join(filter(str.isalnum, name.casefold())): name for name in found}
    if missing := [name for name in wanted if name not in names]:
        raise InputError(
            f"--by {missing[0]}: no attribute of that name has 2 to 50 values. {suggest(missing[0], names)}"
        )
    if not found:
        raise InputError(
            " ".join([*notes, "No known attribute differs between the samples. Give dataset.attributes=FILE"])
        )
    if wanted:
        found = {names[name]: found[names[name]] for name in wanted}
    page, tables = write_groups(run, point, found, notes)
    for table in tables:
        print(table.title, columns([table.columns, *table.cells], "  "), sep="\n")
        for note in table.notes:
            print(f"  {note}")
    print(point.meaning, *notes, f"Page: {near(page)}", sep="\n")
    return 0


def import_(arguments: Sequence[str]) -> int:
    parser = Parser("import-scores")
    parser.add_argument("file", type=real_path, metavar="FILE")
    parser.add_argument("keys", nargs="*", metavar="KEY=VALUE", help="name=, and the data set and protocol")
    parser.add_argument("--distances", action="store_true", help="a lower score means a better match")
    parser.add_argument(
        "--no-outside-data", action="store_true", help="the method saw only the protocol's data"
    )
    options = parser.parse_intermixed_args(arguments)
    _only(
        options.keys, "name", "dataset", "protocol", "experiment", "seed", "results_dir", "tracking", "cache"
    )
    cell, plugins = typed_cell(options.keys, catalog := load_catalog())
    if not cell.keys["name"]:
        raise InputError("name=: say what the scores are called, as in name=ArcFace")
    planned = any(key_of(key).startswith(("dataset", "protocol", "experiment")) for key in options.keys)
    if planned and task_named(plugins["protocol"].task).tracks_footage:
        raise InputError("Scores of uncut footage cannot be imported: they do not say where their tracks are")
    listed = read_scores(options.file)
    check_writable(cell.results_dir)
    with using_threads(-1), using_cache(*cell.cache):
        run = import_scores(
            replace(listed, scores=-listed.scores) if options.distances else listed,
            {node: plugins[node] for node in ("dataset", "protocol") if planned},
            exclude=cell.shared(catalog)["exclude"],
            seed=cell.keys["seed"],
            name=cell.keys["name"],
            outside_data=not options.no_outside_data,
            command=shlex.join(["vfbench", "import-scores", *arguments]),
            results_dir=cell.results_dir,
        )
    return _conclude(cell, run)


def fuse(arguments: Sequence[str]) -> int:
    parser = Parser("fuse")
    parser.add_runs("two or more runs; then perhaps name=NAME")
    runs, keys = _runs_and_keys(parser, parser.parse_args(arguments).words, 2, 100)
    refuse_footage(runs, "whose scores cannot be fused")
    _only(keys, "name", "results_dir", "tracking")
    from ..analysis.fusion import fuse  # slow to import

    cell, _ = typed_cell(_beside(runs[0], keys))
    command = shlex.join(["vfbench", "fuse", *arguments])
    return _conclude(cell, fuse(runs, cell.keys["name"], command, cell.results_dir))


def rerun(arguments: Sequence[str]) -> int:
    parser = Parser("rerun")
    parser.add_runs("the run; then keys for data that have moved")
    ((folder, old),), keys = _runs_and_keys(parser, parser.parse_args(arguments).words, 1, 1)
    if old.conditions.scores_from != "method":
        raise InputError(
            f"{folder}: its scores were {old.conditions.scores_from}, by: {old.provenance.command}"
        )
    keys = _beside(Finished(folder, old), keys)
    if "cache" not in map(key_of, keys):
        keys.append("cache=false")
    cell, _ = typed_cell(keys_of(old, catalog := load_catalog(), keys), catalog)
    check_writable(cell.results_dir)
    new = execute(replace(cell, experiment=old.provenance.config.get("experiment")), catalog)
    track(cell, [cell.folder])
    if new.status != "finished":
        raise InputError(f"The new run was {new.status}: {new.reason}")
    difference, changed = difference_in_scores(old, new), causes(old, new)
    print(
        f"Before: {outcome(old)}",
        f"Now:    {outcome(new)}",
        difference or "The scores are the same.",
        sep="\n",
    )
    if changed:
        print("What differs:" if difference else "That holds though these differ:", *changed, sep="\n  ")
    elif difference:
        print(
            "Code, weights, data and versions are as recorded. The method may draw on chance, "
            "or on a file that it does not name."
        )
    print(f"Files: {near(cell.folder)}")
    return int(bool(difference))


def _deciding(command: str, words: str) -> tuple[Parser, argparse._MutuallyExclusiveGroup]:
    """With the options that set a threshold."""

    def number(text: str) -> float:
        return value if math.isfinite(value := float(text)) else float("")

    def rate(text: str) -> float:
        if not 0 < number(text) < 1:
            raise argparse.ArgumentTypeError("it must be a fraction, such as 0.001")
        return float(text)

    parser = Parser(command)
    parser.add_runs(words)
    point = parser.add_mutually_exclusive_group()
    point.add_argument("--far", type=rate, help="set the threshold by this false-accept rate")
    point.add_argument("--threshold", type=number, help="accept scores of at least this")
    return parser, point


def _runs_and_keys(
    parser: Parser, words: Sequence[str], least: int, most: int
) -> tuple[list[Finished], list[str]]:
    found, keys = runs_and_keys(words)
    folders = Counter(found)
    if not least <= len(folders) <= most or max(folders.values()) > 1:
        parser.error(
            f"give {' to '.join(dict.fromkeys(map(str, (least, most))))} "
            f"run{'s' if most > 1 else ''}, each once"
        )
    load_tasks_of(folders)
    return list(map(finished, folders)), keys


def _only(keys: Sequence[str], *nodes: str) -> None:
    for key in keys:
        if key_of(key).partition(".")[0] not in nodes or key_of(key) == "dataset.attributes":
            raise InputError(f"{key}: it has no effect here. This command takes {', '.join(nodes)}")


def _beside(run: Finished, keys: Sequence[str]) -> list[str]:
    """The keys, with the run's own results folder unless they name another."""
    if run.folder.parent.name == "runs" and "results_dir" not in map(key_of, keys):
        return [f"results_dir={typed(str(run.folder.parents[1]), True)}", *keys]
    return list(keys)


@contextmanager
def _reopened(run: Finished, keys: Sequence[str]) -> Iterator[tuple[RunData | None, list[str]]]:
    """The run's data or, if they are gone and the user has not said where to look, a note."""
    keys = [key for key in keys if key_of(key) != "results_dir"]  # It has served to find the run.
    _only(keys, "dataset", *OTHER_DATA, "method", *FINDERS)
    catalog, result, nodes = load_catalog(), run.result, ["dataset", "protocol", *OTHER_DATA]
    if result.method in catalog.plugins["method"]:
        nodes += ["method", "preprocess", *FINDERS]
    with ExitStack() as stack:
        try:
            if result.dataset not in catalog.plugins["dataset"]:
                raise InputError(f"there is no data set {result.dataset} here")
            cell, plugins = typed_cell(keys_of(result, catalog, _beside(run, keys), nodes), catalog)
            stack.enter_context(using_threads(-1))
            stack.enter_context(using_cache(*cell.cache))
            needed = {node: plugins.get(node) for node in nodes}
            found: tuple[RunData | None, list[str]] = (
                RunData.of(result, needed, cell.shared(catalog)["exclude"]),
                [],
            )
        except (InputError, Skip) as error:
            if keys:
                raise InputError(str(error)) from None
            found = None, [f"The data were not read ({error}). If they have moved, add dataset.root=PATH."]
        yield found


def _conclude(cell: Cell, run: Finished) -> int:
    print(
        run_table(f"{run.label} / {run.result.dataset} / {run.result.protocol}", run.folder, run.result),
        flush=True,
    )
    track(cell, [run.folder])
    return 0
