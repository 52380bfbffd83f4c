"""`vfbench compare`."""

import argparse
import sys
import traceback
from collections.abc import Sequence

from ..analysis.comparison import Change, changes
from ..analysis.differences import decide_alike, difference_in_scores, differing_facts
from ..analysis.saved import Finished, finished
from ..errors import InputError
from ..metrics.statistics import LEAST_PEOPLE, LEVEL
from ..report.wording import listed, points
from .arguments import Parser
from .results import load_tasks_of
from .tables import columns, near

_REGRESSION, _MISTAKE = 1, 2


def main(arguments: Sequence[str]) -> int:
    """Exit code 1 means a regression and nothing else, so that a script can tell it from a mistake."""
    try:
        return _compare(arguments)
    except InputError as error:
        print(f"vfbench: {error}", file=sys.stderr)
    except BrokenPipeError:
        raise
    except Exception:  # Python would exit with 1.
        traceback.print_exc()
    return _MISTAKE


def _compare(arguments: Sequence[str]) -> int:
    parser = Parser("compare")
    parser.add_runs("the new run, and then the base run")
    parser.add_argument(
        "--fail-if-worse",
        type=_points,
        metavar="POINTS",
        help="exit with 1 if NEW is worse by more than so many points of percent; any mistake exits with 2",
    )
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="KEY",
        help="judge by this rate instead of the main metric; repeat the option to judge by several",
    )
    options = parser.parse_intermixed_args(arguments)
    folders, limit = parser.only_runs(options.words, 2), options.fail_if_worse
    load_tasks_of(folders)
    new, base = map(finished, folders)
    found = changes(new, base, options.metric)
    if limit is not None:
        _refuse_a_degraded_base(new, base)
    judged = [change for change in found if change.is_judged]
    headings = columns([_heading("NEW", new), _heading("BASE", base)])
    is_level = not any(change.points_worse for change in judged)
    is_identical = is_level and difference_in_scores(base.result, new.result) is None
    verdicts = list(map(_verdict, judged))
    if is_identical:
        verdicts.append("Their scores are identical on every trial, so the difference has no interval.")
    elif is_level and decide_alike(new.result, base.result):
        verdicts.append(
            "They decide every trial alike, though their scores differ. The interval says how far they "
            "could differ on other people."
        )
    print(headings, _table(found, is_identical), "\n".join(verdicts), sep="\n\n")
    if facts := differing_facts(new.result, base.result):
        print(f"\n{columns([('What else differs', 'NEW', 'BASE'), *facts])}")
    else:
        print("\nTheir recorded settings, code, weights and versions are the same.")
    if limit is None:
        return 0
    if failed := [change.metric.name for change in judged if change.points_worse > limit]:
        print(f"\nFailed: NEW is worse in {listed(failed)} by more than --fail-if-worse {limit:g} allows.")
        return _REGRESSION
    print(f"\nPassed: NEW is within what --fail-if-worse {limit:g} allows.")
    return 0


def _points(text: str) -> float:
    try:
        if 0 <= float(text) < 100:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("it must be a number from 0 to below 100, such as 0.5 for half a point")


def _refuse_a_degraded_base(new: Finished, base: Finished) -> None:
    ours, theirs = (run.result.provenance.config.get("probe") or {} for run in (new, base))
    for key, value in theirs.items():
        if ours.get(key) != value:
            raise InputError(
                f"--fail-if-worse: BASE ran with probe.{key}={value} and NEW did not, which could hide a "
                "regression. Degrade NEW's probes in the same way, or compare without this option."
            )


def _heading(role: str, run: Finished) -> tuple[str, str, str]:
    marks = ", ".join(run.result.conditions.marks)
    return role, f"{run.label} ({marks})" if marks else run.label, str(near(run.folder))


def _table(found: Sequence[Change], is_identical: bool) -> str:
    rows = [("Metric", "NEW", "BASE", "Difference", f"{LEVEL:.0%} interval", "Better is")]
    for change in found:
        paired = None if is_identical else change.paired
        # The rates that are not judged may have an interval that was not worked out.
        no_interval = "none" if change.is_judged or change.is_by_person else ""
        rows.append(
            (
                change.metric.name,
                f"{change.new:.2%}",
                f"{change.base:.2%}",
                points(change.new - change.base),
                f"{points(paired.low)} to {points(paired.high)}" if paired else no_interval,
                "lower" if change.metric.lower_is_better else "higher",
            )
        )
    return columns(rows)


def _verdict(change: Change) -> str:
    gap, name = change.points_worse, change.metric.name
    if gap == 0:
        return f"The two runs have the same {name}."
    size = f"{abs(gap):.2f}" if abs(gap) >= 0.005 else f"{abs(gap):.1g}"
    finding = f"By {name}, NEW is {size} points {'worse' if gap > 0 else 'better'} than BASE."
    if not change.is_by_person:
        return f"{finding} This rate has no interval, so that could be chance."
    if change.paired is None:
        return f"{finding} An interval needs at least {LEAST_PEOPLE} people, and these trials have fewer."
    if change.paired.p <= round(1 - LEVEL, 9):
        return f"{finding} That is more than chance would explain."
    return f"{finding} With these people, that could be chance."
