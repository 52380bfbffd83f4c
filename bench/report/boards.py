"""Leaderboards: the runs that share their data and trials, in order."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from ..contracts.result import Result
from ..errors import counted
from ..metrics import Metric
from ..metrics.statistics import interval
from ..result_files.finding import listed_name, listed_run
from ..tasks.base import Task
from ..tasks.lookup import place_in_reports, task_of
from .evidence import Evidence
from .labels import assignments, labels, numbered, short
from .runs import Run, drawable, grouped
from .same_data import same_data
from .seeds import over_seeds

_HARSHER_IF_LARGER = ("probe.blur", "probe.noise", "probe.share")


@dataclass(frozen=True)
class RankedRun:
    run: Run
    evidence: Evidence
    label: str
    rank: int | None
    """Within its block. `None` for a run that scored only some of the board's frames."""
    block: str = ""
    """How its probes were degraded, on a board that holds several methods."""

    @property
    def result(self) -> Result:
        return self.run.result

    @property
    def interval(self) -> tuple[float, float] | None:
        return interval(self.evidence.estimates[str(self.result.main_metric)])

    def answers_to(self, wanted: str) -> bool:
        """Whether the user means this row by its name, or a run's folder or name as `vfbench runs` has it."""
        folders = [run.folder for run in (self.run, *self.run.repeats)]
        if is_called(self.label, wanted) or any(Path(wanted).name == folder.name for folder in folders):
            return True
        # Its own files give the start of that name, and are far quicker to read than all runs'.
        likely = (f for f in folders if "=" in wanted and wanted.startswith(listed_run(f).name))
        return any(listed_name(folder) == wanted for folder in likely)


def is_called(name: str, wanted: str) -> bool:
    """`*` stands for any text. Brackets stand for themselves, since settings have them."""
    return fnmatchcase(name, wanted.replace("[", "[[]"))


@dataclass(frozen=True)
class Board:
    metric: str
    entries: Sequence[RankedRun]
    """Block by block, best first."""
    name: str = ""
    """Safe in a file's name."""
    title: str = ""
    """Its kind and, if other boards are of that kind too, what sets it apart."""

    @property
    def result(self) -> Result:
        """Any of its results, for what they share."""
        return self.entries[0].result

    @cached_property
    def task(self) -> Task:
        return task_of(self.result)

    @property
    def main(self) -> Metric:
        """The definition of `metric`."""
        return self.task.metric(self.metric)

    @cached_property
    def kind(self) -> str:
        conditions = self.result.conditions
        view, extent = self.shared_condition("view"), self.shared_condition("extent")
        details = {
            str(extent): extent not in (None, "whole"),
            f"View {view}" if str(view).isdigit() else str(view).upper(): view
            and conditions.splits != "drawn",
            str(benchmark := self.shared_condition("benchmark")): benchmark,
            f"{conditions.splits} splits": conditions.splits,
            "same-scene": conditions.same_scene,
            "partial": conditions.partial,
            "synthetic": conditions.synthetic,
        }
        shown = ", ".join(detail for detail, applies in details.items() if applies)
        return f"{self.result.dataset}, {self.result.protocol} ({shown})"

    @cached_property
    def mildest(self) -> list[RankedRun]:
        """Each method's runs in the first block that has it."""
        first = {entry.run.family: entry.block for entry in reversed(self.entries)}
        return [entry for entry in self.entries if entry.block == first[entry.run.family]]

    def shared_condition(self, key: str) -> str | None:
        values = {entry.result.conditions.data.get(key) for entry in self.entries}
        return values.pop() if len(values) == 1 else None


def build_boards(runs: Sequence[Run], evidence: Mapping[Path, Evidence]) -> list[Board]:
    """`runs` are newest first."""
    ranked = (run for run in runs if run.folder in evidence)
    alike = grouped(ranked, lambda run: (*place_of(run), run.result.main_metric))
    boards = [_board(same, evidence) for place in sorted(alike) for same in same_data(alike[place])]
    kinds = grouped(boards, lambda board: (_heading(board), board.result.conditions.trials[:6]))
    trial_sets = Counter(kind for kind, _ in kinds)
    names, titles = [], []
    for board in boards:
        trials, run = board.result.conditions.trials[:6], board.entries[0].run
        name, title = f"{board.result.dataset}-{board.result.protocol}-{trials}", _heading(board)
        siblings = kinds[title, trials]
        if trial_sets[title] > 1:
            title += f", trials {trials}"
        data = f", data {short(run.source or run.fingerprint)}" if len(siblings) > 1 else ""
        names.append(slug(name + data))
        titles.append(title + data)
    distinct = zip(boards, numbered(names), numbered(titles), strict=True)
    return [replace(board, name=slug(name), title=title) for board, name, title in distinct]


def _heading(board: Board) -> str:
    conditions = board.result.conditions
    if not conditions.distractors:
        return board.kind
    lost = f", less {count:,} left out" if (count := conditions.distractors_lost) else ""
    return f"{board.kind}, {counted(conditions.distractors, 'distractor')}{lost}"


def place_of(run: Run) -> tuple[object, ...]:
    """What a board's runs share, apart from the pictures. Real, whole, official results sort first."""
    result, c = run.result, run.result.conditions
    order = (c.synthetic, result.dataset, place_in_reports(task_of(result)), result.protocol, c.partial)
    trials = (-len(result.folds), c.trials, tuple(fold.fold for fold in result.folds), c.data.get("view", ""))
    return (
        *order,
        c.splits != "official",
        c.splits,
        c.distractors,
        *trials,
        c.distractors_lost,
        c.same_scene,
    )


def _board(runs: Sequence[Run], evidence: Mapping[Path, Evidence]) -> Board:
    metric = str(runs[0].result.main_metric)
    sign = 1 if task_of(runs[0].result).metric(metric).lower_is_better else -1

    def cost(run: Run) -> float:
        # Equal counts of errors, spread differently over the folds, differ in the last digit.
        return round(sign * run.result.metrics[metric], 12)

    repeats = grouped(runs, lambda run: (run.config_key, evidence[run.folder].outcome))
    runs = [replace(newest, repeats=tuple(older)) for newest, *older in repeats.values()]
    runs, evidence = over_seeds(runs, evidence)
    runs.sort(key=lambda run: (not _whole(run), cost(run), run.config_key))
    names = dict(zip(map(id, runs), labels(runs), strict=True))
    # A method with clean probes has not beaten one whose probes were degraded, so they are ranked apart.
    apart = len({run.family for run in runs}) > 1
    blocks = grouped(runs, lambda run: assignments(run, sorted(run.probe)) if apart else "")
    entries = []
    for block in sorted(blocks, key=lambda block: _severity(blocks[block][0])):
        ranks: dict[float, int] = {}
        for place, run in enumerate(blocks[block], 1):
            rank = ranks.setdefault(cost(run), place) if _whole(run) else None
            entries.append(RankedRun(run, evidence[run.folder], names[id(run)], rank, block))
    return Board(metric, entries)


def _severity(run: Run) -> tuple[int, list[tuple[str, float]]]:
    """Sorts undegraded probes first, and then each setting from mild to harsh."""
    values = sorted((key, value if drawable(value) else 0) for key, value in run.probe.items())
    return len(values), [(key, value if key in _HARSHER_IF_LARGER else -value) for key, value in values]


def _whole(run: Run) -> bool:
    return run.result.metrics.get("frames_kept_share", 1) == 1


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[-100:]
