"""Progress and the time left, for long stages."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import TypeVar

from tqdm.auto import tqdm

A = TypeVar("A")
LINE_SECONDS = 120


def progress(items: Iterable[A], label: str, total: int | None = None) -> Iterable[A]:
    """Iterate with a bar, once the loop has taken a second. A log file gets a line every two minutes."""
    bar = tqdm(items, desc=label, total=total, delay=1, leave=False, disable=None)
    return _logged(items, label, total or len(items)) if bar.disable and isinstance(items, Sized) else bar


def chunks(items: Sequence[A], size: int, label: str) -> Iterator[Sequence[A]]:
    """Slices of a fixed size under a progress bar. Results must not depend on the number of workers."""
    return (items[start : start + size] for start in progress(range(0, len(items), size), label))


def _logged(items: Iterable[A], label: str, total: int) -> Iterator[A]:
    """The estimate leaves out the first item, which often includes work that all of them share."""
    start = last_printed = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        if done <= 1:
            start = now
        elif now - last_printed >= LINE_SECONDS:
            last_printed, left = now, (now - start) / (done - 1) * (total - done)
            print(f"{label}: {done:,} of {total:,}, about {roughly(left)} left", file=sys.stderr, flush=True)
        yield item


def roughly(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "hours"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:,.0f} s"
