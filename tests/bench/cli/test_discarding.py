"""`vfbench discard`, and `quality=` on the command line."""

import csv
import json
import runpy
import sys

import numpy as np
import pytest

from bench.analysis.genuine import Genuine
from bench.contracts.protocol import Entry
from bench.datasets.synthetic import Synthetic
from bench.faces.quality import qualities_of
from bench.metrics.discard import DiscardOrder
from bench.qualities.measures import Sharpness
from bench.runner.clips import Clips
from bench.runner.degrading import Degradation, DegradedClips
from bench.runner.preparing import Source

pytestmark = pytest.mark.slow
PLUGINS = """
import numpy as np
import bench

@bench.register("grey")
class Grey(bench.EmbeddingMethod):
    thread_safe = True

    def embed(self, frames):
        return frames[:, ::2, ::2, 1].reshape(len(frames), -1) - 100.0

@bench.register("corner")
class Corner(bench.Quality):
    def __init__(self, at: int = 8):
        self.at = at

    def measure(self, faces):
        return faces.crops[:, self.at, self.at, 0]
"""
WITH_A_HOLE = """
import bench
from bench.plugins.toy import Dots

@bench.register("holes")
class Holes(Dots):
    def clip(self, sample):
        return None if sample.id == "0/0" else super().clip(sample)
"""
DRAWN = {"people": 12, "clips": 3, "frames": 3, "size": 16}
RUN = [
    "method=grey",
    "method.mirror=false",
    *(f"dataset.{key}={value}" for key, value in DRAWN.items()),
    "tracking.enabled=false",
]


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("bench.metrics.discard._RESAMPLES", 10)


@pytest.fixture
def space(workspace):
    (workspace.folder / "plugins" / "mine.py").write_text(PLUGINS)
    return workspace


def run(space, *keys):
    outcome = space.vfbench(*RUN, *keys)
    assert outcome.code == 0, outcome.err
    return space.results()[-1]


def discard(space, *words):
    outcome = space.vfbench("discard", "last", *words)
    assert outcome.code == 0, outcome.err
    with (space.folder / outcome.out.split("Table: ")[1].splitlines()[0]).open() as file:
        return {row["quality"]: float(row["pauc"]) for row in csv.DictReader(file)}, outcome.out


def write(space, name, rows):
    with (space.folder / name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def area(result, probe_quality, reference_quality, reject):
    """Written out, for a run whose folds share a threshold."""
    pairs = []
    for fold in result.scores:
        for at in zip(*np.nonzero(fold.labels), strict=True):
            qualities = probe_quality(fold.probe_ids[at[0]]), reference_quality(fold.reference_ids[at[-1]])
            pairs.append((fold.scores[at], min(qualities)))
    scores, qualities = np.transpose(pairs)
    return DiscardOrder(qualities).curve(scores < np.sort(scores)[int(reject * len(scores))]).area(0.2)


@pytest.mark.parametrize("protocol", ["all_pairs", "frame_identification"])
def test_the_measures_are_those_of_the_frames_that_the_run_used(space, protocol):
    keys = ["dataset.scenes=1"] if protocol == "frame_identification" else []
    result = run(space, f"protocol={protocol}", "probe.blur=1", "probe.share=0.5", *keys)
    areas, out = discard(space, "--reject", "0.2")
    assert areas.keys() == {"ideal", "random", "sharpness", "pose", "norm"}
    assert "confidence is left out, since the data list no confidences" in out
    assert "size is left out, since it gives every pair" in out

    data = Synthetic(**DRAWN, scenes=1 if keys else 3)
    entries = {sample.id: Entry.of(sample) for sample in data.samples()}
    clean = Clips(Source.plain(data), entries.values())
    poor = DegradedClips(Source.plain(data), entries.values(), clean, Degradation(blur=1, share=0.5), 0)

    def of(clips, measure):
        def quality(name):
            sample, _, frame = name.partition("#")
            values = measure(clips.of(entries[sample])[0])
            return values[int(frame)] if frame else np.mean(values)

        return quality

    for name, measure in {
        "sharpness": lambda clip: qualities_of(Sharpness(), clip),
        "norm": lambda clip: [np.linalg.norm(frame[::2, ::2, 1] - 100.0) for frame in clip.frames()],
    }.items():
        assert areas[name] == pytest.approx(area(result, of(poor, measure), of(clean, measure), 0.2)), name


def test_a_plugin_chooses_frames_and_is_drawn_with_its_settings(space):
    result = run(space, "protocol=all_pairs", "dataset.frame_policy=best:1", "quality=corner", "quality.at=3")
    assert result.provenance.config["quality"] == {"name": "corner", "at": 3}
    assert result.provenance.plugins["quality"].source
    assert "The scores are the same" in space.vfbench("rerun", "last").out
    own = discard(space, "--reject", "0.3")[0]["corner"]
    assert discard(space, "--reject", "0.3", "--by", "corner", "quality.at=3")[0]["corner"] == own
    assert discard(space, "--reject", "0.3", "--by", "corner", "quality.at=9")[0]["corner"] != own
    assert "--by size: it cannot be drawn" in space.vfbench("discard", "last", "--by", "size").err
    assert "Did you mean corner?" in space.vfbench("discard", "last", "--by", "corne").err


@pytest.mark.parametrize("use", ["dataset.frame_policy=best:1", "aggregate=weighted"])
def test_the_cache_follows_a_measure_wherever_it_gets_its_weights(space, use, monkeypatch):
    plugins = PLUGINS.replace("self.at, self.at", "self.at, np.weights_from_elsewhere")
    (space.folder / "plugins" / "mine.py").write_text(plugins)

    def scores(weights, *keys):
        monkeypatch.setattr(np, "weights_from_elsewhere", weights, raising=False)
        return run(space, "protocol=all_pairs", "quality=corner", use, *keys).scores[0].scores.tolist()

    assert scores(2) != scores(7) == scores(7, "cache=false")


def edit(space, plugins):
    """The next command loads the file anew, as it would in a process of its own."""
    (space.folder / "plugins" / "mine.py").write_text(plugins)
    del sys.modules["bench.plugins.mine"]


def refusal(space, *words):
    outcome = space.vfbench(*words)
    assert outcome.code == 1, outcome.out
    return outcome.err


def test_norm_is_not_drawn_once_the_method_has_been_edited(space):
    run(space, "protocol=all_pairs")
    before, _ = discard(space, "--reject", "0.2")
    edit(space, PLUGINS.replace("100.0", "3.0"))
    after, out = discard(space, "--reject", "0.2")
    assert after == {name: area for name, area in before.items() if name != "norm"}
    cause = "since the source of method=grey has changed since the run"
    assert f"norm is left out, {cause}" in out
    assert cause in refusal(space, "discard", "last", "--reject", "0.2", "--by", "norm")


@pytest.mark.parametrize("change", ["source", "weights"])
def test_nothing_is_shown_of_frames_that_another_measure_would_choose(space, change):
    plugins = PLUGINS.replace("at: int = 8", "weights: str = 'at.txt'")
    plugins = plugins.replace("self.at = at", "self.weights = weights")
    plugins = plugins.replace("self.at, self.at", "8, int(np.loadtxt(self.weights))")
    (space.folder / "plugins" / "mine.py").write_text(plugins)
    (space.folder / "at.txt").write_text("3")
    run(space, "protocol=all_pairs", "dataset.frame_policy=best:1", "quality=corner")
    if change == "source":
        edit(space, plugins.replace("8, int", "12, int"))
    else:
        (space.folder / "at.txt").write_text("9")
    cause = "of quality=corner has changed since the run"
    assert cause in refusal(space, "discard", "last", "--reject", "0.2")
    assert cause in refusal(space, "export-features", "last")
    assert cause in space.vfbench("errors", "last").out


def test_a_file_of_features_may_move_but_not_change(space):
    run(space, "protocol=all_pairs")
    assert space.vfbench("export-features", "last", "--out", "f.npz").code == 0
    keys = [key for key in RUN if not key.startswith(("method", "dataset.size"))]
    assert space.vfbench("method=features", "method.path=f.npz", "protocol=all_pairs", *keys).code == 0
    words = "--reject", "0.2", "--by", "norm"
    before, _ = discard(space, *words)
    arrays = dict(np.load(space.folder / "f.npz"))
    (space.folder / "f.npz").rename(space.folder / "moved.npz")
    np.savez(space.folder / "f.npz", **arrays | {"features": arrays["features"][::-1]})
    assert "f.npz of method=features has changed" in refusal(space, "discard", "last", *words)
    assert discard(space, *words, "method.path=moved.npz")[0] == before


def test_only_keys_for_moved_files_are_taken(space):
    run(space, "protocol=all_pairs")
    for command in ("discard", "errors", "groups", "export-features"):
        for key in ("dataset.frame_policy=first:1", "method.mirror=true", "tracker.iou=0.9"):
            assert f"{key}: the run's scores were made without it" in refusal(space, command, "last", key)


def test_a_file_is_said_not_to_know_that_the_probes_were_degraded(space):
    samples = Synthetic(**DRAWN).samples()
    file = write(space, "mine.csv", [("id", "q"), *((sample.id, n) for n, sample in enumerate(samples))])
    run(space, "protocol=all_pairs")
    assert "degraded" not in discard(space, "--reject", "0.2", "--by", file)[1]
    run(space, "protocol=all_pairs", "probe.blur=1")
    assert "The run degraded its probes" in discard(space, "--reject", "0.2", "--by", file)[1]


def imported(space, unscored=0):
    """100 genuine pairs, whose scores rise with their numbers."""
    genuine = [(f"a{i}", f"b{i}", "nan" if i < unscored else 1 + i, 1) for i in range(100)]
    impostors = [(f"a{i}", f"b{i + 1}", -i, 0) for i in range(20)]
    file = write(space, "scores.csv", [("probe", "reference", "score", "label"), *genuine, *impostors])
    outcome = space.vfbench("import-scores", file, "name=theirs", "tracking.enabled=false")
    assert outcome.code == 0, outcome.err


def test_each_column_of_a_file_is_used_or_named(space):
    imported(space)
    rows = [(f"{side}{i}", i, -i, "NA" if i > 89 else i, "x", 3, i) for i in range(100) for side in "ab"]
    header = "id", "=Perfect", "Worst one", "Gaps", "Camera", "Flat", "ideal"
    file = write(space, "mine.csv", [header, *rows, ("nobody", *rows[0][1:])])
    areas, out = discard(space, "--by", file)
    assert list(areas) == ["ideal", "'=Perfect", "ideal (mine.csv)", "Gaps", "Worst one", "random"]
    best = sum((5 - i) / (100 - i) for i in range(5)) / 100
    assert [areas["'=Perfect"], areas["ideal"]] == pytest.approx([best, best])
    assert areas["Worst one"] == pytest.approx(sum(5 / (100 - i) for i in range(20)) / 100)
    assert areas["Gaps"] == pytest.approx(0.1 * 0.05 + sum((5 - i) / (90 - i) for i in range(5)) / 100)
    for note in ("no Gaps for 20 of 200 samples", "left out: Camera", "Flat is left out", "nobody"):
        assert note in out
    assert list(discard(space, "--by", "worst_one", f"dataset.attributes={file}")[0]) == [
        "ideal",
        "Worst one",
        "random",
    ]

    write(space, "mine.csv", [header, *rows[1:], ("a0", "high", *rows[0][2:])])
    for words, cause in {
        ("--by", file): "the =Perfect of a0 is high",
        ("--by", "absent.csv"): "absent.csv: missing",
        ("--by", "sharpness"): "imported without their data set",
        (): "--by FILE.csv",
        ("--reject", "0.001"): "too few",
    }.items():
        outcome = space.vfbench("discard", "last", *words)
        assert (outcome.code, cause in outcome.err, outcome.err.count("\n")) == (1, True, 1), outcome.err


def test_pairs_with_no_score_are_rejected_and_counted(space):
    imported(space, unscored=8)
    file = write(space, "mine.csv", [("id", "q"), *((f"{side}{i}", i) for i in range(100) for side in "ab")])
    assert "8 of them have no score" in space.vfbench("discard", "last", "--by", file).err
    areas, out = discard(space, "--by", file, "--reject", "0.1")
    assert (areas["random"], "count as rejected: 8." in out) == (pytest.approx(0.1 * 0.2), True)


def test_a_clip_with_no_face_is_discarded_first_by_every_measure(space):
    (space.folder / "plugins" / "holes.py").write_text(WITH_A_HOLE)
    assert (
        space.vfbench("method=grey", "dataset=holes", "protocol=all_pairs", "tracking.enabled=false").code
        == 0
    )
    areas, out = discard(space, "--reject", "0.1", "--up-to", "0.05")
    assert "count as rejected: 2." in out
    # Its two pairs, of 36, go together, so the area ends before anything else is discarded.
    assert [areas[name] for name in ("sharpness", "norm")] == pytest.approx([0.05 * 3 / 36] * 2)
    assert all(
        line.split()[-1] == "2" for line in out.splitlines() if line.split()[0] in ("sharpness", "norm")
    )


def test_only_folds_with_models_of_their_own_have_thresholds_of_their_own(workspace):
    for method, scales in (("toy", 3), ("toy_fixed", 1)):
        assert workspace.toy(f"method={method}").code == 0
        pairs = Genuine.of(workspace.results()[-1]).pairs
        assert (len(set(pairs.scales)), len(set(pairs.people))) == (scales, 12)


def test_tracks_are_drawn_by_a_measure_and_by_a_file(space):
    footage = ["dataset=synthetic_footage", "dataset.people=4", "dataset.videos=1", "dataset.seconds=8"]
    keys = ["method=grey", "protocol=surveillance", "dataset.training_people=0", "dataset.strangers=0"]
    assert space.vfbench(*footage, *keys, "tracking.enabled=false").code == 0
    (fold,) = space.results()[-1].scores
    rows = [
        (name, scores[labels].sum())
        for name, scores, labels in zip(fold.probe_ids, fold.scores, fold.labels, strict=True)
    ]
    file = write(space, "tracks.csv", [("id", "oracle"), *rows, *((name, 9) for name in fold.reference_ids)])
    areas, out = discard(space, "--reject", "0.5", "--up-to", "0.8", f"dataset.attributes={file}")
    assert areas.keys() >= {"size", "sharpness", "norm"}
    assert areas["oracle"] == pytest.approx(areas["ideal"])
    assert areas["ideal"] < areas["random"]
    assert "viola_jones gives no landmarks" in out


def test_the_scaffold_is_listed_and_keeps_the_contract(workspace):
    assert "vfbench check contrast" in workspace.vfbench("new-method", "contrast", "--quality").out
    assert "margin" in workspace.vfbench("list", "quality").out
    assert "contrast keeps the contract" in workspace.vfbench("check", "contrast", "quality.margin=1").out
    runpy.run_path(workspace.folder / "plugins" / "test_contrast.py")["test_it_keeps_the_contract"]()
    assert "choose the measure first" in workspace.toy("quality.margin=1").err


@pytest.mark.usefixtures("no_report")
def test_a_sweep_leaves_the_measure_out_where_it_has_no_use(space):
    keys = "protocol=all_pairs", "quality=corner", "dataset.frame_policy=all,best:1", "isolate=false"
    assert space.vfbench("-m", *RUN, *keys).code == 0
    assert ["quality" in result.provenance.config for result in space.results()] == [False, True]


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("use", ["dataset.frame_policy=spread:2,best:2", "aggregate=mean,weighted"])
def test_a_sweep_over_measures_runs_its_baseline_once(space, use):
    keys = "protocol=all_pairs", "quality=sharpness,corner", use, "isolate=false"
    assert "3 finished" in space.vfbench("-m", *RUN, *keys).out
    measures = [result.provenance.config.get("quality", {"name": ""})["name"] for result in space.results()]
    assert sorted(measures) == ["", "corner", "sharpness"]


@pytest.mark.usefixtures("no_report")
def test_the_baseline_leaves_out_a_presets_measure_too(space):
    space.preset("sharp", "defaults:\n  - override /quality: corner\nquality:\n  at: 3\n")
    keys = (
        "experiment=sharp",
        "protocol=all_pairs",
        "aggregate=mean,weighted",
        "quality.at=3,4",
        "isolate=false",
    )
    outcome = space.vfbench("-m", *RUN, *keys)
    assert "3 finished" in outcome.out, outcome.err
    measures = [result.provenance.config.get("quality") for result in space.results()]
    assert measures == [None, *({"name": "corner", "at": at} for at in (3, 4))]


@pytest.mark.usefixtures("no_report")
def test_a_sweep_goes_on_where_there_is_nothing_to_weigh(space):
    keys = "protocol=all_pairs", "dataset.frame_policy=spread:1,spread:2", "isolate=false"
    for more, counts in {
        ("aggregate=softmax", "aggregate.beta=3"): "2 finished",
        ("aggregate=softmax", "aggregate.beta=3,4"): "2 skipped, 2 finished",
        ("aggregate=weighted", "quality=corner"): "1 skipped, 1 finished",
    }.items():
        outcome = space.vfbench("-m", *RUN, *keys, *more)
        assert (outcome.code, counts in outcome.out) == (0, True), outcome.out


def test_the_published_example_through_the_command(workspace, real_data):
    data = json.loads((real_data / "quality-sample" / "example_data.json").read_text())
    scores, measures = (
        data["similarity_scores"]["scores_by_pair_ids"],
        data["quality_scores_by_sample_id_per_algorithm"],
    )
    genuine = [(*pair.split("-"), score, 1) for pair, score in scores.items()]
    impostors = [(f"x{i}", f"y{i}", -i, 0) for i in range(20)]  # An import needs some.
    write(workspace, "scores.csv", [("probe", "reference", "score", "label"), *genuine, *impostors])
    rows = ((sample, *(of[sample] for of in measures.values())) for sample in next(iter(measures.values())))
    assert (
        workspace.vfbench("import-scores", "scores.csv", "name=example", "tracking.enabled=false").code == 0
    )
    areas, _ = discard(workspace, "--by", write(workspace, "qualities.csv", [("id", *measures), *rows]))
    expected = [0.00695968, 0.00931871, 0.00784326, 0.00911386, 0.00706776]
    assert [areas[name] for name in measures] == pytest.approx(expected, abs=5e-9)
