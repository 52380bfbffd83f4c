"""Hydra's config store and loader, made to do each piece of work once, and only when it is needed."""

import copy
from collections.abc import Callable, Iterable, KeysView, Mapping
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository, IConfigRepository
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigNode
from hydra.core.default_element import ResultDefault
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from ..registry.discovery import Plugin

_MOST_MERGED = 256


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

    def _compose_config_from_defaults_list(
        self, defaults: list[ResultDefault], repo: IConfigRepository
    ) -> DictConfig:
        key = tuple((default.config_path, default.package) for default in defaults)
        if repo is not self._files or (key not in self._merged and len(self._merged) >= _MOST_MERGED):
            return super()._compose_config_from_defaults_list(defaults, repo)
        if key not in self._merged:
            self._merged[key] = super()._compose_config_from_defaults_list(defaults, repo)
        return copy.deepcopy(self._merged[key])
