"""What the tracker asks of an MLflow store."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

DATASET_SOURCE = ("code", '{"tags":{}}')
"""Its type, and its description."""


class Experiment(NamedTuple):
    id: str
    artifacts: str
    is_deleted: bool = False


class Run(NamedTuple):
    id: str
    experiment: str
    artifacts: str
    tags: Mapping[str, str]
    """As they were when it was found or created."""
    is_deleted: bool = False


class Connection(Protocol):
    """Times are in milliseconds since 1970. Logging the same thing twice changes nothing."""

    def find_experiment(self, name: str) -> Experiment | None: ...

    def create_experiment(self, name: str, artifacts: str | None) -> Experiment: ...

    def tag_experiment(self, experiment: str, tags: Mapping[str, str]) -> None: ...

    def find_run(self, experiment: str, tag: str, value: str) -> Run | None:
        """Deleted or not. The value has no quotes in it."""

    def create_run(self, experiment: Experiment, name: str, start: int, tags: Mapping[str, str]) -> Run:
        """With the status KILLED."""

    def tag_run(self, run: Run, tag: str, value: str) -> None: ...

    def end_run(self, run: Run, status: str, end: int) -> None: ...

    def log_values(
        self, run: Run, parameters: Mapping[str, str], metrics: Mapping[str, float], when: int
    ) -> None:
        """The metrics are finite."""

    def log_dataset(self, run: Run, name: str, digest: str) -> None: ...

    def log_file(self, run: Run, file: Path, folder: str | None) -> None: ...
