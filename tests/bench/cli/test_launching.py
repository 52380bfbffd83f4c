"""Sweeps in real worker processes."""

import shutil
import subprocess
import sys

import psutil
import pytest

from bench.parallel import usable_cores

pytestmark = pytest.mark.slow


def scores_of(result):
    return [fold.scores.tolist() for fold in result.scores]


@pytest.mark.parametrize(
    "launcher",
    [
        "hydra/launcher=basic",
        "hydra/launcher=joblib hydra.launcher.n_jobs=2",
        "hydra/launcher=submitit_local",
    ],
)
def test_each_launcher_outlasts_a_crash_shares_the_cores_and_gives_the_same_scores(workspace, launcher):
    code, out, _ = workspace.toy("-m", "method.trouble=crash,none", *launcher.split())
    results = {result.status: result for result in workspace.results()}
    assert (code, len(workspace.results())) == (1, 2)
    assert "Its process died" in results["failed"].reason
    assert "1 failed, 1 finished" in out
    share = usable_cores() if "basic" in launcher else max(1, usable_cores() // 2)
    assert set(workspace.events("threads")) == {f"threads {share}"}
    assert {path.name for path in workspace.folder.iterdir()} == {"plugins", "results", "events.txt"}
    workspace.toy("results_dir=here")
    assert scores_of(results["finished"]) == scores_of(workspace.results("here")[0])


def test_after_sigkill_no_worker_lives_on_and_the_sweep_resumes(workspace):
    arguments = workspace.with_toy(["method=toy_fixed", "method.trouble=hang"])
    leader = workspace.start("-m", *arguments)
    (event,) = workspace.wait_until(lambda: workspace.events("hanging"))
    worker = psutil.Process(int(event.split()[1]))
    leader.kill()

    def gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    workspace.wait_until(gone)
    assert workspace.results() == []
    assert workspace.start(*arguments).wait() == 0
    assert len(workspace.events("fit")) == 4
    assert len(workspace.results()[0].folds) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("victim", ["worker", "leader"])
def test_a_forked_worker_dies_alone_and_ends_with_its_sweep(workspace, victim):
    shutil.rmtree(workspace.folder / "plugins")
    keys = ["-m", "method=vdp", "seed=0,1", "protocol.folds=[0]", "tracking.enabled=false"]
    leader = workspace.start(*keys, stdout=subprocess.PIPE, text=True)
    (worker,) = workspace.wait_until(psutil.Process(leader.pid).children)
    assert "bench.cli" in worker.cmdline(), "it is a fork"
    (worker if victim == "worker" else leader).terminate()
    out, _ = leader.communicate()
    expected = (1, "1 failed, 1 finished") if victim == "worker" else (143, "1 interrupted, 1 not run")
    assert (leader.returncode, worker.is_running()) == (expected[0], False)
    assert expected[1] in out
