"""A cell (one method, data set and protocol) as checked, plain data that can be sent to any process."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from omegaconf import DictConfig, OmegaConf
from pydantic import Field

from ..contracts.result import flattened
from ..contracts.settings import Setting, settings_in, shown
from ..errors import InputError, suggest
from ..registry.axes import AXES, CHOICES, FINDERS, NAMED, OTHER_DATA
from ..registry.discovery import Catalog, NoSuchSetting, Plugin
from ..result_files.records import folder_name
from ..runner.degrading import Degradation
from ..runner.preparing import chosen_preprocessor, declared_preprocessor, face_search
from ..runner.quality import uses_quality
from ..runner.train_options import TrainOptions
from .arguments import real_path
from .composer import explained
from .fitting import FIT_KEYS, with_run_found
from .overrides import FOLDER_KEYS, SHARED, key_of

_KEYS = {
    "seed": Annotated[int, Field(ge=0, le=2**32 - 1)],
    **FIT_KEYS,
    "name": Annotated[str, Field(min_length=1, max_length=200)] | None,
    "results_dir": str,
    "n_jobs": Literal[-1] | Annotated[int, Field(ge=1, le=4096)],
    "cache": bool,
    "cache_dir": str | None,
    "cache_gb": Annotated[float, Field(gt=0, lt=10**6)],
    "isolate": bool,
    "dask.scheduler": str | None,
    "tracking.enabled": bool,
    "tracking.upload_faces": bool,
} | {f"probe.{name}": setting.hint for name, setting in settings_in(Degradation).items()}


@dataclass(frozen=True)
class Cell:
    plugins: dict[str, dict[str, Any]]
    """The plugins' config nodes, less the empty ones."""
    keys: dict[str, Any]
    """The other keys, by their dotted names."""
    experiment: str | None
    overrides: list[str]
    details: list[str]
    """What sets it apart from cells of the same method, data set and protocol."""
    folder_name: str
    sweep: str | None = None
    command: str = ""

    @property
    def names(self) -> tuple[str, str, str]:
        method, dataset, protocol = (self.plugins[node]["name"] for node in NAMED)
        return method, dataset, protocol

    @property
    def label(self) -> str:
        """Such as `eigen_pep pca_size=50 seed=1 / lfw view=1 / verification`."""
        words = {kind: [name] for kind, name in zip(NAMED, self.names, strict=True)}
        for detail in self.details:
            kind = next((kind for kind in NAMED if detail.startswith(f"{kind}.")), "method")
            words[kind].append(detail.removeprefix(f"{kind}."))
        return " / ".join(" ".join(part) for part in words.values())

    @property
    def results_dir(self) -> Path:
        return Path(self.keys["results_dir"])

    @property
    def folder(self) -> Path:
        return self.results_dir / "runs" / self.folder_name

    @property
    def cache(self) -> tuple[Path | None, int]:
        """The arguments of `using_cache`."""
        folder = Path(self.keys["cache_dir"] or self.results_dir / "cache")
        return folder if self.keys["cache"] else None, int(self.keys["cache_gb"] * 1e9)

    def build(self, catalog: Catalog) -> dict[str, Any]:
        """Its plugins, by their config nodes."""
        built = {node: plugin.build(node, settings) for node, plugin, settings in self.nodes(catalog)}
        for node, plugin in _finders(built, catalog).items():
            given, declared = self.plugins.get(node, {}), settings_in(plugin.cls)
            instance = plugin.build(node, given)
            # At its defaults it is left to the runner, so that spelling one out makes no other run.
            if any(shown(value) != shown(declared[key].default) for key, value in given.items()):
                built[node] = instance
        return built

    def finders(self, catalog: Catalog) -> dict[str, Plugin]:
        """The detector and the tracker that have settings here, named or not.

        One is missing if the method or the preprocessor that would name it cannot be built. The run says why.
        """
        names = {node: self.plugins["preprocess"].get(node) for node in FINDERS}
        found = {node: catalog.get(node, name) for node, name in names.items() if isinstance(name, str)}
        if self.plugins.keys() & set(FINDERS) - found.keys():
            with suppress(Exception, SystemExit):
                needed = (
                    each for each in self.nodes(catalog) if each[0] in ("method", "preprocess", "protocol")
                )
                found = _finders({node: plugin.build(node, given) for node, plugin, given in needed}, catalog)
        return {node: plugin for node, plugin in found.items() if node in self.plugins}

    def nodes(self, catalog: Catalog) -> Iterator[tuple[str, Plugin, dict[str, Any]]]:
        """Each node that names its plugin, with that and its settings, less those that the runner reads."""
        for node, settings in self.plugins.items():
            if node in FINDERS or "name" not in settings:
                continue
            plugin = catalog.get(AXES[node].group, settings["name"])
            if node == "train":
                settings = {k: v for k, v in settings.items() if k not in self._train_options(catalog)}
            for_runner: list[str] = []
            if plugin.kind == "dataset":
                for_runner = [key for key in SHARED if key not in settings_in(plugin.cls)]
            given = [key for key in for_runner if settings.get(key)]
            if node in OTHER_DATA and given:
                raise InputError(f"{node}.{given[0]}: it applies only to the data set that is tested")
            yield node, plugin, {key: value for key, value in settings.items() if key not in for_runner}

    def shared(self, catalog: Catalog) -> dict[str, Any]:
        """The files that every data set takes, and that the runner reads for it."""
        for_plugin = next(settings for node, _, settings in self.nodes(catalog) if node == "dataset")
        given = {key: None if key in for_plugin else self.plugins["dataset"].get(key) for key in SHARED}
        return {
            key: Setting(f"{key}_file", str | None).check(f"dataset.{key}", value)
            for key, value in given.items()
        }

    @property
    def probe(self) -> Degradation:
        return Degradation(**{name: self.keys[f"probe.{name}"] for name in settings_in(Degradation)})

    def train_options(self, catalog: Catalog) -> TrainOptions:
        return TrainOptions(**self._train_options(catalog))

    def _train_options(self, catalog: Catalog) -> dict[str, Any]:
        """A data set may have `labels` of its own, as YouTube Faces does, and then gets any other value."""
        node = self.plugins.get("train", {})
        own = settings_in(catalog.get("dataset", node["name"]).cls) if "name" in node else {}
        given = {key: node[key] for key in settings_in(TrainOptions) if key in node}
        return {key: value for key, value in given.items() if key not in own or value == "identities"}

    def with_keys(self, **keys: Any) -> Cell:
        return dataclasses.replace(self, keys=self.keys | keys)


def _finders(built: Mapping[str, Any], catalog: Catalog) -> dict[str, Plugin]:
    """The detector and the tracker that a built method, preprocessor and protocol come to."""
    method, protocol = built["method"], built["protocol"]
    chosen = chosen_preprocessor(method, built["preprocess"], protocol)
    search = face_search(chosen or declared_preprocessor(method), protocol)
    return {node: catalog.get(node, getattr(search, node)) for node in FINDERS}


def cell_of(config: DictConfig, hydra: DictConfig, varied: Collection[str] | None = None) -> Cell:
    """The cell of a composed config. `varied` are the keys that differ within its sweep."""
    with explained():
        values: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]), resolve=True
        )
    plugins = {node: values.pop(node, None) for node in AXES}
    plugins["train"] = _without_default_options(plugins["train"])
    for node, settings in plugins.items():
        group, is_named = AXES[node].choice, isinstance(settings, dict) and "name" in settings
        if node in FINDERS:
            if is_named or not isinstance(settings, dict | None):
                raise InputError(f"{node}: it holds only settings. Choose the {node} with {group}=NAME.")
        elif (
            node == "train"
            and isinstance(settings, dict)
            and settings.keys() <= settings_in(TrainOptions).keys()
        ):
            continue
        elif not is_named and (settings or not AXES[node].optional):
            raise InputError(
                f"{node}: none is chosen. Give {group}=NAME; in a preset, `override /{group}: NAME`."
            )
    plugins = {node: settings for node, settings in plugins.items() if settings}
    typed: Any = OmegaConf.to_container(hydra.overrides.task)
    keys, overrides = with_run_found(_checked_keys(values), typed)
    experiment = hydra.runtime.choices.get("experiment")
    return Cell(
        plugins,
        keys,
        experiment,
        overrides,
        _details(overrides, plugins, experiment, varied),
        folder_name(*(str(plugins[kind]["name"]) for kind in NAMED)),
    )


def _without_default_options(train: Any) -> Any:
    """So that spelling out `train.degrade=false` makes no other run."""
    if not isinstance(train, dict):
        return train
    defaults = {name: setting.default for name, setting in settings_in(TrainOptions).items()}
    return {k: v for k, v in train.items() if k not in defaults or v not in (None, defaults[k])}


def check_settings(cell: Cell, catalog: Catalog) -> None:
    """Refuse an unknown setting or a value of the wrong type, before anything runs."""
    cell.train_options(catalog)
    try:
        for node, plugin, values in cell.nodes(catalog):
            plugin.arguments(node, values)
        for node, plugin in cell.finders(catalog).items():
            plugin.arguments(node, cell.plugins[node])
    except NoSuchSetting as error:
        key, _, cause = str(error).partition(":")
        if cell.experiment and key not in map(key_of, cell.overrides):
            key += f" (from experiment={cell.experiment})"
        raise NoSuchSetting(f"{key}:{cause}") from None


def finder_keys(cell: Cell, catalog: Catalog) -> dict[str, bool]:
    """Each `detector.KEY` and `tracker.KEY` of the cell, and whether its plugin has that setting."""
    return {
        f"{node}.{name}": name in settings_in(plugin.cls)
        for node, plugin in cell.finders(catalog).items()
        for name in cell.plugins[node]
    }


def has_use_for_quality(cell: Cell, catalog: Catalog) -> bool | None:
    """`None` if it has no `quality=`, or if a plugin that would tell cannot be built. The run says why."""
    if "quality" not in cell.plugins:
        return None
    datasets = "dataset", *OTHER_DATA
    with suppress(Exception, SystemExit):
        needed = (each for each in cell.nodes(catalog) if each[0] in ("aggregate", "protocol", *datasets))
        built = {node: plugin.build(node, given) for node, plugin, given in needed}
        return uses_quality(built["aggregate"], built["protocol"], filter(None, map(built.get, datasets)))
    return None


def check_effects(cells: Sequence[Cell]) -> None:
    """Refuse a key that was typed, and that another key switches off in every cell."""
    switches = {"cache_gb": "cache", "cache_dir": "cache", "tracking.upload_faces": "tracking.enabled"}
    for key, switch in switches.items():
        typed = [o for cell in cells for o in cell.overrides if key_of(o) == key and cell.keys[key]]
        if typed and not any(cell.keys[switch] for cell in cells):
            raise InputError(f"{typed[0]}: it has no effect with {switch}=false. Leave one of them out.")


def _checked_keys(values: dict[str, Any]) -> dict[str, Any]:
    flat = flattened(values)
    if unknown := flat.keys() - _KEYS.keys():
        key = min(unknown)
        raise InputError(f"{key}: there is no such key. {suggest(key, [*_KEYS, *AXES])}")
    keys = {key: Setting(key, hint).check(key, flat.get(key)) for key, hint in _KEYS.items()}
    keys |= {key: str(real_path(keys[key])) for key in FOLDER_KEYS if keys[key] is not None}
    if keys["cache_dir"] and any(map(os.path.isfile, [keys["cache_dir"], *Path(keys["cache_dir"]).parents])):
        raise InputError(f"cache_dir={keys['cache_dir']}: a file is in the way. Give a folder.")
    return keys


def _details(
    overrides: Sequence[str], plugins: dict[str, Any], experiment: str | None, varied: Collection[str] | None
) -> list[str]:
    words = [experiment] if experiment and (varied is None or "experiment" in varied) else []
    for override in overrides:
        key, value = key_of(override), override.partition("=")[2].strip("'")
        node, _, name = key.partition(".")
        if key in (*NAMED, "experiment") or (varied is not None and key not in varied):
            continue
        if node in FINDERS and override.startswith("~"):
            continue
        if key == "fitted":
            value = Path(value).name
        # Outside a grid, the label has every typed key but paths and options such as n_jobs.
        if varied is None and (
            "/" in value
            or name == "root"
            or node not in (*AXES, *CHOICES, "probe", "seed", "train_seed", "fitted", "fitted_fold")
        ):
            continue
        value = shown(plugins[node][name]) if name in plugins.get(node, ()) else value
        short = value if len(value) <= 40 else f"…{value[-39:]}"
        words.append(f"{key.removeprefix('dataset@')}={short}")
    return words
