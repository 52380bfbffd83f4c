"""A page of a run's worst errors, and a table of all of them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..plots.pages import Card, Section, Side, page
from ..report.runs import grouped
from ..report.tables import Record, Table, to_csv
from ..report.wording import counted
from ..result_files import load_result
from ..result_files.records import write_text
from ..tasks.lookup import task_of
from .decisions import (
    FALSE_ACCEPT,
    KINDS,
    MISIDENTIFIED,
    NO_SCORE,
    Mistake,
    OperatingPoint,
    mistakes,
    operating_point,
)
from .run_data import RunData
from .saved import Finished, difference_in_trials, finished

_TITLES = dict(
    zip(KINDS, ("False accepts", "False rejects", "Misidentified probes", "No face or no score"), strict=True)
)
Trial = tuple[int, str, str, int]


@dataclass(frozen=True)
class Errors:
    run: Finished
    point: OperatingPoint
    found: dict[Trial, Mistake]

    @classmethod
    def of(cls, run: Finished, far: float | None, threshold: float | None = None) -> "Errors":
        point, pairs = (
            operating_point(run.result, far, threshold),
            task_of(run.result).compares_pairs,
        )
        every = mistakes(run.result, point)
        seen = defaultdict[tuple[int, str, str], Iterator[int]](count)  # A list may hold a pair twice.
        trials = ((m.fold, m.probe, m.reference if pairs else "") for m in every)
        return cls(run, point, {(*t, next(seen[t])): m for t, m in zip(trials, every, strict=True)})


def common_errors(errors: Errors, far: float | None) -> tuple[set[Trial], list[str]]:
    """The trials that all the runs beside this one get wrong too, and those runs' methods."""
    ours = errors.run.result
    trials, methods = (
        {trial for trial, m in errors.found.items() if m.kind != NO_SCORE},
        {ours.name or ours.method},
    )
    for folder in sorted(set(errors.run.folder.parent.glob("[!.]*")) - {errors.run.folder}):
        with suppress(InputError):
            other = load_result(folder, scores=False)
            if (
                other.status == "finished"
                and not other.conditions.degraded
                and not difference_in_trials(ours, other)
            ):
                trials &= Errors.of(finished(folder), far).found.keys()
                methods.add(other.name or other.method)
    return trials if len(methods) > 1 else set(), sorted(methods)


def write_errors(
    errors: Errors,
    other: Errors | None,
    far: float | None,
    data: RunData | None,
    top: int,
    notes: Sequence[str],
) -> tuple[Path, list[Section]]:
    run, (suspects, methods), above = errors.run, common_errors(errors, far), set[Trial]()

    def section(title: str, lead: str, source: Errors, trials: Sequence[Trial]) -> Section:
        ordered = sorted(trials, key=lambda trial: -_badness(source.found[trial]))
        repeats = [
            same for same in grouped(ordered, lambda trial: trial[1:3]).values() if same[0] not in above
        ]
        above.update(trial for same in repeats[:top] for trial in same)
        cards = [
            _card(source.found[same[0]], len(same), same[0] in suspects, data, source is errors)
            for same in repeats[:top]
        ]
        shown = f" The worst {top} are shown." if len(repeats) > top else ""
        return Section(title, f"{counted(len(trials), 'trial')}{lead}.{shown}", len(trials), cards)

    if other is None:
        title, stem = f"Errors of {run.label}", "errors"
        kinds = grouped(errors.found, lambda trial: errors.found[trial].kind)
        sections = [section(_TITLES[kind], "", errors, kinds[kind]) for kind in KINDS if kind in kinds]
        records = [_record(m, trial in suspects) for trial, m in errors.found.items()]
    else:
        labels = [run.label, f"{run.label} (second)" if run.label == other.run.label else other.run.label]
        title, stem = "Errors of {} and {}".format(*labels), f"errors-against-{other.run.folder.name[-6:]}"
        sections, records = [], []
        for source, rival, (ours, theirs) in ((errors, other, labels), (other, errors, labels[::-1])):
            only = [trial for trial in source.found if trial not in rival.found]
            sections.append(section(f"Only {ours} is wrong", f", which {theirs} gets right", source, only))
            records += [{"wrong": ours} | _record(source.found[trial], False) for trial in only]
        both = [trial for trial in errors.found if trial in other.found]
        sections.append(section("Both are wrong", f", with the scores of {run.label}", errors, both))
        records += [{"wrong": "both"} | _record(errors.found[trial], trial in suspects) for trial in both]
    if suspects:
        lead = (
            f" that every method run on them gets wrong: {', '.join(methods)}. They "
            "may only be hard. If a label "
            "is wrong, list the sample in a file and give it as dataset.exclude. "
            "Those above are not shown again"
        )
        sections.append(section("Possible label errors", lead, errors, sorted(suspects)))
    write_text(run.folder / f"{stem}.csv", to_csv(Table(stem, title, [], records)))
    notes = [errors.point.meaning, *notes]
    if not records:
        notes.append("There are no errors.")
    width = 270 if task_of(run.result).compares_pairs else 350
    content = {
        "title": title,
        "notes": notes,
        "sections": sections,
        "csv": f"{stem}.csv",
        "card_width": width,
    }
    write_text(path := run.folder / "faces" / f"{stem}.html", page("errors", run.result, **content))
    return path, sections


def _badness(mistake: Mistake) -> float:
    """How far its score lies on the wrong side."""
    if mistake.kind == NO_SCORE:
        return -math.inf
    return abs(mistake.score - (mistake.mate_score if mistake.kind == MISIDENTIFIED else mistake.threshold))


def _record(mistake: Mistake, suspect: bool) -> Record:
    fields = {k: v if isinstance(v, str) or math.isfinite(v) else None for k, v in mistake._asdict().items()}
    return fields | {"possible_label_error": int(suspect)}


def _card(m: Mistake, times: int, suspect: bool, data: RunData | None, as_probed: bool) -> Card:
    def side(role: str, name: str, probe: bool = False) -> Side:
        if data is None:
            return Side(role, name, [])
        samples = [sample.id for sample in data.samples_of(m.fold, name, probe)]
        shown = name if len(samples) == 1 else ", ".join(samples[:3]) + (" …" if len(samples) > 3 else "")
        return Side(role, shown, data.pictures(m.fold, name, probe, degrade=probe and as_probed))

    sides, words = [side("Probe", m.probe, probe=True)], []
    if m.kind == MISIDENTIFIED:
        sides += [side(f"First: {m.score:.4g}", m.reference), side(f"Own: {m.mate_score:.4g}", m.mate)]
        words.append(f"own person at rank {m.rank:.0f}")
    else:
        sides.append(side("Impostor" if m.kind == FALSE_ACCEPT else "Reference", m.mate or m.reference))
        words.append("no score" if m.kind == NO_SCORE else f"score {m.score:.4g}")
    if math.isfinite(m.threshold):
        words.append(f"threshold {m.threshold:.4g}")
    words.append(f"fold\N{NO-BREAK SPACE}{m.fold}" + (f" and {times - 1} more" if times > 1 else ""))
    return Card(sides, ", ".join(words).capitalize(), suspect)
