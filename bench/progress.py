"""Progress and the time left, for long stages."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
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


@contextmanager
def counting_frames(label: str, total: int) -> Iterator[None]:
    """Show the frames a second and the time left, as any thread calls `count_frames`."""
    global _frames
    if is_counting_frames():
        yield
        return
    count = _frames = _FrameCount(label, total)
    try:
        with count.bar:
            yield
    finally:
        _frames = None


def count_frames(count: float) -> None:
    if frames := _frames:
        frames.add(done=count)


def expect_frames(count: int) -> None:
    """Change the total. Frames that the cache has are taken off it, since they say nothing of the speed."""
    if frames := _frames:
        frames.add(expected=count)


def is_counting_frames() -> bool:
    return _frames is not None


class _FrameCount:
    def __init__(self, label: str, total: int) -> None:
        shape = "{l_bar}{bar}| {n:,.0f} of {total:,.0f} frames, {rate_noinv_fmt}, {remaining} left"
        self.bar = tqdm(
            desc=label, total=total or 1, unit="", bar_format=shape, delay=1, leave=False, disable=None
        )
        self._done = 0.0
        self._label, self._total, self._lock = label, float(total), threading.Lock()
        self._start = self._last_printed = time.monotonic()

    def add(self, done: float = 0, expected: int = 0) -> None:
        with self._lock:
            self._done += done
            self._total += expected
            if not done:
                return
            total = max(self._total, self._done)
            if not self.bar.disable:
                self.bar.total = total
                self.bar.update(self._done - self.bar.n)
            elif (now := time.monotonic()) - self._last_printed >= LINE_SECONDS:
                self._last_printed, rate = now, self._done / (now - self._start)
                left = roughly((total - self._done) / rate)
                state = f"{self._done:,.0f} of {total:,.0f} frames, {rate:,.1f}/s, about {left} left"
                print(f"{self._label}: {state}", file=sys.stderr, flush=True)


_frames: _FrameCount | None = None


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
