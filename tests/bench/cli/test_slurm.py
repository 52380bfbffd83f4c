"""submitit's SLURM executor, over shell scripts that stand in for SLURM's commands."""

import os

import pytest

pytestmark = pytest.mark.slow

SLURM = "hydra/launcher=submitit_slurm"
COMMANDS = {
    "sbatch": """
        if [ -e full ]; then echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1; fi
        export SLURM_JOB_ID=$$ SLURM_NTASKS=1 SLURM_JOB_NUM_NODES=1 SLURM_NODEID=0 SLURM_PROCID=0
        export SLURM_LOCALID=0 SLURM_JOB_NODELIST=localhost
        (bash "$1"; if [ -e requeued ]; then rm requeued; bash "$1"; fi) > job.log 2>&1 &
        touch full
        echo "Submitted batch job $$"
    """,
    "srun": 'while [ "$1" != --error ]; do shift; done; shift 2; exec "$@"',
    "scontrol": "touch requeued",
    "sacct": "echo 'JobID|State|NodeList'",
}


@pytest.fixture(autouse=True)
def _cluster(workspace, monkeypatch, no_report):
    """It takes one job, and refuses any more."""
    folder = workspace.folder / "bin"
    folder.mkdir()
    for name, text in COMMANDS.items():
        (folder / name).write_text(f"#!/bin/bash\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_a_preempted_cell_goes_on_and_is_reported_though_the_next_is_refused(workspace):
    arguments = [
        "method=toy_fixed",
        "method.trouble=preempt",
        "seed=1,2",
        "hydra.launcher.array_parallelism=1",
    ]
    code, out, err = workspace.toy("-m", SLURM, *arguments)
    assert [result.status for result in workspace.results()] == ["finished"]
    assert len(workspace.events("fit")) == 4
    assert (code, "1 finished, 1 not run" in out, "cannot submit" in err) == (1, True, True)


def test_a_job_that_runs_out_of_time_names_the_limit(workspace):
    # So near its limit, submitit takes the signal to mean that the time is up.
    assert workspace.toy("-m", SLURM, "method.trouble=preempt", "hydra.launcher.timeout_min=1").code == 1
    (result,) = workspace.results()
    assert "Raise hydra.launcher.timeout_min" in result.reason


def test_a_refused_submission_is_one_message_and_no_result(workspace):
    (workspace.folder / "full").touch()
    code, out, err = workspace.toy("-m", SLURM, "seed=1,2,3")
    assert (code, out, workspace.results()) == (1, "", [])
    assert err.splitlines()[1:] == [
        "vfbench: hydra/launcher: cannot submit the job: sbatch: error: QOSMaxSubmitJobPerUserLimit"
    ]
