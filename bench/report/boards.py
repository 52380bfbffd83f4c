"""Leaderboards: the runs that share their trials, in order, and the paired tests between them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import get_args

from ..errors import InputError
from ..metrics import lower_is_better
from ..result import Result, Task
from .evidence import Evidence, read_evidence
from .labels import labels
from .runs import Damaged, Run, newest, repeats_of_finished
from .statistics import Difference, compare, holm


@dataclass(frozen=True)
class Entry:
    run: Run
    evidence: Evidence
    label: str
    rank: int | None
    """`None` for a run that scored only some of the board's frames."""

    @property
    def result(self) -> Result:
        return self.run.result


@dataclass(frozen=True)
class Board:
    name: str
    """Safe in a file's name, and the same whatever other runs there are."""
    metric: str
    entries: Sequence[Entry]
    """Best first."""
    namesake: bool = False
    """Whether another board is of the same kind, so that only the trials tell them apart."""

    @property
    def result(self) -> Result:
        """Any of its results, for what they share."""
        return self.entries[0].result

    @property
    def title(self) -> str:
        return f"{self.kind}, trials {self.result.conditions.trials[:6]}" if self.namesake else self.kind

    @property
    def kind(self) -> str:
        conditions = self.result.conditions
        view, extent = self.shared_condition("view"), self.shared_condition("extent")
        details = {
            str(extent): extent not in (None, "whole"),
            f"View {view}": view,
            f"{conditions.splits} splits": conditions.splits,
            "same-scene": conditions.same_scene,
            "partial": conditions.partial,
            "synthetic": conditions.synthetic,
        }
        shown = ", ".join(detail for detail, applies in details.items() if applies)
        return f"{self.result.dataset}, {self.result.protocol} ({shown})"

    def shared_condition(self, key: str) -> str | None:
        values = {entry.result.conditions.data.get(key) for entry in self.entries}
        return values.pop() if len(values) == 1 else None


@dataclass(frozen=True)
class Comparison:
    metric: str
    first: Entry
    second: Entry
    difference: Difference
    adjusted_p: float


def build_boards(runs: Sequence[Run]) -> tuple[list[Board], list[Damaged]]:
    """`runs` are newest first. Where the newest of a config has damaged scores, the one before it stands."""
    groups: dict[tuple[object, ...], list[tuple[Run, Evidence]]] = {}
    damaged = []
    for repeats in repeats_of_finished(runs):
        for index, run in enumerate(repeats):
            try:
                evidence = read_evidence(run.folder)
            except InputError as error:
                damaged.append(Damaged(run.folder, run.public(str(error))))
                continue
            result, folds = run.result, tuple(fold.fold for fold in run.result.folds)
            key = (result.dataset, result.protocol, result.conditions.trials, folds, result.main_metric)
            groups.setdefault(key, []).append((newest(repeats[index:]), evidence))
            break
    boards: list[Board] = []
    for members in sorted(groups.values(), key=_place):
        boards.append(_board(members, taken={board.name for board in boards}))
    kinds = Counter(board.kind for board in boards)
    return [replace(board, namesake=kinds[board.kind] > 1) for board in boards], damaged


def _place(members: Sequence[tuple[Run, Evidence]]) -> tuple[object, ...]:
    """Real, whole, official results come first."""
    result = members[0][0].result
    c = result.conditions
    order = (c.synthetic, result.dataset, get_args(Task).index(c.task), result.protocol, c.partial)
    return (*order, c.splits != "official", -len(result.folds), c.trials)


def _board(members: Sequence[tuple[Run, Evidence]], taken: set[str]) -> Board:
    result = members[0][0].result
    metric = str(result.main_metric)
    sign = 1 if lower_is_better(metric) else -1

    def cost(run: Run) -> float:
        # Equal counts of errors, spread differently over the folds, differ in the last digit.
        return round(sign * run.result.metrics[metric], 12)

    members = sorted(
        members, key=lambda member: (not _whole(member[0]), cost(member[0]), member[0].config_key)
    )
    runs = [run for run, _ in members]
    costs = [cost(run) for run in runs if _whole(run)]
    entries = [
        Entry(run, evidence, label, costs.index(cost(run)) + 1 if _whole(run) else None)
        for (run, evidence), label in zip(members, labels(runs), strict=True)
    ]
    name = slug(f"{result.dataset}-{result.protocol}-{result.conditions.trials[:6]}")
    while name in taken:
        name += "x"
    return Board(name, metric, entries)


def _whole(run: Run) -> bool:
    return run.result.metrics.get("frames_kept_share", 1) == 1


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[-100:]


def comparisons(board: Board) -> list[Comparison]:
    """Every two runs that scored the same trials, the better first. Each metric is one family for Holm."""
    pairs = [(a, b) for a, b in combinations(board.entries, 2) if a.evidence.scored == b.evidence.scored]
    found = []
    for metric in board.entries[0].evidence.estimates:
        gaps = [compare(a.evidence.estimates[metric], b.evidence.estimates[metric]) for a, b in pairs]
        adjusted = holm([gap.p for gap in gaps]) if gaps else []
        found += [
            Comparison(metric, a, b, gap, p) for (a, b), gap, p in zip(pairs, gaps, adjusted, strict=True)
        ]
    return found
