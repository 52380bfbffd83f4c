import pickle
import sys

import pytest

import bench.methods
from bench import InputError
from bench.registry import built_in
from bench.registry.discovery import discover

METHOD = """
from bench import Method, register
@register("{name}")
class Mine(Method):
    def encode(self, clips): ...
    def score(self, probes, references): ...
"""


def test_files_are_found_with_their_helpers_even_if_named_like_a_library(tmp_path):
    (tmp_path / "_near.py").write_text("X = 1")
    (tmp_path / "my_own_helper.py").write_text("Y = 2")
    (tmp_path / "test_json.py").write_text("raise SystemExit")
    imports = "import json, my_own_helper\nfrom . import _near\njson.dumps(_near.X + my_own_helper.Y)"
    (tmp_path / "json.py").write_text(imports + METHOD.format(name="mine"))
    catalog = discover(tmp_path)
    plugin = catalog.get("method", "mine")
    assert (catalog.problems, plugin.origin) == ([], str(tmp_path / "json.py"))
    assert type(pickle.loads(pickle.dumps(plugin.cls()))) is plugin.cls
    assert "mine" not in discover(tmp_path / "elsewhere").plugins["method"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\nimport not_installed", "No module named 'not_installed' (other.py, line 2)"),
        ("def (", "SyntaxError"),
        (METHOD.format(name="half") + "raise SystemExit('no GPU')", "no GPU"),
        (METHOD.format(name="eigen_pep"), "eigen_pep is in use (built in)"),
        (METHOD.format(name="good"), "good is in use"),
        (METHOD.format(name="half").replace("def score", "def scores"), "it must define score"),
        (METHOD.format(name="half").replace("(Method)", ""), "not a subclass"),
        (METHOD.format(name="half") + "    def __init__(self, name=''): ...", "an argument called `name`"),
    ],
)
def test_a_bad_plugin_is_named_and_the_others_work(tmp_path, text, problem):
    (tmp_path / "good.py").write_text(METHOD.format(name="good"))
    (tmp_path / "other.py").write_text(text)
    catalog = discover(tmp_path)
    (line,) = catalog.problems
    assert line.startswith(str(tmp_path / "other.py"))
    assert problem in line
    methods = catalog.plugins["method"]
    assert (methods["good"].origin, methods["eigen_pep"].origin) == (str(tmp_path / "good.py"), "built in")
    assert "half" not in methods


def test_entry_points_are_found(tmp_path, monkeypatch):
    info = tmp_path / "shipped-1.0.dist-info"
    for folder in (info, tmp_path / "shipped"):
        folder.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: shipped\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[vfbench.plugins]\nworks = shipped\nbroken = shipped_not:Thing\n")
    (tmp_path / "shipped" / "__init__.py").write_text("from . import inner")
    (tmp_path / "shipped" / "inner.py").write_text(METHOD.format(name="shipped"))
    monkeypatch.syspath_prepend(tmp_path)
    catalog = discover(tmp_path / "plugins")
    del sys.modules["shipped"], sys.modules["shipped.inner"]
    assert catalog.get("method", "shipped").origin == "entry point works = shipped"
    assert [line.partition(" =")[0] for line in catalog.problems] == ["entry point broken"]


def test_the_folder_comes_from_the_environment(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(METHOD.format(name="mine"))
    monkeypatch.setenv("VFBENCH_PLUGINS", str(tmp_path))
    assert "mine" in discover().plugins["method"]
    monkeypatch.setenv("VFBENCH_PLUGINS", str(tmp_path / "typo"))
    with pytest.raises(InputError, match=r"VFBENCH_PLUGINS=.*typo: there is no such folder"):
        discover()


def test_each_built_in_plugin_is_found_by_its_name_alone(tmp_path):
    for kind, plugins in discover(tmp_path).load_all().plugins.items():
        for name, plugin in plugins.items():
            assert plugin.cls.__module__ in built_in.modules_registering(name)
            assert discover(tmp_path).plugins[kind].get(name) == plugin
    assert built_in.modules_registering("features") == ["bench.methods.features"]


def test_a_module_put_among_the_built_in_ones_is_found_or_named(tmp_path, monkeypatch):
    (tmp_path / "computed.py").write_text(METHOD.format(name="x").replace('"x"', '"com" + "puted"'))
    (tmp_path / "broken.py").write_text("import not_installed" + METHOD.format(name="broken"))
    monkeypatch.setattr("bench.methods.__path__", [*bench.methods.__path__, str(tmp_path)])
    monkeypatch.setattr(built_in, "modules_of", built_in.modules_of.__wrapped__)
    warnings = []
    methods = discover(tmp_path / "none", warn=warnings.append).plugins["method"]
    try:
        assert ("computed" in methods, warnings) == (True, [])
        assert "broken" not in methods
        assert warnings[0].startswith("bench.methods.broken: it failed to import")
    finally:
        del sys.modules["bench.methods.computed"]
