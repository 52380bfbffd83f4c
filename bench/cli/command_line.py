"""From a cell, or a finished run, back to the keys that make it."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..contracts.result import Result
from ..contracts.settings import settings_in, shown
from ..registry.axes import AXES, FINDERS
from ..registry.discovery import Catalog
from .fitting import FIT_KEYS, recorded_fit_keys
from .overrides import key_of, typed


def command_of(plugins: Mapping[str, Any], keys: Mapping[str, Any], catalog: Catalog) -> str:
    """What to type for one cell. Presets are spelt out, since they may change or sweep."""
    words = [word for node, settings in plugins.items() for word in _overrides(node, settings, catalog)]
    chosen = [key for key in keys if key.startswith("probe.") and keys[key] is not None]
    chosen += [key for key in FIT_KEYS if keys[key] is not None]
    chosen += [key for key in ("seed", "name") if keys[key]]
    return shlex.join(["vfbench", *words, *(f"{key}={typed(keys[key])}" for key in chosen)])


def keys_of(
    result: Result,
    catalog: Catalog,
    changes: Sequence[str],
    nodes: Sequence[str] = tuple(AXES),
    *,
    fitting: bool = False,
) -> list[str]:
    """The recorded settings, where today's defaults differ. `changes` win over them.

    Only with `fitting` are those of the fit among them, since `fitted=` needs another run's folder.
    """
    config, words = result.provenance.config, [f"seed={result.provenance.seed}"]
    for node in filter(config.get, nodes):
        settings = {
            key: _rebased_path(value, result.provenance.directory, key)
            for key, value in config[node].items()
            if key != "download"
        }
        if node in FINDERS and "name" in settings and not result.provenance.command:
            # `evaluate` was given it, whatever the preprocessor names.
            words = [word for word in words if key_of(word) != AXES[node].choice]
            words.append(f"{AXES[node].choice}={settings['name']}")
        words += _overrides(node, settings, catalog)
    words += [f"probe.{key}={typed(value)}" for key, value in config.get("probe", {}).items()]
    if fitting:
        words += recorded_fit_keys(result)
    if result.name:
        words.append(f"name={typed(result.name)}")
    return [word for word in words if key_of(word) not in map(key_of, changes)] + list(changes)


def _overrides(node: str, settings: Mapping[str, Any], catalog: Catalog) -> list[str]:
    """The choice of a plugin and its settings, as KEY=VALUE, where they differ from the defaults."""
    axis, name = AXES[node], settings.get("name")
    if name is None:
        return [f"{node}.{key}={typed(value)}" for key, value in settings.items()]
    declared = settings_in(catalog.get(axis.group, name).cls)
    words = [] if name == axis.default or node in FINDERS else [f"{axis.choice}={name}"]
    for key, value in settings.items():
        setting = declared.get(key)
        is_default = shown(value) == shown(setting.default) if setting else value is None
        if key != "name" and not is_default:
            words.append(f"{node}.{key}={typed(value, setting is None or setting.is_path)}")
    return words


def _rebased_path(value: Any, directory: str, key: str) -> Any:
    """A relative path is joined to `directory`, where the run was started. Other values are unchanged."""
    is_path = isinstance(value, str) and (key in ("root", "manifest") or any(c in value for c in "./\\"))
    moved = directory and directory != os.getcwd()
    if is_path and moved and os.path.exists(os.path.join(directory, value)):
        return os.path.join(directory, value)
    return value
