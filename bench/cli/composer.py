"""Hydra, with a config option for each plugin, and one clear message for each way a config can be wrong.

Only this module and `hydra_caches` use Hydra's internals.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..contracts.settings import REQUIRED, plain, settings_in
from ..errors import InputError, suggest
from ..registry.axes import AXES, FINDERS, KINDS, OTHER_DATA
from ..registry.discovery import Catalog, NoSuchSetting, Plugin
from ..registry.plugin_folder import default_folder
from .hydra_caches import Loader, PluginGroup
from .overrides import GROUPS, SHARED, key_of, with_additions

CONFIG = "config"
_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError)


@contextmanager
def open_composer(catalog: Catalog, config_dir: Path | None = None) -> Iterator[Composer]:
    """Presets come from `experiment/` in the package, in `config_dir` and in the plugins folder."""
    if config_dir is not None and not config_dir.is_dir():
        raise InputError(f"--config-dir {config_dir}: there is no such folder")
    version.setbase("1.3")
    ConfigStore.instance().repo |= {
        kind: PluginGroup(of_kind, _node) for kind, of_kind in catalog.plugins.items()
    }
    search_path = create_config_search_path("pkg://bench.conf")
    for folder in filter(None, (config_dir, default_folder())):
        if folder.is_dir():
            search_path.prepend("user", f"file://{folder}", SearchPathQuery(provider="schema"))
    GlobalHydra.instance().clear()
    try:
        # Not `hydra.main`, which would take over the arguments, the error messages and the exit code.
        hydra = Hydra.create_main_hydra2("vfbench", search_path)
        hydra.config_loader = Loader(search_path)
        yield Composer(hydra)
    finally:
        GlobalHydra.instance().clear()


def _node(plugin: Plugin) -> dict[str, Any]:
    node: dict[str, Any] = {"name": plugin.name}
    for setting in settings_in(plugin.cls).values():
        with suppress(TypeError):  # A default that is an object stays with the constructor.
            node[setting.name] = "???" if setting.default is REQUIRED else plain(setting.default)
    if plugin.kind == "dataset":
        node |= {key: None for key in SHARED if key not in node}
    return node


class Composer:
    def __init__(self, hydra: Hydra) -> None:
        self.hydra = hydra

    def options(self, group: str) -> list[str]:
        return list(self.hydra.config_loader.get_group_options(group.partition("@")[0]))

    def values(self, override: Override) -> Iterator[str]:
        """Those of a discrete sweep. Hydra's own `glob` knows only the names of groups."""
        for node in FINDERS:
            if override.key_or_group == AXES[node].choice and isinstance(glob := override.value(), Glob):
                return iter(glob.filter(self.options(node)))
        return override.sweep_string_iterator()

    def parse(self, overrides: Sequence[str]) -> list[Override]:
        with explained():
            return OverridesParser.create(self.hydra.config_loader).parse_overrides(list(overrides))

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """The config of one cell, with its `hydra` node."""
        for override in overrides:
            self._check_choice(override)
        overrides = with_additions(overrides)
        try:
            with explained():
                return self._load(overrides)
        except InputError:
            with suppress(*_ERRORS):
                choices = self._load([o for o in overrides if key_of(o) in GROUPS])
                for override in overrides:
                    _check_key(override, OmegaConf.to_container(choices))
            raise

    @contextmanager
    def sweeping(self, config: DictConfig) -> Iterator[HydraContext]:
        """What a launcher or sweeper is made with. Hydra's callbacks are called before and after."""
        callbacks = Callbacks(config)
        callbacks.on_multirun_start(config=config, config_name=CONFIG)
        yield HydraContext(config_loader=self.hydra.config_loader, callbacks=callbacks)
        callbacks.on_multirun_end(config=config, config_name=CONFIG)

    def _load(self, overrides: Sequence[str]) -> DictConfig:
        return self.hydra.compose_config(CONFIG, list(overrides), RunMode.RUN)

    def offers(self, group: str, option: str) -> bool:
        """Listing a group of plugins would import them all."""
        stored = ConfigStore.instance().repo.get(group.partition("@")[0], ())
        return f"{option}.yaml" in stored or option in self.options(group)

    def _check_choice(self, override: str) -> None:
        key, value = key_of(override), override.partition("=")[2].strip("'\"")
        node = key.removesuffix(".name")
        if node in AXES and key != AXES[node].choice:
            raise InputError(f"{override}: write {AXES[node].choice}={value}")
        optional = value == "null" and key in ("experiment", *(a.choice for a in AXES.values() if a.optional))
        if key in GROUPS and not optional and not self.offers(key, value):
            what = key.partition("@")[0].removeprefix("hydra/")
            raise InputError(f"{override}: there is no such {what}. {suggest(value, self.options(key))}")


def _check_key(override: str, config: Any) -> None:
    key = key_of(override)
    if key in GROUPS or override.startswith("+"):
        return
    node, parts = config, key.split(".")
    for depth, part in enumerate(parts):
        if not isinstance(node, dict):
            raise InputError(f"{override}: {'.'.join(parts[:depth])} has no keys of its own")
        if part in node:
            node = node[part]
        elif depth == 0 and part in OTHER_DATA:
            raise InputError(f"{override}: choose that data set first, as in dataset@{part}=lfw")
        elif depth == 0 and part == "quality":
            raise InputError(f"{override}: choose the measure first, as in quality=NAME")
        elif depth == 1 and parts[0] in AXES:
            settings = suggest(part, node.keys() - {"name"})
            raise NoSuchSetting(f"{override}: {node['name']} has no setting {part}. {settings}")
        else:
            owners = [name for name in KINDS if part in (config.get(name) or ())] if depth == 0 else []
            known = {*node, *(GROUPS if depth == 0 else ())}
            advice = f"Did you mean {owners[0]}.{part}?" if owners else suggest(part, known)
            raise InputError(f"{override}: there is no key {'.'.join(parts[: depth + 1])}. {advice}")


@contextmanager
def explained() -> Iterator[None]:
    """Turn an error of Hydra, OmegaConf or YAML into one line."""
    try:
        yield
    except _ERRORS as error:
        text = " ".join(str(part) for part in (error, error.__cause__) if part is not None)
        for noise in ("Config search path:", "See https://", "full_key:"):
            text = text.partition(noise)[0]
        raise InputError(" ".join(text.split())) from None
