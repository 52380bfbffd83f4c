"""`vfbench list`: the top-level keys, the plugins with their settings, and the presets."""

import shutil
import textwrap
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from ..contracts.settings import REQUIRED, settings_in, shown
from ..errors import InputError, suggest
from ..registry.axes import AXES, FINDERS, KINDS
from ..registry.discovery import BUILT_IN, Plugin, discover
from ..registry.plugin_folder import default_folder
from .arguments import Parser, real_path
from .reference import settings_page, summary_of, top_level_keys


def main(arguments: Sequence[str]) -> int:
    parser = Parser("list")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a plugin, a preset, a group such as method, or `keys`"
    )
    parser.add_argument("--config-dir", type=real_path, help="also show the presets in DIR/experiment/")
    parser.add_argument(
        "--markdown", action="store_true", help="print all built-in settings as a page of the manual"
    )
    options = parser.parse_intermixed_args(arguments)
    if options.markdown and (options.names or options.config_dir):
        parser.error("--markdown prints the whole page, so it takes no other argument")
    catalog = discover().load_all()
    if options.markdown:
        print(settings_page(catalog))
        return 0
    groups = {kind: {name: _plugin(p) for name, p in sorted(catalog.plugins[kind].items())} for kind in KINDS}
    groups["experiment"] = _presets(options.config_dir)
    known = {"keys", *groups, *(name for entries in groups.values() for name in entries)}
    keys = {group: AXES[group].choice if group in AXES else group for group in groups}
    aliases = {alias: group for group, key in keys.items() for alias in (f"{group}s", key)}
    wanted = {aliases.get(name, name) for name in options.names}
    blocks = []
    if not wanted or "keys" in wanted:
        lines = [_entry(f"  {key.name}={key.default}", key.doc) for key in top_level_keys()]
        blocks.append("\n".join(["top-level keys", *lines]))
    for group, entries in groups.items():
        chosen = [text for name, text in entries.items() if not wanted or wanted & {group, name}]
        if chosen:
            gap = "\n" if group == "experiment" else "\n\n"
            blocks.append(f"{keys[group]}=\n{gap.join(chosen)}")
    if catalog.problems:
        blocks.append("\n".join(["Left out:", *(f"  {problem}" for problem in catalog.problems)]))
    if blocks:
        print("\n\n".join(blocks))
    if unknown := wanted - known:
        name = min(unknown)
        raise InputError(f"{name}: no plugin, preset or kind of plugin has this name. {suggest(name, known)}")
    return 0


def _plugin(plugin: Plugin) -> str:
    origin = "" if plugin.origin == BUILT_IN else f" [{plugin.origin}]"
    lines = [_entry(f"  {plugin.name}", summary_of(plugin)) + origin]
    node = f"{plugin.kind}." if plugin.kind in FINDERS else ""  # It is not the key that chooses them.
    for setting in settings_in(plugin.cls).values():
        default = "(required)" if setting.default is REQUIRED else shown(setting.default)
        lines.append(_entry(f"    {node}{setting.name}={default}", setting.doc))
    return "\n".join(lines)


def _presets(config_dir: Path | None) -> dict[str, str]:
    """A preset's summary is its first comment."""
    entries: dict[str, str] = {}
    for folder in filter(None, (Path(str(files("bench.conf"))), config_dir, default_folder())):
        for file in (folder / "experiment").rglob("*.yaml"):
            name = file.relative_to(folder / "experiment").with_suffix("").as_posix()
            lines = file.read_text("utf-8", errors="replace").splitlines()
            comments = (
                line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line
            )
            entries.setdefault(name, _entry(f"  {name}", next(comments, "")))
    return dict(sorted(entries.items()))


def _entry(head: str, text: str) -> str:
    width = max(80, shutil.get_terminal_size((120, 0)).columns)
    first = f"{head:30}  "
    return (
        textwrap.fill(" ".join(text.split()), width, initial_indent=first, subsequent_indent=" " * 32) or head
    )
