"""Eigen-PEP+: this project's own method, from Eigen-PEP's parts.

1. Each frame is aligned by where the parts of a first PEP model lie in it.
2. More PEP models select descriptors, in the grey picture and in other channels. Frames are averaged.
3. Each part has its own PCA. Its length is then set by how well genuine pairs agree in it.
4. PCA shortens the parts of all models together.
5. The result is whitened by how genuine pairs differ, and scaled to unit length.
6. The score is the dot product, less what each face scores with the training faces that are nearest to it.

Steps 3 and 5 learn from the genuine pairs. They are not linear, so a template cannot be updated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, get_args

import numpy as np
from pydantic import Field

from bench import Clip, Diagnostics, InnerProduct, InputError, Method, Skip, TrainingSet, memo, register
from bench.memory import require_memory

from .common.arrays import Doubles, Floats
from .pep import sift
from .pep.model import frame_shape
from .pep.parts import PartRecipe
from .pep.pca import Projection, pca_bytes
from .pep.settings import EmDescriptors, EmSteps, LocationWeight, Parts, PcaClips, Scales, Shrinkage, Window
from .pep.subspace import NARROWEST, project
from .pep.validation import Mask, clips_of, out_of_fold
from .plus import cohort_metric
from .plus.alignment import fit_aligner
from .plus.channels import CHANNELS, Channel, ChannelName
from .plus.cohort_metric import CohortMetric, fit_metric
from .plus.encoder import WHITENING_CLIPS, Encoder, PartSettings, fit_encoder
from .plus.pooling import Framing, Pooler, fit_models

Share = Annotated[float, Field(ge=0, le=1)]
ALIGNING_WINDOW = 32 / 150
"""Of the crop's shorter side."""
ALIGNING_LOCATION_WEIGHT = 1.0
"""It is low, so that the parts can follow a face that is far out of place."""


@register("eigen_pep_plus")
@dataclass(eq=False, kw_only=True)
class EigenPepPlus(Method[Floats], InnerProduct):
    """Eigen-PEP on faces that it aligns itself, with several channels, a learned cosine and a cohort.

    Args:
        align: whether each frame is first moved, scaled and turned to fit the training faces.
        trim: the share of the crop's width that is then cut from each side, where the background is.
            The default gives way in crops that would get narrower than a patch.
        windows: the sides of grey patches, in pixels; each has its own PEP model, and a step of an eighth.
        parts: the components of each window's mixture, and of the one that aligns.
        channels: the other pictures that have a PEP model each.
        channel_parts: the components of each channel's mixture.
        scales: the levels of each pyramid.
        location_weight: the factor on a patch's position, which runs from 0 to 1, in its descriptor.
        mirror: whether each frame's mirror image counts as another frame.
        side_preference: how much a part prefers whichever of the two fits it better; 0 for their mean.
        em_steps: the EM steps that fit each mixture.
        em_descriptors: how many training descriptors each mixture is fitted to.
        part_size: the components that each part's own PCA keeps.
        part_whitening: how far those are whitened, from 0 (not at all) to 1 (to equal variance).
        part_normalising: whether each part is then scaled to unit length.
        part_weighting: the power of its genuine pairs' mean cosine by which a part is weighed; 0 for none.
        pca_size: the components of the PCA over all parts. A template has one float more.
        max_pca_clips: the most training clips that the PCAs are fitted to; they are drawn at random.
        shrinkage: the share of its mean variance that is added to the covariance of genuine pairs.
        shrinkage_slope: how much of that moves to the PCA's faint components; 0 for an even spread.
        emphasis: the power of the faces' variance along a whitened direction by which it is weighed.
        cohort: how many nearest training faces normalise a template's scores; 0 for none.
    """

    align: bool = True
    trim: Annotated[float, Field(ge=0, le=0.4)] = 0.12
    windows: Annotated[Sequence[Window], Field(min_length=1, max_length=16)] = (24,)
    parts: Parts = 256
    channels: Annotated[Sequence[ChannelName], Field(max_length=len(CHANNELS))] = get_args(ChannelName)
    channel_parts: Parts = 160
    scales: Scales = 2
    location_weight: LocationWeight = 1.5
    mirror: bool = True
    side_preference: Annotated[float, Field(ge=0, le=1000)] = 10.0
    em_steps: EmSteps = 10
    em_descriptors: EmDescriptors = 90_000
    part_size: Annotated[int, Field(ge=1, le=sift.SIZE)] = 64
    part_whitening: Share = 0.5
    part_normalising: bool = True
    part_weighting: Annotated[float, Field(ge=0, le=4)] = 0.8
    pca_size: Annotated[int, Field(ge=1, le=10_000)] = 1200
    max_pca_clips: PcaClips = 20_000
    shrinkage: Shrinkage = 0.3
    shrinkage_slope: Share = 0.5
    emphasis: Share = 0.2
    cohort: Annotated[int, Field(ge=0, le=1_000_000)] = 100

    supervision = "pairs"
    thread_safe = True

    _encoder: Encoder = field(init=False, repr=False)
    _projection: Projection = field(init=False, repr=False)
    _metric: CohortMetric = field(init=False, repr=False)
    learned = ("_encoder", "_projection", "_metric", "_size", "_notes")

    def __post_init__(self) -> None:
        if not self.channels and self.channel_parts != type(self).channel_parts:
            raise InputError("method.channel_parts has no effect with method.channels=[]. Leave it out")
        if not self.mirror and self.side_preference not in (0, type(self).side_preference):
            raise InputError("method.side_preference has no effect with method.mirror=false. Leave it out")
        self.recipes()

    def recipes(self) -> list[PartRecipe]:
        models = [(Channel("grey", window), self.parts) for window in self.windows]
        models += [(CHANNELS[name], self.channel_parts) for name in self.channels]
        return [self._recipe(*model, self.location_weight, self.mirror) for model in models]

    def _recipe(self, channel: Channel, parts: int, location_weight: float, mirror: bool) -> PartRecipe:
        descriptor, weight = channel.descriptor(self.scales), channel.location_weight(location_weight)
        return PartRecipe(descriptor, parts, weight, mirror, self.em_steps, self.em_descriptors)

    def check_crop_size(self, height: int, width: int) -> None:
        windows = {f"method.windows has {window}": window for window in self.windows}
        windows |= {f"method.channels has {name}": CHANNELS[name].window for name in self.channels}
        for setting, window in windows.items():
            if window > min(height, width):
                raise InputError(
                    f"{setting}, whose patches of {window} px are larger than the {height}×{width} px crops. "
                    "Leave it out, or raise dataset.size"
                )
        for recipe in self.recipes():
            recipe.descriptor.check_crop_size(height, width)
        if self.trim != type(self).trim and self._trim_of(width) < round(self.trim * width):
            raise InputError(
                f"method.trim={self.trim} leaves too little of the {width} px wide crops for patches of "
                f"{max(windows.values())} px. Lower it, or raise dataset.size"
            )

    def _trim_of(self, width: int) -> int:
        """In pixels."""
        widest = max(recipe.descriptor.window for recipe in self.recipes())
        return max(min(round(self.trim * width), (width - widest) // 2), 0)

    def fit(self, train: TrainingSet) -> None:
        if not train.pairs[:, 2].any():
            raise Skip("the metric needs genuine training pairs. Train it on other data with dataset@train")
        count = min(len(train.clips), self.max_pca_clips)
        width = NARROWEST * -(-5 * self.pca_size // (4 * NARROWEST))  # Sizes that round alike share a fit.
        parts = sum(recipe.parts for recipe in self.recipes())
        require_memory(
            pca_bytes(count, parts * self.part_size, width)
            + 4 * min(count, WHITENING_CLIPS) * parts * sift.SIZE,
            f"PCA on {count:,} clips",
            "lower method.max_pca_clips or method.parts",
        )
        clips, self._train = list(train.clips), train
        # Steps 1 and 2.
        framing = self._fit_framing(clips, train.seed)
        pooler = Pooler(
            framing, memo(fit_models, framing, self.recipes(), clips, train.seed), self.side_preference
        )
        # Steps 3 and 4.
        settings = PartSettings(
            self.part_size, self.part_whitening, self.part_normalising, self.part_weighting
        )
        self._encoder, self._subspace = memo(fit_encoder, pooler, settings, train, width, count)
        self._size, self._notes = self._subspace.size_for(self.pca_size, most=self.pca_size)
        self._projection = self._subspace.projection.first(self._size)
        # Steps 5 and 6.
        self._metric = self._fit_metric(self._subspace.coordinates[:, : self._size], slice(None), slice(None))

    def _fit_framing(self, clips: list[Clip], seed: int) -> Framing:
        height, width = frame_shape(clips[0])
        trim = self._trim_of(width)
        if not self.align:
            return Framing(None, trim)
        window = 4 * max(round(ALIGNING_WINDOW * min(height, width) / 4), 1)
        recipe = self._recipe(Channel("grey", window), self.parts, ALIGNING_LOCATION_WEIGHT, mirror=True)
        return Framing(memo(fit_aligner, recipe, clips, seed), trim)

    def _fit_metric(self, coordinates: Floats, pairs: Mask | slice, clips: Mask | slice) -> CohortMetric:
        listed, identities = self._train.pairs[pairs], self._train.identities
        first, second = coordinates[listed[listed[:, 2] == 1, :2].T]
        people = None if identities is None else identities[clips]
        settings = self.shrinkage, self.shrinkage_slope, self.emphasis, self.cohort
        return fit_metric(first - second, coordinates[clips], people, *settings)

    def encode(self, clips: Sequence[Clip]) -> Floats:
        return np.asarray(self._metric(self._projection(self._encoder(clips)[None]))[0])

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Floats]:
        # A model that was saved has only its own components.
        widest = self._subspace.projection if hasattr(self, "_subspace") else self._projection
        wide = memo(project, self._encoder, widest, [list(clips) for clips in clip_sets])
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
