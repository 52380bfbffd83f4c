"""From a command's words to finished runs, and to the keys that open their data again."""

import os
from collections.abc import Sequence
from contextlib import suppress

from ..analysis.saved import Finished, finished
from ..errors import InputError
from ..result_files.records import RunRecord
from .arguments import Parser, runs_and_keys
from .overrides import key_of, typed
from .results import load_tasks_of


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
