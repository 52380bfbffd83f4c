"""From `key=value` as people type it to what Hydra's parser accepts."""

import os
import re
from collections.abc import Collection, Iterable, Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from ..contracts.settings import settings_in, shown
from ..errors import InputError, suggest
from ..registry.axes import AXES, CHOICES, FINDERS
from ..registry.discovery import Catalog
from . import COMMANDS

_KEY = re.compile(r"(\+{0,2}|~)[A-Za-z_][\w./@-]*", re.ASCII)
GROUPS = (*CHOICES, "experiment", "hydra/launcher", "hydra/sweeper")
SHARED = ("attributes", "exclude")
"""Settings of every data set."""
TRAIN_OPTIONS = ("train.degrade", "train.labels")
"""Keys that the runner reads, and that need no `dataset@train`."""
FOLDER_KEYS = ("results_dir", "cache_dir")
_PLAIN_TEXT = re.compile(r"[A-Za-z/][\w./:-]*", re.ASCII)
_PLAIN_PATH = re.compile(r"[\w./-]+", re.ASCII)
_FUNCTION = re.compile(r"(range|choice|glob|interval|sort|shuffle|tag|int|float|str|bool)\(.*")


def path_keys(catalog: Catalog, arguments: Sequence[str]) -> set[str]:
    """Of the typed keys, those that hold a path: for the plugins that are typed too, or else for any."""
    typed = {key_of(argument): argument.partition("=")[2] for argument in arguments}
    keys = {*FOLDER_KEYS, "fitted", *(f"dataset.{key}" for key in SHARED)}
    for key in typed.keys() - keys:
        node, _, name = key.partition(".")
        if node in AXES and name:
            plugins, chosen = catalog.plugins[AXES[node].group], typed.get(AXES[node].choice, "").split(",")
            meant = chosen if all(map(plugins.get, chosen)) else list(plugins)
            settings = (settings_in(plugins[plugin].cls).get(name) for plugin in meant)
            if any(setting and setting.is_path for setting in settings):
                keys.add(key)
    return keys


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def with_additions(overrides: Iterable[str]) -> list[str]:
    """With `++` before the settings whose node the config cannot know beforehand, such as a detector's."""
    prefixes = (*(f"{node}." for node in FINDERS), *(f"{key}=" for key in TRAIN_OPTIONS))
    return [f"++{o.lstrip('+')}" if o.lstrip("+").startswith(prefixes) else o for o in overrides]


def literal(text: str) -> str:
    """The value that Hydra and OmegaConf read as exactly this text."""
    escaped = re.sub(r"(\\*)\$\{", lambda match: match[1] * 2 + r"\${", text)
    return QuotedString(escaped, Quote.single).with_quotes()


def typed(value: object, is_path: bool = False) -> str:
    """What to type so that a setting gets this value."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{typed(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(typed, value))}]"
    if not isinstance(value, str):
        return shown(value)
    plain = _PLAIN_TEXT.fullmatch(value) or (is_path and _PLAIN_PATH.fullmatch(value))
    return value if plain and value.lower() not in ("null", "true", "false", "inf", "nan") else literal(value)


def check_form(argument: str) -> None:
    key, equals, _ = argument.partition("=")
    if not equals and not key.startswith("~"):
        guess = suggest(argument, COMMANDS).replace("Choose from", "The commands")
        raise InputError(f"{argument}: this is neither KEY=VALUE nor a command, which comes first. {guess}")
    if not _KEY.fullmatch(key):
        raise InputError(f"{argument}: {key!r} is not a key. Write KEY=VALUE, with no spaces around the =.")


def as_hydra(argument: str, paths: Collection[str], sweeping: bool) -> str:
    """Quote what the parser would refuse or misread, such as `~/data`, `José`, `My Data (1)` or `007`."""
    if key_of(argument) in GROUPS:  # Accept `+experiment=`, a habit from other Hydra projects.
        argument = argument.lstrip("+")
    key, equals, value = argument.partition("=")
    if key_of(key) in paths and equals:
        if not value:
            raise InputError(f"{argument}: the path is empty")
        if value != "null" and os.path.lexists(os.path.expanduser(value)):
            return f"{key}={literal(os.path.expanduser(value))}"
        if (value == "null" or value[0] in "'\"" or "${" in value) and _parse_error(argument) is None:
            return argument
    elif (problem := _parse_error(argument)) is None:
        return argument
    elif value[:1] in "[{'\"" or _FUNCTION.fullmatch(value):
        raise InputError(f"{argument}: cannot read the value: {problem}")
    parts = value.split(",") if sweeping and key not in FOLDER_KEYS else [value]
    return f"{key}={','.join(literal(os.path.expanduser(part)) for part in parts)}"


def _parse_error(argument: str) -> str | None:
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException as error:
        return " ".join(str(error).partition("See https")[0].split())
    return None
