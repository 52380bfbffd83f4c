"""`vfbench new-method`: write a working plugin and its test."""

import keyword
import os
import re
from importlib.resources import files
from string import Template
from typing import NamedTuple

from ..contracts.registration import register
from ..errors import InputError
from ..registry.discovery import discover
from ..registry.plugin_folder import default_folder
from .arguments import Parser


class _Kind(NamedTuple):
    group: str
    summary: str
    function: str
    """The one to edit first."""
    sweep: str
    """Keys that compare the new plugin with built-in ones."""


_VIDEOS = "method=vdp dataset=folder dataset.root=PATH protocol=identification"
_KINDS = {
    "method": _Kind("method", "a method", "embed", "method={},vdp,eigen_pep"),
    "aggregator": _Kind("aggregate", "a way of pooling frames", "pool", "method=sface aggregate={},mean"),
    "learned-aggregator": _Kind(
        "aggregate", "a copy of aggregate=attention", "cues", "method=sface aggregate={},attention,mean"
    ),
    "detector": _Kind(
        "detector", "a face detector", "detect", "preprocess.detector={},viola_jones " + _VIDEOS
    ),
    "tracker": _Kind("tracker", "a face tracker", "track", "preprocess.tracker={},appearance " + _VIDEOS),
    "quality": _Kind(
        "quality",
        "a measure of quality",
        "measure",
        "method=sface quality={},sharpness dataset.frame_policy=best:2",
    ),
}


def main(arguments: list[str]) -> int:
    parser = Parser("new-method")
    parser.add_argument("name", help="the plugin's name, such as my_method")
    kinds = parser.add_mutually_exclusive_group()
    for kind in [kind for kind in _KINDS if kind != "method"]:
        text = f"write {_KINDS[kind].summary} instead"
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=text)
    options = parser.parse_args(arguments)
    name, kind = options.name, options.kind or "method"
    group, _, function, sweep = _KINDS[kind]
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name):
        raise InputError(
            f"{name}: a name is up to 64 lower-case letters, digits and _. "
            "It must start with a letter, and must be no keyword of Python"
        )
    if name.startswith("test_") or name == "conftest":
        raise InputError(f"{name}: a file of that name would count as a test, and not load as a plugin")
    register(name)  # Refuses the words that the command line would not read as a name.
    folder = default_folder()
    test = "test_method" if kind == "method" else "test_contract"
    targets = {folder / f"{name}.py": kind, folder / f"test_{name}.py": test}
    if existing := [path for path in targets if os.path.lexists(path)]:
        raise InputError(f"{existing[0]}: it exists already. Choose another name, or move the file")
    catalog = discover(folder)
    if taken := catalog.plugins[group].get(name):
        raise InputError(f"{name}: the {kind} name is in use ({taken.origin})")

    title = "".join(word.capitalize() for word in name.split("_"))
    values = {"name": name, "Class": f"{title}Method" if keyword.iskeyword(title) else title}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, template in targets.items():
            path.write_text(_template(template).substitute(values), "utf-8")
            print(f"wrote {path}")
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write it: {error.strerror}") from None
    has_namesake = any(name in catalog.plugins[other.group] for other in _KINDS.values())
    checked = f"{group}={name}" if has_namesake else name
    print(f"\nEdit `{function}`, then:\n  vfbench check {checked}\n  vfbench -m {sweep.format(name)}")
    if "=PATH" in sweep:
        print("In place of PATH, put a folder that has a subfolder of videos for each person.")
    return 0


def _template(name: str) -> Template:
    if name == "learned-aggregator":
        text = (files("bench.aggregators") / "attention.py").read_text("utf-8")
        text = text.replace('"attention"', '"$name"').replace("aggregate=attention", "aggregate=$name")
        return Template(text.replace("class Attention", "class $Class"))
    return Template((files(__package__) / "templates" / f"{name}.py.txt").read_text("utf-8"))
