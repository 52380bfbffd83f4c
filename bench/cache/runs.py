"""What the cache knows of the run that is using it."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .files import Pins, pinning
from .keys import digest
from .reads import Reads, recording

R = TypeVar("R")

OTHERS = ""
"""Among output digests: the one for every function that has none under its own name."""


@dataclass(frozen=True)
class RunState:
    id: str = ""
    modules: frozenset[str] = frozenset()
    """Those of its outside plugins."""
    output_digests: dict[str, str] = field(default_factory=dict)
    """By a function's name, a digest of what it gave in a rehearsal. It joins the function's keys, which so
    follow what no key can see, such as weights that the function fetches itself."""
    unrehearsed: bool = False
    """Whether a function with no digest of its own must earn one: its first call is then always computed.
    So is the first after each fit, which may have left its model anywhere."""


@dataclass(frozen=True)
class _Rehearsal:
    trusted: Collection[str]
    outputs: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


_run = RunState()
_first_calls: dict[str, str] = {}
_first_calls_in_fit: dict[str, str] = {}
_rehearsal: _Rehearsal | None = None


def current_run() -> RunState:
    return _run


@contextmanager
def running(run: RunState, pins: Pins, reads: Reads) -> Iterator[None]:
    """The context of a run, or of a worker's part in it."""
    with _changed_to(run), pinning(pins), recording(run.modules, reads):
        yield


@contextmanager
def new_run(modules: Collection[str] = ()) -> Iterator[None]:
    """Start a run, whose outside plugins have these modules."""
    with running(RunState(uuid.uuid4().hex, frozenset(modules)), Pins(), Reads()):
        yield


@contextmanager
def with_output_digests(digests: Mapping[str, str], unrehearsed: bool = False) -> Iterator[None]:
    """A context in which keys hold these digests, on top of any that they hold already."""
    known = _run.output_digests
    joined = {name: known.get(name, known.get(OTHERS, "")) + value for name, value in digests.items()}
    with _changed_to(replace(_run, output_digests=known | joined, unrehearsed=unrehearsed)):
        yield


@contextmanager
def _changed_to(run: RunState) -> Iterator[None]:
    global _run, _first_calls, _first_calls_in_fit
    before = _run, _first_calls, _first_calls_in_fit
    _run, _first_calls, _first_calls_in_fit = run, {}, {}
    try:
        yield
    finally:
        _run, _first_calls, _first_calls_in_fit = before


@contextmanager
def fitting() -> Iterator[None]:
    """The context of a `fit`. Only the calls within fits keep their digests from one to the next."""
    global _first_calls
    _first_calls = _first_calls_in_fit
    try:
        yield
    finally:
        _first_calls = {}


def output_digest(name: str, first_call: Callable[[], Any], each_time: bool = False) -> str:
    """What joins the keys of the function of this name. `first_call` computes a little of its work.

    `each_time` is for a network, which a fit may train between one call and the next.
    """
    if name in _run.output_digests:
        return _run.output_digests[name]
    others = _run.output_digests.get(OTHERS, "")
    if not _run.unrehearsed:
        return others
    if each_time:
        return others + digest(first_call())
    if name not in _first_calls:
        _first_calls.setdefault(name, digest(first_call()))
    return others + _first_calls[name]


def rehearse(work: Callable[[], Any], trusted: Collection[str] = ()) -> dict[str, str]:
    """Do the work, and digest what it gives and what each `memo` within it gave.

    The cache serves only the functions of the `trusted` names, whose keys stay as they are.
    """
    global _rehearsal
    rehearsal = _rehearsal = _Rehearsal(trusted)
    try:
        rehearsal.outputs[OTHERS].append(digest(work()))
    finally:
        _rehearsal = None
    digests = {name: digest(sorted(outputs)) for name, outputs in rehearsal.outputs.items()}
    return dict.fromkeys(trusted, "") | digests


def is_rehearsed(name: str) -> bool:
    """Whether this function is being rehearsed, so that the cache must not serve it."""
    return _rehearsal is not None and name not in _rehearsal.trusted


def noted(name: str, output: R) -> R:
    """Let a rehearsal see what the function gave."""
    if _rehearsal is not None and is_rehearsed(name):
        _rehearsal.outputs[name].append(digest(output))
    return output
