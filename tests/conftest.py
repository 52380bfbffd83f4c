import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("vfbench", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("vfbench")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets that VFBENCH_DATA names."""
    if not os.environ.get("VFBENCH_DATA"):
        pytest.skip("VFBENCH_DATA is not set")
    return Path(os.environ["VFBENCH_DATA"]).resolve()
