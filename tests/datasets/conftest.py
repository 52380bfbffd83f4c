import numpy as np
import pytest


@pytest.fixture(scope="session")
def pixels():
    """All the frames of a data set's sample, given by position or id, as one array."""

    def read(dataset, which=0):
        samples = dataset.samples()
        sample = samples[which] if isinstance(which, int) else next(s for s in samples if s.id == which)
        return np.array(list(dataset.clip(sample).frames()))

    return read


@pytest.fixture(scope="session")
def edit():
    """Rewrite a text file through a function of its lines."""

    def rewrite(path, change):
        lines = change(path.read_text(encoding="utf-8").splitlines())
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")

    return rewrite


@pytest.fixture(
    params=[
        lambda text, sep: text.replace("\n", "\r\n"),
        lambda text, sep: text.replace("\n", "\r"),
        lambda text, sep: "\ufeff" + text.rstrip(),
        lambda text, sep: text.replace(sep, ";"),
        lambda text, sep: text.replace(sep, "\t"),
        lambda text, sep: text.replace("\n", f"{sep}{sep}\n\n{sep}\n"),
        lambda text, sep: "My list, as of today\n\n" + text,
        lambda text, sep: "".join(f'"{row}"\n'.replace(sep, f'"{sep}"') for row in text.splitlines()),
    ],
    ids=["crlf", "cr", "bom", "semicolons", "tabs", "empty-cells-and-rows", "title", "quoted"],
)
def resave(request):
    """Save a list again in one of the ways that people and spreadsheets do."""
    return lambda path, sep: path.write_bytes(request.param(path.read_text(encoding="utf-8"), sep).encode())
