"""Made-up tracks, annotations and scores of uncut footage, with no pictures behind them."""

import numpy as np

from bench.contracts.result import Conditions, Provenance, Result
from bench.contracts.scores import FoldScores
from bench.contracts.surveillance import Boxes, Guess, Recording, SearchedTrack, Span, Watched
from bench.result_files import ScoreKeeper
from bench.runner.measuring import measure, with_metrics
from bench.tasks.lookup import task_named

TASK = task_named("surveillance")
FACE = (10.0, 10.0, 20.0, 20.0)


def recording(path="a.mp4", seconds=400, rate=10):
    return Recording(path, np.arange(seconds * rate + 1) / rate, 100, 80)


def track(number, frames, path="a.mp4", rectangle=FACE, guesses=()):
    return SearchedTrack(path, number, np.array(frames), np.tile(rectangle, (len(frames), 1)), guesses)


def boxes(rows):
    """From rows of frame, person, identity and rectangle."""
    frames, people, identities, rectangles = list(zip(*sorted(rows), strict=True)) or [()] * 4
    return Boxes(np.array(frames, np.int64), np.reshape(rectangles, (-1, 4)), list(people), list(identities))


def seen(person, frames, rectangle=FACE):
    return [(frame, person, person, rectangle) for frame in frames]


def trials_of(watched, scores, gallery=None):
    gallery, ids = list(gallery or watched.enrolled), [one.id for one in watched.tracks]
    scores = np.reshape(np.asarray(scores, float), (len(ids), len(gallery)))
    return FoldScores(0, ids, [""] * len(ids), gallery, gallery, scores, np.zeros(scores.shape, bool))


def finish(trials, watched, folder=None, method="toy", config=None):
    """The run's result, as the runner would make and save it."""
    kind = "none" if watched.truth is None else f"boxes {watched.has_boxes}"
    conditions = Conditions("surveillance", "listed", trials=kind, source="drawn")
    provenance = Provenance(config or {})
    blank = Result("finished", method, "folder", "surveillance", conditions=conditions, provenance=provenance)
    with ScoreKeeper(folder, trials.scores.size) as keeper:
        result = with_metrics(
            blank, [measure(TASK, TASK.outcome_of_footage(trials, watched), keeper, {})], None
        )
        if folder:
            keeper.save(result)
    return result


def random_case(seed, has_boxes=True):
    """Crowded and untidy: uneven times, sparse boxes, nameless strangers, ties and missing scores."""
    rng = np.random.default_rng(seed)
    enrolled, recordings, tracks, truth = ["Ann", "Bo", "=Cy, Jr"], {}, [], {}
    gallery = [*enrolled, "distractor"]

    def places(count):
        return [10, 10, 20, 20] + rng.choice([0, 30], 1) * [1, 0, 0, 0] + rng.uniform(-6, 6, (count, 4))

    for path in ("a.mp4", "b#1.mp4", "empty")[: rng.integers(1, 4)]:
        steps = rng.choice([0.25, 0.5, 1], 60)
        steps[-1] = rng.choice([1, 40, 400, 4000])
        times = np.cumsum([0, *steps])
        recordings[path], rows, spans = Recording(path, times, 100, 80), [], []
        who = [*zip(enrolled, enrolled, strict=True), ("Di", "Di"), ("", "7"), ("", ""), ("", "")]
        for person, identity in who if path != "empty" else []:
            start = rng.integers(50)
            frames = np.arange(start, min(start + rng.integers(40), 60), rng.choice([1, 1, 4]))
            frames = frames[rng.random(len(frames)) < 0.8].tolist()
            rows += [
                (f, person, identity, tuple(r)) for f, r in zip(frames, places(len(frames)), strict=True)
            ]
            spans += [Span(person, times[f], times[min(f + 2, 60)]) for f in frames[::3]]
        truth[path] = boxes(rows) if has_boxes else spans
        for number, start in enumerate(np.sort(rng.integers(60, size=rng.integers(14)))):
            frames = np.arange(start, min(start + rng.choice([1, 2, 8, 25]), 60), rng.integers(1, 5))
            guesses = [Guess(int(f), str(rng.choice(enrolled)), float(rng.random())) for f in frames]
            tracks.append(SearchedTrack(path, number, frames, places(len(frames)), guesses))
    scores = rng.random((len(tracks), len(gallery))).round(rng.choice([1, 8]))
    scores[rng.random(len(tracks)) < 0.1] = np.nan
    scores[:, rng.random(len(gallery)) < 0.1] = np.nan
    threshold = rng.choice([None, 0.5, 0.8])
    watched = Watched(recordings, tracks, enrolled, truth, has_boxes, threshold, rng.choice([None, 2.5]))
    return trials_of(watched, scores, gallery), watched


def crowd(seed, people=30, strangers=200, seconds=1800, skill=2.5, noise=0, distractors=()):
    """Each person comes twice, some more easily named than others. `noise` seeds what a method adds."""
    rng, own = np.random.default_rng(seed), np.random.default_rng([seed, noise])
    enrolled = [f"P{number:02}" for number in range(people)]
    who = rng.permutation([*range(people), *range(people), *[-1] * strangers])
    starts = np.linspace(0, 10 * seconds - 40, len(who)).astype(int).tolist()
    scores = 0.8 * rng.normal(size=(len(who), people)) + 0.6 * own.normal(size=(len(who), people))
    rows = np.flatnonzero(who >= 0)
    scores[rows, who[rows]] += skill + 1 + 0.7 * rng.normal(size=people)[who[rows]]
    tracks = [track(number, [start, start + 4]) for number, start in enumerate(starts)]
    annotated = [box for row in rows for box in seen(enrolled[who[row]], [starts[row], starts[row] + 4])]
    watched = Watched(
        {"a.mp4": recording(seconds=seconds)}, tracks, enrolled, {"a.mp4": boxes(annotated)}, True
    )
    scores = np.column_stack([scores, own.normal(size=(len(who), len(distractors)))])
    return trials_of(watched, scores, [*enrolled, *distractors]), watched
