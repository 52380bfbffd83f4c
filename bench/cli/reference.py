"""`vfbench list --markdown`: the page of settings, docs/settings.md."""

import inspect
import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any, NamedTuple

from ..contracts.settings import REQUIRED, Setting, in_words, settings_in, shown
from ..registry.axes import AXES, KINDS
from ..registry.discovery import BUILT_IN, Catalog, Plugin

_OPENING = """\
# Settings

Every key that `vfbench KEY=VALUE ...` takes, with its default. `vfbench list NAME` prints the same in a
terminal, for your own plugins too. `null` means that no value is given.

This page is written from the code by `vfbench list --markdown > docs/settings.md`. To change a line, edit the
plugin's docstring or `conf/config.yaml`."""
_CONFIG_LINE = re.compile(r"( *)(?:- )?([\w@]+): *([^#]*?) *(?:# (.*))?")


class Key(NamedTuple):
    name: str
    default: str
    doc: str


_OF_EVERY_DATASET = [
    Key("dataset.exclude", "null", "A file of samples to leave out. Every data set takes it."),
    Key("dataset.attributes", "null", "A CSV file of attributes to break results down by, on any data set."),
]
_OF_TRAINING = [
    Key(
        "train.degrade",
        "false",
        "Whether `probe.*` degrades the training clips too. It needs no `dataset@train`.",
    ),
    Key(
        "train.labels",
        "auto",
        "With `identities`, `dataset@train` gives its people's names, and not only pairs.",
    ),
]


def top_level_keys() -> list[Key]:
    """The keys of conf/config.yaml. The comment after a key is its help."""
    keys, group = [], ""
    for line in (files("bench.conf") / "config.yaml").read_text("utf-8").splitlines():
        if not (match := _CONFIG_LINE.fullmatch(line)):
            continue
        indent, name, default, doc = match.groups("")
        if name == "hydra":
            break
        if not indent:
            group = "" if default or name == "defaults" else f"{name}."
        if default:
            keys.append(Key(group + name, default, doc))
    return keys + _OF_EVERY_DATASET + _OF_TRAINING


def summary_of(plugin: Plugin) -> str:
    return " ".join(inspect.cleandoc(plugin.cls.__doc__ or "").partition("\n\n")[0].split())


def settings_page(catalog: Catalog) -> str:
    groups = {
        kind: [plugin for _, plugin in sorted(catalog.plugins[kind].items()) if plugin.origin == BUILT_IN]
        for kind in KINDS
    }
    contents = [
        (f"`{AXES[kind].choice}=`", ", ".join(map(_link, plugins))) for kind, plugins in groups.items()
    ]
    keys = [(f"`{key.name}`", f"`{key.default}`", key.doc) for key in top_level_keys()]
    blocks = [
        _OPENING,
        _table(("key", "plugins"), contents),
        "## Top-level keys",
        _table(("key", "default", "meaning"), keys),
    ]
    for kind, plugins in groups.items():
        blocks.append(f"## `{AXES[kind].choice}=`")
        for plugin in plugins:
            blocks += [f"### `{_choice(plugin)}`", summary_of(plugin)]
            if rows := [_row(kind, setting) for setting in settings_in(plugin.cls).values()]:
                blocks.append(_table(("key", "default", "meaning", "takes"), rows))
    return "\n\n".join(blocks)


def _choice(plugin: Plugin) -> str:
    return f"{AXES[plugin.kind].choice}={plugin.name}"


def _link(plugin: Plugin) -> str:
    return f"[`{plugin.name}`](#{re.sub(r'[.=]', '', _choice(plugin))})"


def _row(kind: str, setting: Setting) -> tuple[str, ...]:
    default = "required" if setting.default is REQUIRED else f"`{shown(setting.default)}`"
    meaning = setting.doc[:1].upper() + setting.doc[1:]
    return f"`{kind}.{setting.name}`", default, meaning, "" if setting.hint is Any else in_words(setting.hint)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (header, ("---",) * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
