from pathlib import Path

import pytest

from bench.contracts.result import Provenance, Result
from bench.report.labels import labels
from bench.report.runs import Run


def run(node, settings, command):
    provenance = Provenance({"method": {"name": "m"}, node: settings}, command=f"vfbench method=m {command}")
    return Run(Path("results/runs/one"), Result("finished", "m", "d", "p", provenance=provenance))


@pytest.mark.parametrize(
    ("node", "usual", "other"), [("index", "exact", "ivf"), ("aggregate", "mean", "softmax")]
)
def test_a_plugins_name_stands_for_its_defaults(node, usual, other):
    runs = [
        run(node, {"name": usual}, ""),
        run(node, {"name": other, "a": 1, "b": 1}, f"{node}={other}"),
        run(node, {"name": other, "a": 1, "b": 2}, f"{node}={other} {node}.b=2"),
    ]
    assert labels(runs) == ["m", f"m ({node}={other})", f"m ({node}={other}, {node}.b=2)"]


def test_the_plugin_that_auto_stands_for_is_not_named():
    resolved = {"name": "align", "detector": "yunet", "detect_every": 8}
    runs = [run("preprocess", {"name": "auto"}, ""), run("preprocess", resolved, "preprocess.detect_every=8")]
    assert labels(runs) == ["m", "m (preprocess.detect_every=8)"]
