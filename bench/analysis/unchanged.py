"""Whether a plugin is still what it was in a finished run, so that its work may be set beside the scores."""

import os
from pathlib import Path

from ..cache.files import file_digest
from ..cache.sources import is_outside
from ..contracts.registration import name_of
from ..contracts.result import PluginVersion, Result
from ..errors import Unavailable
from ..registry.axes import AXES, OTHER_DATA
from ..runner.provenance import version_of


class Changed(Unavailable):
    """Its argument names the thing that has changed."""

    def __str__(self) -> str:
        return f"{self.args[0]} has changed since the run"


def require_unchanged(result: Result, node: str, plugin: object) -> None:
    """What the run did not record passes, and so does a file that has only moved.

    A built-in plugin's source is not compared, since every release changes it. Nor are a data set's files,
    for which the digests of its trials and pictures stand.
    """
    then = result.provenance.plugins.get(node)
    if then is None or plugin is None:
        return
    now, name = version_of(plugin), f"{AXES[node].choice}={name_of(plugin)}"
    if is_outside(type(plugin).__module__) and then.source and then.source != now.source:
        raise Changed(f"the source of {name}")
    if node not in ("dataset", *OTHER_DATA) and (
        file := _changed_file(then, now, result.provenance.directory)
    ):
        raise Changed(f"the file {file} of {name}")


def _changed_file(then: PluginVersion, now: PluginVersion, directory: str) -> str | None:
    lost = {path: digest for path, digest in then.files.items() if digest not in now.files.values()}
    new = [path for path, digest in now.files.items() if digest not in then.files.values()]
    if lost and new:
        return new[0]
    for path, digest in lost.items():  # Those that it was seen to read, and does not name.
        file = Path(directory, os.path.expanduser(path))
        if file.is_file() and file_digest(file) != digest:
            return path
    return None
