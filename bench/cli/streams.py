"""Output that survives a stream of any encoding, such as a pipe on Windows."""

import codecs
import io
import os
import sys

_HANDLER = "vfbench"
_PLAIN = {"×": "x", "−": "-", "–": "-", "…": "...", "±": "+/-", "→": "->", "≥": ">=", "≤": "<=", "µ": "u"}


def guard_streams(children: bool) -> None:
    """Spell out what the streams cannot encode. With `children`, so do the processes that we start."""
    codecs.register_error(_HANDLER, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not _encodes_everything(stream):
            stream.reconfigure(errors=_HANDLER)
            if children and stream is sys.stdout:
                os.environ["PYTHONIOENCODING"] = f"{stream.encoding}:backslashreplace"


def _encodes_everything(stream: io.TextIOWrapper) -> bool:
    return codecs.lookup(stream.encoding).name == "utf-8" and stream.errors != "strict"


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end]
    return "".join(_PLAIN.get(c) or c.encode("ascii", "backslashreplace").decode() for c in text), error.end
