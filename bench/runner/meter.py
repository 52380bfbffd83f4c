"""Measuring time and memory."""

from __future__ import annotations

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import psutil

from .. import cache
from ..contracts.result import Result
from ..parallel import cpu_seconds


@dataclass
class Meter:
    """What some work cost. The two rates count only work that the cache had no part in."""

    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    cached: set[str] = field(default_factory=set)
    encode_seconds: float = 0.0
    encoded_frames: int = 0
    quality_seconds_per_frame: float = 0.0
    """What `quality=` costs for each frame that is encoded."""
    match_seconds: float = 0.0
    matches: int = 0
    peak_memory: int = 0
    started: float = 0.0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time that passes to a stage, and mark the stage if an earlier run did any of it."""
        start, hits = time.perf_counter(), cache.hits()
        yield
        self.seconds[name] += time.perf_counter() - start
        if cache.hits()["earlier"] > hits["earlier"]:
            self.cached.add(name)

    @contextmanager
    def encoding(self, frames: int) -> Iterator[None]:
        """Time the encoding of `frames` source frames; 0 keeps it out of the rate."""
        start, hits = cpu_seconds(), cache.hits()
        with self.stage("encode"):
            yield
        if frames and cache.hits() == hits:
            self.encode_seconds += cpu_seconds() - start
            self.encoded_frames += frames

    @contextmanager
    def matching(self, matches: int) -> Iterator[None]:
        """Time the comparison of this many pairs of templates."""
        start, hits = time.perf_counter(), cache.hits()
        with self.stage("score"):
            yield
        if cache.hits() == hits:
            self.match_seconds += time.perf_counter() - start
            self.matches += matches

    def add(self, other: Meter, *, replayed: bool) -> None:
        """Take in a fold's cost. One that the cache replayed brings the figures first measured, marked."""
        for name, seconds in other.seconds.items():
            self.seconds[name] += seconds
        self.cached |= other.cached | (other.seconds.keys() if replayed else set())
        self.encode_seconds += other.encode_seconds
        self.encoded_frames += other.encoded_frames
        self.match_seconds += other.match_seconds
        self.matches += other.matches
        self.peak_memory = max(self.peak_memory, other.peak_memory)

    def recount_scoring_as(self, stage: str) -> None:
        """Scoring so far was of training pairs, which is no part of the test trials' time."""
        if "score" in self.seconds:
            self.seconds[stage] += self.seconds.pop("score")
            self.cached = {stage if name == "score" else name for name in self.cached}
            self.match_seconds, self.matches = 0.0, 0

    def timed(self, result: Result) -> Result:
        """The result with the seconds of each stage, and the rates that could be measured."""
        timings = dict(self.seconds)
        if self.encoded_frames:
            seconds = self.encode_seconds / self.encoded_frames + self.quality_seconds_per_frame
            timings["encode_ms_per_frame"] = 1000 * seconds
        if self.matches:
            timings["match_ms_per_trial"] = 1000 * self.match_seconds / self.matches
        timings["total"] = time.perf_counter() - self.started
        cached = sorted(self.cached | {"total"}) if self.cached else []
        return replace(result, timings=timings, cached=cached, peak_memory_bytes=self.peak_memory)

    @contextmanager
    def watching_memory(self) -> Iterator[None]:
        """Record the peak resident memory of this process.

        The system's own peak is exact, but it may stem from an earlier cell of a sweep. So it counts only
        if it rose meanwhile, and samples stand in otherwise.
        """
        process, done, before = psutil.Process(), threading.Event(), _lifetime_peak()
        peak = process.memory_info().rss

        def sample() -> None:
            nonlocal peak
            while not done.wait(0.05):
                peak = max(peak, process.memory_info().rss)

        sampler = threading.Thread(target=sample, daemon=True)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
        after = _lifetime_peak()
        self.peak_memory = max(self.peak_memory, peak, after if after > before else 0)


def _lifetime_peak() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
