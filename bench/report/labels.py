"""Short names that tell runs apart, and the marks that qualify their figures."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

import xxhash

from ..contracts.result import PluginVersion
from ..registry.axes import AXES
from .privacy import without_folders
from .runs import Run, grouped, keys_in

_KEYS_IN_A_LABEL = 3


def shown(value: object) -> str:
    """A setting's value as it is typed on the command line, without folders."""
    if isinstance(value, str):
        return without_folders(value, [value])
    if isinstance(value, list):
        return f"[{','.join(map(shown, value))}]"
    return without_folders(json.dumps(value, ensure_ascii=False))


def assignments(run: Run, keys: Iterable[str]) -> str:
    present = (key for key in keys if key in run.settings)
    return ", ".join(f"{key.removeprefix('method.')}={shown(run.settings[key])}" for key in present)


def varying(runs: Sequence[Run]) -> list[str]:
    """The settings that are not the same in all the runs."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    return [key for key in keys if any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)]


def versions(run: Run) -> dict[str, str]:
    """What, beside its settings, may explain a run's results, the likeliest first; empty where unknown."""
    provenance = run.result.provenance
    files = sorted(digest for plugin in provenance.plugins.values() for digest in plugin.files.values())
    commit = provenance.commit or ""
    return {
        "code": short(provenance.plugins.get("method", PluginVersion()).source),
        "files": short(files),
        "commit": f"{commit[:8]}-dirty" if commit.endswith("dirty") else commit[:8],
        "started": provenance.started[:19].replace("T", " "),
    }


def short(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(value).encode())[:6] if value else ""


def labels(runs: Sequence[Run]) -> list[str]:
    """One distinct name a run: the user's or its method's and, if others share that, what sets it apart."""

    def base(run: Run) -> str:
        return run.name or run.result.method

    details: dict[int, list[str]] = {}
    for siblings in grouped(runs, base).values():
        methods, differing = {run.result.method for run in siblings}, varying(siblings)
        # Runs that differ only in their probes are one method, and go by one name.
        presets = {run.family: run.preset for run in sorted(siblings, key=lambda run: -len(run.probe))}
        for preset in dict.fromkeys(presets.values()):
            members = [run for run in siblings if presets[run.family] == preset]
            # A preset stands for the settings that it chose, but not for those that were typed over it.
            named = preset is not None and len(members) < len(siblings)
            among = varying(members) if named else differing
            for run in members:
                keys = [key for key in differing if key in among or key in run.typed]
                keys = _telling(run, siblings, [key for key in keys if key not in run.probe])
                details[id(run)] = [
                    run.result.method if len(methods) > 1 else "",
                    str(preset) if named else "",
                    assignments(
                        run, [*keys, *(k for k in sorted(run.probe) if k in differing or not run.name)]
                    ),
                ]

    def name(run: Run) -> str:
        found = ", ".join(filter(None, details[id(run)]))
        return f"{base(run)} ({found})" if found else base(run)

    # A difference in code is always named. The other versions are named only until the names differ.
    for key in versions(runs[0]):
        kin = grouped(runs, (lambda run: f"{base(run)} {run.result.method}") if key == "code" else name)
        for twins in kin.values():
            if len(set(values := [versions(run)[key] for run in twins])) > 1:
                for run, value in zip(twins, values, strict=True):
                    details[id(run)].append(f"{key} {value or 'unknown'}")
    return numbered([name(run) for run in runs])


def _telling(run: Run, siblings: Sequence[Run], keys: list[str]) -> list[str]:
    """Of many settings, those that are not at their defaults: a run's command has no others."""
    command = run.result.provenance.command
    if not command:
        return keys
    chosen = keys_in(command)
    # A setting of `auto` brings along the plugin that it stands for, which the other runs used too.
    keys = [key for key in keys if key in chosen or all(key in other.settings for other in siblings)]
    # A plugin's name stands for its defaults.
    named = tuple(f"{node}." for node, axis in AXES.items() if node in keys or axis.choice in keys)
    names = {axis.choice for axis in AXES.values()}
    keys = [key for key in keys if key in chosen or key in names or not key.startswith(named)]
    if len(keys) <= _KEYS_IN_A_LABEL:
        return keys
    return [key for key in keys if key in chosen]


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that occurs more than once."""
    total, numbers = Counter(names), {name: count(1) for name in names}
    return [name if total[name] == 1 else f"{name} #{next(numbers[name])}" for name in names]
