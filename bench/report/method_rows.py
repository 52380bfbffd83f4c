"""Tell which runs and published figures on different boards are the same method."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..contracts.result import PluginVersion
from .boards import RankedRun
from .labels import labels, varying
from .paper import name_of
from .published import Published
from .runs import Run, grouped

_OF_THE_BENCHMARK = ("dataset", "protocol", "distractors", "train", "train_seed", "experiment")
"""The parts of a config that one method is free to change from one benchmark to the next."""
_WAYS_OF_TRAINING = ("degrade", "labels")
"""These lie beside the training set's settings, but make another method."""


@dataclass(frozen=True)
class MethodRow:
    name: str
    members: Mapping[str, RankedRun | Published]
    """By the name of their board."""

    @property
    def differing(self) -> list[str]:
        """What differs between its runs. Only a name that the user gave can join such runs."""
        runs = [_without_benchmark(one.run) for one in self.members.values() if isinstance(one, RankedRun)]
        if len({run.result.method for run in runs}) > 1:
            return ["method"]
        keys = [key.removeprefix("method.") for key in varying(runs)]
        return keys + [key for key in ("code", "files") if len({_version(run)[key] for run in runs}) > 1]


def method_rows(by_board: Mapping[str, Sequence[RankedRun | Published]]) -> list[MethodRow]:
    """One row for each method. Runs that would share a cell each get a row of their own."""
    placed = [(board, member) for board, members in by_board.items() for member in members]
    joined, apart = list[dict[str, RankedRun | Published]](), list[MethodRow]()
    for alike in grouped(placed, lambda pair: _identity(pair[1])).values():
        members = {}
        for board, rivals in grouped(alike, lambda pair: pair[0]).items():
            if len(rivals) == 1:
                members[board] = rivals[0][1]
            else:
                apart += [MethodRow(name_of(member), {board: member}) for _, member in rivals]
        if members:
            joined.append(members)
    firsts = [next(iter(members.values())) for members in joined]
    runs = [_without_benchmark(first.run) for first in firsts if isinstance(first, RankedRun)]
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


def _without_benchmark(run: Run) -> Run:
    provenance = run.result.provenance
    config = {node: value for node, value in provenance.config.items() if node not in _OF_THE_BENCHMARK}
    train = provenance.config.get("train") or {}
    config["train"] = {key: train[key] for key in _WAYS_OF_TRAINING if key in train}
    result = replace(run.result, name=run.name, provenance=replace(provenance, config=config, seed=0))
    return replace(run, result=result, repeats=())


def _version(run: Run) -> dict[str, str]:
    """Of the method alone, since a data set has files too."""
    version = run.result.provenance.plugins.get("method", PluginVersion())
    return {"code": version.source, "files": " ".join(sorted(version.files.values()))}
