"""The `fitted/` folder of a run: its models, and what they were fitted on. See docs/results-format.md."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from ..archive import reading, write_archive
from ..contracts.state import Arrays

FOLDER, INDEX = "fitted", "training.npz"
NOT_SAVED = "What was learned is not saved"
"""How the note of a run without that folder begins."""
_MODEL, _TRAINING = "fitted model", "record of training"


@dataclass(frozen=True)
class SavedModel:
    folds: list[int]
    """Those that it was fitted for. The first names its file."""
    labels: str
    """A digest of its training set's labels."""
    pixels: str
    """A digest of its training set's crops or features."""
    seed: int
    threshold: float | None
    figures: dict[str, float]
    notes: list[str]
    """These two came with the threshold."""

    @property
    def file(self) -> str:
        return f"fold_{self.folds[0]}.npz"


@dataclass(frozen=True)
class Input:
    """What the models were given."""

    preprocess: dict[str, Any]
    """Its name, and the settings that shape a crop."""
    margin: float | None
    height: int
    width: int
    """With a height of 0, the length of a file's features."""
    synthetic: bool


@dataclass(frozen=True)
class Trainees:
    """The clips that any of a run's models was fitted on, a row each. No picture is among this."""

    people: NDArray[np.str_]
    keys: NDArray[np.bytes_]
    used: NDArray[np.bool_]
    """clips × models."""
    sketches: Arrays
    """Enough to know copies by, a row for each of some frames or means; empty for drawn faces."""
    owners: NDArray[np.int32]
    """The clip of each of those rows."""

    def of_model(self, place: int) -> "Trainees":
        rows = self.used[:, place]
        kept = rows[self.owners]
        sketches = {name: array[kept] for name, array in self.sketches.items()}
        owners = (np.cumsum(rows, dtype=np.int32) - 1)[self.owners[kept]]
        return Trainees(self.people[rows], self.keys[rows], self.used[rows][:, [place]], sketches, owners)


@dataclass(frozen=True)
class _Header:
    models: list[SavedModel]
    input: Input


def write_model(folder: Path, model: SavedModel, arrays: Mapping[str, NDArray[Any]]) -> None:
    write_archive(folder / model.file, _MODEL, {}, arrays)


def read_model(folder: Path, model: SavedModel) -> Arrays:
    with reading(folder / model.file, _MODEL) as (_, arrays):
        return {name: array for name, array in arrays.items() if name != "header"}


def write_index(folder: Path, models: list[SavedModel], given: Input, trainees: Trainees) -> None:
    names, people = np.unique(trainees.people, return_inverse=True)
    arrays = {"names": names, "people": people.astype(np.int32), "keys": trainees.keys, "used": trainees.used}
    arrays["owners"] = trainees.owners
    arrays |= {f"sketch/{name}": array for name, array in trainees.sketches.items()}
    write_archive(folder / INDEX, _TRAINING, asdict(_Header(models, given)), arrays)


def read_index(folder: Path) -> tuple[list[SavedModel], Input, Trainees]:
    with reading(folder / INDEX, _TRAINING) as (fields, arrays):
        try:
            header = TypeAdapter(_Header).validate_python(fields)
        except ValidationError as error:
            raise ValueError(".".join(map(str, error.errors()[0]["loc"]))) from error
        sketches = {key.removeprefix("sketch/"): a for key, a in arrays.items() if key.startswith("sketch/")}
        people, keys, used, owners = (arrays[name] for name in ("people", "keys", "used", "owners"))
        trainees = Trainees(arrays["names"][people], keys, used, sketches, owners)
        if (
            len(keys) != len(people)
            or (used.shape, used.dtype) != ((len(people), len(header.models)), bool)
            or any(len(array) != len(owners) for array in sketches.values())
            or owners.dtype != np.int32
            or not np.all((owners >= 0) & (owners < len(people)))
        ):
            raise ValueError("its arrays do not fit together")
        if not header.models or not all(model.folds for model in header.models):
            raise ValueError("it lists no model")
        return header.models, header.input, trainees
