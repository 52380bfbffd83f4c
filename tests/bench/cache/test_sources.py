import ast
import importlib.metadata
from pathlib import Path

import pytest

import bench
from bench.cache import sources

TRICKY = [
    'import a\nTEXT = """\ndef not_code\n"""\ndef f(): ...',
    "import a\n@bench.register('x')\nclass A: ...",
    "def f(): ...\ndef g():\n    import b\ndef h(): ...",
    "def f(): ...\ndef g(): return import_module('c')\nclass H: ...",
]


@pytest.mark.slow
def test_the_head_of_a_module_has_all_of_its_imports(monkeypatch):
    files = Path(bench.__file__).parent.glob("[cr]*/*.py")
    texts = [*(text.encode() for text in TRICKY), *(file.read_bytes() for file in files)]
    found = [sorted(sources._imports(text, "bench.cache")) for text in texts]
    monkeypatch.setattr(sources, "_head_of", ast.parse)
    assert found == [sorted(sources._imports(text, "bench.cache")) for text in texts]
    assert all(found[: len(TRICKY)])


@pytest.mark.slow
def test_a_library_has_the_owners_that_python_gives_it():
    expected = importlib.metadata.packages_distributions()
    for top in ("numpy", "cv2", "yaml", "threadpoolctl", "PIL", "mlflow"):
        assert sources._owners(top) == sorted({(n, importlib.metadata.version(n)) for n in expected[top]})
