"""Rank the runs on one set of trials by one rate, even where their own main metrics differ."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..result_files import load_result
from ..tasks.lookup import common_main_metric, task_of
from . import wording as w
from .boards import place_of
from .evidence import Evidence, evidence_of
from .runs import Run, grouped, read_runs
from .same_data import same_data


def read_by_common_rates(
    folders: Sequence[Path], rates: Sequence[float] = ()
) -> tuple[list[Run], dict[Path, Evidence], dict[Path, str]]:
    """As `read_runs`, but each run's main metric is the rate that ranks its board."""
    runs, evidence, damaged = read_runs(folders, rates)
    by_folder = {run.folder: run for run in runs}
    for alike in grouped((run for run in runs if run.folder in evidence), place_of).values():
        for rivals in same_data(alike):
            common = common_main_metric([run.result for run in rivals])
            for run in rivals:
                if common is None or common == run.result.main_metric:
                    continue
                try:
                    anew = evidence_of(replace(load_result(run.folder), main_metric=common), rates)
                except InputError as error:
                    damaged[run.folder] = run.public(str(error))
                    del by_folder[run.folder], evidence[run.folder]
                    continue
                by_folder[run.folder] = replace(run, result=replace(run.result, main_metric=common))
                evidence[run.folder] = replace(anew, caveats=[*anew.caveats, _caveat(run, common, rivals)])
    return list(by_folder.values()), evidence, damaged


def _caveat(run: Run, common: str, rivals: Sequence[Run]) -> str:
    task, own = task_of(run.result), str(run.result.main_metric)
    is_measured = all(own in rival.result.metrics for rival in rivals)
    reason = "is not that of every run" if is_measured else "could not be measured for every run"
    own_title, common_title = (w.in_a_sentence(task.metric(name)) for name in (own, common))
    return f"Its own main metric, {own_title}, {reason} here, so {common_title} ranks them all."
