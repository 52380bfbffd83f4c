"""The exceptions that are raised on purpose, and the wording that messages share."""

import difflib
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Something the user can fix: a file, a setting or a plugin.

    The message is shown without a traceback, so it names the file, the line or key, and the cause.
    """


class Skip(Exception):
    """This method, data set and protocol cannot work together. The cell is skipped, with this reason."""


class Unavailable(InputError):
    """A plugin lacks its file or its extra. That fails a single run, and a sweep skips the cell."""


class IdleSetting(InputError):
    """A setting that has no effect in this run. Its arguments are the key, the value and the reason."""

    def __str__(self) -> str:
        return "{}={} has no effect here: {}. Leave it out.".format(*self.args)


class IdleOnTheseClips(IdleSetting, Unavailable):
    """The clips leave a setting nothing to do. A sweep runs the cell without it if it can, or skips it."""


@contextmanager
def unmasking_interrupts() -> Iterator[None]:
    """A compiled module turns a Ctrl-C that comes while it loads into an error of its own."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            cause = cause.__context__
        raise


def suggest(typed: str, options: Iterable[str]) -> str:
    """A sentence or two that help with a mistyped name."""
    names = sorted(options)
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    guess = f"Did you mean {close[0]}? " if close else ""
    return f"{guess}Choose from: {', '.join(names)}." if names else "There are none to choose from."


def some_of(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, and a count of the rest."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def described(error: BaseException) -> str:
    """A plugin's exception in one line, with the last place in the plugin's code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    framework = (str(Path(__file__).parent), str(Path(traceback.__file__).parent), "<")
    in_plugin = [
        frame
        for frame in frames
        if "site-packages" not in frame.filename and not frame.filename.startswith(framework)
    ]
    text = f"{type(error).__name__}: {' '.join(str(error).split())}"
    if in_plugin:
        text += f" ({Path(in_plugin[-1].filename).name}, line {in_plugin[-1].lineno})"
    return text


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a message."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: missing") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
