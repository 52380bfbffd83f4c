"""What a method and its aggregator have learned, together: from a fitted method to arrays, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.aggregator import Aggregator
from ..contracts.embedding import EmbeddingMethod
from ..contracts.method import Method
from ..contracts.state import Arrays, declares_state
from ..errors import InputError
from .calls import fresh_copy


def learners(method: Method[Any]) -> dict[str, Method[Any] | Aggregator]:
    """Of the method and its aggregator, those that learn, by their keys in the config."""
    aggregator = method.aggregator if isinstance(method, EmbeddingMethod) else None
    alone = method.with_aggregator(None) if isinstance(method, EmbeddingMethod) else method
    found: dict[str, Method[Any] | Aggregator] = {"method": method} if alone.learns else {}
    return found | ({"aggregate": aggregator} if aggregator is not None and aggregator.learns else {})


def undeclared(method: Method[Any]) -> str | None:
    """Why what it learns cannot be saved, if its author has not said what that is."""
    for learner in learners(method).values():
        if not declares_state(learner):
            return f"{type(learner).__name__} has neither `learned` nor `state` to say what its `fit` learns"
    return None


def state_of(fitted: Method[Any]) -> Arrays:
    """Each array's name starts with `method/` or `aggregate/`."""
    arrays: Arrays = {}
    for key, learner in learners(fitted).items():
        state = learner.state()
        if not isinstance(state, Mapping) or not all(map(_is_plain, state, state.values())):
            raise InputError(
                f"{type(learner).__name__}.state must return a dict of names and NumPy arrays that hold "
                "numbers or text, and no objects"
            )
        arrays |= {f"{key}/{name}": np.asarray(array) for name, array in state.items()}
    return arrays


def restored(unfitted: Method[Any], arrays: Mapping[str, NDArray[Any]]) -> Method[Any]:
    """A copy that scores as the fitted method did, and has nothing more to learn."""
    method = fresh_copy(unfitted)
    for key, learner in learners(method).items():
        own = (name for name in arrays if name.startswith(f"{key}/"))
        learner.load_state({name.removeprefix(f"{key}/"): arrays[name] for name in own})
        learner.is_restored = True
    if method.learns:
        names = " and ".join(type(learner).__name__ for learner in learners(method).values())
        raise InputError(f"{names}.learns must be false once `is_restored` is true")
    return method


def _is_plain(name: object, array: object) -> bool:
    return (
        isinstance(name, str) and isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "biufcSU"
    )
