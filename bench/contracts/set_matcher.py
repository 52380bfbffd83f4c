"""The contract of an aggregator that keeps any array of the frames, and compares two of them itself."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .aggregator import Aggregator, Features

Template = NDArray[Any]


class SetMatcher(Aggregator):
    """Write `pool` and `compare`. Its scores take the place of the method's cosine or distance."""

    @abstractmethod
    def pool(self, features: Features) -> Template:
        """An array of any shape and type of number. It is the template just as it is, and sets its size."""

    @abstractmethod
    def compare(self, probe: Template, reference: Template, euclidean: bool) -> float:
        """Higher means more alike. `euclidean` is that of the features that both were made from."""

    def compare_all(
        self, probes: Sequence[Template], references: Sequence[Template], euclidean: bool
    ) -> NDArray[np.floating]:
        """The probes × references matrix. Override this for speed."""
        return _listed(self, [[self.compare(a, b, euclidean) for b in references] for a in probes], 2)

    def compare_pairs(
        self, probes: Sequence[Template], references: Sequence[Template], euclidean: bool
    ) -> NDArray[np.floating]:
        """Each probe's score against the reference at the same position. Override this for speed."""
        pairs = zip(probes, references, strict=True)
        return _listed(self, [self.compare(a, b, euclidean) for a, b in pairs], 1)


def template_of(matcher: SetMatcher, features: Features) -> Template:
    template = _numbers(matcher.pool(features))
    if template is None or not template.size:
        raise _fault(matcher, "pool", "an array of finite numbers that is not empty")
    # A view would keep all the frames in memory, whatever size it reports.
    return template if template.base is None else template.copy()


def checked_scores(matcher: SetMatcher, call: str, answer: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    scores = _numbers(answer)
    if scores is None or scores.shape != shape:
        raise _fault(matcher, call, f"an array of finite numbers, here of shape {shape}")
    return scores


def _listed(matcher: SetMatcher, answers: list[Any], dimensions: int) -> NDArray[np.floating]:
    scores = _numbers(answers)
    if scores is None or scores.ndim != dimensions:
        raise _fault(matcher, "compare", "one finite number")
    return scores


def _numbers(answer: Any) -> NDArray[Any] | None:
    """The answer as an array, or `None` if it is not one of finite numbers."""
    try:
        values = np.asarray(answer)
    except (TypeError, ValueError, RuntimeError):
        return None
    return values if values.dtype.kind in "fiub" and np.isfinite(values).all() else None


def _fault(matcher: SetMatcher, call: str, wanted: str) -> InputError:
    return InputError(
        f"{type(matcher).__name__}.{call} must return {wanted}. Check the shape of its answer, and look for "
        "a division by zero."
    )
