import shlex

import pytest

pytestmark = pytest.mark.slow
SMALL = ["dataset.people=8", "dataset.size=16", "dataset.frames=2", "tracking.enabled=false", "isolate=false"]
NETWORK = """
import bench

@bench.register("flat")
class Flat(bench.EmbeddingMethod):
    def embed(self, frames):
        return frames[:, ::4, ::4].reshape(len(frames), -1) - 128.0
"""


@pytest.fixture
def run(workspace):
    (workspace.folder / "plugins" / "flat.py").write_text(NETWORK)
    return lambda keys: workspace.vfbench("method=flat", *SMALL, *keys.split())


def test_the_recorded_command_repeats_the_run(workspace, run):
    keys = "train.degrade=true probe.blur=2 probe.share=0.5"
    assert run(f"protocol.n_folds=2 {keys}").code == 0
    (first,) = workspace.results()
    words = shlex.split(first.provenance.command)[1:]
    assert {"train.degrade=true", "probe.share=0.5"} < set(words)
    assert workspace.vfbench(*words, "tracking.enabled=false", "cache=false").code == 0
    again = workspace.results()[1]
    assert (again.folds, again.conditions) == (first.folds, first.conditions)


def test_a_sweep_leaves_it_out_where_it_has_no_effect(workspace, run):
    protocol = "protocol=identification_unseen protocol.draws=1"
    assert run(f"-m {protocol} aggregate=max,attention probe.blur=2 train.degrade=true").code == 0
    assert [result.conditions.degraded_training for result in workspace.results()] == [False, True]
    report = (workspace.folder / "results/report/leaderboard.md").read_text("utf-8")
    assert "flat (aggregate=attention, train.degrade=true, probe.blur=2" in report


def test_spelling_out_the_defaults_makes_no_other_run(workspace, run):
    assert run("protocol.n_folds=2 train.degrade=false train.labels=auto").code == 0
    assert "train" not in workspace.results()[0].provenance.command


def test_a_data_sets_own_labels_keep_their_key(run):
    ytf = "dataset@train=ytf train.root=nowhere train.source=frames train.margin=1.32 train.size=16"
    for value in ("corrected", "identities"):  # Both are accepted, so the run goes on to the folder.
        assert "nowhere" in run(f"{ytf} protocol.n_folds=2 train.labels={value}").err
    assert "train.labels=corrected: " in run("dataset@train=synthetic train.labels=corrected").err


@pytest.mark.parametrize("keys", ["train.labels=names", "train.degrade=3", "train.size=3"])
def test_a_wrong_value_is_named(run, keys):
    outcome = run(keys)
    assert outcome.code
    assert outcome.err.startswith(f"vfbench: {keys}")
