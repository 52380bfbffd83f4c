"""From a command's words to finished runs, and to the keys that open their data again."""

import os
from collections.abc import Sequence
from contextlib import suppress

from ..analysis.saved import Finished, finished
from ..contracts.settings import settings_in, shown
from ..errors import InputError
from ..registry.axes import AXES
from ..registry.discovery import Catalog
from ..result_files.records import RunRecord
from .arguments import Parser, runs_and_keys
from .overrides import key_of, typed
from .results import load_tasks_of

_OF_THE_MACHINE = ("download", "device", "runtime", "batch_size")
"""Settings that another machine may need, and that change neither the data nor the network."""


def finished_runs(
    parser: Parser, words: Sequence[str], least: int, most: int
) -> tuple[list[Finished], list[str]]:
    """The runs among the words, and the words that are KEY=VALUE."""
    folders, keys = runs_and_keys(words)
    if not least <= len(folders) <= most or len(set(folders)) < len(folders):
        wanted = str(least) if least == most else f"{least} to {most}"
        parser.error(f"give {wanted} run{'s' if most > 1 else ''}, each once")
    load_tasks_of(folders)
    return list(map(finished, folders)), keys


def only_keys(keys: Sequence[str], *nodes: str) -> None:
    for key in keys:
        if key_of(key).partition(".")[0] not in nodes or key_of(key) == "dataset.attributes":
            raise InputError(f"{key}: it has no effect here. This command takes {', '.join(nodes)}")


def only_moved(run: Finished, keys: Sequence[str], catalog: Catalog) -> None:
    """Refuse a key that would open other data than the run had. A path may differ, since files move."""
    for key in keys:
        node, _, name = key_of(key).partition(".")
        if node not in AXES or name in _OF_THE_MACHINE:
            continue
        recorded, value = run.result.provenance.config.get(node) or {}, key.partition("=")[2].strip("'\"")
        before = recorded.get(name or "name")
        plugin = catalog.plugins[AXES[node].group].get(recorded.get("name", ""))
        setting = settings_in(plugin.cls).get(name) if plugin else None
        is_free_text = name not in ("", "frame_policy") and not (setting and setting.is_bounded)
        is_path = (setting and setting.is_path) or (
            is_free_text and os.path.exists(os.path.expanduser(value))
        )
        # A list that the run did without would change its data. Weights are known by their digests.
        is_new = before is None and AXES[node].group == "dataset" and name not in ("root", "manifest")
        if value != shown(before) and (is_new or not is_path):
            raise InputError(
                f"{key}: the run's scores were made without it. This command takes only keys that say where "
                "files have moved, such as dataset.root=PATH."
            )


def beside(run: Finished, keys: Sequence[str]) -> list[str]:
    """The keys, with the run's own results folder and cache unless they name others."""
    own: dict[str, object] = {}
    if run.folder.parent.name == "runs":
        own["results_dir"] = str(run.folder.parents[1])
    with suppress(InputError):
        record = RunRecord.load(run.folder)
        # A run that was copied from another machine names a folder that is not here.
        if record and isinstance(record.cache_dir, str) and os.path.isdir(record.cache_dir):
            own["cache_dir"] = record.cache_dir
        if record and record.cache_gb:  # Under the default cap, a larger cache would lose entries.
            own["cache_gb"] = record.cache_gb
    given = set(map(key_of, keys))
    return [*(f"{key}={typed(value, True)}" for key, value in own.items() if key not in given), *keys]
