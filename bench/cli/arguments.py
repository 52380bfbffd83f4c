"""Parsing a subcommand's arguments."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError, counted
from ..paths import user_path
from . import COMMANDS

_RUN_HELP = "A RUN is a run's folder, its name, or `last`. Add results_dir=PATH unless it is in ./results."


class _StoreOnce(argparse.Action):
    """By itself, argparse keeps the last of a repeated option, and drops the others in silence."""

    _filled: argparse.Namespace | None = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string and namespace is self._filled:
            advice = "Put all its values after one" if self.nargs == "+" else "Give it once"
            parser.error(f"{option_string} is given more than once. {advice}")
        self._filled = namespace
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """The parser of a command in `COMMANDS`, or with `None`, of `vfbench` itself. A mistake is one line."""

    def __init__(self, command: str | None) -> None:
        summary = COMMANDS[command].summary if command else None
        super().__init__(f"vfbench {command or ''}".strip(), description=summary, allow_abbrev=False)
        for default_action in (None, "store"):
            self.register("action", default_action, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_results_dir(self) -> None:
        self.add_argument(
            "results_dir",
            nargs="?",
            default="results",
            type=lambda text: real_path(text.removeprefix("results_dir=")),
            help="the results folder, as PATH or results_dir=PATH (default: ./results)",
        )

    def add_runs(self, meaning: str) -> None:
        """Take words that `runs_and_keys` or `only_runs` will sort out."""
        self.add_argument("words", nargs="+", metavar="RUN", help=meaning)
        self.epilog = _RUN_HELP

    def only_runs(self, words: Sequence[str], count: int | None = None) -> list[Path]:
        """The folders of the runs, for a command whose only key is results_dir."""
        folders, keys = runs_and_keys(words)
        if others := [key for key in keys if not key.startswith("results_dir=")]:
            self.error(f"{others[0]}: no run has this name, and the only key here is results_dir")
        if not folders or count not in (None, len(folders)):
            self.error(f"give {counted(count or 1, 'run')}, not {len(folders)}")
        return folders


def runs_and_keys(words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The folders of the runs that `words` name, and the words that are KEY=VALUE."""
    from ..result_files.finding import list_runs, locate_runs  # slow to import

    results_dir = results_dir_in(words)
    keys = [word for word in words if re.match(r"[^\s=]+=", word) and not os.path.isdir(user_path(word))]
    if any(not key.startswith("results_dir=") for key in keys):  # A run may be called lr=0.1.
        names = {run.name for run in list_runs(results_dir)}
        keys = [key for key in keys if key not in names]
    folders = locate_runs([word for word in words if word not in keys], results_dir)
    return [folder.resolve() for folder in folders], keys


def results_dir_in(words: Sequence[str]) -> Path:
    given = value_of("results_dir", words)
    return real_path("results" if given is None else given)


def value_of(key: str, words: Sequence[str]) -> str | None:
    """The value of a KEY=VALUE among the words, for a key that can have only one."""
    given = (word.partition("=") for word in words)
    values = list(dict.fromkeys(value for name, sign, value in given if sign and name.lstrip("+") == key))
    if len(values) > 1:
        raise InputError(f"{key} is given more than once, as {values[0]} and as {values[1]}. Give it once.")
    return values[0] if values else None


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("it must be a number above 0")
    return float(text)


def real_path(text: str) -> Path:
    """With links followed, so that a results folder or a run has one path, however it was reached."""
    return user_path(text).resolve()
