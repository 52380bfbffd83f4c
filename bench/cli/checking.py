"""`vfbench check`: prove that a plugin keeps its contract."""

from ..check import findings, verdict
from ..contracts.aggregator import Aggregator
from ..contracts.method import Method
from ..contracts.state import declares_state
from ..errors import InputError, suggest
from ..media.image_file import read_image
from ..registry.axes import AXES, FINDERS
from ..registry.discovery import Catalog, Plugin
from .arguments import Parser, real_path
from .overrides import key_of
from .run import load_catalog, typed_cell

_KINDS = ("method", "aggregate", *FINDERS, "quality")


def main(arguments: list[str]) -> int:
    parser = Parser("check")
    parser.add_argument(
        "name", help="the plugin's name. If two kinds of plugin share it, add the kind, as in detector=NAME"
    )
    parser.add_argument(
        "settings",
        nargs="*",
        metavar="KEY=VALUE",
        help="the plugin's settings, as in a run. For a detector, you can also name a data set to try it on",
    )
    parser.add_argument(
        "--pictures",
        type=real_path,
        nargs="+",
        metavar="FILE",
        help="try a detector on these photos, which must show upright faces",
    )
    options = parser.parse_intermixed_args(arguments)
    catalog = load_catalog()
    plugin = _named(options.name, catalog)
    kind = plugin.kind
    data_keys = [text for text in options.settings if key_of(text).partition(".")[0] == "dataset"]
    for text in options.settings:
        if not (text.startswith(f"{kind}.") or (kind == "detector" and text in data_keys)) or "=" not in text:
            raise InputError(f"{text}: check takes only the plugin's settings, as {kind}.KEY=VALUE")
    built = typed_cell([f"{AXES[kind].choice}={plugin.name}", *options.settings], catalog)[1]
    instance = built[kind] if kind in built else plugin.build(kind, {})
    pictures = options.pictures and list(map(read_image, options.pictures))

    problems = []
    for finding in findings(instance, built["dataset"] if data_keys else None, pictures=pictures):
        if finding.problem:
            print(f"FAILED  {finding.rule}\n        {finding.problem}")
            problems.append(finding.problem)
        else:
            print(f"ok      {finding.rule}")
    if isinstance(instance, Method | Aggregator) and instance.learns and not declares_state(instance):
        print("note    it learns, and has neither `learned` nor `state`, so fitted= cannot use it again")
    print(f"\n{plugin.name} {verdict(problems)} the contract.")
    return int(bool(problems))


def _named(text: str, catalog: Catalog) -> Plugin:
    """From `NAME` or `KIND=NAME`. Of several kinds with the name, the first."""
    key, _, name = text.rpartition("=")
    for kind in _KINDS:
        if key in (kind, AXES[kind].choice):
            return catalog.get(kind, name)
    for kind in _KINDS:
        if name in catalog.plugins[kind]:
            return catalog.plugins[kind][name]
    names = {name for kind in _KINDS for name in catalog.plugins[kind]}
    raise InputError(
        f"{name}: there is no such method, aggregator, detector, tracker or quality. {suggest(name, names)}"
    )
