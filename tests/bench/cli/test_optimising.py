import math
import sys

import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

from bench import InputError

pytestmark = pytest.mark.slow


class Asking(Sweeper):
    """Picks its own values: each of a choice in turn."""

    __module__ = "hydra_plugins.asking"

    def __init__(self, **settings):
        Asking.settings = settings

    def setup(self, *, hydra_context, task_function, config):
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments):
        key, _, values = arguments[-1].partition("=")
        trials = [[*arguments[:-1], f"{key}={value}"] for value in values.split(",")]
        Asking.answers = self.launcher.launch(trials, initial_job_idx=0)


class OptunaSweeper(Asking):
    __module__ = Asking.__module__


@pytest.fixture(autouse=True)
def _sweepers(monkeypatch, no_report):
    monkeypatch.setitem(sys.modules, Asking.__module__, sys.modules[__name__])
    for sweeper, settings in (
        (Asking, {}),
        (OptunaSweeper, {"direction": "minimize", "max_failure_rate": 0}),
    ):
        Plugins.instance().register(sweeper)
        node = {"_target_": f"{sweeper.__module__}.{sweeper.__name__}", **settings}
        ConfigStore.instance().store(sweeper.__name__, node, "hydra/sweeper")


def test_a_sweeper_gets_the_main_metric_or_nan(workspace):
    workspace.toy("-m", "isolate=false", "hydra/sweeper=Asking", "method.trouble=none,skip")
    finished, skipped = (answer.return_value for answer in Asking.answers)
    assert finished == workspace.results()[0].metrics["accuracy"]
    assert math.isnan(skipped)


def test_optuna_maximises_accuracy_and_gets_no_value_for_a_trial_without_figures(workspace):
    arguments = ["-m", "isolate=false", "hydra/sweeper=OptunaSweeper", "method.trouble=raise,skip,none,none"]
    code, out, _ = workspace.toy(*arguments)
    assert (code, "1 failed, 1 skipped, 2 finished" in out) == (1, True)
    assert Asking.settings == {"direction": "maximize", "max_failure_rate": 1}
    for answer, reason in zip(Asking.answers[:2], ("oops", "not today"), strict=True):
        with pytest.raises(InputError, match=reason):
            _ = answer.return_value
    assert Asking.answers[2].return_value == workspace.results()[2].metrics["accuracy"]
    assert "which is maximize" in workspace.toy(*arguments, "hydra.sweeper.direction=minimize").err
    assert "Add -m" in workspace.toy("hydra/sweeper=OptunaSweeper").err


def test_a_trackers_setting_goes_to_the_trials_that_have_it(workspace, layouts):
    layouts.folder(workspace.folder / "videos", people=3, clips=1)
    keys = ["-m", "isolate=false", "hydra/sweeper=Asking", "method=vdp", "tracking.enabled=false"]
    keys += ["dataset=folder", "dataset.root=videos", "protocol=identification", "protocol.folds=[0]"]
    trackers = "preprocess.tracker=appearance,overlap"
    assert "no such setting" in workspace.vfbench(*keys, "tracker.iuo=0.2", trackers).err
    assert workspace.vfbench(*keys, "tracker.iou=0.2", trackers).code == 0
    recorded = [result.provenance.config["tracker"] for result in workspace.results()]
    assert [tracker and tracker["iou"] for tracker in recorded] == [None, 0.2]
