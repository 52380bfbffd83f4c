import sys

import pytest

from bench.cache import sources


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    monkeypatch.undo()
    sys.path_importer_cache.pop(str(tmp_path), None)
    forget()


def forget():
    for known in (sources._installed_version, sources._owners, sources._top_level_names):
        known.cache_clear()


def package(folder, name, metadata, files):
    (folder / name).mkdir()
    (folder / name / "__init__.py").touch()
    (folder / metadata).mkdir()
    for file, text in {"METADATA": f"Name: {name}\nVersion: 1.0\n", **files}.items():
        (folder / metadata / file).write_text(text)


def test_a_library_on_pythonpath_counts_by_its_version_and_a_checkout_by_its_source(on_path):
    package(on_path, "of_a_module", "of_a_module-1.0.dist-info", {"RECORD": "of_a_module/__init__.py,,\n"})
    package(on_path, "checked_out", "checked_out.egg-info", {"top_level.txt": "checked_out\n"})
    forget()
    assert sources._library("of_a_module.part") is not None
    assert sources._library("checked_out") is None
