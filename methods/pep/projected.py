"""The method that `eigen_pep` and `pep_jb` are: they differ only in how frames are pooled."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from bench import Clip, Diagnostics, TrainingSet

from ..common.arrays import Doubles, Floats
from .figure import selection_figure
from .model import Model, PoolingName
from .pipeline import Pipeline
from .settings import ReducedMethod
from .template import Template

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ProjectedPep(ReducedMethod[Template]):
    pooling: ClassVar[PoolingName]

    def fit(self, train: TrainingSet) -> None:
        self._pipeline = Pipeline(self.recipe(), self.pooling, self.reduction, train)

    @property
    def model(self) -> Model:
        """The fitted model: all that is needed to encode and score, and what `Model.save` saves."""
        return self._pipeline.model

    def encode(self, clips: Sequence[Clip]) -> Template:
        return self.model.encode(clips)

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Template]:
        return self._pipeline.encode_many(clip_sets)

    def score(self, probes: Sequence[Template], references: Sequence[Template]) -> Floats:
        return self.model.score(probes, references)

    def score_pairs(self, probes: Sequence[Template], references: Sequence[Template]) -> Floats:
        return self.model.score_pairs(probes, references)

    def validation_scores(self) -> Doubles | None:
        return self._pipeline.validation_scores()

    def diagnostics(self, probes: Sequence[Template]) -> Diagnostics:
        shares = self.model.projection.shares
        return Diagnostics({"pca_size": len(shares), "pca_variance": shares.sum()}, self._pipeline.notes)

    def plots(self, clip: Clip) -> Mapping[str, "Figure"]:
        return {"selected_parts": selection_figure(self.model.parts, clip)}
