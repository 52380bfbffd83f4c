"""InsightFace's figures in runs on IJB-C's lists."""

import numpy as np
import pytest

import bench
from bench.cli.tables import run_table
from bench.datasets.ijb import IJB
from bench.methods.features import Features
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist

RNG = np.random.default_rng(0)
TEMPLATES = RNG.standard_normal((12, 8))[np.arange(36) % 12] + RNG.standard_normal((36, 8))
TEMPLATES /= np.linalg.norm(TEMPLATES, axis=1, keepdims=True)


@pytest.fixture
def run(tmp_path, layouts):
    layouts.ijb_c(tmp_path)
    np.save(tmp_path / "f.npy", TEMPLATES.repeat(3, axis=0))
    return lambda protocol: bench.evaluate(Features(tmp_path / "f.npy"), IJB(str(tmp_path)), protocol)


@pytest.mark.parametrize("protocol", [Identification, Watchlist])
def test_a_search_also_ranks_in_the_joined_galleries(run, protocol, tmp_path):
    result = run(protocol())
    expected = np.mean((TEMPLATES[12:] @ TEMPLATES[:12].T).argmax(axis=1) == np.arange(24) % 12)
    assert result.metrics["insightface_rank_1"] == expected < result.metrics["rank_1"]
    assert len(result.scores) == 2
    assert not result.main_metric.startswith("insightface")
    assert ["insightface_rank_1", f"{expected:.2%}"] in map(
        str.split, run_table("", tmp_path, result).split("\n")
    )


def test_one_gallery_alone_has_no_joined_figures(run):
    assert "insightface_rank_1" not in run(Identification(folds=[0])).metrics


@pytest.mark.slow
def test_imported_pairs_have_the_nearest_rates_too_and_the_report_shows_them(run, tmp_path, workspace):
    result = run(Verification())
    theirs = {name: rate for name, rate in result.metrics.items() if name.startswith("insightface")}
    assert list(theirs) == ["insightface_tar_at_far_0.1", "insightface_tar_at_far_0.01"]
    np.save(tmp_path / "scores.npy", result.scores[0].scores)
    keys = "name=Theirs", "dataset=ijb", f"dataset.root={tmp_path}"
    outcome = workspace.vfbench("import-scores", str(tmp_path / "scores.npy"), *keys)
    assert outcome.code == 0, outcome.err
    (imported,) = workspace.results()
    assert theirs.items() <= imported.metrics.items()
    assert workspace.vfbench("report").code == 0
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.md")]
    assert any("TAR at FAR 1% (InsightFace)" in page for page in pages)
