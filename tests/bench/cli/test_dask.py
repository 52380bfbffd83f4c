"""A real scheduler and worker processes, on loopback."""

import socket

import pytest

from bench.registry.plugin_folder import forget_plugins

distributed = pytest.importorskip("distributed")

REMOTE = """
import os, signal, time
from bench import register
from .toy import Toy, count, note, rehearsing

@register("remote")
class Remote(Toy):
    def encode(self, clips):
        start = time.process_time()
        while time.process_time() - start < 0.01:
            pass
        if rehearsing():
            return super().encode(clips)
        note(f"worker {os.getpid()}")
        if count("encode") == 8:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().encode(clips)
"""


@pytest.mark.slow
def test_a_cluster_gives_the_same_scores_though_a_worker_dies_and_the_plugin_changes(workspace, monkeypatch):
    plugin = workspace.folder / "plugins" / "remote.py"
    plugin.write_text(REMOTE)
    (workspace.folder / "elsewhere").mkdir()
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        options = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard", "--no-nanny"]

        def start_worker():
            module = "distributed.cli.dask_worker"
            return workspace.start(address, *options, "--nthreads=1", module=module, cwd="elsewhere")

        workers = [start_worker(), start_worker()]
        cluster.wait_for_workers(2, timeout=240)
        assert workspace.toy("method=remote", f"dask.scheduler={address}").code == 0
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
        assert set(workspace.events("worker")) == {f"worker {worker.pid}" for worker in workers}

        plugin.write_text(REMOTE.replace("return super()", "return 2 * super()"))
        forget_plugins()
        assert workspace.toy("method=remote", f"dask.scheduler={address}", "protocol.folds=[0]").code == 0

        # Neither the loss of the last worker nor a task that Dask gives up on hangs the cell.
        plugin.write_text(REMOTE.replace("== 8", "> 0"))
        forget_plugins()
        lost = ["method=remote", f"dask.scheduler={address}", "results_dir=lost"]
        with monkeypatch.context() as patch:
            patch.setattr("bench.runner.cluster._WORKER_SECONDS", 0)
            code, _, err = workspace.toy(*lost)
        assert (code, err.count("it has no worker. Waiting"), "no worker joined" in err) == (1, 1, True)
        cluster.scheduler.allowed_failures = 0
        start_worker()
        err = workspace.toy(*lost).err
        assert "killed one worker after another" in err
    workspace.toy()
    remote, doubled, local = workspace.results()
    assert [f.scores.tolist() for f in remote.scores] == [f.scores.tolist() for f in local.scores]
    assert doubled.scores[0].scores.tolist() == (2 * local.scores[0].scores).tolist()
    assert remote.timings["encode_ms_per_frame"] >= 10


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_is_named(workspace, monkeypatch):
    monkeypatch.setattr("bench.runner.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code, _, err = workspace.toy(f"dask.scheduler=127.0.0.1:{closed.getsockname()[1]}")
    assert (code, err.count("\n")) == (1, 1)
    assert "no Dask scheduler answers" in err
