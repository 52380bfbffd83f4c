"""Tell which runs and published figures on different boards are the same method."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..contracts.result import PluginVersion
from ..registry.axes import AXES
from .boards import RankedRun
from .labels import labels, shown, varying
from .paper import name_of
from .published import Published
from .runs import CUT, Run, grouped, keys_in

_OF_THE_BENCHMARK = ("dataset", "protocol", "distractors", "train", "train_seed", "experiment")
"""The parts of a config that one method is free to change from one benchmark to the next."""
_WAYS_OF_TRAINING = ("degrade", "labels")
"""These lie beside the training set's settings, but make another method."""
_Placed = tuple[str, RankedRun | Published]
"""With the name of its board."""


@dataclass(frozen=True)
class MethodRow:
    name: str
    members: Mapping[str, RankedRun | Published]
    """By the name of their board."""

    @property
    def differing(self) -> list[str]:
        """What differs between its runs. The user's name joins any runs, and data sets may be cut unalike."""
        runs = _runs(list(self.members.items()))
        cut = [f"dataset.{key}" for key in CUT if _is_cut_differently(runs, key)]
        if len({run.result.method for run in runs}) > 1:
            return ["method", *cut]
        keys = [key.removeprefix("method.") for key in varying(list(map(_without_benchmark, runs)))]
        keys += [key for key in ("code", "files") if len({_version(run)[key] for run in runs}) > 1]
        for node in (node for node in AXES if node not in ("method", *_OF_THE_BENCHMARK)):
            used = [run for run in runs if node in run.result.provenance.plugins]
            is_said = any(key in (node, AXES[node].choice) for key in keys)
            if not is_said and len({json.dumps(_version(run, node)) for run in used}) > 1:
                keys.append(f"the code or files of {node}")
        return keys + cut


def method_rows(by_board: Mapping[str, Sequence[RankedRun | Published]]) -> list[MethodRow]:
    """One row for each method. Runs that would share a cell each get a row of their own."""
    placed = [(board, member) for board, members in by_board.items() for member in members]
    joined, apart = list[dict[str, RankedRun | Published]](), list[MethodRow]()
    runs = []
    for kin in grouped(placed, lambda pair: _identity(pair[1])).values():
        keys = _cuts_to_pair_by(kin)
        for alike in grouped(kin, partial(_cuts, keys)).values():
            members = {}
            for board, rivals in grouped(alike, lambda pair: pair[0]).items():
                if len(rivals) == 1:
                    members[board] = rivals[0][1]
                else:
                    apart += [MethodRow(name_of(member), {board: member}) for _, member in rivals]
            if members:
                joined.append(members)
                runs += [_without_benchmark(run, keys) for run in _runs(list(members.items()))[:1]]
    firsts = [next(iter(members.values())) for members in joined]
    names = iter(labels(runs) if runs else ())
    rows = [
        MethodRow(next(names) if isinstance(first, RankedRun) else first.name, members)
        for first, members in zip(firsts, joined, strict=True)
    ]
    taken = Counter(row.name for row in (*rows, *apart))
    return rows + [
        replace(row, name=f"{row.name}, on {next(iter(row.members))}") if taken[row.name] > 1 else row
        for row in apart
    ]


def _identity(member: RankedRun | Published) -> str:
    """What the members of one row share."""
    if isinstance(member, Published):
        return json.dumps(["published", member.name, member.citation])
    if member.run.name:
        return json.dumps(["named", member.run.name, member.run.probe], sort_keys=True)
    run = _without_benchmark(member.run)
    return json.dumps([run.result.method, run.settings, _version(run)], sort_keys=True)


def _runs(placed: Sequence[_Placed]) -> list[Run]:
    return [member.run for _, member in placed if isinstance(member, RankedRun)]


def _cut(run: Run, key: str) -> str | None:
    """A setting in `CUT`, or `None` if the run's data set has no such setting."""
    if f"dataset.{key}" not in run.settings:
        return None
    value = run.settings[f"dataset.{key}"]
    if (key, value) == ("frame_policy", "auto"):
        return run.result.conditions.data.get(key, "all")
    return shown(value)


def _cuts(keys: Sequence[str], placed: _Placed) -> tuple[str | None, ...]:
    return tuple(_cut(run, key) for run in _runs([placed]) for key in keys)


def _varies_on_one_data_set(runs: Sequence[Run], key: str) -> bool:
    """Between runs that all leave it to their protocol, a frame policy is the benchmark's own."""
    return any(
        len({_cut(run, key) for run in same}) > 1 and f"dataset.{key}" in varying(same)
        for same in grouped(runs, lambda run: run.result.dataset).values()
    )


def _cuts_to_pair_by(kin: Sequence[_Placed]) -> list[str]:
    """Those that make two methods of one. The user's name joins runs unless they compete for a cell."""
    runs = _runs(kin)
    if runs and runs[0].name and len(dict(kin)) == len(kin):
        return []
    return [key for key in CUT if _varies_on_one_data_set(runs, key)]


def _is_cut_differently(runs: Sequence[Run], key: str) -> bool:
    """Each data set has its own usual crop, so between data sets only a choice of the user's counts."""
    values = {_cut(run, key) for run in runs}
    if key == "frame_policy":
        return len({value or "all" for value in values}) > 1
    commands = [run.result.provenance.command for run in runs]
    if not all(commands):  # Nothing says what was chosen.
        return len(values - {None}) > 1
    return len(values) > 1 and f"dataset.{key}" in keys_in(" ".join(commands))


def _without_benchmark(run: Run, cuts: Collection[str] = ()) -> Run:
    """`cuts` are the data set's settings to keep."""
    provenance = run.result.provenance
    config = {node: value for node, value in provenance.config.items() if node not in _OF_THE_BENCHMARK}
    train = provenance.config.get("train") or {}
    config["train"] = {key: train[key] for key in _WAYS_OF_TRAINING if key in train}
    config["dataset"] = {k: v for k, v in (provenance.config.get("dataset") or {}).items() if k in cuts}
    result = replace(run.result, name=run.name, provenance=replace(provenance, config=config, seed=0))
    return replace(run, result=result, repeats=())


def _version(run: Run, node: str = "method") -> dict[str, str]:
    """Of one plugin alone, since a data set has files too."""
    version = run.result.provenance.plugins.get(node, PluginVersion())
    return {"code": version.source, "files": " ".join(sorted(version.files.values()))}
