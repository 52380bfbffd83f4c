"""Eigen-PEP: Li, Hua, Shen, Lin and Brandt, "Eigen-PEP for Video Face Recognition", 2014.

All that follows the selection of parts is linear, so `merge` and `retire` update a template without its other
frames (equations 4 and 5).
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from bench import Clip, Diagnostics, InnerProduct, Skip, TrainingSet, memo, register

from .common.arrays import Doubles, Floats
from .pep.ahead import select_ahead
from .pep.figure import selection_figure
from .pep.gallery import Gallery, Match
from .pep.joint_bayesian import JointBayesian, fit_identities, fit_pairs, repeats
from .pep.model import Model, PoolingName, frame_shape, pooling_of
from .pep.parts import PartRecipe, fit_parts
from .pep.settings import ReducedMethod
from .pep.subspace import check_memory, fit_wide, project
from .pep.template import Template, merge, retire
from .pep.validation import Mask, clips_of, out_of_fold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["EigenPep", "Gallery", "Match", "Model", "Template", "merge", "retire"]


@register("eigen_pep")
class EigenPep(ReducedMethod[Template], InnerProduct):
    """Eigen-PEP with a joint Bayesian classifier: parts averaged over frames, then PCA."""

    pooling: ClassVar[PoolingName] = "mean"
    model: Model
    """After `fit`: all that is needed to encode and score, and what `Model.save` saves."""
    learned = ("model", "_notes")

    def fit(self, train: TrainingSet, recipe: PartRecipe | None = None) -> None:
        recipe, clips, self._train = recipe or self.recipe(), list(train.clips), train
        evidence = int(train.pairs[:, 2].sum()) if train.identities is None else repeats(train.identities)
        if not evidence:
            raise Skip("joint Bayesian needs two or more training clips of at least one person")
        length = recipe.parts * recipe.descriptor.size
        check_memory(len(clips), length, self.pca_size, self.max_pca_clips)

        # Equation 1: a spherical Gaussian mixture over descriptors and their locations gives the parts.
        parts = memo(fit_parts, recipe, clips, train.seed)
        # Equation 2: in each frame, each part selects its most probable descriptor.
        pool = pooling_of(parts, self.pooling)
        # Equation 3: the selections are averaged over the frames, and PCA shortens the mean.
        self._subspace = fit_wide(pool, length, clips, self.pca_size, self.max_pca_clips, train.seed)
        # Used in both orders, n genuine pairs give Σ_I a rank of at most 2n.
        self._size, self._notes = self._subspace.size_for(self.pca_size, most=2 * evidence)
        # Equations 7 and 8: the joint Bayesian classifier.
        classifier = self._classifier(self._subspace.coordinates[:, : self._size], slice(None), slice(None))

        projection = self._subspace.projection.first(self._size)
        self.model = Model(parts, self.pooling, projection, classifier, frame_shape(clips[0]))

    def work_ahead(self, trainings: Sequence[Sequence[Clip]], clips: Sequence[Clip], seed: int) -> int:
        if self.pooling != "mean":  # Only sums over frames are cached.
            return len(trainings)
        return select_ahead([self.recipe()], trainings, clips, seed)

    def _classifier(self, coordinates: Floats, pairs: Mask | slice, clips: Mask | slice) -> JointBayesian:
        """From pairs (equation 8) or, where the protocol gives identities, by EM."""
        if self._train.identities is None:
            return fit_pairs(coordinates, self._train.pairs[pairs], self.shrinkage)
        return fit_identities(coordinates[clips], self._train.identities[clips], self.shrinkage)

    def encode(self, clips: Sequence[Clip]) -> Template:
        """Equations 2 and 3."""
        return self.model.encode(clips)

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Template]:
        """Project widely and slice, so that a sweep over PCA sizes or classifiers selects parts only once.

        A model that was saved has only its own components.
        """
        model = self.model
        widest = self._subspace.projection if hasattr(self, "_subspace") else model.projection
        pool, size = pooling_of(model.parts, model.pooling), len(model.projection.components)
        wide = memo(project, pool, widest, [list(clips) for clips in clip_sets])
        return list(map(model.template, wide[:, :size], clip_sets))

    def score(self, probes: Sequence[Template], references: Sequence[Template]) -> Floats:
        """Equation 6."""
        return self.model.score(probes, references)

    def score_pairs(self, probes: Sequence[Template], references: Sequence[Template]) -> Floats:
        return self.model.score_pairs(probes, references)

    def probe_vectors(self, probes: Sequence[Template]) -> Doubles:
        return self.model.probe_vectors(probes)

    def reference_vectors(self, references: Sequence[Template]) -> tuple[Doubles, Doubles]:
        return self.model.reference_vectors(references)

    def validation_scores(self) -> Doubles | None:
        """Refit the PCA and the classifier without each group in turn. The parts stay."""

        def fit_and_score(kept: Mask, held: Mask) -> Floats:
            left_out = clips_of(self._train, held)
            coordinates = self._subspace.without(left_out, self._size)
            first, second = coordinates[self._train.pairs[held, :2].T]
            return self._classifier(coordinates, kept, ~left_out).score_pairs(first, second)

        return out_of_fold(self._train.groups, fit_and_score)

    def diagnostics(self, probes: Sequence[Template]) -> Diagnostics:
        shares = self.model.projection.shares
        return Diagnostics({"pca_size": len(shares), "pca_variance": shares.sum()}, self._notes)

    def plots(self, clip: Clip) -> Mapping[str, "Figure"]:
        return {"selected_parts": selection_figure(self.model.parts, clip)}
