"""From uncut footage to searches. The figures have tests of their own, in bench/metrics."""

import csv
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from bench import Degradation, Diagnostics, EmbeddingMethod, InputError, Method, evaluate
from bench.cache import using_cache
from bench.datasets import drawn_footage
from bench.datasets.folder import Folder
from bench.datasets.synthetic import Synthetic
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.faces import survey
from bench.indexes.ivf import Ivf
from bench.media import segments
from bench.preprocessors.auto import Auto
from bench.protocols.surveillance import Surveillance
from bench.tasks import track_matching

pytestmark = pytest.mark.slow
SMALL = {"people": 4, "strangers": 2, "videos": 1, "seconds": 8, "training_people": 0, "variation": 0.2}


class Thumbnail(EmbeddingMethod):
    def embed(self, frames):
        rows = frames[:, 8:-8:2, 8:-8:2].reshape(len(frames), -1).astype(float)
        return rows - rows.mean(axis=1, keepdims=True)


class Plain(Method):
    """The same templates, with none of an embedding's shortcuts."""

    def encode(self, clips):
        return Thumbnail().encode(clips)

    def score(self, probes, references):
        return Thumbnail().score(probes, references)


class Centred(Plain):
    def fit(self, train):
        self.people = len(set(train.identities))

    def diagnostics(self, probes):
        return Diagnostics({"people_trained_on": self.people})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    SyntheticFootage(**SMALL).write(folder := tmp_path_factory.mktemp("drawn"))
    with (folder / "faces.csv").open("a") as file:
        file.write("videos/camera0.mp4,0,synthetic_s0_p009,1,1,30,30\n")  # A stranger.
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def run(files, cache):
    def run(method=None, protocol=None, annotations="faces.csv", policy="auto", **keys):
        dataset = Folder(
            manifest=files / "manifest.csv",
            annotations=annotations and files / annotations,
            size=64,
            frame_policy=policy,
        )
        with using_cache(cache):
            return evaluate(method or Thumbnail(), dataset, protocol or Surveillance(), **keys)

    return run


def searches(result):
    tracks = result.scores[0].alarms.watched.tracks
    return [(t.id, t.frames.tolist(), t.rectangles.tolist(), list(t.guesses)) for t in tracks]


def test_the_defaults_are_shown_and_all_frames_can_be_asked_for(run):
    default, whole = run(), run(policy="all", preprocess=Auto(detect_every=4, tracker="appearance"))
    keys = "detector", "tracker", "detect_every", "frame_policy"
    assert [default.conditions.data[key] for key in keys] == ["viola_jones", "overlap", "2", "spread:8"]
    assert [whole.conditions.data[key] for key in keys] == ["viola_jones", "appearance", "4", "all"]
    assert (default.conditions.trials, default.conditions.source) == (
        whole.conditions.trials,
        whole.conditions.source,
    )
    assert default.metrics["detection_recall"] > 0.7
    for _, frames, _, guesses in searches(default):
        assert guesses[0].frame == frames[0]
        assert min(len(frames), 8) <= len(guesses) <= 12
        assert {guess.frame for guess in guesses} <= set(frames)
    for _, frames, _, guesses in searches(whole):
        assert (guesses[0].frame, guesses[-1].frame) == (frames[0], frames[-1])


def test_a_guess_is_the_search_of_the_track_so_far(run):
    fast, literal = run(), run(Plain())
    assert searches(fast) == searches(literal)
    trials = fast.scores[0]
    assert [(guesses[-1].candidate, guesses[-1].score) for *_, guesses in searches(fast)] == [
        (trials.reference_people[row.argmax()], row.max()) for row in trials.scores
    ]


def test_annotations_change_no_track_candidate_or_score(files):
    header, *rows = list(csv.reader((files / "faces.csv").open()))
    names = sorted({row[2] for row in rows})
    renamed = [[*row[:2], names[names.index(row[2]) - 1], *row[3:]] for row in rows[::3]]
    with (files / "other.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *renamed])
    results = [
        evaluate(
            Thumbnail(),
            Folder(manifest=files / "manifest.csv", annotations=name and files / name),
            Surveillance(),
        )
        for name in ("faces.csv", "other.csv", None)
    ]
    for result in results[1:]:
        assert searches(result) == searches(results[0])
        assert np.array_equal(result.scores[0].scores, results[0].scores[0].scores)
    assert results[0].metrics["rank_1"] > results[1].metrics["rank_1"]
    assert (results[2].main_metric, "rank_1" in results[2].metrics) == (None, False)
    assert len({result.conditions.trials for result in results}) == 3


def test_distractors_are_nested_and_hold_nobody_who_is_enrolled_or_annotated(run, files):
    def gallery(count):
        others = Synthetic(people=12, clips=1, frames=1)
        return run(protocol=Surveillance(distractors=count), distractors=others)

    alone, few, every = run(), gallery(2), gallery(None)
    enrolled = list(alone.scores[0].reference_people)
    annotated = {row["person"] for row in csv.DictReader((files / "faces.csv").open())}
    assert annotated - set(enrolled)
    expected = {f"synthetic_s0_p{person:03}" for person in range(12)} - annotated - set(enrolled)
    assert set(every.scores[0].reference_people[4:]) == expected
    assert few.scores[0].reference_people == every.scores[0].reference_people[:6]
    assert np.array_equal(every.scores[0].scores[:, :4], alone.scores[0].scores)
    assert len({result.conditions.trials for result in (alone, few, every)}) == 3
    with pytest.raises(InputError, match=f"distractors=12: .* has {len(expected)} people"):
        gallery(12)


def test_an_enrolment_photo_under_another_name_is_no_distractor(run, files, tmp_path, layouts):
    (tmp_path / "Alias").mkdir()
    shutil.copy(next((files / "photos").iterdir()), tmp_path / "Alias")
    layouts.save_image(tmp_path / "Other/a.png", layouts.picture(40))
    result = run(distractors=Folder(tmp_path, size=64, detect=True))
    assert result.scores[0].reference_people[4:] == ["Other"]
    assert any("copies of what is tested or trained on: 1" in note for note in result.notes)


def test_settings_with_no_effect_are_refused(run):
    with pytest.raises(InputError, match=r"protocol\.distractors=3 has no effect"):
        run(protocol=Surveillance(distractors=3))
    with pytest.raises(InputError, match=r"probe\.frames=2 has no effect"):
        run(probe=Degradation(frames=2))
    with pytest.raises(InputError, match="index=ivf has no effect"):
        run(index=Ivf())


def test_degraded_footage_is_searched_as_it_is(run):
    clean, blurred = run(), run(probe=Degradation(blur=30))
    assert blurred.metrics["detection_recall"] < 0.2 < clean.metrics["detection_recall"]
    assert blurred.metrics["appearances"] == clean.metrics["appearances"]


def test_a_method_that_learns_needs_other_people(run):
    assert "dataset@train" in run(Centred()).reason
    trained = run(Centred(), train=Synthetic(people=10, clips=2, frames=1))
    assert trained.metrics["people_trained_on"] == 6  # Four are enrolled.
    assert any("training data (1): synthetic_s0_p009" in note for note in trained.notes)


def door(folder, layouts, seconds, present):
    """A video whose frames have these times, and in some of which the one enrolled person is in view."""
    face = layouts.picture(0)
    empty = face.copy()
    empty[24:72, 24:72] = face[24:72, 24:72].mean(axis=(0, 1))
    layouts.save_image(folder / "ann.png", face)
    with av.open(folder / "door.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=96, height=96, time_base=Fraction(1, 1000))
        for time, is_there in zip(seconds, present, strict=True):
            frame = av.VideoFrame.from_ndarray(face if is_there else empty)
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    (folder / "manifest.csv").write_text("path,person,role\nann.png,Ann,gallery\ndoor.mp4,,probe\n")
    rows = "".join(f"door.mp4,{frame},Ann,24,24,48,48\n" for frame in np.flatnonzero(present))
    (folder / "faces.csv").write_text(f"path,frame,person,x,y,width,height\n{rows}")
    return Folder(manifest=folder / "manifest.csv", annotations=folder / "faces.csv", size=64)


@pytest.mark.parametrize("tracker", ["overlap", "appearance"])
@pytest.mark.parametrize(
    ("seconds", "present", "every"),
    [
        ([600 * (n // 10) + n % 10 / 25 for n in range(30)], [True] * 30, "4"),
        (np.arange(19), [n % 7 < 4 for n in range(19)], "1"),
    ],
    ids=["recorded on motion", "a frame a second"],
)
def test_each_visit_is_a_track_and_an_appearance(tmp_path, layouts, seconds, present, every, tracker):
    dataset = door(tmp_path, layouts, seconds, present)
    result = evaluate(Thumbnail(), dataset, Surveillance(), preprocess=Auto(tracker=tracker))
    assert [result.metrics[key] for key in ("appearances", "tracks", "rank_1")] == [3, 3, 1]
    assert result.conditions.data["detect_every"] == every
    appearances = result.scores[0].alarms.appearances
    assert (appearances.ends - appearances.starts).max() <= 4


def test_a_long_stay_does_not_delay_the_time_to_identify(tmp_path, layouts):
    result = evaluate(Thumbnail(), door(tmp_path, layouts, np.arange(100), [True] * 100), Surveillance())
    assert result.metrics["seconds_to_identify"] == 0
    assert [guess.frame for guess in searches(result)[0][-1]] == [0, 1, 3, 6, 18, 31, 43, 56, 68, 81, 93]


def test_an_enrolment_photo_of_two_people_needs_a_box(tmp_path, layouts):
    dataset = door(tmp_path, layouts, [0, 1], [True] * 2)
    layouts.save_image(tmp_path / "ann.png", np.hstack([layouts.picture(0), layouts.picture(1)]))
    with pytest.raises(InputError, match=r"two faces .* ann\.png"):
        evaluate(Thumbnail(), dataset, Surveillance())
    rows = "path,person,role,x,y,width,height\nann.png,Ann,gallery,24,24,48,48\ndoor.mp4,,probe,,,,\n"
    (tmp_path / "manifest.csv").write_text(rows)
    assert (
        evaluate(Thumbnail(), Folder(manifest=tmp_path / "manifest.csv"), Surveillance()).metrics["tracks"]
        == 1
    )


def test_data_with_no_uncut_footage_are_skipped():
    assert "no uncut footage" in evaluate(Thumbnail(), Synthetic(people=4), Surveillance()).reason


@pytest.mark.parametrize(("module", "step"), [(survey, "searched"), (track_matching, "keep_templates")])
def test_a_run_that_is_stopped_resumes_with_the_same_scores(tmp_path, monkeypatch, module, step):
    monkeypatch.setattr(drawn_footage, "_KEY_INTERVAL", 20)
    monkeypatch.setattr(segments, "_SHORTEST", 20)
    monkeypatch.setattr(segments, "_SHORTEST_LAST", 12)
    monkeypatch.setattr(track_matching, "_TRACKS_AT_ONCE", 1)
    calls, work = [], getattr(module, step)

    def stopping(*arguments):
        if step == "keep_templates" or arguments[0].segment.length > 1:
            calls.append(1)
        if len(calls) == 3 and stops:
            raise KeyboardInterrupt
        return work(*arguments)

    def run(folder):
        calls.clear()
        with using_cache(tmp_path / folder):
            return evaluate(Thumbnail(), SyntheticFootage(**SMALL), Surveillance(), n_jobs=1)

    monkeypatch.setattr(module, step, stopping)
    stops = False
    whole, steps = run("whole"), len(calls)
    stops = True
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    stops = False
    resumed = run("stopped")
    assert searches(resumed) == searches(whole)
    assert len(calls) == steps - 2 if step == "searched" else "encode" in resumed.cached
    assert ("real_time_factor" in whole.metrics, "real_time_factor" in resumed.metrics) == (True, False)
