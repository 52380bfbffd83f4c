"""Eigen-PEP+: this project's own method, from Eigen-PEP's parts.

1. PEP models select RootSIFT descriptors in the grey picture and in other channels. Frames are averaged.
2. Each part has its own PCA. Its coordinates are half whitened, and scaled to unit length.
3. PCA shortens the parts of all models together.
4. The result is whitened by how genuine pairs differ, and scaled to unit length.
5. The score is the dot product, less what each face scores with the training faces that are nearest to it.

Only step 4 sees a label. Steps 2 and 4 are not linear, so unlike Eigen-PEP's, a template cannot be updated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

from bench import (
    Clip,
    Diagnostics,
    InnerProduct,
    InputError,
    Method,
    Skip,
    TrainingSet,
    map_threads,
    memo,
    register,
)
from bench.memory import require_memory

from .common.arrays import Doubles, Floats
from .pep import cohort_metric, sift
from .pep.ahead import select_ahead
from .pep.channels import COLOUR_CHANNELS
from .pep.cohort_metric import CohortMetric, fit_metric
from .pep.descriptor import Descriptor
from .pep.model import frame_shape
from .pep.parts import PartModel, PartRecipe, fit_parts
from .pep.pca import Projection, pca_bytes
from .pep.settings import EmDescriptors, EmSteps, LocationWeight, Parts, PcaClips, Scales, Shrinkage, Window
from .pep.subspace import Subspace, draw_for_pca, fit_subspace, project, wide_request
from .pep.validation import Mask, clips_of, out_of_fold
from .pep.whitening import PartWhitening, WhitenedParts, decoded, fit_whitened, pool_whitened

STEPS_PER_WINDOW = 8
Channel = Literal["contrast", "edges", "red_green", "yellow_blue"]
CHANNEL_WINDOW, COLOUR_WINDOW = 24, 32
"""Colour has the larger window, since cameras and codecs keep less detail in it."""


@register("eigen_pep_plus")
@dataclass(eq=False, kw_only=True)
class EigenPepPlus(Method[Floats], InnerProduct):
    """Eigen-PEP with several channels, whitened parts, a learned cosine and a cohort.

    Args:
        windows: the sides of grey patches, in pixels; each has its own PEP model, and a step of an eighth.
        parts: the components of each window's mixture.
        channels: the other pictures that have a PEP model each.
        channel_parts: the components of each channel's mixture.
        scales: the levels of each pyramid.
        location_weight: the factor on a patch's position, which runs from 0 to 1, in its descriptor.
        mirror: whether each frame's mirror image counts as another frame.
        em_steps: the EM steps that fit each mixture.
        em_descriptors: how many training descriptors each mixture is fitted to.
        part_size: the components that each part's own PCA keeps.
        part_whitening: how far those are whitened, from 0 (not at all) to 1 (to equal variance).
        part_normalising: whether each part is then scaled to unit length.
        pca_size: the components of the PCA over all parts. A template has one float more.
        max_pca_clips: the most training clips that the PCAs are fitted to; they are drawn at random.
        shrinkage: the share of its mean variance that is added to the covariance of genuine pairs.
        emphasis: the power of the faces' variance along a whitened direction by which it is weighed.
        cohort: how many nearest training faces normalise a template's scores; 0 for none.
    """

    windows: Annotated[Sequence[Window], Field(min_length=1, max_length=16)] = (24,)
    parts: Parts = 512
    channels: Annotated[Sequence[Channel], Field(max_length=4)] = get_args(Channel)
    channel_parts: Parts = 256
    scales: Scales = 2
    location_weight: LocationWeight = 2.0
    mirror: bool = True
    em_steps: EmSteps = 10
    em_descriptors: EmDescriptors = 90_000
    part_size: Annotated[int, Field(ge=1, le=sift.SIZE)] = 48
    part_whitening: Annotated[float, Field(ge=0, le=1)] = 0.5
    part_normalising: bool = True
    pca_size: Annotated[int, Field(ge=1, le=10_000)] = 800
    max_pca_clips: PcaClips = 20_000
    shrinkage: Shrinkage = 0.3
    emphasis: Annotated[float, Field(ge=0, le=1)] = 0.2
    cohort: Annotated[int, Field(ge=0, le=1_000_000)] = 100

    supervision = "pairs"
    thread_safe = True

    _whitened: list[WhitenedParts] = field(init=False, repr=False)
    _projection: Projection = field(init=False, repr=False)
    _metric: CohortMetric = field(init=False, repr=False)
    learned = ("_whitened", "_projection", "_metric", "_size", "_notes")

    def __post_init__(self) -> None:
        if not self.channels and self.channel_parts != type(self).channel_parts:
            raise InputError("method.channel_parts has no effect with method.channels=[]. Leave it out")
        self.recipes()

    def recipes(self) -> list[PartRecipe]:
        def descriptor(window: int, channel: str = "grey") -> Descriptor:
            step = max(window // STEPS_PER_WINDOW, 1)
            return Descriptor("rootsift", window, step, self.scales, 0.0, channel)

        models = [(descriptor(window), self.parts) for window in self.windows]
        for channel in self.channels:
            window = COLOUR_WINDOW if channel in COLOUR_CHANNELS else CHANNEL_WINDOW
            models.append((descriptor(window, channel), self.channel_parts))
        shared = (self.location_weight, self.mirror, self.em_steps, self.em_descriptors)
        return [PartRecipe(patches, parts, *shared) for patches, parts in models]

    def check_crop_size(self, height: int, width: int) -> None:
        for recipe in self.recipes():
            recipe.descriptor.check_crop_size(height, width)

    def fit(self, train: TrainingSet) -> None:
        if not train.pairs[:, 2].any():
            raise Skip("the metric needs genuine training pairs")
        count, width = min(len(train.clips), self.max_pca_clips), wide_request(self.pca_size)[0]
        parts = [recipe.parts for recipe in self.recipes()]
        require_memory(
            pca_bytes(count, sum(parts) * self.part_size, width) + 4 * count * max(parts) * sift.SIZE,
            f"PCA on {count:,} clips",
            "lower method.max_pca_clips or method.parts",
        )
        clips = list(train.clips)
        models = [memo(fit_parts, recipe, clips, train.seed) for recipe in self.recipes()]
        settings = PartWhitening(self.part_size, float(self.part_whitening), self.part_normalising)
        whitened, self._subspace = memo(_fit_unsupervised, models, settings, clips, width, count, train.seed)
        self._whitened, self._train = whitened, train
        self._size, self._notes = self._subspace.size_for(self.pca_size, most=self.pca_size)
        self._projection = self._subspace.projection.first(self._size)
        self._metric = self._fit_metric(self._subspace.coordinates[:, : self._size], slice(None), slice(None))

    def _fit_metric(self, coordinates: Floats, pairs: Mask | slice, clips: Mask | slice) -> CohortMetric:
        listed, identities = self._train.pairs[pairs], self._train.identities
        first, second = coordinates[listed[listed[:, 2] == 1, :2].T]
        people = None if identities is None else identities[clips]
        return fit_metric(
            first - second, coordinates[clips], people, self.shrinkage, self.emphasis, self.cohort
        )

    def work_ahead(self, trainings: Sequence[Sequence[Clip]], clips: Sequence[Clip], seed: int) -> int:
        return select_ahead(self.recipes(), trainings, clips, seed)

    def encode(self, clips: Sequence[Clip]) -> Floats:
        coordinates = self._projection(pool_whitened(self._whitened, clips)[None])
        return np.asarray(self._metric(coordinates)[0])

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Floats]:
        # A model that was saved has only its own components.
        widest = self._subspace.projection if hasattr(self, "_subspace") else self._projection
        wide = memo(
            project, partial(pool_whitened, self._whitened), widest, [list(clips) for clips in clip_sets]
        )
        return list(self._metric(wide[:, : self._size]))

    def score(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Floats:
        return cohort_metric.score(np.array(probes), np.array(references))

    def score_pairs(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Floats:
        return cohort_metric.score_pairs(np.array(probes), np.array(references))

    def probe_vectors(self, probes: Sequence[Floats]) -> Floats:
        return np.array(probes)[:, :-1]

    def reference_vectors(self, references: Sequence[Floats]) -> tuple[Floats, Floats]:
        templates = np.array(references)
        return templates[:, :-1], -templates[:, -1]

    def validation_scores(self) -> Doubles | None:
        """Refit the PCA, the metric and the cohort without each group in turn."""
        train = self._train

        def fit_and_score(kept: Mask, held: Mask) -> Floats:
            left_out = clips_of(train, held)
            coordinates = self._subspace.without(left_out, self._size)
            metric = self._fit_metric(coordinates, kept, ~left_out)
            return cohort_metric.score_pairs(*map(metric, coordinates[train.pairs[held, :2].T]))

        return out_of_fold(train.groups, fit_and_score)

    def diagnostics(self, probes: Sequence[Floats]) -> Diagnostics:
        return Diagnostics({"pca_size": self._size}, self._notes)


def _fit_unsupervised(
    models: list[PartModel], settings: PartWhitening, clips: list[Clip], width: int, count: int, seed: int
) -> tuple[list[WhitenedParts], Subspace]:
    """Steps 2 and 3. Only one model's pooled vectors are held at a time."""
    drawn = draw_for_pca(len(clips), count, seed)
    ends = np.cumsum([len(model.appearance) * settings.size for model in models])
    matrix = np.empty((count, ends[-1]), np.float32)
    stills = sum(len(clips[i]) == 1 for i in drawn)
    still_bytes = 3 * stills * math.prod(frame_shape(clips[0]))
    require_memory(matrix.nbytes + still_bytes, f"PCA on {count:,} clips", "lower method.max_pca_clips")
    drawn_clips = map_threads(decoded, [clips[i] for i in drawn])
    whitened = [
        fit_whitened(model, settings, drawn_clips, columns)
        for model, columns in zip(models, np.split(matrix, ends[:-1], axis=1), strict=True)
    ]
    del drawn_clips
    return whitened, fit_subspace(matrix, drawn, partial(pool_whitened, whitened), clips, width, 0.0, seed)
