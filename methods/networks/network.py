"""An ONNX model, from crops to vectors. What its graph leaves open is tried on drawn pictures."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError, map_threads
from bench.runtime import Runtime

from .graph import Graph, describe
from .onnx_file import read_model
from .pixels import Pixels

_STEP_ON_PROCESSOR = 4
"""Frames in one call. More of them outgrow the processor's caches, and are slower."""
_STEP_ON_GPU = 16
"""Every call is filled up to this. Each new size costs cuDNN half a second, and changes how it rounds."""
_AGREEING = {"float32": 1e-3, "bfloat16": 0.2}
"""How far two runtimes' vectors may be apart, as a share of their length."""


class Network:
    """A loaded model, checked against its settings.

    Args:
        size: The side of the input, if the file leaves it open.
        use_norm: Whether a unit vector gets its length back from an output that holds it.
    """

    def __init__(
        self,
        path: Path,
        runtime: Runtime,
        pixels: Pixels,
        size: int | None,
        output: str | None,
        use_norm: bool,
    ) -> None:
        model = read_model(path)
        graph = describe(path, model)
        self.size, self.pixels, self.runtime = _size(graph, size), pixels, runtime
        pixels.check(graph)
        for name in graph.unscaled:
            if name not in graph.outputs:
                model.graph.output.add(name=name)
        content = model.SerializeToString()
        if graph.batch == 1:  # Most graphs that say so take batches all the same, and are faster on them.
            with suppress(InputError):
                self._start(replace(graph, batch=None), content, output, use_norm)
                if not self.frame_by_frame:
                    return
        self._start(graph, content, output, use_norm)

    def _start(self, graph: Graph, content: bytes, output: str | None, use_norm: bool) -> None:
        self.session = self.runtime.load(graph.path, content, {} if graph.batch else {0: None})
        self.graph, drawn = graph, _drawn(self.size)
        names = list(dict.fromkeys([*graph.outputs, *graph.unscaled]))
        answers = dict(zip(names, self._run(names, drawn[:1]), strict=True))
        self.output = _features(graph, answers, output)
        self.norm = _norm(graph, answers, self.output) if use_norm else None
        self.frame_by_frame = graph.batch == 1 or not self._takes_batches(drawn)
        if self.runtime.device == "cuda" and not self.frame_by_frame:
            self.graph = replace(graph, batch=graph.batch or _STEP_ON_GPU)

    def __call__(self, frames: NDArray[np.uint8]) -> NDArray[Any]:
        """From n × height × width × 3 in RGB to n × d."""
        step = self.graph.batch or _STEP_ON_PROCESSOR
        return self._in_steps(frames, 1 if self.frame_by_frame else step)

    def agrees_with(self, other: "Network") -> bool:
        """Whether the same file gives the same vectors on another runtime."""
        ours, theirs = self(_drawn(self.size)), other(_drawn(self.size))
        return ours.shape == theirs.shape and _close(ours, theirs, _AGREEING[self.runtime.precision])

    def _takes_batches(self, frames: NDArray[np.uint8]) -> bool:
        """Whether frames get the same vectors together as alone."""
        alone = self._in_steps(frames, 1)
        try:
            together = self._in_steps(frames, self.graph.batch or len(frames))
        except InputError:
            return False
        if together.shape == alone.shape and _close(together, alone, 1e-4):
            return True
        if (alone == alone[0]).all():
            raise InputError(
                f"{self.graph.path}: its vectors depend on the rest of the batch, and every picture alone "
                "gets the same one. Export it in evaluation mode"
            )
        return False

    def _in_steps(self, frames: NDArray[np.uint8], step: int) -> NDArray[Any]:
        """Cores that have run out of batches take some of the steps."""
        steps = [frames[start : start + step] for start in range(0, len(frames), step)]
        return np.concatenate(map_threads(self._vectors, steps))

    def _vectors(self, frames: NDArray[np.uint8]) -> NDArray[Any]:
        answers = self._run([self.output, self.norm] if self.norm else [self.output], frames)
        count, shape = self.graph.batch or len(frames), np.shape(answers[0])
        # A squeeze in the graph takes a batch of one away.
        batched = (1, *shape) if count == 1 and len(shape) == 1 else shape
        if batched[:1] != (count,) or sum(side > 1 for side in batched[1:]) != 1:
            raise InputError(
                f"{self.graph.path}: its output {self.output} has shape {shape}, not a vector each"
            )
        vectors = np.reshape(answers[0], (count, -1))
        if self.norm:  # In float64 the product is exact, and so keeps the direction.
            vectors = vectors * np.reshape(answers[1], (-1, 1)).astype(np.float64)
        return vectors[: len(frames)]

    def _run(self, names: Sequence[str], frames: NDArray[np.uint8]) -> list[Any]:
        """One batch, filled up with its last frame if the graph fixes its size."""
        rows = np.minimum(np.arange(self.graph.batch or len(frames)), len(frames) - 1)
        pictures = self.pixels(frames[rows], self.graph.channels)
        if not self.graph.channels_last:
            pictures = pictures.transpose(0, 3, 1, 2)
        return self.session.run(names, np.ascontiguousarray(pictures, self.graph.dtype))


@functools.lru_cache(maxsize=2)
def load(
    state: object, path: Path, runtimes: tuple[Runtime, ...], judge: Runtime | None, *settings: Any
) -> Network:
    """The `Network` on the first of the runtimes that gives the vectors of the `judge`, if there is one.

    `state` is whatever else calls for loading it again, such as the digests of its files.
    """
    if judge is None:
        return Network(path, runtimes[0], *settings)
    judged = Network(path, judge, *settings)
    if runtimes[0] == judge:
        return judged
    try:
        network = Network(path, runtimes[0], *settings)
        if network.agrees_with(judged):
            return network
        raise InputError(
            f"{path}: on {runtimes[0]}, it gives other vectors than on {judge}. Leave out method.runtime "
            "and method.precision"
        )
    except InputError:
        if judge in runtimes:
            return judged
        raise


def _size(graph: Graph, side: int | None) -> tuple[int, int]:
    size = graph.size or (side and (side, side))
    if not size:
        raise InputError(f"{graph.path}: it takes any size. Set method.size to the one it was trained on")
    if side and size != (side, side):
        raise InputError(f"method.size={side}: {graph.path.name} takes {size[1]}×{size[0]} px")
    return size


def _drawn(size: tuple[int, int]) -> NDArray[np.uint8]:
    """Three pictures of noise that differ in brightness and contrast, so that any mixing of them shows."""
    generator = np.random.default_rng(0)
    spans = (0, 256), (20, 100), (140, 200)
    return np.stack([generator.integers(low, high, (*size, 3), np.uint8) for low, high in spans])


def _features(graph: Graph, answers: dict[str, Any], chosen: str | None) -> str:
    """A norm or a quality beside the features is one number a picture, and so is no candidate."""
    names = [name for name in graph.outputs if np.size(answers[name]) > (graph.batch or 1)] or graph.outputs
    if chosen in graph.outputs or (chosen is None and len(names) == 1):
        return chosen or names[0]
    listed = ", ".join(f"{name} {list(np.shape(answers[name]))}" for name in graph.outputs)
    raise InputError(f"{graph.path}: set method.output to the one that holds the features: {listed}")


def _norm(graph: Graph, answers: dict[str, Any], features: str) -> str | None:
    """The output that holds the length of the vector which the graph scaled to the unit vector `features`."""
    count = graph.batch or 1
    numbers = [name for name in graph.outputs if np.size(answers[name]) == count]
    for name in graph.unscaled:
        if np.size(answers[name]) != np.size(answers[features]) or np.size(answers[name]) % count:
            continue
        raw, unit = (np.reshape(answers[key], (count, -1)).astype(float) for key in (name, features))
        lengths = np.linalg.norm(raw, axis=1, keepdims=True)
        for number in numbers:
            # Wide enough for half precision.
            if _close(unit * lengths, raw, 5e-3) and _close(
                np.reshape(answers[number], (-1, 1)), lengths, 5e-3
            ):
                return number
    return None


def _close(found: NDArray[Any], wanted: NDArray[Any], share: float) -> bool:
    """Whether each row is within that share of its length."""
    wanted = wanted.astype(float)
    return bool((np.linalg.norm(found - wanted, axis=1) <= share * np.linalg.norm(wanted, axis=1)).all())
