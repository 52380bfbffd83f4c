"""`vfbench new-method`: write a working plugin and its test."""

import keyword
import os
import re
from importlib.resources import files
from string import Template

from ..contracts.registration import register
from ..errors import InputError
from ..registry.discovery import discover
from ..registry.plugin_folder import default_folder
from .arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("new-method")
    parser.add_argument("name", help="the method's name, such as my_method")
    parser.add_argument("--aggregator", action="store_true", help="write a way of pooling frames instead")
    options = parser.parse_args(arguments)
    name = options.name
    kind, group = ("aggregator", "aggregate") if options.aggregator else ("method", "method")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name):
        raise InputError(
            f"{name}: a name is up to 64 lower-case letters, digits and _, from a letter, and no keyword"
        )
    if name.startswith("test_") or name == "conftest":
        raise InputError(f"{name}: a file of that name would count as a test, and not load as a plugin")
    register(name)  # Refuses the words that the command line would not read as a name.
    folder = default_folder()
    targets = {folder / f"{name}.py": f"{kind}.py.txt", folder / f"test_{name}.py": f"test_{kind}.py.txt"}
    if existing := [path for path in targets if os.path.lexists(path)]:
        raise InputError(f"{existing[0]}: it exists already. Choose another name, or move the file")
    if taken := discover(folder).plugins[group].get(name):
        raise InputError(f"{name}: the {kind} name is in use ({taken.origin})")

    title = "".join(word.capitalize() for word in name.split("_"))
    values = {"name": name, "Class": f"{title}Method" if keyword.iskeyword(title) else title}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, template in targets.items():
            text = (files(__package__) / "templates" / template).read_text("utf-8")
            path.write_text(Template(text).substitute(values), "utf-8")
            print(f"wrote {path}")
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write it: {error.strerror}") from None
    edit, sweep = (
        ("pool", f"method=sface aggregate={name},mean")
        if options.aggregator
        else ("embed", f"method={name},vdp,eigen_pep")
    )
    print(f"\nEdit `{edit}`, then:\n  vfbench check {name}\n  vfbench -m {sweep}")
    return 0
