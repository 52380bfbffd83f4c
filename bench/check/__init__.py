"""Proof that a method, aggregator, detector, tracker or quality keeps its contract, on a few drawn faces."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ..cache import using_cache
from ..contracts.aggregator import Aggregator
from ..contracts.dataset import Dataset
from ..contracts.detector import Detector, Picture
from ..contracts.embedding import matches_sets
from ..contracts.method import Method
from ..contracts.quality import Quality
from ..contracts.tracker import Tracker
from ..errors import InputError, Skip, described
from ..parallel import using_threads
from ..runner.preparing import pooling
from ..runner.state import undeclared
from . import detector_rules, quality_rules, tracker_rules
from .detector_rules import NOTHING_PROVED
from .fixture import Fixture, Thumbnails, drawn_faces
from .matcher_rules import MATCHER_RULES
from .pictures import drawn_pictures, pictures_of, small
from .rules import RULES, SAVING_RULES

T = TypeVar("T")
Checkable = Method[Any] | Aggregator | Detector | Tracker | Quality


@dataclass(frozen=True)
class Finding:
    rule: str
    problem: str | None
    """What is wrong and how to fix it; `None` if the plugin passed."""


def findings(
    method: Checkable, dataset: Dataset | None = None, *, pictures: Sequence[Picture] | None = None
) -> Iterator[Finding]:
    """Try each rule in turn. If the first fails, there is nothing to try the others on."""
    if pictures is not None and (dataset is not None or not isinstance(method, Detector)):
        raise InputError(
            "Pictures can only be given when checking a detector, and not together with a data set."
        )
    if dataset is not None and isinstance(method, Tracker):
        raise InputError("A tracker is checked on a scene whose boxes are known, so it takes no data set.")
    if dataset is not None and isinstance(method, Quality):
        raise InputError("A measure of quality is checked on drawn faces, so it takes no data set.")
    # A cached answer would always equal itself.
    with using_cache(None), using_threads(-1):
        if isinstance(method, Detector):
            if pictures is None:
                pictures = drawn_pictures() if dataset is None else pictures_of(dataset)
            yield from _tried(detector_rules.RULES, detector_rules.Trial(method, small(pictures)))
        elif isinstance(method, Tracker):
            yield from _tried(tracker_rules.RULES, tracker_rules.Trial(method))
        elif isinstance(method, Quality):
            yield from _tried(quality_rules.RULES, quality_rules.Trial(method))
        else:
            method = pooling(Thumbnails(), method) if isinstance(method, Aggregator) else method
            rules = RULES | SAVING_RULES if method.learns and not undeclared(method) else RULES
            if matches_sets(method):
                rules = rules | MATCHER_RULES
            yield from _tried(rules, Fixture(method, dataset or drawn_faces(method)))


def _tried(rules: Mapping[str, Callable[[T], str | None]], trial: T) -> Iterator[Finding]:
    for number, (name, rule) in enumerate(rules.items()):
        try:
            problem = rule(trial)
        except InputError as error:
            problem = str(error)
        except Skip as skip:
            problem = (
                f"The plugin raised Skip ({skip}), so {NOTHING_PROVED}. Give it settings that let it run."
            )
        except Exception as error:
            problem = f"It raised {described(error)}."
        yield Finding(name, problem)
        if problem and not number:
            return


def verdict(problems: Sequence[str]) -> str:
    """What a plugin with these problems does to its contract."""
    if not problems:
        return "keeps"
    return "was not shown to keep" if all(NOTHING_PROVED in each for each in problems) else "breaks"


def check_method(
    method: Checkable, dataset: Dataset | None = None, *, pictures: Sequence[Picture] | None = None
) -> None:
    """For pytest: raise AssertionError with every rule that the plugin breaks.

    Args:
        method: An unfitted method, an aggregator, a detector, a tracker or a measure of quality.
        dataset: What to try it on instead of drawn faces. A tracker or a measure takes none.
        pictures: For a detector, RGB pictures of upright faces instead.
    """
    __tracebackhide__ = True
    found = findings(method, dataset, pictures=pictures)
    if problems := [f"{each.rule}: {each.problem}" for each in found if each.problem]:
        kind = method.config_group if isinstance(method, Detector | Tracker | Quality) else "method"
        title = f"{type(method).__name__} {verdict(problems)} the {kind} contract."
        raise AssertionError("\n".join([title, *problems]))
