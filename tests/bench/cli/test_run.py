import os
import subprocess
import sys

import numpy as np
import pytest
import yaml

from bench.mlflow_log.blank import blank_store
from bench.registry.plugin_folder import forget_plugins

pytestmark = pytest.mark.slow


def test_a_cell_goes_to_a_folder_a_table_and_mlflow(workspace):
    code, out, err = workspace.toy("method.step=2", "seed=4", "tracking.enabled=true")
    (result,), (run,) = workspace.results(), workspace.mlflow_runs()
    assert (code, err) == (0, "")
    assert f"{result.metrics['accuracy']:.2%}" in out
    assert "synthetic" in out
    assert result.provenance.config["method"] == {"name": "toy", "step": 2, "trouble": "none"}
    assert run.info.run_name == "toy step=2 seed=4 / dots / verification n_folds=3"
    assert run.data.tags["settings"] == "protocol.n_folds=3 step=2 seed=4"
    assert (run.info.status, run.data.metrics["accuracy"]) == ("FINISHED", result.metrics["accuracy"])
    (config,) = workspace.folder.glob("results/mlartifacts/*/artifacts/config.yaml")
    assert yaml.safe_load(config.read_text())["seed"] == 4
    assert {path.name for path in workspace.folder.iterdir()} == {"plugins", "results", "events.txt"}


def test_help_loads_no_heavy_library():
    script = "import sys, bench.cli; bench.cli.main(['--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "usage:" in words
    assert not {"numpy", "hydra", "mlflow", "numba"} & set(words)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("method=eigenpep", "no such method. Did you mean eigen_pep?"),
        ("method.stp=2", "toy has no setting stp. Did you mean step?"),
        ("+method.stp=2", "toy has no such setting. Did you mean step?"),
        ("method.step=two", "method.step=two: must be a whole number"),
        ("method.step=1,2", "add -m"),
        ("method.step=", "must be a whole number"),
        ("method.name=toy_plain", "write method=toy_plain"),
        ("metod=toy", "Did you mean method?"),
        ("step=2", "Did you mean method.step?"),
        ("sed=1", "Did you mean seed?"),
        ("seed=-1", "seed=-1: must be a whole number from 0"),
        ("seed=${nowhere}", "nowhere"),
        ("n_jobs=0", "n_jobs=0"),
        ("cache=maybe", "true or false"),
        ("cache_gb=0", "must be a number above 0"),
        ("dask.schedular=x", "Did you mean scheduler?"),
        ("experiment=nope", "no such experiment"),
        ("train=lfw", "write dataset@train=lfw"),
        ("train.root=x", "choose that data set first"),
        ("dataset@train=lwf", "Did you mean lfw?"),
        ("protocol.folds=[0,", "cannot read the value"),
        ("protocol.n_folds=0", "protocol.n_folds=0"),
        ("results_dir=plugins/toy.py", "it is a file"),
        ("hydra/launcher=joblib", "Add -m"),
        ("-m hydra/launcher=jobib", "Did you mean joblib?"),
        ("-m method=glob(zz*)", "no value to sweep over"),
        ("-m seed=range(0,1000000000)", "more than 10,000 cells"),
        ("-m results_dir=a method.step=1,x", "method.step=x"),
        ("-m method=toy,toy_plain method.step=2", "-m experiment=first,second"),
        ("-m tracking.upload_faces=true,false", "the same for every run"),
        ("lsit", "Did you mean list?"),
        ("--multi", "unrecognized arguments"),
    ],
)
def test_a_mistake_gets_one_line_and_nothing_runs(workspace, arguments, message):
    code, out, err = workspace.toy(*arguments.split())
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert not list(workspace.folder.glob("*/runs"))


@pytest.mark.parametrize(
    "path", ["José", "My Data (1)", "a,b", "007", "[old]", "it's", "x=y #1", "C:\\d\\", "~/d"]
)
def test_paths_work_as_typed(workspace, monkeypatch, path):
    monkeypatch.setenv("HOME", str(workspace.folder))
    out = workspace.toy(f"dataset.root={path}", "--cfg", "job", "--resolve").out
    assert yaml.safe_load(out)["dataset"]["root"] == path.replace("~", str(workspace.folder))


@pytest.mark.parametrize("mode", [[], ["-m", "isolate=false"]])
def test_odd_folders_reach_the_run(workspace, mode):
    name = "José's ${data}, (1)"
    (workspace.folder / name).mkdir()
    assert workspace.toy(*mode, f"dataset.root={name}", f"results_dir={name}").code == 0
    assert workspace.results(name)[0].provenance.config["dataset"]["root"] == name
    assert {path.name for path in workspace.folder.iterdir()} == {"plugins", name, "events.txt"}


def test_a_preset_sets_plugins_and_the_command_line_wins(workspace):
    choices = "[override /method: toy, override /dataset: dots, override /dataset@train: lfw]"
    workspace.preset("mine", f"defaults: {choices}\nmethod: {{step: 3}}\ntrain: {{size: 8}}\nseed: 5")
    config = yaml.safe_load(
        workspace.vfbench("experiment=mine", "seed=6", "train.view=1", "--cfg", "job").out
    )
    assert (config["method"]["step"], config["seed"]) == (3, 6)
    assert {"name": "lfw", "size": 8, "view": 1}.items() <= config["train"].items()
    assert (
        "method.step (from experiment=mine)" in workspace.vfbench("experiment=mine", "method=toy_plain").err
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sed: 1", "Did you mean seed?"),
        ("seed: [1", "mine.yaml"),
        ("defaults: [override /protocol: nope]", "protocol/no"),
    ],
)
def test_a_faulty_preset_gets_one_line(workspace, text, message):
    workspace.preset("mine", text)
    code, _, err = workspace.toy("experiment=mine")
    assert (code, err.count("\n")) == (1, 1)
    assert message in err


@pytest.mark.parametrize(("trouble", "code", "status"), [("skip", 0, "skipped"), ("raise", 1, "failed")])
def test_a_cell_without_figures_says_why(workspace, trouble, code, status):
    outcome = workspace.toy(f"method.trouble={trouble}")
    (result,) = workspace.results()
    assert (outcome.code, result.status, result.metrics) == (code, status, {})
    assert result.reason in outcome.out + outcome.err


@pytest.mark.parametrize(
    "allocation",
    [
        "bytearray(2**60)",
        "np.empty(2**60, np.uint8)",
        "cv2.resize(np.zeros((1, 1, 4)), (2**27, 2**27), interpolation=cv2.INTER_NEAREST)",
        "mmap.mmap(-1, 2**60)",
    ],
)
def test_running_out_of_memory_is_one_line_that_names_settings(workspace, allocation):
    (workspace.folder / "plugins" / "greedy.py").write_text(
        "import mmap, cv2, numpy as np\nfrom bench import register\nfrom .toy import Toy\n"
        f"@register('greedy')\nclass Greedy(Toy):\n    def encode(self, clips): {allocation}"
    )
    code, _, err = workspace.toy("method=greedy", "method.step=2", "dataset=synthetic", "dataset.people=12")
    assert (code, err.count("\n"), err.startswith("vfbench: Memory ran out")) == (1, 1, True)
    assert "dataset.size=64, dataset.frame_policy=all, method.step=2, n_jobs=-1" in err


def test_matplotlib_is_quiet_without_a_home_and_leaves_nothing(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL"))}
    environment |= {"HOME": os.path.join(os.devnull, "home"), "TMPDIR": str(tmp_path)}
    script = "import bench.cli; bench.cli.main(['--help']); import matplotlib; matplotlib.get_cachedir()"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert (done.stderr, list(tmp_path.iterdir())) == (b"", [])


def test_a_rerun_is_served_from_the_cache_and_any_change_misses(workspace):
    def fits(*arguments):
        before = len(workspace.events("fit"))
        assert workspace.toy("method=toy_fixed", *arguments).code == 0
        return len(workspace.events("fit")) - before

    assert [fits(), fits(), fits("n_jobs=1")] == [3, 0, 0]
    first, again, _ = workspace.results()
    assert (again.folds, "score" in again.cached, first.cached) == (first.folds, True, [])
    assert [fits("method.step=2"), fits("dataset.pixel=1"), fits("seed=1"), fits("cache=false")] == [3] * 4
    (workspace.folder / "plugins" / "unrelated.py").write_text("x = 1")
    forget_plugins()
    assert fits() == 0
    plugin = workspace.folder / "plugins" / "toy.py"
    plugin.write_text(plugin.read_text().replace("return -np.abs", "return +np.abs"))
    forget_plugins()
    assert fits() == 3
    assert workspace.results()[-1].metrics["auc"] == pytest.approx(1 - first.metrics["auc"])


def test_after_sigterm_the_same_command_goes_on_from_the_last_finished_fold(workspace):
    assert workspace.toy("method=toy_fixed", "method.trouble=interrupt").code == 143
    assert workspace.toy("method=toy_fixed", "method.trouble=interrupt").code == 0
    stopped, finished = workspace.results()
    assert (stopped.status, finished.status, len(finished.folds)) == ("failed", "finished", 3)
    assert len(workspace.events("fit")) == 4


def test_an_interrupt_that_a_library_turns_into_an_error_is_still_one(workspace):
    code, _, error = workspace.toy("method=toy_fixed", "method.trouble=masked_interrupt")
    assert (code, error.splitlines()[-1]) == (143, "vfbench: interrupted")
    assert "Traceback" not in error


def test_an_interrupt_ends_cleanly_while_threads_are_in_compiled_code(workspace):
    arguments = workspace.with_toy(["method=toy_fixed", "method.trouble=busy_interrupt"])
    process = workspace.start(*arguments, stderr=subprocess.PIPE, text=True)
    error = process.communicate(timeout=60)[1]
    assert (process.returncode, error.splitlines()[-1]) == (143, "vfbench: interrupted")


def test_a_failure_leaves_the_report_once_the_same_command_has_finished(workspace):
    for code, is_listed in ((143, True), (0, False)):
        assert workspace.toy("method=toy_fixed", "method.trouble=interrupt").code == code
        assert workspace.vfbench("report").code == 0
        assert ("| failed |" in (workspace.folder / "results/report/leaderboard.md").read_text()) == is_listed


@pytest.mark.slow
def test_a_light_cell_loads_no_library_or_plugin_that_it_does_not_use(workspace):
    blank_store()
    paths = [f"p{person}/{clip}/1.jpg" for person in range(20) for clip in range(2)]
    np.savez("f.npz", paths=paths, features=np.random.default_rng(0).normal(size=(len(paths), 64)))
    script = "import sys, bench.cli; assert not bench.cli.main(); print(*sys.modules)"
    keys = ["method=features", "method.path=f.npz", "dataset=folder", "protocol=identification"]
    done = subprocess.run([sys.executable, "-c", script, *keys], capture_output=True, text=True, check=True)
    slow = {"mlflow", "sqlalchemy", "pandas", "sklearn", "numba", "scipy.optimize", "matplotlib.figure"}
    assert not {*slow, "bench.methods.eigen_pep", "bench.datasets.ytf"} & set(done.stdout.split())
    assert len(workspace.mlflow_runs()) == len(list(workspace.folder.glob("results/runs/*/cmc.png"))) == 1
