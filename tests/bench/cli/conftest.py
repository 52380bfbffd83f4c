import os
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import pytest

from bench.cli import main
from bench.result_files import load_result

Outcome = namedtuple("Outcome", "code out err")
TOY = ["method=toy", "dataset=dots", "protocol.n_folds=3", "tracking.enabled=false"]


class Workspace:
    """A user's folder, with toy plugins."""

    def __init__(self, folder, capture):
        self.folder, self.capture, self.processes = folder, capture, []

    def vfbench(self, *arguments):
        self.capture.readouterr()
        code = main(arguments)
        return Outcome(code, *self.capture.readouterr())

    def toy(self, *arguments):
        return self.vfbench(*self.with_toy(arguments))

    def with_toy(self, arguments):
        keys = {argument.partition("=")[0] for argument in arguments}
        return [*(default for default in TOY if default.partition("=")[0] not in keys), *arguments]

    def start(self, *arguments, module="bench.cli", **options):
        self.processes.append(subprocess.Popen([sys.executable, "-m", module, *arguments], **options))
        return self.processes[-1]

    def preset(self, name, text):
        (self.folder / "plugins" / "experiment").mkdir(exist_ok=True)
        (self.folder / "plugins" / "experiment" / f"{name}.yaml").write_text(f"# @package _global_\n{text}")

    def results(self, results_dir="results"):
        files = sorted(
            (self.folder / results_dir).glob("runs/*/result.json"), key=lambda f: f.stat().st_mtime_ns
        )
        return [load_result(file.parent) for file in files]

    def events(self, prefix):
        log = self.folder / "events.txt"
        return (
            [line for line in log.read_text().splitlines() if line.startswith(prefix)] if log.exists() else []
        )

    def mlflow_runs(self):
        from mlflow import MlflowClient

        client = MlflowClient(f"sqlite:///{self.folder}/results/mlflow.db")
        return client.search_runs([client.get_experiment_by_name("vfbench").experiment_id])

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 240
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return value


def enter(folder, monkeypatch):
    (folder / "plugins").mkdir()
    shutil.copy(Path(__file__).with_name("toy_plugins.py"), folder / "plugins" / "toy.py")
    monkeypatch.chdir(folder)
    for name in [
        name for name in os.environ if name.startswith(("MLFLOW_TRACKING", "MLFLOW_EXP", "VFBENCH_PLUG"))
    ]:
        monkeypatch.delenv(name)
    # Plots take most of a toy run's time. Runs in other processes still draw them.
    monkeypatch.setattr("bench.plots.run.save_plots", lambda *arguments: None)


@pytest.fixture(scope="session")
def make_results(tmp_path_factory):
    """Run commands in a folder of their own, and give its results, for several tests to copy."""

    def make(*commands):
        folder = tmp_path_factory.mktemp("made")
        with pytest.MonkeyPatch.context() as patch:
            enter(folder, patch)
            for command in commands:
                assert main(command) == 0
        return folder / "results"

    return make


@pytest.fixture
def workspace(tmp_path, monkeypatch, capfd):
    enter(tmp_path, monkeypatch)
    space = Workspace(tmp_path, capfd)
    yield space
    for process in space.processes:
        process.kill()
        process.wait()


@pytest.fixture
def no_report(monkeypatch):
    def write_report(results_dir, runs):
        (results_dir / "report").mkdir(exist_ok=True)
        return results_dir / "report"

    monkeypatch.setattr("bench.report.write_report", write_report)
