"""Any MLflow store or server, through MLflow's own client."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, entities
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from .connection import DATASET_SOURCE, Experiment, Run


class Client:
    """A `Connection`."""

    def __init__(self, uri: str) -> None:
        self._client = MlflowClient(uri)

    def find_experiment(self, name: str) -> Experiment | None:
        found = self._client.get_experiment_by_name(name)
        return None if found is None else _experiment(found)

    def create_experiment(self, name: str, artifacts: str | None) -> Experiment:
        return _experiment(self._client.get_experiment(self._client.create_experiment(name, artifacts)))

    def tag_experiment(self, experiment: str, tags: Mapping[str, str]) -> None:
        for tag, value in tags.items():
            self._client.set_experiment_tag(experiment, tag, value)

    def find_run(self, experiment: str, tag: str, value: str) -> Run | None:
        return next(iter(self.find_runs([experiment], tag, value)), None)

    def find_runs(self, experiments: list[str], tag: str, value: str) -> list[Run]:
        found = self._client.search_runs(experiments, f"tags.`{tag}` = '{value}'", entities.ViewType.ALL)
        return list(map(_run, found))

    def experiments(self) -> list[str]:
        """The ids of all, deleted or not."""
        pages = [self._client.search_experiments(entities.ViewType.ALL)]
        while token := pages[-1].token:
            pages.append(self._client.search_experiments(entities.ViewType.ALL, page_token=token))
        return [experiment.experiment_id for page in pages for experiment in page]

    @property
    def can_erase(self) -> bool:
        """A tracking server lets its clients only hide a run."""
        return hasattr(self._client._tracking_client.store, "_hard_delete_run")

    def delete_run(self, run: str) -> None:
        self._client.delete_run(run)
        if self.can_erase:  # This is what `mlflow gc` calls. No public method erases a run.
            self._client._tracking_client.store._hard_delete_run(run)

    def create_run(self, experiment: Experiment, name: str, start: int, tags: Mapping[str, str]) -> Run:
        run = _run(self._client.create_run(experiment.id, start, dict(tags), name))
        self._client.set_terminated(run.id, "KILLED")
        return run

    def tag_run(self, run: Run, tag: str, value: str) -> None:
        self._client.set_tag(run.id, tag, value)

    def end_run(self, run: Run, status: str, end: int) -> None:
        self._client.set_terminated(run.id, status, end)

    def log_values(
        self, run: Run, parameters: Mapping[str, str], metrics: Mapping[str, float], when: int
    ) -> None:
        self._client.log_batch(
            run.id,
            metrics=[entities.Metric(key, value, when, 0) for key, value in metrics.items()],
            params=[entities.Param(key, value) for key, value in parameters.items()],
        )

    def log_dataset(self, run: Run, name: str, digest: str) -> None:
        dataset = entities.Dataset(name, digest, *DATASET_SOURCE)
        self._client.log_inputs(run.id, [entities.DatasetInput(dataset)])

    def log_file(self, run: Run, file: Path, folder: str | None) -> None:
        self._client.log_artifact(run.id, str(file), folder)


def artifact_repository(address: str, tracking_uri: str) -> Any:
    return get_artifact_repository(address, tracking_uri=tracking_uri)


def _experiment(found: Any) -> Experiment:
    return Experiment(str(found.experiment_id), found.artifact_location, found.lifecycle_stage != "active")


def _run(found: Any) -> Run:
    info = found.info
    is_deleted = info.lifecycle_stage != "active"
    return Run(info.run_id, str(info.experiment_id), info.artifact_uri, found.data.tags, is_deleted)
