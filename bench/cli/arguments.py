"""Parsing a subcommand's arguments."""

import argparse
import math
from pathlib import Path
from typing import NoReturn

from ..errors import InputError
from ..paths import user_path
from . import COMMANDS


class Parser(argparse.ArgumentParser):
    """The parser of a command in `COMMANDS`, or with `None`, of `vfbench` itself. A mistake is one line."""

    def __init__(self, command: str | None) -> None:
        summary = COMMANDS[command].summary if command else None
        super().__init__(f"vfbench {command or ''}".strip(), description=summary, allow_abbrev=False)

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


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("it must be a number above 0")
    return float(text)


def real_path(text: str) -> Path:
    """With links followed, so that a results folder or a run has one path, however it was reached."""
    return user_path(text).resolve()
