"""Outside bench/tasks, code asks a task what to do, and never which one it is."""

import ast
from pathlib import Path

import pytest

import bench
from bench.tasks.lookup import BUILT_IN

ROOT = Path(bench.__file__).parent
MODULES = tuple(task.__module__.removeprefix("bench.") for task in BUILT_IN)


def is_task(node):
    if isinstance(node, ast.Attribute):
        return node.attr == "task" or (node.attr == "name" and is_task(node.value))
    return isinstance(node, ast.Name) and node.id == "task"


def branches_on_a_task(node):
    match node:
        case ast.Compare():
            return any(map(is_task, [node.left, *node.comparators]))
        case ast.Subscript(slice=key) | ast.Match(subject=key):
            return is_task(key)
        case ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]):
            return is_task(key)
        case ast.ImportFrom(module=str(module)):
            return module.endswith(MODULES)
    return False


def lines_that_branch(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if branches_on_a_task(node)]


@pytest.mark.slow
def test_no_module_outside_the_tasks_tests_a_tasks_name():
    files = [path for path in ROOT.rglob("*.py") if not path.is_relative_to(ROOT / "tasks")]
    assert len(files) > 50
    assert [f"{path}:{line}" for path in files for line in lines_that_branch(path.read_bytes())] == []


@pytest.mark.parametrize(
    "source",
    [
        "result.conditions.task == 'a'",
        "task.name in NAMES",
        "PLOTS[plan.task]",
        "from ..tasks.watchlist import A",
    ],
)
def test_such_a_branch_is_found(source):
    assert lines_that_branch(source) == [1]
