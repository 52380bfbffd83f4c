"""What Hydra's users type either works, or says what to type instead."""

import logging

import pytest
import yaml


@pytest.fixture
def _root_logger(monkeypatch):
    """Hydra sets it up for the whole process."""
    monkeypatch.setattr(logging.root, "handlers", [])
    level = logging.root.level
    yield
    logging.root.setLevel(level)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--config-name mine", "experiment=NAME"),
        ("-cp=conf", "--config-dir DIR"),
        ("--hydra-help", "--cfg hydra"),
        ("-p method", "add --cfg job"),
        ("--run -m", "Leave one out"),
        ("-m seed=1,2 --cfg job", "Give one value"),
        ("hydra.run.dir=here", "results_dir=PATH"),
        ("-m hydra.sweep.dir=here", "results_dir=PATH"),
        ("-m experiment=plain,folder", "results_dir=PATH"),
        ("-m experiment=plain,parallel", "Type hydra/launcher=joblib"),
        ("hydra.job.chdir=true", "results_dir=PATH"),
        ("hydra.output_subdir=.hydra", "config.yaml"),
        ("hydra.job.config.override_dirname.kv_sep=_", "no effect"),
        ("isolate=true", "Add -m"),
        ("cache=false cache_gb=5", "cache_gb=5: it has no effect with cache=false"),
        ("-m tracking.upload_faces=true", "no effect with tracking.enabled=false"),
    ],
)
def test_what_can_have_no_effect_is_refused_with_a_way_on(workspace, arguments, message):
    workspace.preset("plain", "seed: 1")
    workspace.preset("folder", "hydra: {sweep: {subdir: x}}")
    workspace.preset("parallel", "defaults: [override /hydra/launcher: joblib]")
    code, out, err = workspace.toy(*arguments.split())
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err


@pytest.mark.slow
def test_a_plus_chooses_too_and_one_part_of_the_config_can_be_shown(workspace):
    workspace.preset("mine", "method: {step: 7}")
    out = workspace.vfbench("+experiment=mine", "++method=toy", "--cfg", "job", "-p", "method").out
    assert yaml.safe_load(out) == {"name": "toy", "step": 7, "trouble": "none"}


@pytest.mark.slow
@pytest.mark.usefixtures("_root_logger")
def test_info_shows_how_the_config_was_composed(workspace):
    assert "method: toy" in workspace.toy("--info", "defaults-tree").out


@pytest.mark.slow
@pytest.mark.usefixtures("_root_logger", "no_report")
@pytest.mark.parametrize("mode", ["--run", "-m"])
def test_verbose_shows_a_plugins_log(workspace, mode):
    code, out, _ = workspace.toy(mode, "hydra.verbose=toy", "hydra.job.chdir=false", "protocol.folds=[0]")
    assert (code, out.count("fitting the toy")) == (0, 1)
