"""Proof that a method keeps its contract, on a few drawn faces."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cache import using_cache
from ..dataset import Dataset
from ..errors import InputError, Skip
from ..method import Method
from ..parallel import using_threads
from .rules import RULES
from .trial import Trial, drawn_faces


@dataclass(frozen=True)
class Finding:
    rule: str
    problem: str | None
    """What is wrong and how to fix it; `None` if the method passed."""


def findings(method: Method[Any], dataset: Dataset | None = None) -> Iterator[Finding]:
    """Try each rule in turn. If the first fails, there are no scores to try the others on."""
    # A cached answer would always equal itself.
    with using_cache(None), using_threads(-1):
        trial = Trial(method, dataset or drawn_faces())
        for number, (name, rule) in enumerate(RULES.items()):
            try:
                problem = rule(trial)
            except InputError as error:
                problem = str(error)
            except Skip as skip:
                problem = f"It skipped ({skip}), so nothing was proved. Give it settings that let it run."
            except Exception as error:
                problem = _describe(error)
            yield Finding(name, problem)
            if problem and not number:
                return


def check_method(method: Method[Any], dataset: Dataset | None = None) -> None:
    """For pytest: raise AssertionError with every rule that the unfitted method breaks."""
    __tracebackhide__ = True
    if problems := [f"{found.rule}: {found.problem}" for found in findings(method, dataset) if found.problem]:
        raise AssertionError("\n".join([f"{type(method).__name__} breaks the method contract.", *problems]))


def _describe(error: Exception) -> str:
    """The error, at the deepest line that is neither this package's nor a library's if there is one."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = str(Path(__file__).parents[1])
    own = [f for f in frames if "site-packages" not in f.filename and not f.filename.startswith((ours, "<"))]
    place = (own or frames)[-1]
    return (
        f"It raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno}, in {place.name})."
    )
