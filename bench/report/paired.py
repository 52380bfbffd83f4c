"""A board's paired tests, as one table a metric."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from ..metrics import Metric
from ..metrics.statistics import LEVEL, compare, holm
from . import wording as w
from .boards import Board, RankedRun, slug
from .runs import grouped
from .tables import Record, Table

MAX_RUNS = 16
NO_DIFFERENCE = "no difference shown"


def paired_tests(board: Board) -> Iterator[Table]:
    """Of the runs that are ranked together and scored the same trials, the main metric first."""
    groups = grouped(board.entries, lambda entry: (entry.block, entry.evidence.scored)).values()
    first, *others = (entry.evidence.estimates for entry in board.entries)
    for metric in (board.task.metric(name) for name in first if all(name in other for other in others)):
        title = f"Paired tests of {w.in_a_sentence(metric)}: {board.title}"
        yield from _table(
            f"{board.name}-paired-{slug(metric.name)}", title, metric, groups, "each set of probes"
        )


def degradation_tests(board: Board) -> Iterator[Table]:
    """Of each method against itself in the board's other blocks."""
    if len({entry.block for entry in board.entries}) > 1:
        groups = grouped(board.entries, lambda entry: (entry.run.family, entry.evidence.scored)).values()
        title = f"Paired tests between probe settings: {board.title}"
        yield from _table(f"{board.name}-paired-probes", title, board.main, groups, "each method")


def ties(tests: Iterable[Table], metric: str) -> dict[str, set[str]]:
    """By label, for each run that was tested: the runs that it was not shown to differ from."""
    found: dict[str, set[str]] = {}
    for test in (record for table in tests for record in table.records if record["metric"] == metric):
        for one, other in (("a", "b"), ("b", "a")):
            tied = found.setdefault(str(test[one]), set())
            if test["verdict"] == NO_DIFFERENCE:
                tied.add(str(test[other]))
    return found


def _table(
    name: str, title: str, metric: Metric, groups: Iterable[Sequence[RankedRun]], within: str
) -> Iterator[Table]:
    """Each group is corrected by itself, so that more runs in one change no verdict in another."""
    groups = [group for group in groups if len(group) > 1]
    if not (lines := [line for group in groups for line in _tests(group, metric)]):
        return
    comparisons = w.counted(math.comb(len(groups[0]), 2), "comparison")
    family = f"for {comparisons}" if len(groups) == 1 else f"within {within}"
    scope = "The intervals resample people, and are not corrected."
    if max(map(len, groups)) > MAX_RUNS:
        scope = (
            f"Of more than {MAX_RUNS} runs, only the first is compared. Any might have led, so those "
            "intervals allow for all pairs."
        )
    verdict = f"The verdict is at {1 - LEVEL:.0%}, with Holm's correction {family}."
    rows, records = zip(*lines, strict=True)
    note = f"The difference is A less B, in points. {verdict} {scope}"
    yield Table(name, title, rows, records, ["A", "B", "Verdict"], [note])


def _tests(group: Sequence[RankedRun], metric: Metric) -> Iterator[tuple[dict[str, str], Record]]:
    """Every two runs or, of very many, the first and each other."""
    family, every = math.comb(len(group), 2), len(group) <= MAX_RUNS
    pairs = list(combinations(group, 2)) if every else [(group[0], other) for other in group[1:]]
    estimates = [(a.evidence.estimates[metric.name], b.evidence.estimates[metric.name]) for a, b in pairs]
    gaps = (compare(a, b, 1 if every else family) for a, b in estimates)
    tests = [(a.label, b.label, gap) for (a, b), gap in zip(pairs, gaps, strict=True) if gap]
    for (first, second, gap), p in zip(tests, holm([gap.p for *_, gap in tests], family), strict=True):
        better = "A" if (gap.value < 0) == metric.lower_is_better else "B"
        verdict = f"{better} is better" if p <= round(1 - LEVEL, 9) else NO_DIFFERENCE
        row = {"A": first, "B": second, "Difference": w.points(gap.value)}
        row[w.INTERVAL] = f"{w.points(gap.low)} to {w.points(gap.high)}"
        row |= {"p": w.probability(gap.p) if every else "", "Corrected p": w.probability(p)}
        record: Record = {"a": first, "b": second, "metric": metric.name, "difference": gap.value}
        record |= {"interval_low": gap.low, "interval_high": gap.high, "p": gap.p, "holm_p": p}
        yield row | {"Verdict": verdict}, record | {"verdict": verdict}
