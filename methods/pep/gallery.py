"""A gallery of enrolled people that is searched with one matrix product, or through an index."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import Index, InputError
from bench.archive import reading, write_archive
from bench.contracts.index import BuiltIndex

from ..common.arrays import Floats
from .model import Model
from .template import Template, merge, require_model, retire


class Match(NamedTuple):
    name: str
    score: float


class Gallery(Mapping[str, Template]):
    """One template per person, all made by one model. It reads as a mapping from names to templates."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._templates: dict[str, Template] = {}
        self._rows: dict[str, int] = {}
        self._names: list[str] = []
        # Equation 6 as a product with the probe x: the rows of A give xᵀAx, and a person y adds the row −2Gy.
        self._size = len(model.classifier.a)
        self._matrix = model.classifier.a.astype(np.float32)
        self._own = np.zeros(self._size, np.float32)
        self._index: BuiltIndex | None = None
        self._indexed: list[str] = []
        self._changed: set[str] = set()
        """Those who were enrolled or updated after the index was built."""

    def enrol(self, name: str, template: Template) -> None:
        if name in self:
            raise InputError(f"{name!r} is already enrolled: use update, or remove them first")
        require_model(template, self.model.id)
        row = self._size + len(self)
        if row == len(self._matrix):
            self._matrix, self._own = (
                np.resize(self._matrix, (2 * row, self._size)),
                np.resize(self._own, 2 * row),
            )
        self._rows[name] = row
        self._names.append(name)
        self._put(name, template)

    def update(self, name: str, *, add: Template | None = None, remove: Template | None = None) -> None:
        """Add frames to a person's template, retire frames from it, or both (equations 4 and 5)."""
        if self.model.pooling != "mean":
            raise InputError("only mean-pooled templates can be updated: encode all the clips again")
        template = self._enrolled(name)
        template = merge(template, add) if add else template
        self._put(name, retire(template, remove) if remove else template)

    def remove(self, name: str) -> None:
        self._enrolled(name)
        last, row = self._names[-1], self._rows[name]
        self._matrix[row], self._own[row] = self._matrix[self._rows[last]], self._own[self._rows[last]]
        self._names[row - self._size], self._rows[last] = last, row
        del self._names[-1], self._rows[name], self._templates[name]
        self._changed.discard(name)

    def build_index(self, index: Index, seed: int = 0) -> None:
        """`search` then scores only the index's candidates, and whoever is enrolled or updated later."""
        built = None
        if not index.is_exact:
            vectors, offsets = self.model.reference_vectors(list(self.values()))
            built = index.build(vectors.astype(np.float32), offsets, seed)
        self._index, self._indexed, self._changed = built, list(self._names), set()

    def scores(self, probe: Template) -> Floats:
        """The probe's score against each person, in the gallery's order."""
        return self._scores(probe, slice(self._size, self._size + len(self)))

    def search(self, probe: Template, top: int = 10) -> list[Match]:
        """The most alike people, best first. With an index, some may be missed."""
        if top < 1:
            raise InputError(f"top={top}: ask for at least one match")
        if self._index is None:
            names, scores = self._names, self.scores(probe)
        else:
            (places,) = self._index.candidates(self.model.probe_vectors([probe]).astype(np.float32))
            found = {self._indexed[place] for place in places[places >= 0].tolist()}
            names = sorted(name for name in found | self._changed if name in self._rows)
            scores = self._scores(probe, [self._rows[name] for name in names])
        best = np.argpartition(-scores, top)[:top] if top < len(scores) else np.arange(len(scores))
        return [Match(names[i], float(scores[i])) for i in best[np.argsort(-scores[best], kind="stable")]]

    def save(self, path: str | Path) -> None:
        """Save the names and templates. The model is saved on its own, and is needed to load them."""
        header = {"model": self.model.id, "names": self._names, "frames": [t.frames for t in self.values()]}
        write_archive(path, "gallery", header, {"vectors": self.model.stack(list(self.values()))})

    @classmethod
    def load(cls, path: str | Path, model: Model) -> "Gallery":
        gallery = cls(model)
        with reading(path, "gallery") as (header, arrays):
            if header["model"] != model.id:
                raise InputError(
                    f"{path}: this gallery belongs to model {header['model']}, not to {model.id}"
                )
            for name, frames, vector in zip(
                header["names"], header["frames"], arrays["vectors"], strict=True
            ):
                gallery.enrol(name, Template(vector, frames, model.id))
        return gallery

    def __getitem__(self, name: str) -> Template:
        return self._templates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _enrolled(self, name: str) -> Template:
        if name not in self:
            raise InputError(f"{name!r} is not enrolled")
        return self[name]

    def _scores(self, probe: Template, rows: slice | list[int]) -> Floats:
        require_model(probe, self.model.id)
        quadratic = self._matrix[: self._size] @ probe.vector @ probe.vector
        return self._matrix[rows] @ probe.vector + self._own[rows] + quadratic

    def _put(self, name: str, template: Template) -> None:
        classifier, row = self.model.classifier, self._rows[name]
        self._matrix[row] = -2 * (classifier.g @ template.vector)
        self._own[row] = classifier.quadratic_terms(template.vector)
        self._templates[name] = template
        if self._index is not None:
            self._changed.add(name)
