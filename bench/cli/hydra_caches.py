"""Hydra's config store and loader, made to do each piece of work once, and only when it is needed."""

import copy
import re
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.config_repository import CachingConfigRepository
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigNode
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ..registry.discovery import Plugin

_MOST_MERGED = 256
_STEERING = re.compile(r"hydra(\.(job|runtime|overrides)\b|$)")
"""Keys that Hydra itself reads or writes once it has merged the files."""


class PluginGroup(dict[str, ConfigNode]):
    """A group of the config store that loads a plugin when Hydra first asks for it."""

    def __init__(self, plugins: Mapping[str, Plugin], node_of: Callable[[Plugin], dict[str, Any]]) -> None:
        self._plugins, self._node_of = plugins, node_of

    def __contains__(self, file: object) -> bool:
        name, _, suffix = str(file).rpartition(".")
        if not super().__contains__(file) and suffix == "yaml" and (plugin := self._plugins.get(name)):
            node = OmegaConf.create(self._node_of(plugin))
            self[str(file)] = ConfigNode(str(file), node, plugin.kind, None, "vfbench")
        return super().__contains__(file)

    def keys(self) -> KeysView[str]:  # type: ignore[override]
        return dict.fromkeys(file for name in self._plugins if (file := f"{name}.yaml") in self).keys()

    def __deepcopy__(self, memo: object) -> "PluginGroup":
        return self

    def __reduce__(self) -> tuple[type, tuple[Iterable[tuple[str, ConfigNode]]]]:
        """A launcher's workers need only the plugins of the cells, which have all been composed here."""
        return dict, (list(self.items()),)


class Loader(ConfigLoaderImpl):
    """Reads each config file once, and merges each choice of files once."""

    def __init__(self, search_path: ConfigSearchPath) -> None:
        super().__init__(search_path)
        self._files: CachingConfigRepository | None = None
        self._merged: dict[tuple[object, ...], DictConfig] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_files": None, "_merged": {}}

    def _parse_overrides_and_create_caching_repo(
        self, config_name: str | None, overrides: list[str]
    ) -> tuple[list[Override], CachingConfigRepository]:
        if any("hydra.searchpath" in override for override in overrides):
            return super()._parse_overrides_and_create_caching_repo(config_name, overrides)
        if self._files is None:
            _, self._files = super()._parse_overrides_and_create_caching_repo(config_name, [])
        return OverridesParser.create().parse_overrides(overrides), self._files

    def _load_configuration_impl(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        load = super()._load_configuration_impl
        parsed, files = self._parse_overrides_and_create_caching_repo(config_name, overrides)
        if files is not self._files or any(
            o.is_sweep_override() or _STEERING.match(o.key_or_group) for o in parsed
        ):
            return load(config_name, overrides, run_mode, from_shell, validate_sweep_overrides)
        choices, values = [], []
        for line, override in zip(overrides, parsed, strict=True):
            if files.group_exists(override.key_or_group) and not isinstance(override.value(), dict):
                choices.append(line)
            else:
                values.append(override)
        if (key := (config_name, run_mode, *choices)) not in self._merged:
            if len(self._merged) >= _MOST_MERGED:
                self._merged.clear()
            self._merged[key] = load(config_name, choices, run_mode, from_shell, validate_sweep_overrides)
        config = copy.deepcopy(self._merged[key])
        self._apply_overrides_to_config(values, config)
        _record(parsed, config.hydra)
        return config


def _record(overrides: Sequence[Override], hydra: DictConfig) -> None:
    """Note the overrides in the config, as Hydra does."""
    task, naming = [o for o in overrides if not o.is_hydra_override()], hydra.job.config.override_dirname
    hydra.overrides.task = [o.input_line for o in task]
    hydra.overrides.hydra = [o.input_line for o in overrides if o.is_hydra_override()]
    hydra.job.override_dirname = get_overrides_dirname(
        task, naming.exclude_keys, naming.item_sep, naming.kv_sep
    )
