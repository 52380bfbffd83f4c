"""Counting trials and errors by group and by person."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..metrics.estimates import Leeway
from ..metrics.statistics import Estimate, false_accept_influence, jackknife

_FEW_NUMBERS = 8


class Block(NamedTuple):
    """Some trials. In a search, a trial is a probe, and both its sides are that probe."""

    samples: tuple[NDArray[Any], NDArray[Any]]
    people: tuple[NDArray[Any], NDArray[Any]]
    genuine: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    near: NDArray[np.bool_]
    """Whether a trial's score lies within the threshold's leeway."""


class Tally:
    """One attribute's trials and errors, by group, class and person."""

    def __init__(
        self, values: Mapping[str, str | float], samples: Sequence[str], people: int, pairs: bool
    ) -> None:
        self.names, codes, self.ranges = groups_of(values)
        self.unknown = unknown = len(self.names)
        self.codes = np.array([codes.get(name, unknown) for name in samples])
        self.of_pair = np.minimum.outer(*[np.arange(unknown + 1)] * 2)
        taken = {name.casefold() for name in self.names}

        def free(name: str) -> str:
            """A name for a row that we add, in brackets if one of the user's values has it."""
            return free(f"({name})") if name.casefold() in taken else name

        self.names.append(free("unknown"))
        self.mixed = free("mixed")
        for a, b in combinations(range(unknown), 2):
            if pairs and b >= self.ranges:
                name = free(f"{self.names[a]} with {self.names[b]}") if unknown <= 3 else self.mixed
                if name != self.names[-1]:
                    self.names.append(name)
                self.of_pair[a, b] = self.of_pair[b, a] = len(self.names) - 1
        self.of_pair[unknown] = self.of_pair[:, unknown] = unknown
        self.trials = np.zeros((2 * len(self.names), people), np.int64)
        self.totals = np.zeros(len(self.trials), np.int64)
        self.near = np.zeros_like(self.totals)
        self.errors: list[NDArray[Any]] = []

    def add(self, block: Block) -> None:
        cells = 2 * self.of_pair[self.codes[block.samples[0]], self.codes[block.samples[1]]] + block.genuine
        (first, second), places = block.people, cells * self.trials.shape[1]
        for side in (places + first, (places + second)[first != second]):
            self.trials += np.bincount(side, minlength=self.trials.size).reshape(self.trials.shape)
        self.totals += np.bincount(cells, minlength=len(self.totals))
        self.near += np.bincount(cells[block.near], minlength=len(self.near))
        self.errors.append(np.array([cells[block.wrong], first[block.wrong], second[block.wrong]]))

    def rate(self, cell: int, leeway: Leeway | None) -> tuple[int, int, Estimate]:
        """Its errors, its trials, and their ratio as an estimate over people."""
        first, second = np.concatenate([part[1:, part[0] == cell] for part in self.errors], axis=1)
        trials, total = self.trials[cell], int(self.totals[cell])
        people, shares = np.flatnonzero(trials).astype(np.int32), trials / total
        if trials.sum() == total:
            wrong = np.bincount(first, minlength=len(trials))[people] / trials[people]
            estimate = jackknife(shares[people], wrong, people, people, len(trials))
        else:
            couples = (shares.sum() ** 2 / (shares @ shares)) ** 2 / 2
            estimate = replace(
                false_accept_influence(np.full(len(first), 1 / total), first, second, shares),
                size=min(total, couples),
            )
        # The threshold fixes the overall false rate, so its uncertainty goes to the misses: the odd cells.
        if leeway and cell % 2:
            estimate += leeway.noise * (self.near[cell] / total)
        return len(first), total, replace(estimate, value=len(first) / total, people=len(people))


def groups_of(values: Mapping[str, str | float]) -> tuple[list[str], dict[str, int], int]:
    """The groups' names, each sample's group, and how many are ranges: quarters, of many numbers."""
    numbers = np.sort([value for value in values.values() if not isinstance(value, str)])
    tops, ranges = np.unique(numbers), 0
    spans = [[top] for top in tops.tolist()]
    if len(tops) > _FEW_NUMBERS:
        tops = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75, 1], method="lower"))
        ends = pairwise([0, *numbers.searchsorted(tops, "right")])
        spans, ranges = [list(dict.fromkeys(numbers[[a, b - 1]].tolist())) for a, b in ends], len(tops)
    # As many digits as tell the groups apart.
    shown = [number for span in spans for number in span]
    least = max(4 if ranges else 6, len(f"{np.abs(tops).max(initial=0):.0f}"))
    digits = next((n for n in range(least, 17) if len({f"{v:.{n}g}" for v in shown}) == len(shown)), 17)
    names = [" to ".join(f"{number:.{digits}g}" for number in span) for span in spans]
    words = sorted(
        {value for value in values.values() if isinstance(value, str)}, key=lambda w: (w.casefold(), w)
    )
    codes = {word: code for code, word in enumerate(words, len(names))}
    groups = {
        name: codes[value] if isinstance(value, str) else int(tops.searchsorted(value))
        for name, value in values.items()
    }
    return names + words, groups, ranges


def percent(rate: float) -> str:
    return np.format_float_positional(100 * rate, 3, unique=False, fractional=False, trim="-")
