"""A fitted pipeline of parts, pooling, PCA and joint Bayesian."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from bench import Clip, InputError
from bench.archive import reading, write_archive

from ..common.arrays import Doubles, Floats
from .blocks import Pooling
from .descriptor import Descriptor
from .joint_bayesian import JointBayesian
from .parts import PartModel, PartRecipe
from .pca import Projection
from .template import Template, require_model

PoolingName = Literal["mean", "best"]


def pooling_of(parts: PartModel, name: PoolingName) -> Pooling:
    return {"mean": parts.pool_mean, "best": parts.pool_best}[name]


@dataclass(frozen=True, eq=False)
class Model:
    parts: PartModel
    pooling: PoolingName
    projection: Projection
    classifier: JointBayesian
    frame_shape: tuple[int, int]
    """The height and width of the crops that it was trained on."""

    @cached_property
    def id(self) -> str:
        """A digest of everything that was fitted."""
        digest = xxhash.xxh3_64(repr(self._settings()).encode())
        for array in self._arrays().values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def encode(self, clips: Sequence[Clip]) -> Template:
        """Equation 3: one template from all frames of the clips."""
        if not clips:
            raise InputError("a template needs at least one clip")
        for clip in clips:
            if (shape := frame_shape(clip)) != self.frame_shape:
                raise InputError(
                    f"the model was trained on crops of {self.frame_shape} px, and these are {shape}"
                )
        pooled = pooling_of(self.parts, self.pooling)(clips)
        return self.template(self.projection(pooled[None])[0], clips)

    def template(self, vector: Floats, clips: Sequence[Clip]) -> Template:
        return Template(vector.copy(), sum(map(len, clips)), self.id)

    def score(self, probes: Sequence[Template], references: Sequence[Template]) -> NDArray[np.float32]:
        """Equation 6: probes × references."""
        return self.classifier.score(self.stack(probes), self.stack(references))

    def score_pairs(self, probes: Sequence[Template], references: Sequence[Template]) -> NDArray[np.float32]:
        return self.classifier.score_pairs(self.stack(probes), self.stack(references))

    def probe_vectors(self, probes: Sequence[Template]) -> Doubles:
        """With the next, equation 6 as an inner product."""
        return self.stack(probes) @ self._factors[0]

    def reference_vectors(self, references: Sequence[Template]) -> tuple[Doubles, Doubles]:
        vectors = self.stack(references)
        return vectors @ self._factors[1], self.classifier.quadratic_terms(vectors) / 2

    @cached_property
    def _factors(self) -> tuple[Doubles, Doubles]:
        return self.classifier.factors()

    def stack(self, templates: Sequence[Template]) -> Floats:
        for template in templates:
            require_model(template, self.id)
        return np.array([t.vector for t in templates], np.float32).reshape(-1, len(self.classifier.a))

    def save(self, path: str | Path) -> None:
        write_archive(path, "model", {**self._settings(), "id": self.id}, self._arrays())

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        with reading(path, "model") as (settings, arrays):
            descriptor = Descriptor(**settings["recipe"]["descriptor"])
            if descriptor.kind not in ("sift", "rootsift"):
                raise ValueError(f"its descriptor is {descriptor.kind}")
            recipe = PartRecipe(**{**settings["recipe"], "descriptor": descriptor})
            model = cls(
                PartModel(recipe, arrays["part_appearance"], arrays["part_location"]),
                settings["pooling"],
                Projection(arrays["pca_mean"], arrays["pca_components"], arrays["pca_shares"]),
                JointBayesian(arrays["a"], arrays["g"]),
                tuple(settings["frame_shape"]),
            )
            if model.id != settings["id"]:
                raise ValueError("its contents do not match its id")
        return model

    def _settings(self) -> dict[str, Any]:
        recipe = asdict(self.parts.recipe)
        if recipe["descriptor"]["channel"] == "grey":  # The format leaves it out, and ids depend on that.
            del recipe["descriptor"]["channel"]
        return {"recipe": recipe, "pooling": self.pooling, "frame_shape": self.frame_shape}

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "part_appearance": self.parts.appearance,
            "part_location": self.parts.location,
            "pca_mean": self.projection.mean,
            "pca_components": self.projection.components,
            "pca_shares": self.projection.shares,
            "a": self.classifier.a,
            "g": self.classifier.g,
        }


def frame_shape(clip: Clip) -> tuple[int, int]:
    (frame,) = clip.select([0]).frames()
    return frame.shape[0], frame.shape[1]
