"""Detectors and trackers on the command line."""

import csv
import json
import runpy
import shlex

import pytest
import yaml

import bench
from bench.analysis import run_data
from bench.media.image_file import read_image
from bench.registry.discovery import discover

pytestmark = pytest.mark.slow

PLUGINS = """
from pathlib import Path

import bench


@bench.register("middle")
class Middle(bench.Detector):
    def __init__(self, share: float = 0.5, weights: Path | None = None):
        self.share = share

    def detect(self, pictures):
        boxes = [bench.FaceBox(p.shape[1] / 2, p.shape[0] / 2, self.share * len(p)) for p in pictures]
        return [[bench.Detection.around(box, 1)] for box in boxes]


@bench.register("needy")
class Needy(Middle):
    def __init__(self, share: float):
        self.share = share


@bench.register("pixels")
class Pixels(bench.EmbeddingMethod):
    def embed(self, frames):
        return frames[:, ::8, ::8].reshape(len(frames), -1) - 128.0


@bench.register("choosy")
class Choosy(Pixels):
    from bench.preprocessors.box import Box

    preprocess = Box(detector="middle", tracker="overlap")
"""
VIDEOS = ["dataset=folder", "dataset.root=videos", "protocol=identification", "tracking.enabled=false"]


@pytest.fixture
def space(workspace, layouts):
    (workspace.folder / "plugins" / "finders.py").write_text(PLUGINS)
    layouts.folder(workspace.folder / "videos", people=3, clips=1)
    return workspace


def finding(result):
    config, data = result.provenance.config, result.conditions.data
    return data["detector"], data["tracker"], (config.get("tracker") or {}).get("iou")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            "preprocess.detector=yunett",
            "preprocess.detector=yunett: there is no such detector. Did you mean yunet?",
        ),
        ("-m preprocess.tracker=overlap,overlpa", "there is no such tracker. Did you mean overlap?"),
        ("detector=yunet", "write preprocess.detector=yunet"),
        ("detector.confidence=0.7", "detector.confidence: viola_jones has no such setting"),
        ("method=sface detector.confidence=7", "detector.confidence=7: must be a number above 0 and below 1"),
        ("method=choosy tracker.iuo=0.2", "overlap has no such setting. Did you mean iou?"),
        ("-m preprocess.tracker=appearance,overlap tracker.iuo=0.2", "tracker.iuo: appearance has no such"),
        ("-m preprocess.tracker=appearance,overlap tracker.iou=0.2,2", "tracker.iou=2: must be a number"),
        ("preprocess.detector=needy", "detector.share is not set, and needy needs it"),
        ("experiment=named", "Choose the detector with preprocess.detector=NAME"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(space, keys, message):
    space.preset("named", "detector: {name: yunet}")
    outcome = space.vfbench(*VIDEOS, *keys.split())
    assert outcome.code == 1
    assert message in outcome.err
    assert not space.results()


def test_settings_reach_the_plugins_that_the_method_declares_and_are_recorded(space):
    (space.folder / "my weights (1).bin").write_bytes(b"1")
    keys = ["detector.share=0.6", "detector.weights=my weights (1).bin", "tracker.iou=0.2"]
    outcome = space.vfbench(*VIDEOS[:-1], "method=choosy", *keys)
    assert outcome.code == 0, outcome.err
    assert "tracker.iou=0.2 / folder" in outcome.out
    (first,), (folder,) = space.results(), space.folder.glob("results/runs/*")
    assert first.provenance.config["detector"] == {
        "name": "middle",
        "share": 0.6,
        "weights": "my weights (1).bin",
    }
    assert yaml.safe_load((folder / "config.yaml").read_text())["tracker"] == {"iou": 0.2}
    assert (
        space.mlflow_runs()[0].data.params.items() >= {"detector.share": "0.6", "tracker.iou": "0.2"}.items()
    )

    assert space.vfbench(*shlex.split((folder / "command.txt").read_text())[1:], VIDEOS[-1]).code == 0
    assert "The scores are the same." in space.vfbench("rerun", str(folder), VIDEOS[-1]).out
    assert [result.provenance.config for result in space.results()] == [first.provenance.config] * 3


def test_a_run_that_was_stored_without_the_nodes_reruns(space):
    assert space.vfbench(*VIDEOS, "method=choosy").code == 0
    (file,) = space.folder.glob("results/runs/*/result.json")
    stored = json.loads(file.read_text())
    for part in ("config", "plugins"):
        for node in ("detector", "tracker"):
            stored["provenance"][part].pop(node, None)
    file.write_text(json.dumps(stored))
    assert "The scores are the same." in space.vfbench("rerun", str(file.parent), VIDEOS[-1]).out


def test_a_rerun_takes_the_detector_that_evaluate_was_given(space):
    get = discover().get
    dataset, protocol = get("dataset", "folder").cls(root="videos"), get("protocol", "identification").cls()
    detector = get("detector", "needy").cls(share=0.7)
    bench.evaluate(get("method", "pixels").cls(), dataset, protocol, detector=detector, folder="run")
    assert "The scores are the same." in space.vfbench("rerun", "run", VIDEOS[-1]).out


@pytest.mark.parametrize("command", ["errors", "groups"])
def test_an_analysis_opens_the_footage_with_the_runs_detector_and_tracker(space, command, monkeypatch):
    keys = [
        "preprocess.detector=needy",
        "detector.share=0.7",
        "preprocess.tracker=overlap",
        "tracker.iou=0.2",
    ]
    assert space.vfbench(*VIDEOS, "method=pixels", *keys).code == 0
    (folder,), sources, source_of = space.folder.glob("results/runs/*"), [], run_data.source_of
    monkeypatch.setattr(
        run_data, "source_of", lambda plugins: sources.append(source_of(plugins)) or sources[-1]
    )
    space.vfbench(command, str(folder))
    assert [(each.faces.finder.detector.share, each.faces.finder.tracker.iou) for each in sources] == [
        (0.7, 0.2)
    ]


def test_a_preview_shows_the_chosen_detectors_crops(space):
    for share in ("0.4", "0.8"):
        keys = ["method=pixels", "preprocess.detector=needy", f"detector.share={share}"]
        assert space.vfbench("preview", *VIDEOS, *keys, "--out", f"{share}.png").code == 0
    small, large = (read_image(space.folder / f"{share}.png") for share in ("0.4", "0.8"))
    assert (small != large).mean() > 0.05


def test_a_swept_setting_goes_to_the_cells_that_have_it_and_each_is_a_row(space):
    keys = ["preprocess.detector=glob(mid*)", "preprocess.tracker=glob(*)", "tracker.iou=0.2,0.5"]
    outcome = space.vfbench("-m", *VIDEOS, "method=pixels", *keys, "isolate=false")
    assert outcome.code == 0, outcome.err
    assert list(map(finding, space.results())) == [
        ("middle", "appearance", None),
        ("middle", "overlap", 0.2),
        ("middle", "overlap", 0.5),
    ]
    (board,) = space.folder.glob("results/report/tables/*-leaderboard.csv")
    rows = [" ".join(row) for row in csv.reader(board.read_text("utf-8").splitlines())][1:]
    assert len(rows) == 3
    assert [sum(word in row for row in rows) for word in ("appearance", "iou=0.2", "iou=0.5")] == [1, 1, 1]


@pytest.mark.usefixtures("no_report")
def test_a_presets_setting_goes_to_the_cells_that_have_it(space):
    space.preset(
        "trackers",
        "tracker: {iou: 0.2}\nhydra: {sweeper: {params: {preprocess.tracker: 'appearance,overlap', "
        "detector.share: 0.6}}}",
    )
    outcome = space.vfbench(*VIDEOS, "method=choosy", "experiment=trackers", "hydra/launcher=joblib")
    assert outcome.code == 0, outcome.err
    assert set(map(finding, space.results())) == {("middle", "appearance", None), ("middle", "overlap", 0.2)}
    assert [result.provenance.config["detector"]["share"] for result in space.results()] == [0.6, 0.6]


@pytest.mark.usefixtures("no_report")
def test_a_cell_that_needs_no_tracker_runs_without_it_and_its_settings(space):
    space.preset("videos", "defaults: [{override /dataset: folder}]\ndataset: {root: videos}")
    space.preset("drawn", "dataset: {people: 4, frames: 1}")
    keys = ["experiment=videos,drawn", "preprocess.tracker=overlap", "tracker.iou=0.2", "isolate=false"]
    outcome = space.vfbench("-m", *VIDEOS[2:], "method=pixels", *keys)
    assert outcome.code == 0, outcome.err
    assert [result.conditions.data.get("tracker") for result in space.results()] == ["overlap", None]


def test_the_list_has_the_keys_that_users_type(space):
    shown = space.vfbench("list", "detectors", "preprocess.tracker").out
    keys = ("preprocess.detector=\n", "detector.share=(required)", "preprocess.tracker=\n", "tracker.iou=0.3")
    assert [key for key in keys if key not in shown] == []


@pytest.mark.usefixtures("no_report")
def test_a_new_detector_and_tracker_pass_their_tests_and_run_in_one_sweep(space):
    for name, kind in (("finds", "--detector"), ("follows", "--tracker")):
        assert space.vfbench("new-method", name, kind).code == 0
        assert space.vfbench("list", name).code == 0
        runpy.run_path(space.folder / "plugins" / f"test_{name}.py")["test_it_keeps_the_contract"]()
    keys = ["preprocess.detector=finds", "preprocess.tracker=follows", "preprocess.detect_every=1,2"]
    outcome = space.vfbench("-m", *VIDEOS, "method=pixels", *keys, "isolate=false")
    assert outcome.code == 0, outcome.err
    results = space.results()
    assert [(*finding(result)[:2], result.conditions.data["detect_every"]) for result in results] == [
        ("finds", "follows", "1"),
        ("finds", "follows", "2"),
    ]
    assert [result.metrics["failure_to_acquire"] for result in results] == [0, 0]


def test_check_tries_a_detector_on_the_users_pictures_or_data_set(space, layouts):
    assert space.vfbench("new-method", "finds", "--detector").code == 0
    layouts.save_image(space.folder / "face.png", layouts.picture(0))
    layouts.save_image(space.folder / "wall.png", layouts.picture(0) * 0)
    assert "finds keeps the contract" in space.vfbench("check", "finds", "--pictures", "face.png").out
    assert "finds keeps the contract" in space.vfbench("check", "detector=finds", *VIDEOS[:2]).out
    for keys in (["--pictures", "wall.png"], ["detector.votes=1000"]):
        outcome = space.vfbench("check", "finds", *keys)
        assert (outcome.code, "nothing was proved" in outcome.out, "breaks" in outcome.out) == (
            1,
            True,
            False,
        )
    assert "overlap keeps the contract" in space.vfbench("check", "overlap", "tracker.iou=0.2").out
    assert "when checking a detector" in space.vfbench("check", "overlap", "--pictures", "face.png").err
