"""Runs with distractors or an index, against a literal search of the whole matrix."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from bench import Clip, EmbeddingMethod, InnerProduct, InputError, Sample, evaluate, load_result, metrics
from bench.aggregators.means import Media
from bench.analysis.decisions import mistakes, operating_point
from bench.cache import using_cache
from bench.contracts.scores import FoldScores, Shortlists
from bench.datasets.folder import Folder
from bench.errors import IdleSetting
from bench.indexes.exact import Exact
from bench.indexes.ivf import Ivf
from bench.methods.features import Features
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist
from bench.registry.discovery import with_defaults
from bench.result_files import export_scores_csv
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plots")]
GALLERIES = [Identification, IdentificationUnseen, Watchlist]


class Colours(EmbeddingMethod):
    def __init__(self, euclidean=False):
        super().__init__(mirror=False)
        self.euclidean = euclidean

    def embed(self, frames):
        return frames.reshape(len(frames), -1)[:, :12] - 128.0


@pytest.fixture
def crowd(toy):
    return toy.People([f"d{i}" for i in range(90)], each=1, frames=1, seed=1)


def run(method, data, protocol, **options):
    return evaluate(method, data, protocol, n_jobs=1, **options)


def whole_matrix(method, data, crowd, protocol):
    """The first fold, with the distractors enrolled as anyone else is."""
    fold = protocol.plan(data, 0).folds[0]
    gallery = [(e.id, e.person, [data.clips[s] for s in e.samples]) for e in fold.references]
    gallery += [(f"distractor:{s.id}", s.person, [clip]) for s, clip in crowd.clips.items()]
    scores = np.full((len(fold.probes), len(gallery)), np.nan)
    found = [i for i, (*_, clips) in enumerate(gallery) if any(clips)]
    templates = [method.encode(list(filter(None, gallery[i][2]))) for i in found]
    for row, probe in zip(scores, fold.probes, strict=True):
        if clip := data.clips[probe.samples[0]]:
            row[found] = method.score([method.encode([clip])], templates)[0]
    ids, people, _ = zip(*gallery, strict=True)
    probes = [entry.person for entry in fold.probes]
    labels = np.array(probes)[:, None] == people
    return FoldScores(0, [entry.id for entry in fold.probes], probes, ids, people, scores, labels)


@pytest.mark.parametrize("protocol", [Identification(draws=1), Watchlist(draws=1)], ids=["closed", "open"])
@pytest.mark.parametrize("kind", ["blocks", "cosine", "distance", "scanned cosine", "scanned distance"])
def test_shortlists_give_all_that_the_whole_matrix_does(toy, crowd, protocol, kind, monkeypatch, tmp_path):
    monkeypatch.setattr("bench.tasks.shortlisting._BLOCK_COLUMNS", 50)
    monkeypatch.setattr("bench.tasks.shortlisting._BLOCK_TRIALS", 1000)
    if "scanned" in kind:
        monkeypatch.setattr("bench.tasks.shortlisting._FEWEST_TO_SCAN", 0)
    method, data = toy.Pixels() if kind == "blocks" else Colours("distance" in kind), toy.People(36, noise=45)
    fold = protocol.plan(data, 0).folds[0]
    data.lose_face(fold.probes[0].id, *(sample.id for sample in fold.references[2].samples))
    run(method, data, protocol, distractors=crowd, folder=tmp_path)
    result, whole = load_result(tmp_path), whole_matrix(method, data, crowd, protocol)
    (kept,), task, literal = result.scores, task_of(result), replace(result, scores=[whole])
    assert kept.scores.shape[1] == 21
    np.testing.assert_equal(kept.ranks, metrics.ranks(whole.scores, whole.labels))
    assert kept.ranks[np.isfinite(kept.ranks)].max() > 21
    expected = {name: value for name, value in task.metrics(Outcome(whole)).items() if value is not None}
    assert {name: result.metrics[name] for name in expected} == expected
    assert result.metrics["failure_to_acquire"] == run(method, data, protocol).metrics["failure_to_acquire"]

    main, ours, theirs = task.ranking_metric(result), task.outcomes(result), task.outcomes(literal)
    for one, other in zip(*(task.estimates(o, main).values() for o in (ours, theirs)), strict=True):
        assert (one.value, one.error) == pytest.approx((other.value, other.error))
    np.testing.assert_equal(*([curve.folds for curve in task.curves(o, main)] for o in (ours, theirs)))
    errors = [[m for m in mistakes(r, operating_point(r)) if m.score == m.score] for r in (result, literal)]
    np.testing.assert_equal(*errors)

    with export_scores_csv(tmp_path).open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["probe_template_id"] for row in rows} == set(whole.probe_ids)
    for row in (row for row in rows if row["rank"]):
        scores = whole.scores[whole.probe_ids.index(row["probe_template_id"])]
        score = scores[whole.reference_ids.index(row["bio_ref_template_id"])]
        assert (float(row["score"]), int(row["rank"])) == (score, np.count_nonzero(scores >= score))


@pytest.mark.parametrize("index", [None, Ivf(searched=20)], ids=["exact", "ivf"])
def test_ties_count_against_the_method(toy, crowd, index):
    class Blind(Colours):
        def embed(self, frames):
            return np.ones((len(frames), 4))

    result = run(Blind(), toy.People(10), Identification(draws=1), distractors=crowd, index=index)
    assert result.metrics["rank_5"] == 0
    assert index or set(result.scores[0].ranks) == {100}


def test_distractors_are_nested_and_hold_no_tested_person_or_picture(toy):
    data, others = toy.People(8), toy.People(["P1", "p7", *"abcdefghij"], each=1, frames=1, seed=1)
    others.clips[Sample("alias/0", "alias", "0")] = data.clips[Sample("p2/0", "p2", "0")]
    others.lose_face("a/0")
    alone = run(toy.Pixels(), data, Identification(draws=1))
    none, few, every = (
        run(toy.Pixels(), data, Identification(draws=1, distractors=count), distractors=others)
        for count in (0, 4, None)
    )
    some, everyone = ({person for _, person in r.scores[0].names.values()} for r in (few, every))
    assert set() < some < everyone == set("bcdefghij")
    assert every.scores[0].gallery_size == 17
    assert every.conditions.data["distractors_left_out"] == "2"
    for words in ("(2): P1, p7", "alias/0 is p2/0", "no face found (1): a/0", "in the gallery: 9"):
        assert any(words in note for note in every.notes), words
    assert (none.conditions, none.metrics) == (alone.conditions, alone.metrics)
    assert len({r.conditions.trials for r in (alone, few, every)}) == 3
    with pytest.raises(InputError, match="distractors=12: People has 11 people"):
        run(toy.Pixels(), data, Identification(distractors=12), distractors=others)
    others.clips[Sample("b/0", "b", "0")] = Clip.from_frames([np.zeros((4, 4, 3), np.uint8)])
    redrawn = run(toy.Pixels(), data, Identification(draws=1), distractors=others)
    assert redrawn.conditions.source != every.conditions.source


@pytest.mark.parametrize("kind", GALLERIES)
def test_nothing_is_learned_from_distractors(toy, crowd, kind):
    learned = []

    class Spy(toy.Weighted):
        def fit(self, train):
            super().fit(train)
            learned.append(([clip.key for clip in train.clips], self.weights))

    data = toy.People()
    for options in ({}, {"distractors": crowd}):
        run(Spy(), data, kind(draws=1), **options)
    np.testing.assert_equal(*learned)

    train = toy.People(["D3", "t1", "t2", "t3"], seed=2)
    crowd.clips[Sample("alias/0", "alias", "0")] = train.clips[Sample("t1/0", "t1", "0")]
    for count in (1, None):
        result = run(Spy(), data, kind(draws=1, distractors=count), distractors=crowd, train=train)
    np.testing.assert_equal(*learned[2:])
    assert set(learned[-1][0]) == {clip.key for sample, clip in train.clips.items() if sample.person != "D3"}
    for words in ("taken out of training (1): D3", "were left out of training: 0.", "alias/0 is t1/0"):
        assert any(words in note for note in result.notes), words


def test_the_order_of_the_gallery_tells_no_distractor_from_an_enrolled_person(toy, crowd):
    class ByOrder(toy.Pixels):
        count = 0

        def encode(self, clips):
            self.count += 1
            return self.count

        def score(self, probes, references):
            return np.tile(-np.arange(len(references)) - np.array(references), (len(probes), 1))

    ByOrder.thread_safe = False
    ranks = run(ByOrder(), toy.People(30), Identification(draws=1), distractors=crowd).scores[0].ranks
    assert 40 < ranks.mean() < 80


@pytest.mark.parametrize("index", [None, Ivf(searched=2)], ids=["exact", "ivf"])
def test_one_seed_gives_one_result_at_any_n_jobs_and_from_the_cache(toy, crowd, index, tmp_path):
    def scores(n_jobs):
        options = {"distractors": crowd, "index": index, "n_jobs": n_jobs}
        result = evaluate(Colours(), toy.People(), Watchlist(draws=2), **options)
        return [vars(fold) for fold in result.scores], result.metrics

    first = scores(3)
    with using_cache(tmp_path, 10**8):
        for _ in range(2):
            np.testing.assert_equal(scores(1), first)


def test_an_index_says_what_it_kept_and_a_missed_mate_is_a_miss(toy, crowd):
    data, protocol = toy.People(40), Identification(draws=1)
    exact, found = (
        run(Colours(), data, protocol, distractors=crowd, index=index)
        for index in (Exact(), Ivf(searched=1, copies=1))
    )
    ours, theirs = found.scores[0], exact.scores[0]
    is_missed = np.isnan(ours.scores[:, 0])
    assert is_missed.any()
    assert np.isinf(ours.ranks[is_missed]).all()
    assert np.array_equal(ours.scores[~is_missed, 0], theirs.scores[~is_missed, 0])
    best = np.where(theirs.ranks == 1, theirs.places[:, 0], theirs.places[:, 1])
    chosen = np.where(ours.ranks == 1, ours.places[:, 0], ours.places[:, 1])
    assert found.metrics["index_best_kept"] == np.mean(best == chosen)
    assert found.metrics["index_hits_kept"] == np.mean(ours.ranks[theirs.ranks == 1] == 1) < 1
    assert found.metrics["exact_rank_1"] == exact.metrics["rank_1"]
    assert found.metrics["failure_to_acquire"] == 0
    assert {"index", "exact_search", "score"} <= found.timings.keys()
    assert "index" not in exact.timings
    assert f"The index kept {found.metrics['index_hits_kept']:.1%}" in found.notes[-1]
    assert set(found.conditions.marks) - set(exact.conditions.marks) == {"approximate search"}
    assert found.conditions.trials == exact.conditions.trials


def test_an_index_serves_an_inner_product_and_refuses_any_other_score(toy, crowd):
    class Products(toy.Pixels, InnerProduct):
        def probe_vectors(self, probes):
            return np.array(probes)

        def reference_vectors(self, references):
            return np.array(references), np.square(references).sum(axis=1) / -2

    class Changed(Products):
        def score(self, probes, references):
            return -super().score(probes, references)

    class Whole(Products):
        needs_gallery = True

    def outcome(method, **options):
        return run(method, toy.People(), Identification(draws=1), distractors=crowd, **options)

    assert outcome(Products(), index=Ivf()).metrics["index_hits_kept"] == 1
    sets = {"aggregate": with_defaults("aggregate", "max")}
    for method, options, cause in (
        (toy.Pixels(), {}, "does not give its score as one"),
        (Changed(), {}, "does not give its score as one"),
        (Whole(), {}, "depends on the whole gallery"),
        (Colours(), sets, "aggregate=max compares sets of frames"),
    ):
        assert cause in outcome(method, index=Ivf(), **options).reason
        assert outcome(method, **options).scores[0].gallery_size == 114


@pytest.fixture
def files(tmp_path):
    """Features of 30 people with three photos each, and 200 more vectors."""
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(30, 1, 16)) + rng.normal(size=(30, 3, 16)) * 0.8).reshape(90, 16)
    paths = [f"p{person}/{name}.jpg" for person in range(30) for name in "abc"]
    np.savez(tmp_path / "features.npz", paths=paths, features=vectors)
    np.save(tmp_path / "more.npy", rng.normal(size=(200, 16)).astype(np.float32))
    (tmp_path / "images").mkdir()
    return tmp_path


def on_features(files, protocol, more="more.npy", euclidean=False, **options):
    method = Features(files / "features.npz", euclidean, distractors=more and files / more)
    return run(method, Folder(files / "images"), protocol, **options)


@pytest.mark.parametrize("euclidean", [False, True])
def test_ready_vectors_are_nested_and_scored_without_copies_and_zeros(files, euclidean):
    more, stored = np.load(files / "more.npy"), np.load(files / "features.npz")
    more[5], more[6] = stored["features"][7].astype(np.float16) * (1 if euclidean else 3), 0
    np.save(files / "more.npy", more)
    result = on_features(files, Identification(draws=1), euclidean=euclidean)
    (fold,), vectors = result.scores, dict(zip(stored["paths"], stored["features"], strict=True))
    assert fold.gallery_size == 228
    assert sum("1, such as row 5" in n or "1, such as row 6" in n for n in result.notes) == 2
    others = np.delete(more, [5, 6], axis=0)
    matrix = on_features(files, Identification(draws=1), None, euclidean).scores[0]
    for row, probe in enumerate(vectors[name] for name in fold.probe_ids):
        lengths = np.linalg.norm(others, axis=1) * np.linalg.norm(probe)
        scores = -np.linalg.norm(others - probe, axis=1) if euclidean else others @ probe / lengths
        scores = np.append(matrix.scores[row], scores)
        assert fold.ranks[row] == np.count_nonzero(scores >= matrix.scores[row, matrix.labels[row]])
        name, person = fold.reference_at(row, 1)
        if name.startswith("distractor:"):
            assert np.array_equal(more[int(person.removeprefix("more.npy#"))], others[scores[30:].argmax()])

    pooled = on_features(files, Identification(draws=1), euclidean=euclidean, aggregate=Media())
    assert np.array_equal(pooled.scores[0].ranks, fold.ranks)
    few, many = (on_features(files, Identification(draws=1, distractors=count)) for count in (3, 8))
    assert set(few.scores[0].names.values())
    assert few.conditions.trials != many.conditions.trials
    assert {*few.scores[0].names.values()} < {*many.scores[0].names.values()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.ones((4, 9)), "its vectors have 9 numbers, and those of features.npz have 16"),
        (np.full((4, 16), np.nan), "row 0 holds NaN"),
        (np.ones(16), "must be n × d numbers"),
        (np.ones((2, 16)), "protocol.distractors=4: .* has only 2 vectors"),
    ],
)
def test_bad_ready_vectors_are_refused(files, content, message):
    np.save(files / "bad.npy", content)
    with pytest.raises(InputError, match=message):
        on_features(files, Identification(draws=1, distractors=4), "bad.npy")


def test_named_vectors_and_two_kinds_of_distractors_are_refused(files):
    with pytest.raises(InputError, match="takes vectors alone"):
        on_features(files, Identification(), "features.npz")
    with pytest.raises(InputError, match="are both given"):
        on_features(files, Identification(), distractors=Folder(files / "images"))


@pytest.mark.parametrize("kind", [*GALLERIES, Verification, AllPairs, FrameIdentification])
def test_each_setting_has_an_effect_or_is_refused_under_every_protocol(kind, toy, crowd, files):
    settings = {"draws": 1} if kind in GALLERIES else {"n_folds": 2} if kind is Verification else {}
    data = toy.People(200 if kind in GALLERIES else 8, each=2, frames=3)
    runs = {
        "dataset@distractors": lambda: run(Colours(), data, kind(**settings), distractors=crowd),
        "method.distractors": lambda: on_features(files, kind(**settings)),
        "index": lambda: run(Colours(), data, kind(**settings), index=Ivf()),
    }
    for key, start in runs.items():
        if kind in GALLERIES:
            assert isinstance(start().scores[0], Shortlists)
        elif (kind, key) != (FrameIdentification, "method.distractors"):  # Stills have no frames to part.
            with pytest.raises(IdleSetting, match=f"^{key}="):
                start()
    if kind in GALLERIES:
        with pytest.raises(IdleSetting, match=r"^protocol\.distractors=3"):
            run(Colours(), data, kind(draws=1, distractors=3))


class Shifted(Media):
    learned = ("centre",)

    def fit(self, train, features_of):
        self.centre = np.mean([each.scaled.mean(axis=(0, 1)) for each in features_of(train.clips)], axis=0)

    def pool(self, features):
        return super().pool(features) - self.centre


def test_a_saved_model_meets_no_distractor_that_it_was_trained_on(toy, crowd, tmp_path):
    data, train, protocol = toy.People(6), toy.People(["t0", "t1", "t2"], seed=2), Identification(draws=1)
    run(Colours(), data, protocol, aggregate=Shifted(), train=train, folder=tmp_path, save_model=True)

    def again():
        return run(Colours(), data, protocol, aggregate=Shifted(), fitted=tmp_path, distractors=crowd)

    assert again().scores[0].gallery_size == 96
    crowd.clips[Sample("alias/0", "alias", "0")] = train.clips[Sample("t1/0", "t1", "0")]
    result = again()
    assert result.scores[0].gallery_size == 96
    assert "alias/0 is a training clip of t1" in " ".join(result.notes)
    crowd.clips[Sample("T2/9", "T2", "9")] = crowd.clips[Sample("d0/0", "d0", "0")]
    with pytest.raises(InputError, match="people of some distractors: 1, such as T2/9"):
        again()


def test_ready_vectors_have_nothing_to_tell_an_aggregator_of_their_frames(files):
    class Timed(Media):
        needs = ("numbers",)

    assert "more.npy have none" in on_features(files, Identification(draws=1), aggregate=Timed()).reason


@pytest.mark.parametrize("protocol", GALLERIES)
def test_a_fold_too_large_for_a_matrix_keeps_shortlists_and_has_the_same_figures(
    toy, protocol, tmp_path, monkeypatch
):
    data = toy.People(90, noise=40)
    data.clips[data.samples()[9]] = None
    whole = run(Colours(), data, protocol(draws=2))
    for module in ("bench.runner.planning", "bench.tasks.identification"):
        monkeypatch.setattr(f"{module}.MAX_FOLD_TRIALS", 100)
    run(Colours(), data, protocol(draws=2), folder=tmp_path)
    kept = load_result(tmp_path)
    assert isinstance(kept.scores[0], Shortlists)
    assert not isinstance(whole.scores[0], Shortlists)
    assert kept.metrics == pytest.approx(whole.metrics)
    assert kept.conditions == whole.conditions
