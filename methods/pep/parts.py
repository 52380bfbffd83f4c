"""The probabilistic elastic part (PEP) model: learning the parts, and pooling what they select."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

import numpy as np

from bench import Clip, Frame, InputError, map_clips, memo_each
from bench.memory import require_memory
from bench.progress import progress
from bench.simd import aligned, kernel, load16, store

from ..common.arrays import Floats, Indices
from .descriptor import Descriptor
from .grid import neighbourly_order
from .mixture import Descriptors, em_step, initial_mixture
from .search import PartSearch

T = TypeVar("T")
SAMPLED_FRAMES = 600
FRAMES_TO_KEEP = 8
"""The sums of a shorter clip are about as quick to compute as to store."""


@dataclass(frozen=True)
class PartRecipe:
    """All settings that the parts depend on."""

    descriptor: Descriptor
    parts: int
    location_weight: float
    mirror: bool
    em_steps: int
    em_descriptors: int

    def __post_init__(self) -> None:
        if self.em_descriptors < 2 * self.parts:
            raise InputError(
                f"method.em_descriptors={self.em_descriptors}: must be at least twice method.parts"
            )


@dataclass(frozen=True)
class Selection:
    """What the parts select in one frame. The first axis is the view: the frame, then its mirror image."""

    appearance: Floats
    """views × parts × descriptor size."""
    distances: Floats
    patches: Indices
    """Positions in the frame's grid. Those of the mirror image name the patch before mirroring."""


@dataclass(frozen=True)
class PartModel:
    recipe: PartRecipe
    appearance: Floats
    """parts × descriptor size."""
    location: Floats
    """parts × 2, times the location weight."""

    def __reduce__(self) -> tuple[type, tuple[PartRecipe, Floats, Floats]]:
        # Without what is derived below, so that using a model does not change its cache key.
        return PartModel, (self.recipe, self.appearance, self.location)

    @cached_property
    def _selector(self) -> "Selector":
        return Selector((self,))

    def select(self, frame: Frame) -> Selection:
        """Equation 2, on a frame and, if the recipe says so, on its mirror image."""
        described, location, tiles = self._selector.describe(frame)
        patches, distances = self._selector.search.nearest(described, location, tiles)
        (views,) = self._selector.views(described.take(patches, axis=0))
        return Selection(views, distances.reshape(len(views), -1), patches.reshape(len(views), -1))

    def pool_mean(self, clips: Sequence[Clip]) -> Floats:
        """Each part's mean over all frames (equation 3, before the projection), joined into one vector."""
        sums = (self._selector.kept_sums(clip)[0] for clip in clips)
        return np.asarray(sum(sums) / np.float32(sum(map(len, clips))))

    def pool_best(self, clips: Sequence[Clip]) -> Floats:
        """Each part's best descriptor in any frame (equation 2 on the whole clip), joined into one vector."""
        best, nearest = np.zeros_like(self.appearance), np.full(len(self.appearance), np.inf, np.float32)
        for clip in clips:
            for frame in clip.frames():
                selection = self.select(frame)
                for view, distances in zip(selection.appearance, selection.distances, strict=True):
                    better = distances < nearest
                    best[better], nearest[better] = view[better], distances[better]
        return best.ravel()


@dataclass(frozen=True)
class Selector:
    """Selects for several models of one recipe at once, so that a frame is read and described only once."""

    models: tuple[PartModel, ...]

    def __reduce__(self) -> tuple[type, tuple[tuple[PartModel, ...]]]:
        return Selector, (self.models,)

    @cached_property
    def _mirror_order(self) -> Indices:
        return self.models[0].recipe.descriptor.mirror_order()

    @cached_property
    def search(self) -> PartSearch:
        parts = []
        for model in self.models:
            parts.append((model.appearance, model.location))
            if model.recipe.mirror:
                # Mirrored parts select what the parts would in the mirror image, which saves a second SIFT.
                mirrored = _mirrored(model.location, model.recipe.location_weight)
                parts.append((model.appearance[:, self._mirror_order], mirrored))
        return PartSearch.build(*map(np.vstack, zip(*parts, strict=True)))

    def describe(self, frame: Frame) -> tuple[Floats, Floats, Indices]:
        """The frame's descriptors, their weighted locations, and their tiles."""
        recipe = self.models[0].recipe
        grid = recipe.descriptor.grid(frame)
        return (
            recipe.descriptor.describe(frame),
            grid.centres * np.float32(recipe.location_weight),
            grid.tiles,
        )

    def views(self, rows: Floats) -> Floats:
        """models × views × parts × descriptor size, with the mirror image's descriptors mirrored."""
        views = rows.reshape(len(self.models), -1, *self.models[0].appearance.shape)
        views[:, 1:] = views[:, 1:].take(self._mirror_order, axis=3)
        return views

    def sums(self, clip: Clip) -> Floats:
        """For each model, its selections summed over the frames and averaged over the views."""
        total = aligned(self.search.parts.means.shape, 0)
        frames = iter(clip.frames())
        while batch := list(islice(frames, 32)):  # Decoding is slower with the search's arrays in the way.
            for described, location, tiles in map(self.describe, batch):
                _add_rows(total, described, self.search.nearest_by_group(described, location, tiles)[0])
        return np.asarray(
            self.views(total.take(self.search.places, axis=0)).mean(axis=1).reshape(len(self.models), -1)
        )

    def kept_sums(self, clip: Clip) -> Sequence[Floats]:
        """`sums`, through the cache. Each model has a separate entry, whichever others it was made with."""
        if len(clip) < FRAMES_TO_KEEP:
            return list(self.sums(clip))
        return memo_each(_sums, [(model, clip) for model in self.models], lambda: list(self.sums(clip)))


def _sums(tasks: list[tuple[PartModel, Clip]]) -> list[Floats]:
    return [Selector((model,)).sums(clip)[0] for model, clip in tasks]


def fit_parts(recipe: PartRecipe, clips: Sequence[Clip], seed: int) -> PartModel:
    """Equation 1, on descriptors drawn from frames that are spread evenly over the clips."""
    appearance, location = sample_descriptors(recipe, clips, seed)
    require_descriptors(len(appearance), recipe.parts)
    mixture = initial_mixture(appearance, location, recipe.parts, seed)
    descriptors = Descriptors(appearance, location)
    for _ in progress(range(recipe.em_steps), "mixture"):
        mixture, _ = em_step(mixture, descriptors)
    order = neighbourly_order(mixture.location)
    return PartModel(recipe, mixture.appearance[order], mixture.location[order])


def sample_descriptors(recipe: PartRecipe, clips: Sequence[Clip], seed: int) -> tuple[Floats, Floats]:
    """Up to `em_descriptors` appearances and weighted locations; half are mirrored if the recipe mirrors."""
    (frame,) = clips[0].select([0]).frames()
    count = min(recipe.em_descriptors, SAMPLED_FRAMES * len(recipe.descriptor.grid(frame).centres))
    require_memory(
        8 * count * recipe.descriptor.size, f"EM on {count:,} descriptors", "lower method.em_descriptors"
    )
    drawn = draw_from_frames(partial(_draw, recipe), clips, recipe.em_descriptors, seed)
    return np.concatenate([a for a, _ in drawn]), np.concatenate([where for _, where in drawn])


def require_descriptors(count: int, parts: int) -> None:
    if count < 2 * parts:
        raise InputError(
            f"method.parts={parts} needs at least {2 * parts} descriptors, and training has "
            f"{count}: lower it, or raise method.em_descriptors or dataset.size"
        )


def draw_from_frames(
    draw: Callable[[Frame, int, np.random.Generator], T], clips: Sequence[Clip], total: int, seed: int
) -> list[T]:
    """Call `draw(frame, count, random)` on frames spread evenly over the clips, to draw `total` in all."""
    random = np.random.default_rng(seed)
    stills = draw_stills(clips, random)
    tasks = list(zip(stills, random.integers(2**63, size=len(stills)), strict=True))
    return map_clips(partial(_draw_from_still, draw, -(-total // len(stills))), tasks)


def draw_stills(clips: Sequence[Clip], random: np.random.Generator) -> list[Clip]:
    """About `SAMPLED_FRAMES` single frames, as many from each clip."""
    order = random.permutation(len(clips))[:SAMPLED_FRAMES]
    share = -(-SAMPLED_FRAMES // len(order))
    return [clips[i].select([at]) for i in order for at in random.permutation(len(clips[i]))[:share]]


def _draw_from_still(
    draw: Callable[[Frame, int, np.random.Generator], T], count: int, task: tuple[Clip, int]
) -> T:
    still, seed = task
    (frame,) = still.frames()
    return draw(frame, count, np.random.default_rng(seed))


def _draw(recipe: PartRecipe, frame: Frame, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    described = recipe.descriptor.describe(frame)
    picked = random.choice(len(described), min(count, len(described)), replace=False)
    appearance = described[picked]
    location = recipe.descriptor.grid(frame).centres[picked] * np.float32(recipe.location_weight)
    if recipe.mirror:
        appearance[::2] = appearance[::2, recipe.descriptor.mirror_order()]
        location[::2] = _mirrored(location[::2], recipe.location_weight)
    return appearance, location


def _mirrored(location: Floats, weight: float) -> Floats:
    return np.column_stack([np.float32(weight) - location[:, 0], location[:, 1]])


@kernel
def _add_rows(total: Floats, table: Floats, rows: Indices) -> None:
    """total += table[rows], without the copy."""
    size = table.shape[1]
    for k in range(len(rows)):
        for d in range(0, size, 16):
            store(total, k * size + d, load16(total, k * size + d) + load16(table, rows[k] * size + d))
