"""A fold's key holds all the code that its scores rest on, and no other."""

import importlib

import pytest

import bench
from bench.cache import sources
from bench.cache.keys import Key
from bench.methods.eigen_pep import EigenPep
from bench.runner.fold import run_fold
from bench.tasks.lookup import BUILT_IN


@pytest.mark.parametrize(
    "name", sorted({*sources.PLUMBING, *(f"bench.{m}" for m in bench._MODULES.values())})
)
def test_modules_that_are_named_in_text_exist(name):
    assert importlib.import_module(name).__name__ == name


def test_a_folds_key_holds_the_kernels_and_no_plot_or_report():
    key = Key()
    assert key.of((run_fold, EigenPep(), [task().run for task in BUILT_IN]))
    ours = {
        name.removeprefix("bench.")
        for name, source in key.sources.items()
        if name.startswith("bench.") and source.digest
    }
    assert {name for name in ours if name.startswith("runner.")} == {
        f"runner.{name}" for name in ("calls", "clips", "fold", "meter", "threshold")
    }
    assert {name for name in ours if name.startswith("tasks.")} == {
        f"tasks.{name}" for name in ("listed_scores", "matching", "track_matching")
    }
    packages = {name.partition(".")[0] for name in ours}
    assert packages == {
        "archive",
        "compiling",
        "contracts",
        "methods",
        "metrics",
        "pickling",
        "runner",
        "simd",
        "tasks",
        "wholes",
    }
    assert {"methods.pep.search", "methods.pep.sift", "simd", "metrics.threshold"} <= ours
