from dataclasses import replace
from inspect import signature
from itertools import combinations

import cv2
import numpy as np
import pytest

from bench import Method, evaluate
from bench.datasets.lfw import LFW
from bench.methods.eigen_pep import EigenPep
from bench.protocols.verification import Verification
from bench.report.published import published_figures
from bench.result_files import save_result

pytestmark = pytest.mark.usefixtures("no_charts")
PAPER = {
    "descriptor": "sift",
    "window": 8,
    "step": 2,
    "scales": 3,
    "parts": 1024,
    "pca_size": 100,
    "mirror": True,
}
IMAGES = "images: deep-funneled here, funneled there"
SHORT = {"shape": {"folds": 1}, "conditions": {"partial": True}}


def beside(report):
    return {row["our_run"]: row for row in report.table("published") if row["our_run"]}


def test_each_run_stands_beside_its_nearest_figure_with_every_difference(results):
    results.add_lfw(settings=PAPER | {"descriptor": "rootsift", "window": 16}, preset="tuned")
    results.add_lfw(settings=PAPER | {"mirror": False}, preset="one", data={"variant": "funneled"})
    report = results.report()
    tuned, one = beside(report)["eigen_pep (tuned)"], beside(report)["eigen_pep (one)"]
    assert tuned["published_accuracy"] == "0.8847"
    assert (
        tuned["differences"] == f"{IMAGES}; descriptor: rootsift here, sift there; window: 16 here, 8 there"
    )
    assert (one["published_accuracy"], one["differences"]) == ("0.8627", "none known")
    rival = next(row for row in report.table("published") if row["published_method"] == "POP-PEP")
    assert rival["differences"] == f"{IMAGES} (only eigen_pep (tuned))"
    small = report.markdown.split("eigen_pep (tuned) against 2-frame Eigen-PEP:")[1].split("\n\n")[1]
    assert small.splitlines() == [
        "| What differs | Ours | Published |",
        "| --- | --- | --- |",
        "| images | deep-funneled | funneled |",
        "| descriptor | rootsift | sift |",
        "| window | 16 | 8 |",
    ]
    assert " here, " not in report.html


def test_the_leaderboard_itself_notes_the_images(results):
    results.add_lfw("eigen_pep_plus", **SHORT)
    (latex,) = results.report().folder.glob("tables/*leaderboard.tex")
    assert r"images & deep-funneled & funneled \\" in latex.read_text()


def test_a_run_with_distractors_stands_beside_no_figure(results):
    results.add_lfw(settings=PAPER, data={"distractors": "1000"})
    report = results.report()
    assert not list(report.folder.glob("tables/*published*"))
    assert "| distractors | 1000 | 0 |" in report.markdown


def test_conditions_are_named(results):
    conditions = {"partial": True, "supervision": "identities", "outside_data": True}
    data = {"crop": "64x64", "margin": "1.0"}
    results.add_lfw(
        settings=PAPER, shape={"folds": 2}, conditions=conditions | {"trained_on": "ytf"}, data=data
    )
    assert set(beside(results.report())["eigen_pep"]["differences"].split("; ")) == {
        IMAGES,
        "folds: 2 here, 10 there",
        "training labels: identities here, pairs there",
        "outside data: yes here, no there",
        "crop: 64x64 here, 150x150 there",
        "crop margin: 1.0 here, 1.32 there",
        "ours is a partial run",
        "ours was trained on ytf",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [
        {"data": {"view": "1"}},
        {"shape": {"folds": 1, "pairs": 60}},
        {"protocol": "another"},
        {"conditions": {"synthetic": True}},
        {"conditions": {"same_scene": True}},
        {"conditions": {"splits": "drawn"}},
    ],
)
def test_no_figure_stands_beside_another_view_size_or_protocol(results, other):
    results.add_lfw(settings=PAPER, **SHORT | other)
    report = results.report()
    assert report.tables("published") == []
    assert "88.47 ±" not in report.html


@pytest.mark.parametrize(("dataset", "pairs"), [("lfw", 600), ("ytf", 500)])
def test_only_the_published_list_stands_beside_published_figures(results, dataset, pairs):
    for splits in ("official", "listed"):
        conditions = {"splits": splits, "data": {"view": "2"}}
        results.add(splits, dataset=dataset, shape={"folds": 1, "pairs": pairs}, conditions=conditions)
    report = results.report()
    (table,) = report.folder.glob("tables/*published.tex")
    assert "official splits" in table.read_text()
    assert "| splits | listed | official |" in report.markdown.split("comparable with these trials:")[1]


def test_a_gallery_meets_only_the_figures_of_its_size(results):
    results.add(
        "eigen_pep",
        task="identification",
        dataset="celebrity1000",
        shape={"people": 200, "each": 1, "folds": 1},
    )
    rows = results.report().table("published")
    assert [(r["published_method"], r["published_rank_1"]) for r in rows] == [
        ("Eigen-PEP", "0.4502"),
        ("MTJSR", "0.408"),
    ]


def test_key_frames_meet_the_figure_with_the_nearest_share(results):
    shape = {"people": 47, "each": 6, "folds": 1, "keep": 3}
    results.add(
        "vdp_keyframes",
        task="frame_identification",
        dataset="ytc",
        shape=shape,
        conditions={"same_scene": True},
    )
    row = beside(results.report())["vdp_keyframes"]
    assert row["published_method"] == "VDP, K-F2"
    assert "frames kept: 33.3% here, 33.7% there" in row["differences"]


def test_a_size_that_the_data_capped_is_a_difference(results):
    results.add_lfw(settings=PAPER, figures={"pca_size": 37.0}, **SHORT)
    assert "pca_size: 37 here, 100 there" in beside(results.report())["eigen_pep"]["differences"]


class Pixels(Method):
    def encode(self, clips):
        return next(iter(clips[0].frames()))[::50, ::50, 0].ravel() / 255

    def score(self, probes, references):
        return np.array(probes) @ np.array(references).T


@pytest.mark.slow
def test_a_real_run_records_every_condition_that_the_figures_state(results, tmp_path):
    rng, lines = np.random.default_rng(0), ["2\t300"]
    for fold in range(2):
        names = [f"Person_{fold}_{number}" for number in range(15)]
        for name in names:
            (folder := tmp_path / "lfw_funneled" / name).mkdir(parents=True)
            for image in range(1, 8):
                pixels = rng.integers(256, size=(5, 5), dtype=np.uint8).repeat(50, 0).repeat(50, 1)
                cv2.imwrite(str(folder / f"{name}_{image:04}.jpg"), pixels)
        lines += [f"{name}\t{i}\t{j}" for name in names for i, j in combinations(range(1, 8), 2)][:300]
        lines += [f"{a}\t{i}\t{b}\t{i}" for a, b in combinations(names, 2) for i in (1, 2, 3)][:300]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    result = evaluate(Pixels(), LFW(str(tmp_path)), Verification(), n_jobs=1)
    as_if_published = replace(result, conditions=replace(result.conditions, splits="official"))
    save_result(as_if_published, results.root / "runs" / "real")
    rows = {row["published_method"]: row["differences"] for row in results.report().table("published")}
    assert rows["2-frame Eigen-PEP"] == "folds: 2 here, 10 there; training labels: none here, pairs there"


def test_the_figures_settings_are_eigen_peps_own():
    stated = {key for figure in published_figures() for key in figure.settings}
    assert {"window", "pca_size"} <= stated <= set(signature(EigenPep).parameters)
