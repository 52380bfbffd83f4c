"""Which built-in module registers which name, read from their text, so that a run imports only its own."""

import functools
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from .axes import AXES, KINDS


@functools.cache
def modules_of(kind: str) -> list[str]:
    package = import_module(AXES[kind].package)
    return [f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__)]


def modules_registering(name: str) -> list[str]:
    """With those whose text does not show what they register."""
    modules = (module for kind in KINDS for module in modules_of(kind))
    return [module for module in modules if (names := _names_in(module)) is None or name in names]


@functools.cache
def _names_in(module: str) -> list[str] | None:
    """`None` if a name is computed, or if a package may import modules that register some."""
    spec = find_spec(module)
    try:
        text = Path((spec and spec.origin) or "").read_text("utf-8")
    except (OSError, ValueError):
        return None
    names = re.findall(r"""\bregister\(["']([\w-]+)["']\)""", text)
    uses = re.findall(r"\bregister(?:\(| as )", text)
    if len(uses) > len(names) or (spec and spec.submodule_search_locations and "import " in text):
        return None
    return names
