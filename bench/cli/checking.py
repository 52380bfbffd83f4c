"""`vfbench check`: prove that a method keeps the contract."""

from ..check import findings
from ..errors import InputError
from .arguments import Parser
from .run import load_catalog, typed_cell


def main(arguments: list[str]) -> int:
    parser = Parser("check")
    parser.add_argument("name", help="the method or aggregator")
    parser.add_argument("settings", nargs="*", metavar="method.KEY=VALUE", help="its settings, as in a run")
    options = parser.parse_args(arguments)
    catalog = load_catalog()
    name = options.name.rpartition("=")[2]
    kind = (
        "aggregate"
        if name in catalog.plugins["aggregate"] and name not in catalog.plugins["method"]
        else "method"
    )
    for text in options.settings:
        if not text.startswith(f"{kind}.") or "=" not in text:
            raise InputError(f"{text}: check takes only the plugin's settings, as {kind}.KEY=VALUE")
    plugin = catalog.get(kind, name)
    method = typed_cell([f"{kind}={name}", *options.settings], catalog)[1][kind]

    failed = False
    for finding in findings(method):
        if finding.problem:
            print(f"FAILED  {finding.rule}\n        {finding.problem}")
            failed = True
        else:
            print(f"ok      {finding.rule}")
    print(f"\n{plugin.name} {'breaks' if failed else 'keeps'} the contract.")
    return int(failed)
