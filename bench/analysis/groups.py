"""Each group's error rates, at a threshold that all groups share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..contracts.indexed import Indexed
from ..contracts.result import Result
from ..contracts.scores import FoldScores, release
from ..errors import InputError
from ..metrics.estimates import Leeway
from ..metrics.identification import top_scores
from ..metrics.statistics import LEAST_PEOPLE, Estimate, false_accept_influence, interval, jackknife
from ..plots.pages import page
from ..report.tables import Record, Table, to_csv
from ..report.wording import counted
from ..result_files.records import write_text
from ..tasks.base import Task
from ..tasks.lookup import task_of
from .attributes import Attributes, read_attributes
from .decisions import OperatingPoint, operating_point
from .run_data import source_of
from .saved import Finished

_BLOCK = 2**21
_MOST_VALUES, _FEW_NUMBERS = 50, 8


class Block(NamedTuple):
    """Some trials. In a search, a trial is a probe, and both its sides are that probe."""

    samples: tuple[NDArray[Any], NDArray[Any]]
    people: tuple[NDArray[Any], NDArray[Any]]
    genuine: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    near: NDArray[np.bool_]
    """Whether a trial's score lies within the threshold's leeway."""


def people_of(result: Result) -> dict[str, str]:
    """The person of each sample on a side of a pair, or of each probe."""
    task, found = task_of(result), dict[str, str]()
    for fold in result.scores:
        sides = [(fold.probe_ids, fold.probe_people)]
        if task.compares_pairs:
            sides.insert(0, (fold.reference_ids, fold.reference_people))
        for ids, people in (map(Indexed.of, side) for side in sides):
            if isinstance(ids.rows, np.ndarray):
                rows = np.zeros(len(ids.items), np.intp)
                rows[ids.rows] = people.rows
                people = Indexed([people.items[row] for row in rows.tolist()], None)
            found |= zip(_samples_of(task, ids), people.items, strict=True)
    return found


def _samples_of(task: Task, ids: Indexed[str]) -> list[str]:
    """For each distinct id, the sample that it is or that it is a frame of."""
    return [task.split_probe_id(name)[0] for name in ids.items]


class _Tally:
    """One attribute's trials and errors, by group, class and person."""

    def __init__(
        self, values: Mapping[str, str | float], samples: Sequence[str], people: int, pairs: bool
    ) -> None:
        self.names, codes, self.ranges = _groups(values)
        self.unknown = unknown = len(self.names)
        self.codes = np.array([codes.get(name, unknown) for name in samples])
        self.of_pair = np.minimum.outer(*[np.arange(unknown + 1)] * 2)
        taken = {name.casefold() for name in self.names}

        def free(name: str) -> str:
            """A name for a row that we add, in brackets if one of the user's values has it."""
            return free(f"({name})") if name.casefold() in taken else name

        self.names.append(free("unknown"))
        self.mixed = free("mixed")
        for a, b in combinations(range(unknown), 2):
            if pairs and b >= self.ranges:
                name = free(f"{self.names[a]} with {self.names[b]}") if unknown <= 3 else self.mixed
                if name != self.names[-1]:
                    self.names.append(name)
                self.of_pair[a, b] = self.of_pair[b, a] = len(self.names) - 1
        self.of_pair[unknown] = self.of_pair[:, unknown] = unknown
        self.trials = np.zeros((2 * len(self.names), people), np.int64)
        self.totals = np.zeros(len(self.trials), np.int64)
        self.near = np.zeros_like(self.totals)
        self.errors: list[NDArray[Any]] = []

    def add(self, block: Block) -> None:
        cells = 2 * self.of_pair[self.codes[block.samples[0]], self.codes[block.samples[1]]] + block.genuine
        (first, second), places = block.people, cells * self.trials.shape[1]
        for side in (places + first, (places + second)[first != second]):
            self.trials += np.bincount(side, minlength=self.trials.size).reshape(self.trials.shape)
        self.totals += np.bincount(cells, minlength=len(self.totals))
        self.near += np.bincount(cells[block.near], minlength=len(self.near))
        self.errors.append(np.array([cells[block.wrong], first[block.wrong], second[block.wrong]]))

    def rate(self, cell: int, leeway: Leeway | None) -> tuple[int, int, Estimate]:
        """Its errors, its trials, and their ratio as an estimate over people."""
        first, second = np.concatenate([part[1:, part[0] == cell] for part in self.errors], axis=1)
        trials, total = self.trials[cell], int(self.totals[cell])
        people, shares = np.flatnonzero(trials).astype(np.int32), trials / total
        if trials.sum() == total:
            wrong = np.bincount(first, minlength=len(trials))[people] / trials[people]
            estimate = jackknife(shares[people], wrong, people, people, len(trials))
        else:
            couples = (shares.sum() ** 2 / (shares @ shares)) ** 2 / 2
            estimate = replace(
                false_accept_influence(np.full(len(first), 1 / total), first, second, shares),
                size=min(total, couples),
            )
        # The threshold fixes the overall false rate, so its uncertainty goes to the misses: the odd cells.
        if leeway and cell % 2:
            estimate += leeway.noise * (self.near[cell] / total)
        return len(first), total, replace(estimate, value=len(first) / total, people=len(people))


def _groups(values: Mapping[str, str | float]) -> tuple[list[str], dict[str, int], int]:
    """The groups' names, each sample's group, and how many are ranges: quarters, of many numbers."""
    numbers = np.sort([value for value in values.values() if not isinstance(value, str)])
    tops, ranges = np.unique(numbers), 0
    spans = [[top] for top in tops.tolist()]
    if len(tops) > _FEW_NUMBERS:
        tops = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75, 1], method="lower"))
        ends = pairwise([0, *numbers.searchsorted(tops, "right")])
        spans, ranges = [list(dict.fromkeys(numbers[[a, b - 1]].tolist())) for a, b in ends], len(tops)
    # As many digits as tell the groups apart.
    shown = [number for span in spans for number in span]
    least = max(4 if ranges else 6, len(f"{np.abs(tops).max(initial=0):.0f}"))
    digits = next((n for n in range(least, 17) if len({f"{v:.{n}g}" for v in shown}) == len(shown)), 17)
    names = [" to ".join(f"{number:.{digits}g}" for number in span) for span in spans]
    words = sorted(
        {value for value in values.values() if isinstance(value, str)}, key=lambda w: (w.casefold(), w)
    )
    codes = {word: code for code, word in enumerate(words, len(names))}
    groups = {
        name: codes[value] if isinstance(value, str) else int(tops.searchsorted(value))
        for name, value in values.items()
    }
    return names + words, groups, ranges


def usable(attributes: Attributes) -> tuple[Attributes, list[str]]:
    """The attributes that results can be broken down by, and a note that names the others."""
    counts = {name: len(_groups(values)[0]) for name, values in attributes.items()}
    kept = {name: attributes[name] for name, count in counts.items() if 1 < count <= _MOST_VALUES}
    others = [f"{name} ({counted(count, 'value')})" for name, count in counts.items() if name not in kept]
    if not others:
        return kept, []
    return kept, [f"Left out, as an attribute needs 2 to {_MOST_VALUES} tested values: {', '.join(others)}."]


def _blocks(
    task: Task,
    fold: FoldScores,
    threshold: float,
    cuts: NDArray[Any],
    samples: Mapping[str, int],
    people: NDArray[Any],
) -> Iterator[Block]:
    def near(scores: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray((scores <= cuts[0]) & (scores > cuts[2]))

    def numbered(ids: Sequence[str]) -> tuple[NDArray[Any], Any]:
        side = Indexed.of(ids)
        return np.array([samples[name] for name in _samples_of(task, side)]), side.rows

    first, rows = numbered(fold.probe_ids)
    if not task.compares_pairs:
        tops, mated = top_scores(fold.scores, fold.labels)
        kept = mated | ~np.isnan(tops)
        probes, tops, mated = first[rows][kept], tops[kept], mated[kept]
        yield Block((probes,) * 2, (people[probes],) * 2, mated, (tops >= threshold) != mated, near(tops))
        return
    second, others = numbered(fold.reference_ids)
    for start in range(0, len(fold.scores), _BLOCK):
        scores, same = fold.scores[part := slice(start, start + _BLOCK)], fold.labels[part]
        kept = same | ~np.isnan(scores)
        a, b, same = first[rows[part][kept]], second[others[part][kept]], same[kept]
        wrong = (scores[kept] >= np.float64(threshold)) != same
        yield Block((a, b), (people[a], people[np.where(same, a, b)]), same, wrong, near(scores[kept]))
    release(fold.scores)


def group_tables(result: Result, point: OperatingPoint, attributes: Attributes) -> list[Table]:
    task, owners = task_of(result), people_of(result)
    # A trained threshold is part of the tested system. Only one that these trials set is uncertain.
    leeway = None if point.rate is None else task.leeway(result.scores, point.rate)
    pairs, samples = task.compares_pairs, {name: i for i, name in enumerate(owners)}
    numbers = {person: i for i, person in enumerate(leeway.people if leeway else sorted({*owners.values()}))}
    people = np.array([numbers[person] for person in owners.values()])
    tallies = {
        column: _Tally(
            {name: values[name] for name in owners if name in values}, list(owners), len(numbers), pairs
        )
        for column, values in attributes.items()
    }
    every_cut = leeway.cuts if leeway else np.zeros((len(result.scores), 3))
    for fold, threshold, cuts in zip(result.scores, point.thresholds, every_cut, strict=True):
        for block in _blocks(task, fold, threshold, cuts, samples, people):
            for tally in tallies.values():
                tally.add(block)
    return [_table(column, tally, task, leeway) for column, tally in tallies.items()]


def _table(column: str, tally: _Tally, task: Task, leeway: Leeway | None) -> Table:
    rows, records, lopsided = [], list[Record](), False
    headings = task.false_accept_title or "", task.miss_title
    for group, name in sorted(enumerate(tally.names), key=lambda item: item[0] == tally.unknown):
        row = {"Group": name}
        for genuine, heading in enumerate(headings):
            if tally.totals[2 * group + genuine]:
                wrong, total, estimate = tally.rate(2 * group + genuine, leeway)
                low, high = interval(estimate) or (None, None)
                lopsided |= (
                    low is not None
                    and min(estimate.size, 4 * estimate.degrees_of_freedom) < estimate.people / 50
                )
                row[f"{heading} (%)"] = _percent(estimate.value)
                row[f"{heading}, 95% interval"] = (
                    "" if low is None or high is None else f"{_percent(low)} to {_percent(high)}"
                )
                row[f"{heading}, count"] = f"{wrong:,} of {total:,}"
                record: Record = {
                    "attribute": column,
                    "group": name,
                    "measure": heading,
                    "rate": estimate.value,
                }
                records.append(
                    record
                    | {
                        "interval_low": low,
                        "interval_high": high,
                        "errors": wrong,
                        "trials": total,
                        "people": estimate.people,
                    }
                )
        if len(row) > 1:
            rows.append(row)
    order = [f"{heading}{part}" for part in (" (%)", ", 95% interval", ", count") for heading in headings]
    rows = [{key: row.get(key, "") for key in ("Group", *order)} for row in rows]
    notes, shown = [], {row["Group"] for row in rows}
    if tally.ranges and task.compares_pairs:
        notes.append("A pair of two numbers goes by the lower.")
    for name, meaning in (
        (tally.names[tally.unknown], "trials of a sample with no value"),
        (tally.mixed, "pairs whose sides differ"),
    ):
        if name in shown:
            notes.append(f"The row “{name}” has the {meaning}.")
    if lopsided:
        notes.append("An interval is wide where a few people have most of the trials or errors.")
    return Table(column, f"By {column}", rows, records, ["Group"], notes)


def _percent(rate: float) -> str:
    return np.format_float_positional(100 * rate, 3, unique=False, fractional=False, trim="-")


def write_groups(
    run: Finished, point: OperatingPoint, attributes: Attributes, notes: Sequence[str] = ()
) -> tuple[Path, list[Table]]:
    tables = group_tables(run.result, point, attributes)
    records = [record for table in tables for record in table.records]
    write_text(run.folder / "groups.csv", to_csv(Table("groups", "", [], records)))
    lead = [point.meaning]
    if np.isfinite(point.thresholds[0]):
        lead.append("All groups share it.")
    lead.append(f"The intervals resample people, and need {LEAST_PEOPLE}.")
    if point.rate:
        lead.append("They allow for the threshold's own uncertainty.")
    content = {"label": run.label, "tables": tables, "notes": lead, "input_notes": notes}
    write_text(
        path := run.folder / "groups.html", page("groups", run.result, __package__, "bench.report", **content)
    )
    return path, tables


def break_down(folder: Path, result: Result, file: Path, plugins: Mapping[str, Any]) -> list[str]:
    """For a run that was given attributes: write its page, and say so. A fault here costs no scores."""
    if task_of(result).tracks_footage:
        return ["There are no results by group for uncut footage, so dataset.attributes was not used."]
    try:
        given, notes = read_attributes(file, people_of(result), source_of(plugins).dataset)
        found, left_out = usable(given)
        notes += left_out
        if not found:
            raise InputError(f"{file}: none of its columns is of use. {' '.join(notes).removesuffix('.')}")
        write_groups(Finished(folder, result), operating_point(result), found, notes)
    except InputError as error:
        return [f"There are no results by group. {error}. Mend that, and use `vfbench groups`."]
    return [f"Results by {', '.join(found)} are in groups.html.", *notes]
