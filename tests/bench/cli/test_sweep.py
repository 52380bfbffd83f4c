import socket

import pytest

pytestmark = pytest.mark.slow

HERE = "isolate=false"


def test_a_sweep_outlasts_skips_and_failures_and_ends_in_a_table_a_report_and_mlflow(workspace):
    code, out, _ = workspace.toy("-m", HERE, "method.trouble=raise,skip,none", "tracking.enabled=true")
    assert code == 1
    rows = [line.split(maxsplit=4)[3:] for line in out.splitlines() if line.startswith("toy")]
    assert rows[:2] == [
        ["method.trouble=raise", "failed    ZeroDivisionError: oops"],
        ["method.trouble=skip", "skipped   not today"],
    ]
    assert rows[2][1].startswith("finished  accuracy")
    runs = {run.info.run_name: run for run in workspace.mlflow_runs()}
    parent = runs.pop("sweep: method.trouble")
    assert {name.partition(" /")[0]: run.info.status for name, run in runs.items()} == {
        "(failed) toy trouble=raise": "FAILED",
        "(skipped) toy trouble=skip": "KILLED",
        "toy trouble=none": "FINISHED",
    }
    assert {run.data.tags["mlflow.parentRunId"] for run in runs.values()} == {parent.info.run_id}
    logged = workspace.folder / "results/mlartifacts" / parent.info.run_id / "artifacts/report/index.html"
    latest = (workspace.folder / "results/report/index.html").read_text()
    assert logged.read_text() == latest.replace('"../runs/', '"../../../runs/') != latest
    assert {path.name for path in workspace.folder.iterdir()} == {"plugins", "results", "events.txt"}


@pytest.mark.usefixtures("no_report")
class TestWithoutReport:
    def test_glob_finds_outside_plugins_and_skips_alone_are_no_failure(self, workspace):
        assert workspace.toy("-m", HERE, "method=glob(toy*)").code == 0
        assert [result.method for result in workspace.results()] == ["toy", "toy_fixed", "toy_plain"]
        assert workspace.toy("-m", HERE, "method.trouble=skip").code == 0

    def test_a_setting_that_one_constructor_refuses_fails_that_cell_only(self, workspace):
        assert workspace.toy("-m", HERE, "protocol.folds=[0,0],[0]").code == 1
        assert [result.status for result in workspace.results()] == ["failed", "finished"]

    def test_presets_sweep_without_m_even_over_presets_that_sweep(self, workspace):
        sweeping = "hydra: {{mode: MULTIRUN, sweeper: {{params: {}}}}}".format
        workspace.preset("steps", "defaults: [override /method: toy]\n" + sweeping("{method.step: '2,3'}"))
        workspace.preset("plain", "defaults: [override /method: toy_plain]")
        workspace.preset("all", sweeping("{experiment: 'steps,plain', dataset: dots, seed: 7}"))
        common = [HERE, "protocol.n_folds=3", "tracking.enabled=false"]
        assert workspace.vfbench("experiment=all", *common).code == 0
        assert workspace.vfbench("experiment=steps", "method.step=5", "dataset=dots", *common).code == 0
        configs = [result.provenance.config for result in workspace.results()]
        cells = [(c["experiment"], c["method"].get("step"), c["seed"]) for c in configs]
        assert cells == [("steps", 2, 7), ("steps", 3, 7), ("plain", None, 7), ("steps", 5, 0)]
        workspace.preset("lossy", "seed: 1\n" + sweeping("{experiment: plain}"))
        assert "cannot set seed itself" in workspace.vfbench("experiment=lossy").err
        workspace.preset("loop", sweeping("{experiment: loop}"))
        assert "sweeps over itself" in workspace.vfbench("experiment=loop").err

    def test_an_interrupted_sweep_lists_every_cell_and_resumes(self, workspace):
        arguments = ["-m", HERE, "method=toy_fixed", "method.trouble=interrupt", "method.step=1,2"]
        code, out, _ = workspace.toy(*arguments)
        assert (code, out.splitlines()[-1]) == (143, "1 interrupted, 1 not run")
        assert workspace.toy(*arguments).code == 0
        assert len(workspace.events("fit")) == 7

    def test_with_the_server_down_results_wait_for_upload(self, workspace, monkeypatch):
        with socket.socket() as closed, monkeypatch.context() as patch:
            closed.bind(("127.0.0.1", 0))
            patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
            code, _, err = workspace.toy("-m", HERE, "seed=1,2", "tracking.enabled=true")
            assert (code, err.count("vfbench upload results")) == (0, 1)
            assert workspace.vfbench("upload").code == 1
        assert "Sent 2 of 2" in workspace.vfbench("upload").out
        assert "Sent 0 of 2" in workspace.vfbench("upload").out
        runs = workspace.mlflow_runs()
        assert [run.info.status for run in runs] == ["FINISHED"] * 3
        assert sum("mlflow.parentRunId" in run.data.tags for run in runs) == 2


@pytest.mark.usefixtures("no_report")
def test_a_shared_setting_goes_to_the_cells_that_can_use_it(workspace):
    pairs = "protocol.training_pairs=50"
    assert workspace.toy("-m", HERE, pairs, "protocol.restricted=true,false")[0] == 0
    used = [result.provenance.config["protocol"]["training_pairs"] for result in workspace.results()]
    assert used == [6000, 50]
    code, out, _ = workspace.toy("-m", HERE, pairs, "seed=0,1")
    assert code == 1
    assert f"{pairs} has no effect here" in out


@pytest.mark.usefixtures("no_report")
def test_a_sweep_skips_a_method_that_lacks_its_file_and_a_single_run_fails(workspace, monkeypatch):
    monkeypatch.setenv("VFBENCH_MODELS", str(workspace.folder))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: None)
    code, out, _ = workspace.toy("-m", HERE, "method=sface,onnx,features,toy")
    assert (code, [result.status for result in workspace.results()]) == (0, [*["skipped"] * 3, "finished"])
    assert "method.model=FILE" in out
    assert workspace.toy("method=onnx").code == 1
