"""The commands that look into finished runs, or make a run from scores."""

import argparse
import math
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ..analysis import footage_errors
from ..analysis.attributes import Attributes, known_attributes, read_attributes
from ..analysis.decisions import operating_point
from ..analysis.differences import causes, difference_in_scores
from ..analysis.errors import Errors, at_one_operating_point, write_errors
from ..analysis.groups import how_to_read, people_of, usable, write_groups
from ..analysis.importing import import_scores
from ..analysis.run_data import RunData
from ..analysis.saved import Finished, refuse_footage, require_same_trials
from ..analysis.score_lists import read_scores
from ..analysis.unchanged import Changed
from ..cache import using_cache
from ..errors import InputError, Skip, suggest
from ..parallel import using_threads
from ..registry.axes import FINDERS, OTHER_DATA
from ..tasks.lookup import task_named, task_of
from .arguments import Parser, positive, real_path, value_of
from .cell import Cell
from .command_line import keys_of
from .execute import execute, track
from .finished_runs import beside, finished_runs, only_keys, only_moved
from .overrides import key_of
from .run import check_writable, load_catalog, typed_cell
from .tables import columns, near, outcome, run_table

_MOVED = "If the data have moved since the run, add dataset.root=PATH"


def errors(arguments: Sequence[str]) -> int:
    parser, point = _deciding("errors", f"one run, or two to compare. {_MOVED}")
    point.add_argument(
        "--false-alarms-per-hour",
        type=positive,
        metavar="RATE",
        help="for uncut footage: use the threshold that gives this many false alarms an hour",
    )
    parser.add_argument(
        "--video",
        nargs="?",
        const="",
        action="append",
        default=[],
        metavar="PATH",
        help="for uncut footage: save a copy of this video with boxes and names drawn in. "
        "Repeat the option for more videos, or leave out PATH for all",
    )
    parser.add_argument(
        "--top",
        type=int,
        choices=range(1, 501),
        default=24,
        metavar="N",
        help="show this many errors of each kind, up to 500 (default: 24)",
    )
    options = parser.parse_intermixed_args(arguments)
    runs, keys = finished_runs(parser, options.words, 1, 2)
    again = _with_moved_data("errors", runs, arguments, options.words)
    if len(runs) > 1:
        folders = [str(near(run.folder)) for run in runs]
        report = shlex.join(["vfbench", "report", str(near(runs[0].folder.parents[1])), "--runs", *folders])
        reason = "where each run finds its own tracks, so errors cannot be paired"
        refuse_footage(runs, f"{reason}. To compare the runs' rates, run: {report}")
    elif task_of(runs[0].result).tracks_footage:
        return _errors_in_footage(runs[0], keys, options, again)
    if options.video or options.false_alarms_per_hour:
        raise InputError(
            f"--video and --false-alarms-per-hour are for runs on uncut footage, "
            f"and {runs[0].folder} is not one"
        )
    require_same_trials(runs)
    if len(runs) > 1 and options.threshold is not None:
        raise InputError(
            "--threshold cannot serve two runs, whose scores have different scales. Use --far RATE"
        )
    if options.far is None:
        runs = at_one_operating_point(runs)
    first, *others = (Errors.of(run, options.far, options.threshold) for run in runs)
    with _reopened(runs[0], keys, again) as (data, notes):
        page, sections = write_errors(first, next(iter(others), None), options.far, data, options.top, notes)
    counts = columns([(section.title, f"{section.total:,}") for section in sections], "  ")
    print(first.point.meaning, counts or "  There are no errors.", *notes, f"Page: {near(page)}", sep="\n")
    return 0


def _errors_in_footage(run: Finished, keys: Sequence[str], options: argparse.Namespace, again: str) -> int:
    if options.far is not None:
        raise InputError("--far does not apply to uncut footage. Use --false-alarms-per-hour RATE")
    threshold, meaning = footage_errors.chosen_threshold(
        run, options.threshold, options.false_alarms_per_hour
    )
    videos = footage_errors.chosen_videos(run, options.video)
    with _reopened(run, keys, again) as (data, notes):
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
    parser, _ = _deciding("groups", f"the run, and dataset.attributes=FILE to use your own groups. {_MOVED}")
    parser.add_argument(
        "--by",
        action="append",
        metavar="ATTRIBUTE",
        help="use only this attribute; repeat the option for more",
    )
    options = parser.parse_intermixed_args(arguments)
    (run,), keys = finished_runs(parser, options.words, 1, 1)
    refuse_footage([run], "which has no results by group. Its appearances.csv has each person's score")
    point = operating_point(run.result, options.far, options.threshold)
    given = [key for key in keys if key_of(key) == "dataset.attributes"]
    recorded = run.result.provenance.config.get("attributes")
    typed = value_of("dataset.attributes", given)
    file = real_path(typed) if typed else recorded and Path(run.result.provenance.directory, recorded)
    wanted = ["".join(filter(str.isalnum, name.casefold())) for name in options.by or ()]
    again = _with_moved_data("groups", [run], arguments, set(options.words) - set(given))
    with _reopened(run, [key for key in keys if key not in given], again) as (data, notes):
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
            f"--by {missing[0]}: there is no such attribute with 2 to 50 different values. "
            f"{suggest(missing[0], names)}"
        )
    if not found:
        command = shlex.join(["vfbench", "groups", str(near(run.folder)), "dataset.attributes=FILE"])
        advice = (
            "Nothing that is known of the samples divides them into groups. Write a CSV file with a column "
            f"person and a column for each attribute. Then put its path in place of FILE, and run: {command}"
        )
        raise InputError("\n".join([*notes, advice]))
    if wanted:
        found = {names[name]: found[names[name]] for name in wanted}
    page, tables = write_groups(run, point, found, notes)
    for table in tables:
        print(table.title, columns([table.columns, *table.cells], "  "), sep="\n")
        for note in [*table.findings, *table.notes]:
            print(f"  {note}")
    print(" ".join(how_to_read(tables, point)), *notes, f"Page: {near(page)}", sep="\n")
    return 0


def import_(arguments: Sequence[str]) -> int:
    parser = Parser("import-scores")
    parser.add_argument(
        "file", type=real_path, metavar="FILE", help="the scores, as text, CSV, .npy, .npz or .mat"
    )
    parser.add_argument(
        "keys",
        nargs="*",
        metavar="KEY=VALUE",
        help="name=NAME, and the data set and protocol that the scores are of, as in dataset=lfw",
    )
    parser.add_argument("--distances", action="store_true", help="a lower score means a better match")
    parser.add_argument(
        "--no-outside-data",
        action="store_true",
        help="declare that the method was trained on the protocol's own data alone",
    )
    options = parser.parse_intermixed_args(arguments)
    only_keys(
        options.keys,
        "name",
        "dataset",
        "protocol",
        "experiment",
        "seed",
        "results_dir",
        "tracking",
        "cache",
        "cache_dir",
    )
    cell, plugins = typed_cell(options.keys, catalog := load_catalog())
    if not cell.keys["name"]:
        raise InputError("The scores need a name. Add one, as in name=ArcFace")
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
    parser.add_runs("two or more runs on the same trials. Add name=NAME to name the new run")
    runs, keys = finished_runs(parser, parser.parse_args(arguments).words, 2, 100)
    refuse_footage(runs, "whose scores cannot be fused")
    only_keys(keys, "name", "results_dir", "tracking")
    from ..analysis.fusion import fuse  # slow to import

    cell, _ = typed_cell(beside(runs[0], keys))
    # By their folders, since `last` or a name may come to mean another run.
    command = shlex.join(["vfbench", "fuse", *(str(near(run.folder)) for run in runs), *keys])
    return _conclude(cell, fuse(runs, cell.keys["name"], command, cell.results_dir))


def rerun(arguments: Sequence[str]) -> int:
    parser = Parser("rerun")
    parser.add_runs(f"the run to repeat. {_MOVED}")
    ((folder, old),), keys = finished_runs(parser, parser.parse_args(arguments).words, 1, 1)
    if old.conditions.scores_from != "method":
        raise InputError(
            f"{folder}: its scores were {old.conditions.scores_from}, so there is no method to run again. "
            f"To make them anew, go to {old.provenance.directory or 'the same folder'} "
            f"and run: {old.provenance.command}"
        )
    if {"cache", "cache_dir"}.isdisjoint(map(key_of, keys)):
        keys.append("cache=false")
    keys = beside(Finished(folder, old), keys)
    cell, _ = typed_cell(keys_of(old, catalog := load_catalog(), keys, fitting=True), catalog)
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
        print(
            "What differs:" if difference else "They are the same even though these have changed:",
            *changed,
            sep="\n  ",
        )
    elif difference:
        print(
            "The code, weights, data and versions have not changed. The method may use random numbers "
            "without the run's seed, or read a file that vfbench does not know of."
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
    point.add_argument(
        "--far",
        type=rate,
        metavar="RATE",
        help="use the threshold that gives this false-accept rate, such as 0.001",
    )
    point.add_argument(
        "--threshold",
        type=number,
        metavar="SCORE",
        help="use this threshold: a score at or above it is accepted",
    )
    return parser, point


def _with_moved_data(
    command: str, runs: Sequence[Finished], arguments: Sequence[str], words: Collection[str]
) -> str:
    """The command again, with a key for the data's new place, and the runs' folders for `words`."""
    settings = runs[0].result.provenance.config.get("dataset") or {}
    key = "dataset.manifest" if settings.get("manifest") else "dataset.root"
    options = [argument for argument in arguments if argument not in words]
    return shlex.join(["vfbench", command, *(str(run.folder) for run in runs), f"{key}=PATH", *options])


@contextmanager
def _reopened(run: Finished, keys: Sequence[str], again: str) -> Iterator[tuple[RunData | None, list[str]]]:
    """The run's data or, if they are gone and the user has not said where to look, a note with `again`."""
    keys = [key for key in keys if key_of(key) != "results_dir"]  # It has served to find the run.
    only_keys(keys, "dataset", *OTHER_DATA, "method", *FINDERS, "cache_dir")
    catalog, result, nodes = load_catalog(), run.result, ["dataset", "protocol", *OTHER_DATA]
    only_moved(run, keys, catalog)
    if result.method in catalog.plugins["method"]:
        nodes += ["method", "preprocess", "quality", *FINDERS]
    with ExitStack() as stack:
        try:
            if result.dataset not in catalog.plugins["dataset"]:
                raise InputError(f"no data set named {result.dataset} is built in or among the plugins")
            cell, plugins = typed_cell(keys_of(result, catalog, beside(run, keys), nodes), catalog)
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
            note = f"The run's data could not be opened ({error})."
            if result.dataset in catalog.plugins["dataset"] and not isinstance(error, Changed):
                note += f" If they have moved, put their new path in place of PATH, and run: {again}"
            found = None, [note]
        yield found


def _conclude(cell: Cell, run: Finished) -> int:
    print(
        run_table(f"{run.label} / {run.result.dataset} / {run.result.protocol}", run.folder, run.result),
        flush=True,
    )
    track(cell, [run.folder])
    return 0
