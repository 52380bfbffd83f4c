import runpy

import pytest


@pytest.mark.slow
def test_the_new_plugin_is_listed_and_passes_its_own_tests(workspace):
    assert workspace.vfbench("new-method", "my_idea").code == 0
    assert "side" in workspace.vfbench("list", "my_idea").out
    tests = runpy.run_path(workspace.folder / "plugins" / "test_my_idea.py")
    tests["test_it_keeps_the_contract"]()
    tests["test_it_beats_chance_on_drawn_faces"]()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["--aggregator", "--learned-aggregator"])
def test_the_new_aggregator_passes_its_check(workspace, kind):
    assert workspace.vfbench("new-method", "clearest", kind).code == 0
    assert workspace.vfbench("check", "clearest").code == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("toy", "exists already"),
        ("vdp", "in use"),
        ("../up", "a name is"),
        ("class", "no keyword"),
        ("test_a", "a test"),
    ],
)
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(workspace, name, cause):
    before = {path: path.read_bytes() for path in workspace.folder.rglob("*.py")}
    outcome = workspace.vfbench("new-method", name)
    assert outcome.code == 1
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in workspace.folder.rglob("*.py")} == before
