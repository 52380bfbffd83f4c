"""The plugins folder of these tests holds a copy of this file."""

import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from bench import Clip, Crop, Dataset, Diagnostics, Method, Sample, Skip, register


def blur_for_ever():
    while True:
        cv2.blur(np.zeros((256, 256), np.uint8), (3, 3))


def note(event):
    """Append to the test's log."""
    log = Path(__file__).parent.parent / "events.txt"
    with log.open("a") as file:
        file.write(f"{event}\n")


def count(event):
    """Note it, and say how often it has happened. A file that was read would be one that results rest on."""
    note(event)
    with (tally := Path(__file__).parent.parent / "plugins" / f"{event}-tally").open("a") as file:
        file.write(".")
    return tally.stat().st_size


def rehearsing():
    return sys.modules["bench.cache.runs"]._rehearsal is not None


@register("toy")
class Toy(Method):
    """Every so many pixels.

    Args:
        step: The stride.
        trouble: What goes wrong in `fit`.
    """

    thread_safe = True

    def __init__(self, step: int = 1, trouble: str = "none") -> None:
        self.step, self.trouble = step, trouble

    def fit(self, train):
        templates = [Toy.encode(self, [clip]) for clip in train.clips]
        self.validation = self.score(templates, templates)[train.pairs[:, 0], train.pairs[:, 1]]
        self.make_trouble()

    def make_trouble(self):
        from bench.parallel import thread_count

        folds = count("fit")
        note(f"threads {thread_count()}")
        logging.getLogger("toy").debug("fitting the toy")
        if self.trouble == "skip":
            raise Skip("not today")
        if self.trouble == "raise":
            raise ZeroDivisionError("oops")
        if self.trouble == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trouble == "interrupt" and folds == 3:
            signal.raise_signal(signal.SIGTERM)
        if self.trouble == "masked_interrupt" and folds == 3:
            try:
                signal.raise_signal(signal.SIGTERM)
            except KeyboardInterrupt as stop:
                raise ImportError("initialization failed") from stop
        if self.trouble == "busy_interrupt":
            for _ in range(4):
                threading.Thread(target=blur_for_ever, daemon=True).start()
            signal.raise_signal(signal.SIGTERM)
        if self.trouble == "preempt" and folds == 3:
            signal.raise_signal(signal.SIGUSR2)
        if self.trouble == "hang" and folds == 3:
            note(f"hanging {os.getpid()}")
            time.sleep(600)

    def validation_scores(self):
        return self.validation

    def encode(self, clips):
        return np.mean([frame.ravel()[:: self.step] for c in clips for frame in c.frames()], axis=0)

    def score(self, probes, references):
        return -np.abs(np.array(probes)[:, None] - np.array(references)).mean(axis=2)


@register("toy_plain")
class Plain(Toy):
    def __init__(self) -> None:
        super().__init__()


@register("toy_fixed")
class Fixed(Toy):
    """Learns nothing, so that its folds are reused."""

    learns = False

    def diagnostics(self, probes):
        self.make_trouble()
        return Diagnostics()


@register("dots")
class Dots(Dataset):
    """Noisy random patterns."""

    synthetic = True
    crop = Crop(None, 8, 8)

    def __init__(self, root: str | None = None, pixel: int = 0) -> None:
        self.pixel = pixel

    def samples(self):
        return [Sample(f"{person}/{n}", f"p{person}", str(n)) for person in range(12) for n in range(3)]

    def clip(self, sample):
        person, n = map(int, sample.id.split("/"))
        face, noise = (
            np.random.default_rng(s).integers(120, size=(8, 8, 3)) for s in (person, [person, n, 1])
        )
        frame = (face // 2 + noise).astype(np.uint8)
        frame[0, 0, 0] += self.pixel * (sample.id == "0/0")
        return Clip.from_frames([frame])
