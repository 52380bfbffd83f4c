import subprocess
import threading
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bench
from bench import Diagnostics, FrameTemplates, InputError, Skip, evaluate, load_result, memo
from bench.cache import using_cache
from bench.contracts.scores import FoldScores
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist
from bench.result_files import ScoreKeeper, save_result
from bench.runner import calls as model
from bench.runner.measuring import measure, with_metrics
from bench.tasks import identification, matching
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named, task_of


def test_each_score_is_that_of_its_ids_across_chunks(toy, protocol, monkeypatch):
    for module in (model, matching):
        monkeypatch.setattr(module, "CHUNK", 5)
    monkeypatch.setattr("bench.result_files.MAX_CSV_TRIALS", 25)
    data, method = toy.People(frames=6), toy.Pixels()
    saved = evaluate(method, data, protocol).scores[1]
    fold = protocol.plan(data, 0).folds[1]
    probes, references = (
        [[data.clips[s] for s in e.samples] for e in side] for side in (fold.probes, fold.references)
    )
    if protocol.task == "frame_identification":
        first, last = (
            [method.encode([clips[0].select([i])]) for clips in probes for i in third]
            for third in ((0, 1), (4, 5))
        )
        expected = method.score(last, first).reshape(48, 24, 2).max(axis=2)
        assert saved.probe_ids == [f"{entry.id}#{i}" for entry in fold.probes for i in (4, 5)]
    else:
        expected = method.score(list(map(method.encode, probes)), list(map(method.encode, references)))
        assert saved.probe_ids == [entry.id for entry in fold.probes]
    assert saved.reference_ids == [entry.id for entry in fold.references]
    same = np.array(saved.probe_people)[:, None] == saved.reference_people
    pick = np.diag if protocol.task == "verification" else np.asarray
    np.testing.assert_allclose(saved.scores, pick(expected))
    np.testing.assert_array_equal(saved.labels, pick(same))


def test_metrics_can_be_recomputed_from_the_files(toy, protocol, tmp_path):
    data = toy.People(noise=45)
    data.lose_face("p3/1", "p4/0")
    result = evaluate(toy.Weighted(), data, protocol)
    save_result(result, tmp_path)
    loaded = load_result(tmp_path)
    assert loaded == result
    for fold, scores in zip(loaded.folds, loaded.scores, strict=True):
        measured = task_named(protocol.task).measure(Outcome(scores, fold.threshold))
        assert measured.items() <= fold.metrics.items()
    main = {"verification": "accuracy", "watchlist": "fnir_at_fpir_0.1"}.get(protocol.task, "rank_1")
    assert result.main_metric == main
    assert result.metrics[main] == np.mean([fold.metrics[main] for fold in result.folds])
    assert main + ("_se" if protocol.task == "verification" else "_sd") in result.metrics
    assert result.metrics["template_bytes"] == 48 * 8
    assert {"data", "fit", "encode", "score", "encode_ms_per_frame", "match_ms_per_trial"} < set(
        result.timings
    )
    assert result.peak_memory_bytes > 10**7
    assert result.cached == []


def test_a_clip_without_a_face_is_a_miss_in_pairs(toy):
    data = toy.People(noise=5, listed=4)
    data.lose_face("p0/0")
    result = evaluate(toy.Weighted(), data, Verification())
    fold = result.scores[0]
    lost = np.array(["p0/0" in pair for pair in zip(fold.probe_ids, fold.reference_ids, strict=True)])
    np.testing.assert_array_equal(np.isnan(fold.scores), lost)
    assert (lost.sum(), len(lost), result.faceless) == (4, 36, ["p0/0"])
    assert [f.metrics["accuracy"] for f in result.folds] == [32 / 36, 1, 1, 1]
    assert result.folds[0].metrics["failure_to_acquire"] == 4 / 36
    assert any("no face" in note and "p0/0" in note for note in result.notes)


def test_a_gallery_template_uses_the_clips_that_have_a_face(toy):
    data, protocol = toy.People(6, noise=5), Identification(draws=1)
    fold = protocol.plan(data, 0).folds[0]
    data.lose_face(
        fold.references[0].samples[0].id, *(s.id for s in fold.references[1].samples), fold.probes[2].id
    )
    result = evaluate(toy.Weighted(), data, protocol)
    expected = np.zeros((6, 6), bool)
    expected[2] = expected[:, 1] = True
    np.testing.assert_array_equal(np.isnan(result.scores[0].scores), expected)
    assert (result.metrics["rank_1"], result.metrics["rank_5"]) == (4 / 6, 4 / 6)


def test_data_without_any_face_is_refused(toy, protocol):
    data = toy.People()
    data.clips = dict.fromkeys(data.clips)
    with pytest.raises(InputError, match=r"cannot be measured.*no face was found"):
        evaluate(toy.Pixels(), data, protocol)


def test_key_frames_are_rated_with_their_share(toy):
    class KeyFrames(toy.Pixels):
        def encode_frames(self, clip):
            return FrameTemplates([1], [self.encode([clip.select([1])])])

    data = toy.People(5, each=1, frames=13)
    every, keys = (evaluate(method, data, FrameIdentification()) for method in (toy.Pixels(), KeyFrames()))
    assert keys.scores[0].probe_ids[0] == "p0/0#10"
    names = ("frames_right", "frames_wrong", "frames_total", "frames_kept_share", "gallery_frames")
    assert [[r.metrics[name] for name in names] for r in (every, keys)] == [
        [20, 0, 20, 1, 20],
        [5, 0, 20, 0.25, 5],
    ]
    assert every.conditions.trials == keys.conditions.trials


def test_a_watchlist_with_few_strangers_reports_no_fnir(toy):
    result = evaluate(toy.Pixels(), toy.People(6), Watchlist(draws=2))
    assert not any(name.startswith("fnir") for name in result.metrics)
    assert result.main_metric == "rank_1"
    assert "No FNIR" in result.notes[0]


@pytest.mark.slow
def test_a_fold_encodes_each_template_once_and_frees_the_last_model(toy):
    models, encoded = [], []

    class Spy(toy.Weighted):
        def fit(self, train):
            assert not any(alive() for alive in models)
            super().fit(train)
            self.cycle, self.number = self, len(models)
            models.append(weakref.ref(self))

        def encode(self, clips):
            encoded.append((self.number, clips[0].key))
            return super().encode(clips)

    method = Spy()
    evaluate(method, toy.People(listed=3), Verification())
    assert len(models) == 3
    assert len(encoded) == len(set(encoded)) == 3 * 48
    assert not vars(method)


def test_a_missing_file_stops_the_run_before_any_fit(toy):
    class Broken(toy.People):
        def clip(self, sample):
            if sample.id == "p23/2":
                raise InputError("p23/2.jpg: missing")
            return super().clip(sample)

    class Never(toy.Pixels):
        def fit(self, train):
            raise AssertionError

    with pytest.raises(InputError, match="missing"):
        evaluate(Never(), Broken(), Identification())


BROKEN_SCORES = {
    "returned shape": lambda scores: scores.T[:, :-1],
    r"returned shape \(\d+,\)": lambda scores: scores[:, 0],
    "NaN or infinity": lambda scores: scores * np.nan,
    "must be finite": lambda scores: scores * np.inf,
    "returned NoneType": lambda scores: None,
    "real numbers": lambda scores: scores * 1j,
}


@pytest.mark.slow
@pytest.mark.parametrize("message", BROKEN_SCORES)
@pytest.mark.parametrize("protocol", [Verification(), Identification(), FrameIdentification()])
def test_bad_scores_stop_the_run(toy, protocol, message, tmp_path):
    class Broken(toy.Pixels):
        def score(self, probes, references):
            return BROKEN_SCORES[message](super().score(probes, references))

    with pytest.raises(InputError, match=rf"^Broken\.score .*{message}"):
        evaluate(Broken(), toy.People(), protocol, folder=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("encode", None, "returned None"),
        ("encode_many", [], "must return a list"),
        ("score_pairs", np.zeros((1, 1)), "one score a pair"),
        ("validation_scores", np.zeros(3), "one score a training pair"),
        ("validation_scores", np.full(108, np.nan), "NaN"),
        ("encode_frames", FrameTemplates([], []), "at least one frame"),
        ("encode_frames", FrameTemplates([1], [np.zeros(2)]), "rising positions"),
    ],
)
def test_other_broken_answers_stop_the_run(toy, name, answer, message):
    broken = type("Broken", (toy.Pixels,), {name: lambda *_: answer})
    protocol = FrameIdentification() if name == "encode_frames" else Verification()
    with pytest.raises(InputError, match=rf"^Broken\.{name} .*{message}"):
        evaluate(broken(), toy.People(listed=4), protocol)


def test_bad_arguments(toy, monkeypatch):
    data, locked = toy.People(), toy.Pixels()
    locked.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be copied"):
        evaluate(locked, data, Verification())
    with pytest.raises(InputError, match=r"write Verification\(\)"):
        evaluate(toy.Pixels(), data, Verification)
    with pytest.raises(InputError, match="seed=-1"):
        evaluate(toy.Pixels(), data, Verification(), seed=-1)
    with pytest.raises(InputError, match="Too few training people"):
        evaluate(toy.Weighted(), toy.People(4), Verification(n_folds=2))
    monkeypatch.setattr(identification, "MAX_FOLD_TRIALS", 100)
    with pytest.raises(InputError, match="24 probes × 24 people, over the limit"):
        evaluate(toy.Pixels(), data, FrameIdentification())


def test_diagnostics_are_averaged_and_notes_kept_once(toy):
    class Talkative(toy.Pixels):
        def diagnostics(self, probes):
            return Diagnostics({"probes": len(probes)}, ["capped"])

    result = evaluate(Talkative(), toy.People(), Identification(draws=2))
    assert (result.metrics["probes"], result.notes) == (24, ["capped"])


def test_a_skip_is_saved_with_its_reason(toy, tmp_path):
    class Picky(toy.Pixels):
        def fit(self, train):
            raise Skip("no genuine pair")

    result = evaluate(Picky(), toy.People(), Identification(), folder=tmp_path)
    assert (result.status, result.reason) == ("skipped", "no genuine pair")
    assert load_result(tmp_path) == result


def test_provenance(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = toy.People()
    found = evaluate(
        toy.Pixels(), data, Verification(n_folds=3), seed=7, config={"experiment": "x"}
    ).provenance
    assert (
        found.config["protocol"].items() >= {"name": "verification", "n_folds": 3, "restricted": True}.items()
    )
    assert (found.config["experiment"], found.config["train"], found.seed) == ("x", None, 7)
    assert found.versions["numpy"] == np.__version__
    root = Path(bench.__file__).parents[1]
    if (root / ".git").exists():
        known = subprocess.run(["git", "-C", root, "cat-file", "-t", found.commit[:40]], capture_output=True)
        assert known.stdout.strip() == b"commit"
    data.clips[data.samples()[0]] = data.clips[data.samples()[0]].select([0, 1])
    changed = evaluate(toy.Pixels(), data, Verification(n_folds=3), seed=7).provenance
    assert changed.data_fingerprint != found.data_fingerprint


def slip(*_):
    raise ValueError("a slip")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "extra", "message"),
    [
        ("diagnostics", lambda *_: {"x": 1}, "must return Diagnostics"),
        ("diagnostics", lambda *_: Diagnostics({"x": np.nan}), "finite"),
        ("diagnostics", lambda *_: Diagnostics({"accuracy": 1.0}), "another name"),
        ("diagnostics", lambda *_: Diagnostics({"accuracy_se": 0.0}), "another name"),
        ("diagnostics", lambda *_: Diagnostics({"tar_at_far_0.001": 1.0}), "another name"),
        ("diagnostics", slip, "raised ValueError: a slip"),
        ("plots", slip, "raised ValueError: a slip"),
    ],
)
def test_a_broken_extra_costs_a_note_and_no_score(toy, name, extra, message, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.plots.run.save_plots", slip)
    evaluate(
        type("Broken", (toy.Pixels,), {name: extra})(), toy.People(listed=4), Verification(), folder=tmp_path
    )
    saved = bench.load_result(tmp_path)
    assert saved.metrics == evaluate(toy.Pixels(), toy.People(listed=4), Verification()).metrics
    assert any(note.startswith(f"Broken.{name}") and message in note for note in saved.notes)
    assert saved.notes[-1] == "Some plots are missing: a slip"


def test_the_result_is_saved_before_any_plot_is_drawn(toy, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bench.plots.run.save_plots", stop)
    with pytest.raises(KeyboardInterrupt):
        evaluate(toy.Pixels(), toy.People(), Identification(draws=1), folder=tmp_path)
    assert bench.load_result(tmp_path).scores[0].scores.shape == (24, 24)


def test_a_disk_without_room_for_the_scores_is_refused_before_the_work(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10_000))
    monkeypatch.setattr(toy.Pixels, "encode", None)
    with pytest.raises(InputError, match="the scores need 1 MB"):
        evaluate(toy.Pixels(), toy.People(), Identification(draws=1), folder=tmp_path)


@pytest.mark.slow
def test_distances_are_pointed_out(toy, protocol):
    class Backwards(toy.Pixels):
        def score(self, probes, references):
            return -super().score(probes, references)

    def warns(method):
        return any("gives distances" in note for note in evaluate(method, toy.People(), protocol).notes)

    assert warns(Backwards())
    assert not warns(toy.Pixels())


def test_a_threshold_that_does_not_carry_over_is_pointed_out(toy):
    class OtherScale(toy.Pixels):
        def fit(self, train):
            self.scores = 10.0 + train.pairs[:, 2]  # All its real scores are negative.

        def validation_scores(self):
            return self.scores

    def notes(method):
        result = evaluate(method, toy.People(listed=3, noise=5), Verification())
        return [note for note in result.notes if "fits the test pairs badly" in note]

    (note,) = notes(OtherScale())
    assert "accuracy is 50.0%, and would be 100.0%" in note
    assert not notes(toy.Pixels())


def test_pairs_without_a_score_are_no_fault_of_the_threshold(toy):
    result = evaluate(toy.Pixels(), toy.People(listed=3, noise=5), Verification())
    labels, folds = np.arange(200) % 2, []
    scores = np.where(np.arange(200) % 4 == 0, np.nan, labels)
    for number in range(3):
        names = [str(i) for i in range(200)]
        outcome = Outcome(FoldScores(number, names, names, names, names, scores, labels), threshold=0.5)
        folds.append(measure(task_of(result), outcome, ScoreKeeper(None, 600), {}))
    measured = with_metrics(result, folds, None)
    assert (measured.metrics["accuracy"], measured.metrics["eer"]) == (0.75, 0)
    assert not any("fits the test pairs badly" in note for note in measured.notes)


def test_a_clip_is_read_once_however_many_frames_become_templates(toy):
    class Counted(bench.FrameSource):
        reads = 0

        def read(self, numbers):
            self.reads += 1
            return (np.full((4, 4, 3), number % 256, np.uint8) for number in numbers)

        def digest(self, numbers):
            return str(numbers)

    frames = toy.Pixels().encode_frames(bench.Clip(source := Counted(), range(300)))
    assert [template[0] for template in frames.templates] == [number % 256 for number in range(300)]
    assert source.reads == 1


@pytest.fixture
def as_built_in(monkeypatch):
    """The folds of an outside plugin that learns are never reused."""
    monkeypatch.setattr("bench.runner.rehearsal.is_outside", lambda module: False)


@pytest.mark.slow
@pytest.mark.usefixtures("as_built_in")
def test_a_rerun_replays_its_folds_and_says_so(toy, protocol, tmp_path, monkeypatch):
    with using_cache(tmp_path):
        first = evaluate(toy.Weighted(), toy.People(), protocol)
        monkeypatch.setattr("bench.runner.calls.Calls.fit", None)
        again = evaluate(toy.Weighted(), toy.People(), protocol)
    assert (again.metrics, again.folds, again.notes) == (first.metrics, first.folds, first.notes)
    assert first.cached == []
    assert {"fit", "encode", "score", "total"} <= set(again.cached)
    assert again.timings["encode_ms_per_frame"] == first.timings["encode_ms_per_frame"]


@pytest.mark.usefixtures("as_built_in")
def test_an_interrupted_run_goes_on_from_its_last_fold(toy, tmp_path, monkeypatch):
    data, protocol, fit, fits = toy.People(), Verification(n_folds=4), toy.Weighted.fit, []
    expected = evaluate(toy.Weighted(), data, protocol)

    def interrupted(self, train):
        fits.append(1)
        if len(fits) == 3:
            raise KeyboardInterrupt
        fit(self, train)

    monkeypatch.setattr(toy.Weighted, "fit", interrupted)
    with using_cache(tmp_path):
        with pytest.raises(KeyboardInterrupt):
            evaluate(toy.Weighted(), data, protocol)
        assert evaluate(toy.Weighted(), data, protocol).folds == expected.folds
    assert len(fits) == 5


def test_templates_from_the_cache_give_no_encoding_speed(toy, tmp_path):
    class Memoised(toy.Pixels):
        def encode(self, clips):
            return memo(toy.Pixels().encode, clips)

    with using_cache(tmp_path):
        first, again = (evaluate(Memoised(), toy.People(4), Identification(draws=1)) for _ in range(2))
    assert ("encode_ms_per_frame" in first.timings, first.cached) == (True, [])
    assert ("encode_ms_per_frame" in again.timings, again.cached) == (False, ["encode", "total"])


def test_a_faceless_probe_clip_is_one_wrong_frame(toy):
    data, protocol = toy.People(4, each=1, frames=6), FrameIdentification()
    data.lose_face("p1/0")
    result = evaluate(toy.Pixels(), data, protocol)
    assert result.scores[0].probe_ids[:4] == ["p0/0#4", "p0/0#5", "p1/0", "p2/0#4"]
    assert [result.metrics[f"frames_{name}"] for name in ("right", "wrong", "kept_share")] == [6, 1, 1]


def test_the_manuals_protocol_runs(toy):
    manual = (
        (Path(__file__).parents[3] / "docs" / "plugins.md")
        .read_text(encoding="utf-8")
        .split("## A protocol")[1]
    )
    example = {"__name__": __name__}
    # Registering would add the example to every later test's list of protocols.
    exec(manual.split("```python")[1].split("```")[0].replace("@register", "# "), example)
    result = evaluate(toy.Pixels(), toy.People(5, noise=5), example["FirstClip"]())
    assert (result.scores[0].scores.shape, result.metrics["rank_1"]) == ((10, 5), 1)


def test_a_long_run_is_announced_before_its_first_fit(toy, capsys):
    class Slow(toy.Pixels):
        def seconds(self, train, trials):
            return 100 * trials

        def fit(self, train):
            raise Skip(capsys.readouterr().err)

    reason = evaluate(Slow(), toy.People(listed=4), Verification(), n_jobs=2).reason
    assert "Slow: up to 2 hours for 4 folds of 36 trials" in reason


def test_a_method_may_skip_for_want_of_its_files(toy):
    class Wanting(toy.Pixels):
        def files(self):
            raise Skip("no weights")

    assert evaluate(Wanting(), toy.People(), Verification()).reason == "no weights"
