"""The training seeds behind a run, and all else that made it. A saved model or a fusion has others' seeds."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..errors import InputError
from ..result_files import load_result
from .runs import Run

KEY = "train_seed"


class Lineage(NamedTuple):
    rest: str
    """Seeds of other settings, code, weights or pictures are another method's, and differ in this."""
    seeds: tuple[int, ...]
    """One, or in a fusion one for each of its runs."""


def lineage(run: Run, descendants: tuple[Path, ...] = ()) -> Lineage:
    """If a run that it was made of is gone, its seed is not known, and its folder's name counts instead."""
    result, settings = run.result, dict(run.settings)
    seeds, sources = [int(settings.pop(KEY, result.provenance.seed))], list[Lineage]()
    key = "method.runs" if result.conditions.scores_from == "fused" else "fitted"
    if key in settings and run.folder not in descendants:
        with suppress(InputError):
            names = settings[key] if isinstance(settings[key], list) else [settings[key]]
            sources = sorted(lineage(_source(run, str(name)), (*descendants, run.folder)) for name in names)
            seeds = [seed for source in sources for seed in source.seeds]
            del settings[key]
    plugins = {
        node: [plugin.source, *sorted(plugin.files.values())]
        for node, plugin in result.provenance.plugins.items()
    }
    # Nothing else says whose scores these are.
    name = result.name if result.conditions.scores_from == "imported" else None
    made_of = [result.method, name, result.dataset, result.protocol, settings, [one.rest for one in sources]]
    data = [result.provenance.data_fingerprint, asdict(result.conditions)]
    return Lineage(json.dumps([made_of, plugins, data], sort_keys=True), tuple(seeds))


def _source(run: Run, recorded: str) -> Run:
    """Beside the run, since a results folder may have moved, or else where it was."""
    beside = run.folder.parent / PureWindowsPath(recorded).name  # Such a path takes either kind of slash.
    folder = beside if beside.is_dir() else Path(recorded)
    return Run(folder, load_result(folder, scores=False))
