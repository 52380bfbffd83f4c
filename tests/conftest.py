import gc
import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

gc.set_threshold(200_000)  # As the command does.
os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("vfbench", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("vfbench")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets that VFBENCH_DATA names."""
    if not os.environ.get("VFBENCH_DATA"):
        pytest.skip("VFBENCH_DATA is not set")
    return Path(os.environ["VFBENCH_DATA"]).resolve()


@pytest.fixture
def no_plots(monkeypatch):
    """Plots take most of a small run's time."""
    monkeypatch.setattr("bench.plots.run.save_plots", lambda *arguments: None)


@pytest.fixture(scope="session")
def layouts():
    """The module tests/layouts.py, whose functions write small data sets in their real layouts."""
    spec = importlib.util.spec_from_file_location("layouts", Path(__file__).with_name("layouts.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
