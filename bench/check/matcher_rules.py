"""The rules that a `SetMatcher` must keep, besides those of a method."""

import copy
from collections.abc import Callable

import numpy as np

from . import rules
from .fixture import Fixture


def works_with_distances(fixture: Fixture) -> str | None:
    other = _by_distance(fixture)
    if problem := rules.gives_finite_scores(other) or rules.points_the_right_way(other):
        return f"With a network whose vectors are compared by distance (`euclidean`): {problem}"
    return None


def agrees_with_compare(fixture: Fixture) -> str | None:
    for each in (fixture, _by_distance(fixture)):
        method = each.model.method
        matcher, euclidean = method.aggregator, method.euclidean  # type: ignore[attr-defined]
        # Of unequal lengths, since that is where padding and batching go wrong.
        sets = [[each.people[0][0].select([0])], *each.probes[:3], each.people[1], each.people[2][:2]]
        templates = list(method.encode_many(sets))
        expected = np.array([[matcher.compare(a, b, euclidean) for b in templates] for a in templates])
        if each.differs(method.score(templates, templates[1:]), expected[:, 1:]):
            return "`compare_all` disagrees with `compare`. It must give compare(a, b) for every a and b."
        if each.differs(method.score_pairs(templates[:-1], templates[1:]), np.diag(expected, 1)):
            return "`compare_pairs` disagrees with `compare`. It must give compare(a, b) for each pair."
    return None


def _by_distance(fixture: Fixture) -> Fixture:
    other = copy.copy(fixture)  # It leaves the fitted model behind.
    other.method = copy.copy(fixture.method)
    other.method.euclidean = True  # type: ignore[attr-defined]
    return other


MATCHER_RULES: dict[str, Callable[[Fixture], str | None]] = {
    "it works for vectors that are compared by distance": works_with_distances,
    "`compare_all` and `compare_pairs` agree with `compare`": agrees_with_compare,
}
