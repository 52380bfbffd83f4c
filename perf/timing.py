"""Timing two pieces of work side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    ours: float
    theirs: float
    """Seconds, for the same work."""
    remark: str = ""

    def row(self) -> str:
        times = f"{_shown(self.ours)} | {self.peer} | {_shown(self.theirs)}"
        return f"| {self.work} | {times} | {self.theirs / self.ours:,.2f}× | {self.remark} |"


def best_times(*works: Callable[[], object], rounds: int = 5, per: int = 1) -> list[float]:
    """The least seconds of each work, divided by `per`. Taking turns gives all the same machine."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], (time.perf_counter() - start) / per)
    return best


def _shown(seconds: float) -> str:
    factor, unit = next(
        (f, u) for f, u in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * f >= 1 or u == "µs"
    )
    return f"{seconds * factor:.3g} {unit}"
