"""Every preset runs, on small generated data in its data set's real layout."""

from pathlib import Path

import pytest

from bench import load_result
from bench.cli import main

pytestmark = pytest.mark.slow

PRESETS = sorted(path.stem for path in (Path(__file__).parents[2] / "conf" / "experiment").glob("*.yaml"))
CELLS = {
    "celebrity_matching_pep": 2,
    "celebrity_matching_time": 3,
    "celebrity_table2": 4,
    "celebrity_template_size": 4,
    "demo": 10,
    "demo_pep": 4,
    "demo_surveillance": 2,
    "demo_vdp": 4,
    "lfw_table3": 6,
    "ytc_table1": 4,
    "ytf_frames": 5,
    "ytf_table1": 3,
}
FEW_PARTS = ["method.parts=8", "method.em_steps=2", "method.em_descriptors=2000"]


@pytest.fixture(scope="module")
def data(tmp_path_factory, layouts):
    root = tmp_path_factory.mktemp("data")
    layouts.lfw(root / "lfw", people=4)
    layouts.ytf(root / "ytf", frames=2)
    images = sorted(path.name for path in root.glob("lfw/*/*/*.jpg"))
    layouts.trials(root / "lfw/blufr_lfw_config.mat", images, "imageList")
    videos = sorted(f"{path.parent.name}/{path.name}" for path in root.glob("ytf/aligned_images_DB/*/*"))
    layouts.trials(root / "ytf/rep_ytf_config.mat", videos, "videoList")
    layouts.ytc(root / "ytc", videos=1)
    layouts.celebrity1000(root / "celebrity1000", frames=2)
    return root


def smaller(preset):
    if preset == "demo_surveillance":
        return ["dataset.seconds=5", "dataset.size=32"]
    if preset == "demo":
        return ["dataset.people=20", "dataset.size=32", "protocol.folds=[0]"]
    if preset.startswith("demo"):
        return ["dataset.people=20", "dataset.frames=2", "dataset.size=32", "protocol.folds=[0]"]
    if preset.startswith("ytc"):
        return []
    if preset.startswith("celebrity"):
        unseen = preset.startswith(("celebrity_open", "celebrity_template_size"))
        pep = not preset.endswith(("mtjsr", "time", "table2"))
        return [*FEW_PARTS * pep, "protocol.people=4", *["protocol.training_people=4"] * unseen]
    return [*FEW_PARTS, "protocol.folds=[0]"]


@pytest.fixture
def run(tmp_path, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert main([*arguments, "tracking.enabled=false", "isolate=false"]) == 0
        return [load_result(folder) for folder in sorted(tmp_path.glob("results/runs/*"))]

    return run


@pytest.mark.parametrize("preset", PRESETS)
def test_the_preset_runs(preset, data, run, monkeypatch, layouts, tmp_path):
    monkeypatch.setenv("VFBENCH_DATA", str(data))
    arguments = smaller(preset)
    if preset == "celebrity_table2":
        # Its halves share no key for the number of training people, so it needs the paper's 200.
        root = layouts.celebrity1000(tmp_path / "data", people=204, videos=2, sequences=2, frames=1)
        arguments += [f"dataset.root={root}", "dataset.size=25", "protocol.gallery_share=0.5"]
    results = run(f"experiment={preset}", *arguments)
    assert [result.status for result in results] == ["finished"] * CELLS.get(preset, 1)


def test_eigen_pep_reaches_its_figure_on_the_real_view_1(real_data, run):
    (result,) = run(
        "experiment=lfw_eigen_pep", f"dataset.root={real_data / 'lfw'}", "dataset.view=1", "cache=false"
    )
    assert result.metrics["accuracy"] >= 0.865


def test_vdp_on_real_video_is_far_better_within_a_scene_than_across_videos(real_data, run):
    data = ["dataset=ytf", f"dataset.root={real_data / 'ytf-sample'}", "dataset.source=frames"]
    results = run("-m", "method=vdp", *data, "protocol=frame_identification,identification")
    rates = {result.protocol: result.metrics["rank_1"] for result in results}
    assert rates["frame_identification"] >= 0.93
    assert 0.20 <= rates["identification"] < 0.5
