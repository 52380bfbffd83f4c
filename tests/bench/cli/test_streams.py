import io
import os
import subprocess
import sys

import pytest

from bench.cli import main
from bench.cli.streams import guard_streams


@pytest.mark.parametrize(
    ("encoding", "expected"), [("cp1252", b"\xb1 -> \\u0142"), ("ascii", b"+/- -> \\u0142")]
)
def test_a_narrow_stream_takes_any_text(encoding, expected, monkeypatch):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    assert (main(["list"]), main(["errors", "± → ł"])) == (0, 1)
    assert b"eigen_pep" in sys.stdout.buffer.getvalue()
    assert expected in sys.stderr.buffer.getvalue()


def test_workers_take_any_text_too(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    guard_streams(children=True)
    worker = subprocess.run([sys.executable, "-c", "print(chr(0x142))"], capture_output=True, env=os.environ)
    assert worker.stdout.strip() == b"\\u0142"
