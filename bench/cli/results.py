"""The commands that work on results already on disk."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..result_files import export_scores_csv, load_result
from ..result_files.finding import LAST, find_run, locate_runs
from ..tasks.lookup import UnknownTask, task_of
from .arguments import Parser, positive, real_path


def load_tasks_of(runs: Iterable[Path]) -> None:
    """Load the plugins if one of these runs needs a task of theirs. Otherwise that only costs time."""
    for folder in runs:
        with suppress(InputError):  # Whoever reads the run says what is wrong with it.
            try:
                task_of(load_result(folder, scores=False))
            except UnknownTask:
                break
    else:
        return
    from .run import load_catalog  # slow to import

    load_catalog().load_all()


def report(arguments: Sequence[str]) -> int:
    parser = Parser("report")
    parser.add_results_dir()
    parser.add_argument("--out", type=real_path, help="the folder to write (default: RESULTS_DIR/report)")
    parser.add_argument("--runs", nargs="+", metavar="RUN", help="only these runs: folders, names or `last`")
    parser.add_argument(
        "--name",
        nargs=2,
        action="append",
        default=[],
        metavar=("RUN", "NAME"),
        help="what to call a run (give its folder or present name) or a benchmark; may be repeated",
    )
    parser.add_argument(
        "--false-alarms-per-hour",
        type=positive,
        action="append",
        default=[],
        metavar="RATE",
        help="give the thresholds for this rate on uncut footage; may be repeated",
    )
    parser.add_argument(
        "--no-times", action="store_true", help="leave out times, as of runs on a busy machine"
    )
    paper = parser.add_argument_group("a table for a paper, written to tables/*-paper.tex and .csv")
    paper.add_argument(
        "--rows", nargs="+", default=[], metavar="ROW", help="runs and published figures; * is any text"
    )
    paper.add_argument(
        "--columns",
        nargs="+",
        default=[],
        metavar="KEY",
        help="such as accuracy interval template_bytes. Put a benchmark before each, as in "
        "lfw:accuracy ytf:rank_1, to get one table of several benchmarks in tables/paper.tex",
    )
    paper.add_argument("--published", action="store_true", help="add every comparable published figure")
    options = parser.parse_args(arguments)
    from ..report import write_report

    runs = options.runs and [run.resolve() for run in locate_runs(options.runs, options.results_dir)]
    for run, count in Counter(run for run, _ in options.name).items():
        if count > 1:
            parser.error(f"--name {run} is given more than once. Give it one name")
    names = {
        str(find_run(run, options.results_dir)) if run == LAST else run: new for run, new in options.name
    }
    load_tasks_of(runs or options.results_dir.glob("runs/*"))
    table = {"rows": options.rows, "columns": options.columns, "published": options.published}
    table |= {"false_alarms_per_hour": options.false_alarms_per_hour, "times": not options.no_times}
    folder = write_report(options.results_dir, options.out, runs, names=names, **table)
    print(f"Report: {folder / 'index.html'}")
    return 0


def upload(arguments: Sequence[str]) -> int:
    parser = Parser("upload")
    parser.add_results_dir()
    parser.add_argument(
        "--faces",
        action="store_true",
        help="also send the pictures of faces, even for runs that were uploaded without them",
    )
    options = parser.parse_args(arguments)
    from ..mlflow_log import Tracker, TrackingError
    from ..mlflow_log.store import store_name
    from ..progress import progress

    runs = sorted(path.parent for path in options.results_dir.glob("runs/*/result.json"))
    if not runs:
        raise InputError(f"{options.results_dir / 'runs'}: no runs here. Name another results folder.")
    load_tasks_of(runs)
    tracker = Tracker(options.results_dir, options.faces)
    sweeps = sorted(path.parent for path in options.results_dir.glob("sweeps/*/sweep.json"))
    sent, damaged = 0, 0
    for folder in progress([*runs, *sweeps], "uploading"):
        try:
            if folder in sweeps:
                tracker.log_sweep(folder)
            else:
                sent += tracker.log_run(folder)
        except TrackingError:
            raise
        except InputError as error:
            damaged += 1
            cause = str(error) if str(folder) in str(error) else f"{folder}: {error}"
            print(f"vfbench: {cause}", file=sys.stderr)
    print(f"Sent {sent} of {len(runs)} runs to {store_name(options.results_dir)}")
    return int(damaged > 0)


def export_scores(arguments: Sequence[str]) -> int:
    parser = Parser("export-scores")
    parser.add_runs("the run whose scores to write")
    parser.add_argument("--out", type=real_path, help="the file to write (default: RUN/scores.csv)")
    options = parser.parse_intermixed_args(arguments)
    (run,) = parser.only_runs(options.words, 1)
    if options.out is not None and options.out.exists():
        raise InputError(f"--out {options.out}: it exists already. Remove it, or choose another name.")
    load_tasks_of([run])
    print(export_scores_csv(run, options.out))
    return 0
