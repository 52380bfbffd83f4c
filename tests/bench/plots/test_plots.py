import dataclasses

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from bench import Clip, Crop, Dataset, Method, Sample, evaluate, metrics
from bench.plots import faces, scores
from bench.plots.curves import curve_chart, step_series
from bench.plots.painting import png
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist
from bench.tasks.lookup import task_of

NAMES = [r"$\oops{$", "李雷", "a#b", "x" * 200, "e", "f", "g", "h", "i"]


class Greys(Dataset):
    """Each person is a grey level. The clip `i/1` looks like the first person, and `e/0` has no face."""

    synthetic = True
    crop = Crop(None, 10, 8)

    def __init__(self, frames=3):
        self.frames = frames

    def samples(self):
        return [Sample(f"{name}/{i}", name, str(i)) for name in NAMES for i in range(2)]

    def clip(self, sample):
        grey = 0 if sample.id == "i/1" else 25 * NAMES.index(sample.person)
        frames = np.full((self.frames, 10, 8, 3), grey + 2 * int(sample.scene), np.uint8)
        return None if sample.id == "e/0" else Clip.from_frames(frames)


class Brightness(Method):
    def encode(self, clips):
        return next(clips[0].frames()).mean(keepdims=True).ravel()

    def score(self, probes, references):
        return -np.abs(np.array(probes) - np.array(references).T)

    def plots(self, clip):
        return {"../parts": Figure((1, 1)), "contact_sheet": Figure((1, 1))}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "frames", "names"),
    [
        (Verification(n_folds=2), 1, {"roc", "det"}),
        (Watchlist(draws=2), 3, {"fnir", "cmc", "faces/top_matches"}),
        (FrameIdentification(), 3, {"cmc", "per_person", "faces/top_matches"}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_each_task_has_its_plots_and_faces_stay_in_their_folder(tmp_path, protocol, frames, names):
    result = evaluate(Brightness(), Greys(frames), protocol, folder=tmp_path)
    assert not [note for note in result.notes if "plots" in note]
    found = {path.relative_to(tmp_path).as_posix()[:-4] for path in tmp_path.rglob("*.png")}
    expected = names | {"score_distributions", "faces/contact_sheet"}
    assert found == expected | {"faces/___parts", "faces/contact_sheet_"}
    assert all(imread(tmp_path / f"{name}.png").std() > 0.05 for name in expected)


def test_a_plot_names_synthetic_and_same_scene_runs():
    result = evaluate(Brightness(), Greys(), FrameIdentification())
    assert "same-scene · synthetic" in [
        label.text for label in scores.per_person(result, {"a": (1, 2)}).labels
    ]


def test_the_roc_is_the_exact_step_curve():
    result = evaluate(Brightness(), Greys(), Verification(n_folds=2, folds=[1]))
    task = task_of(result)
    roc, _ = task.curves(task.outcomes(result), task.metric("accuracy"))
    sheet, chart = scores.curve_plot(result, roc), curve_chart(roc, [step_series(roc, roc.mean(), "", 0)], "")
    (line,) = (shape for shape in sheet.shapes if shape.clip)
    assert not np.diff(line.points, axis=0).all(axis=1).any(), "a step is level or upright"
    (left, bottom, right, top), (across, up) = line.clip, line.points.T
    x = 10 ** np.interp(across, (left, right), np.log10(chart.x.limits)) * (1 - 1e-9)
    y = np.interp(up, (bottom, top), chart.y.limits)
    far, tar, _ = metrics.roc(result.scores[0].scores, result.scores[0].labels)
    shown = far[100 * far >= x[0]]
    drawn = y[np.searchsorted(x, 100 * shown, "right") - 1]
    assert shown.size
    np.testing.assert_allclose(drawn, [100 * tar[far <= rate].max() for rate in shown])


@pytest.mark.slow
@pytest.mark.parametrize("value", [0, 1e18, np.nan])
def test_constant_scores_can_be_drawn(value):
    result = evaluate(Brightness(), Greys(), Identification(draws=1))
    flat = dataclasses.replace(result.scores[0], scores=np.full_like(result.scores[0].scores, value))
    assert png(scores.score_distributions(dataclasses.replace(result, scores=[flat]))).startswith(b"\x89PNG")


def test_the_sheet_shows_right_and_then_wrong_matches():
    data, protocol = Greys(), Identification(draws=1)
    result = evaluate(Brightness(), data, protocol)
    sheet = faces.top_matches(
        result,
        protocol.plan(data, 0).folds[0],
        *[lambda e: [c for s in e.samples if (c := data.clip(s))]] * 2,
    )
    rows = np.array([label.text for label in sheet.labels if label.size == 7]).reshape(-1, 6, 2)
    right = [row[0, 1] == "probe, rank 1" for row in rows]
    assert right == [row[0, 0] == row[1, 0] for row in rows] == sorted(right, reverse=True)
    assert set(right) == {True, False}
