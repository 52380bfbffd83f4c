"""What MLflow needs to know beyond `result.json`, kept on disk so that it can be sent at any later time."""

import dataclasses
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from ..errors import InputError

FORMAT = 1
SWEEP_TABLE = "cells.txt"


def folder_name(*words: str) -> str:
    """A name that sorts by time, says what is inside, and is nobody else's."""
    return "-".join([f"{datetime.now():%Y%m%d-%H%M%S}", *words, secrets.token_hex(3)])


def sweep_folder(results_dir: Path, sweep: str) -> Path:
    return results_dir / "sweeps" / sweep


def cells_folder(sweep: Path) -> Path:
    return sweep / "cells"


def cell_file(sweep: Path, run: str) -> Path:
    """Where a sweep records that the run of this folder name has begun."""
    return cells_folder(sweep) / f"{run}.json"


def comparison_stem(other_run: Path) -> str:
    """Of the files in which `vfbench errors` compares a run with another."""
    return f"errors-against-{other_run.name[-6:]}"


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error


def write_text(path: Path, text: str) -> None:
    with writing(path) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace", newline="\n")


def write_command(folder: Path, command: str) -> None:
    """Keep the command that repeats a run in its folder. A run from Python has none."""
    if command:
        write_text(folder / "command.txt", f"{command}\n")


def write_json(path: Path, values: Any) -> None:
    text = json.dumps(values, indent=2, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    write_text(path, f"{text}\n")


@dataclass(frozen=True)
class _Record:
    file: ClassVar[str]

    def save(self, folder: Path) -> None:
        write_json(folder / self.file, {"format": FORMAT, **dataclasses.asdict(self)})

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The folder's record, or `None` if it has none."""
        path = folder / cls.file
        try:
            values = json.loads(path.read_bytes())
            if values["format"] > FORMAT:
                raise InputError(f"{path}: a newer vfbench wrote it. Upgrade vfbench.")
            return cls(**{f.name: values[f.name] for f in dataclasses.fields(cls) if f.name in values})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: cannot read it: {error}") from None


@dataclass(frozen=True)
class RunRecord(_Record):
    file = "run.json"
    name: str
    sweep: str | None = None
    """The name of its sweep's folder."""
    interrupted: bool = False
    settings: str = ""
    """The settings that its name shows."""
    cache_dir: str | None = None
    """The shared cache that it used, if it did not use its results folder's own."""
    cache_gb: float | None = None


@dataclass(frozen=True)
class SweepRecord(_Record):
    file = "sweep.json"
    name: str
    command: str
    started: float
    status: str = "unfinished"
    """Later `finished`, `failed` or `interrupted`."""
    ended: float = 0
    cells: dict[str, int] = field(default_factory=dict)
    """How many ended with each status."""
