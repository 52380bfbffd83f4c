"""A page of a run's worst errors, and a table of all of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, some_of
from ..plots.pages import Card, Section, Side, errors_page
from ..report.evidence import digests
from ..report.runs import Run, grouped
from ..report.tables import Record, Table, to_csv
from ..report.wording import counted
from ..result_files import load_result
from ..result_files.records import comparison_stem, write_text
from ..tasks.lookup import common_main_metric, task_of
from .decisions import (
    FALSE_ACCEPT,
    FALSE_REJECT,
    KINDS,
    MISIDENTIFIED,
    NO_SCORE,
    Mistake,
    OperatingPoint,
    mistakes,
    operating_point,
)
from .run_data import RunData
from .saved import Finished, difference_in_trials, finished, require_same_trials

_SECTIONS = {
    FALSE_ACCEPT: ("False accepts", " in which two people were taken for one"),
    FALSE_REJECT: ("False rejects", " in which the right person scored under the threshold"),
    MISIDENTIFIED: ("Misidentified probes", " in which the wrong person ranked first"),
    NO_SCORE: ("No face or no score", " with no score"),
}
Trial = tuple[int, str, str, int]


@dataclass(frozen=True)
class Errors:
    run: Finished
    point: OperatingPoint
    found: dict[Trial, Mistake]
    is_at_users_threshold: bool = False

    @classmethod
    def of(cls, run: Finished, far: float | None, threshold: float | None = None) -> "Errors":
        point, pairs = (
            operating_point(run.result, far, threshold),
            task_of(run.result).compares_pairs,
        )
        every = mistakes(run.result, point)
        seen = defaultdict[tuple[int, str, str], Iterator[int]](count)  # A list may hold a pair twice.
        trials = ((m.fold, m.probe, m.reference if pairs else "") for m in every)
        found = {(*t, next(seen[t])): m for t, m in zip(trials, every, strict=True)}
        return cls(run, point, found, threshold is not None)


def at_one_operating_point(runs: Sequence[Finished]) -> list[Finished]:
    """The runs with one main metric, since that is what sets a run's thresholds."""
    if not (common := common_main_metric([run.result for run in runs])):
        raise InputError("These runs have no main metric in common to set their thresholds. Use --far RATE")
    return [Finished(run.folder, replace(run.result, main_metric=common)) for run in runs]


class Agreement(NamedTuple):
    """How many runs are on the same trials, and how many of them get each of the listed trials wrong."""

    runs: int
    wrong: Counter[Trial]
    left_out: int
    """The runs that cannot be judged at the same operating point."""

    @classmethod
    def of(cls, given: Sequence[Errors], far: float | None) -> "Agreement":
        """As in the report, a run and its repeats count once."""
        listed = {trial for errors in given for trial in errors.found}
        seen, wrong, left_out = set[tuple[str, str]](), Counter[Trial](), 0
        known = {errors.run.folder: errors for errors in given}
        runs = [errors.run for errors in given]
        for run in chain(runs, _neighbours(runs)):
            if (identity := (Run(*run).config_key, digests(run.result)[1])) in seen:
                continue
            seen.add(identity)
            if errors := known.get(run.folder) or _judged_like(given[0], run, far):
                wrong.update(listed & errors.found.keys())
            else:
                left_out += 1
        return cls(len(seen) - left_out, wrong, left_out)

    def verdict(self, trial: Trial) -> str:
        return f"Wrong in {self.wrong[trial]} of {self.runs} runs." if self.runs > 1 else ""

    def notes(self) -> Iterator[str]:
        """They name no other run, since that may be removed later."""
        if self.runs > 1:
            shared = sum(count == self.runs for count in self.wrong.values())
            yield (
                f"When this page was written, {self.runs} runs on these trials were judged in this way, "
                f"and they had {counted(shared, 'error')} in common."
            )
        if self.left_out:
            yield (
                f"The counts leave out {counted(self.left_out, 'other run')} on these trials that cannot "
                "be judged in this way."
            )


def _neighbours(given: Sequence[Finished]) -> Iterator[Finished]:
    """The other runs of the results folder on the same trials, unless their probes were degraded."""
    first = given[0]
    for folder in sorted(set(first.folder.parent.glob("[!.]*")) - {run.folder for run in given}):
        with suppress(InputError):
            other = load_result(folder, scores=False)
            if not other.conditions.degraded and not difference_in_trials(first.result, other):
                require_same_trials([first, run := finished(folder)])
                yield run


def _judged_like(model: Errors, run: Finished, far: float | None) -> Errors | None:
    """`None` if the run does not resolve that rate, or the user's threshold is on another run's scale."""
    main = model.run.result.main_metric
    if model.is_at_users_threshold or (far is None and main not in run.result.metrics):
        return None
    if far is None:
        run = Finished(run.folder, replace(run.result, main_metric=main))
    try:
        return Errors.of(run, far)
    except InputError:
        return None


def write_errors(
    errors: Errors,
    other: Errors | None,
    far: float | None,
    data: RunData | None,
    top: int,
    notes: Sequence[str],
) -> tuple[Path, list[Section]]:
    run, agreement = errors.run, Agreement.of([errors, other] if other else [errors], far)

    def section(title: str, lead: str, source: Errors, trials: Sequence[Trial]) -> Section:
        ordered = sorted(trials, key=lambda trial: -_badness(source.found[trial]))
        repeats = list(grouped(ordered, lambda trial: trial[1:3]).values())
        cards = [
            _card(source.found[same[0]], len(same), agreement.verdict(same[0]), data, source is errors)
            for same in repeats[:top]
        ]
        shown = f" The worst {top} are shown." if len(repeats) > top else ""
        return Section(title, f"{counted(len(trials), 'trial')}{lead}.{shown}", len(trials), cards)

    def record(source: Errors, trial: Trial) -> Record:
        fields = source.found[trial]._asdict().items()
        known: Record = {k: v if isinstance(v, str) or math.isfinite(v) else None for k, v in fields}
        return known | {"runs_wrong": agreement.wrong[trial], "runs": agreement.runs}

    if other is None:
        title, stem = f"Errors of {run.label}", "errors"
        kinds = grouped(errors.found, lambda trial: errors.found[trial].kind)
        sections = [section(*_SECTIONS[kind], errors, kinds[kind]) for kind in KINDS if kind in kinds]
        records = [record(errors, trial) for trial in errors.found]
    else:
        labels = [run.label, f"{run.label} (second)" if run.label == other.run.label else other.run.label]
        title, stem = "Errors of {} and {}".format(*labels), comparison_stem(other.run.folder)
        sections, records = [], []
        for source, rival, (ours, theirs) in ((errors, other, labels), (other, errors, labels[::-1])):
            only = [trial for trial in source.found if trial not in rival.found]
            sections.append(section(f"Only {ours} is wrong", f", which {theirs} gets right", source, only))
            records += [{"wrong": ours} | record(source, trial) for trial in only]
        both = [trial for trial in errors.found if trial in other.found]
        sections.append(section("Both are wrong", f", with the scores of {run.label}", errors, both))
        records += [{"wrong": "both"} | record(errors, trial) for trial in both]
    write_text(run.folder / f"{stem}.csv", to_csv(Table(stem, title, [], records)))
    notes = [errors.point.meaning, *notes]
    notes += agreement.notes() if records else ["There are no errors."]
    text = errors_page(run.result, sections, title=title, notes=notes, csv=f"{stem}.csv")
    write_text(path := run.folder / "faces" / f"{stem}.html", text)
    return path, sections


def _badness(mistake: Mistake) -> float:
    """How far its score lies on the wrong side."""
    if mistake.kind == NO_SCORE:
        return -math.inf
    return abs(mistake.score - (mistake.mate_score if mistake.kind == MISIDENTIFIED else mistake.threshold))


def _card(m: Mistake, times: int, verdict: str, data: RunData | None, as_probed: bool) -> Card:
    def side(role: str, name: str, person: str, probe: bool = False) -> Side:
        shown, pictures = name, []
        if data is not None:
            samples = [sample.id for sample in data.samples_of(m.fold, name, probe)]
            shown = name if len(samples) == 1 else some_of(samples, 2)
            pictures = data.pictures(m.fold, name, probe, degrade=probe and as_probed)
        return Side(role, shown if person in shown else f"{person}: {shown}", pictures)

    sides = [side("Probe", m.probe, m.probe_person, probe=True)]
    if m.kind == MISIDENTIFIED:
        sides.append(side(f"Chosen: {m.score:.4g}", m.reference, m.reference_person))
        sides.append(side(f"Right person: {m.mate_score:.4g}", m.mate, m.probe_person))
        words = [f"The right person is at rank {m.rank:.0f}"]
    else:
        person = m.probe_person if m.mate else m.reference_person
        role = "Same person" if person == m.probe_person else "Another person"
        sides.append(side(role, m.mate or m.reference, person))
        words = ["No score" if m.kind == NO_SCORE else f"Score {m.score:.4g}"]
    if math.isfinite(m.threshold):
        words.append(f"threshold {m.threshold:.4g}")
    again = f" and {counted(times - 1, 'repeat')}" if times > 1 else ""
    return Card(sides, f"{', '.join(words)} (fold\N{NO-BREAK SPACE}{m.fold}{again}).", verdict)
