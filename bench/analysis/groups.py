"""Each group's error rates, at a threshold that all groups share."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.indexed import Indexed
from ..contracts.result import Result
from ..contracts.scores import FoldScores, release
from ..errors import InputError, some_of
from ..metrics.estimates import Leeway
from ..metrics.identification import top_scores
from ..metrics.statistics import LEAST_PEOPLE, interval
from ..plots.pages import page
from ..report.runs import grouped
from ..report.tables import Record, Table, to_csv
from ..report.wording import counted
from ..result_files.records import write_text
from ..tasks.base import Task
from ..tasks.lookup import task_of
from .attributes import Attributes, read_attributes
from .decisions import OperatingPoint, operating_point
from .group_differences import Comparison, GroupRate, comparisons, corrected, findings
from .group_tally import Block, Tally, groups_of, percent
from .run_data import source_of
from .saved import Finished

_BLOCK = 2**21
_MOST_VALUES = 50
_MEASURES = {
    "FAR": "FAR is the share of impostor pairs that are accepted.",
    "FRR": "FRR is the share of genuine pairs that are rejected.",
    "FPIR": "FPIR is the share of strangers' probes that are taken for an enrolled person.",
    "FNIR": "FNIR is the share of enrolled people's probes that are missed.",
    Task.miss_title: "A probe is missed at rank 1 if the right person does not have the highest score.",
}


@dataclass(frozen=True)
class GroupTable(Table):
    """The results by one attribute."""

    comparisons: Sequence[Comparison] = ()

    @property
    def findings(self) -> list[str]:
        return findings(self.comparisons)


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


def usable(attributes: Attributes) -> tuple[Attributes, list[str]]:
    """The attributes that results can be broken down by, and a note that names the others."""
    counts = {name: len(groups_of(values)[0]) for name, values in attributes.items()}
    kept = {name: attributes[name] for name, count in counts.items() if 1 < count <= _MOST_VALUES}
    others = [f"{name} ({counted(count, 'value')})" for name, count in counts.items() if name not in kept]
    if not others:
        return kept, []
    return kept, [
        f"An attribute needs 2 to {_MOST_VALUES} different values among the tested samples, "
        f"so these are left out: {', '.join(others)}."
    ]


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


def group_tables(result: Result, point: OperatingPoint, attributes: Attributes) -> list[GroupTable]:
    """The comparisons of all the attributes are corrected as one family, since they are read together."""
    task, owners = task_of(result), people_of(result)
    # A trained threshold is part of the tested system. Only one that these trials set is uncertain.
    leeway = None if point.rate is None else task.leeway(result.scores, point.rate)
    pairs, samples = task.compares_pairs, {name: i for i, name in enumerate(owners)}
    numbers = {person: i for i, person in enumerate(leeway.people if leeway else sorted({*owners.values()}))}
    people = np.array([numbers[person] for person in owners.values()])
    tallies = {
        column: Tally(
            {name: values[name] for name in owners if name in values}, list(owners), len(numbers), pairs
        )
        for column, values in attributes.items()
    }
    every_cut = leeway.cuts if leeway else np.zeros((len(result.scores), 3))
    for fold, threshold, cuts in zip(result.scores, point.thresholds, every_cut, strict=True):
        for block in _blocks(task, fold, threshold, cuts, samples, people):
            for tally in tallies.values():
                tally.add(block)
    tables, family = [], list[Comparison]()
    for column, tally in tallies.items():
        table, rates = _table(column, tally, task, leeway)
        tables.append(table)
        family += comparisons(column, rates)
    compared = grouped(corrected(family), lambda one: one.attribute)
    return [replace(table, comparisons=compared.get(table.name, [])) for table in tables]


def _table(
    column: str, tally: Tally, task: Task, leeway: Leeway | None
) -> tuple[GroupTable, list[GroupRate]]:
    """With the rates that are to be compared: `unknown` and the rows of mixed pairs are no groups."""
    rows, records, rates, lopsided, too_small = [], list[Record](), [], False, list[str]()
    headings = task.false_accept_title or "", task.miss_title
    leftovers = {
        tally.names[tally.unknown]: "trials of a sample that has no value",
        tally.mixed: "pairs whose two sides have different values",
    }
    for group, name in sorted(enumerate(tally.names), key=lambda item: item[0] == tally.unknown):
        row = {"Group": name}
        for genuine, heading in enumerate(headings):
            if not tally.totals[2 * group + genuine]:
                continue
            wrong, total, estimate = tally.rate(2 * group + genuine, leeway)
            bounds = interval(estimate)
            if bounds:
                lopsided |= min(estimate.size, 4 * estimate.degrees_of_freedom) < estimate.people / 50
            else:
                people = counted(estimate.people, "person", "people")
                too_small.append(f"the {heading} of “{name}” rests on {people}")
            if group < tally.unknown:
                rates.append(GroupRate(name, heading, estimate))
            row[f"{heading} (%)"] = percent(estimate.value)
            row[f"{heading}, 95% interval"] = " to ".join(map(percent, bounds or ()))
            row[f"{heading}, errors"] = f"{wrong:,} of {total:,}"
            low, high = bounds or (None, None)
            records.append(
                {
                    "attribute": column,
                    "group": name,
                    "measure": heading,
                    "rate": estimate.value,
                    "interval_low": low,
                    "interval_high": high,
                    "errors": wrong,
                    "trials": total,
                    "people": estimate.people,
                }
            )
        if len(row) > 1:
            rows.append(row)
    order = [f"{heading}{part}" for part in (" (%)", ", 95% interval", ", errors") for heading in headings]
    rows = [{key: row.get(key, "") for key in ("Group", *order)} for row in rows]
    notes, shown = [], {row["Group"] for row in rows}
    if tally.ranges and task.compares_pairs:
        notes.append("A pair belongs to the group of its lower value.")
    notes += [f"The row “{name}” has the {meaning}." for name, meaning in leftovers.items() if name in shown]
    if shown & set(tally.names[tally.unknown + 1 :]):
        notes.append("Pairs whose sides differ are no group of people, so they are compared with none.")
    if too_small:
        notes.append(
            f"An interval or a comparison needs at least {LEAST_PEOPLE} people, but {some_of(too_small, 3)}."
        )
    if lopsided:
        notes.append("An interval is wide where a few people have most of the trials or errors.")
    return GroupTable(column, f"By {column}", rows, records, ["Group"], notes), rates


def how_to_read(found: Sequence[GroupTable], point: OperatingPoint) -> list[str]:
    notes = [point.meaning]
    if np.isfinite(point.thresholds[0]):
        notes.append("All groups share it.")
    if tests := sum(len(one.comparisons) for one in found):
        notes.append("The intervals and tests resample people, since one person's trials are alike.")
        if point.rate:
            notes.append("They allow for the uncertainty of the threshold.")
        if tests > 1:
            notes.append(f"Each p-value is corrected for all {tests:,} comparisons that were made.")
        notes.append("Where no difference is shown, the groups may still differ.")
    return notes


def write_groups(
    run: Finished, point: OperatingPoint, attributes: Attributes, notes: Sequence[str] = ()
) -> tuple[Path, list[GroupTable]]:
    found = group_tables(run.result, point, attributes)
    files = {
        "groups": [record for one in found for record in one.records],
        "group-differences": [pair.record for one in found for pair in one.comparisons],
    }
    for stem, records in files.items():
        write_text(run.folder / f"{stem}.csv", to_csv(Table(stem, "", [], records)))
    measures = {record["measure"] for record in files["groups"]}
    content = {
        "label": run.label,
        "tables": found,
        "notes": [meaning for measure, meaning in _MEASURES.items() if measure in measures],
        "method_notes": how_to_read(found, point),
        "input_notes": notes,
    }
    write_text(
        path := run.folder / "groups.html", page("groups", run.result, __package__, "bench.report", **content)
    )
    return path, found


def break_down(folder: Path, result: Result, file: Path, plugins: Mapping[str, Any]) -> list[str]:
    """For a run that was given attributes: write its page, and say so. A fault here costs no scores."""
    if task_of(result).tracks_footage:
        return ["There are no results by group for uncut footage, so dataset.attributes was not used."]
    try:
        given, notes = read_attributes(file, people_of(result), source_of(plugins).dataset)
        found, left_out = usable(given)
        notes += left_out
        if not found:
            reasons = " ".join(notes).removesuffix(".")
            raise InputError(f"{file}: none of its columns divides the samples into groups. {reasons}")
        write_groups(Finished(folder, result), operating_point(result), found, notes)
    except InputError as error:
        command = shlex.join(["vfbench", "groups", str(folder)])
        return [f"There are no results by group. {error}. Correct the file, and then run: {command}"]
    return [f"Results by {', '.join(found)} are in groups.html.", *notes]
