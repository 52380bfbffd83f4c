"""The figures of uncut footage against slow, literal counts, and on annotations that could mislead."""

import math
import statistics
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bench.contracts.surveillance import Guess, Span, Watched
from bench.metrics import trails
from bench.metrics.alarm_estimates import held_out, miss_estimate
from bench.metrics.alarms import Alarms
from bench.metrics.misses import misses as reasons_for_misses
from bench.metrics.statistics import compare, interval
from tests.footage_cases import boxes, crowd, finish, random_case, recording, seen, track, trials_of


def iou(a, b):
    width = max(0, min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]))
    height = max(0, min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def filled(frames, rectangles):
    """A box for every frame from the first to the last."""
    every = range(frames[0], frames[-1] + 1)
    return {f: [np.interp(f, frames, side) for side in np.transpose(rectangles)] for f in every}


def end_of(times, frame):
    usual = statistics.median(b - a for a, b in pairwise(times))
    return times[frame] + usual if times[frame + 1] - times[frame] - usual > 2 else times[frame + 1]


def literal_appearances(watched):
    """With the boxes of each recording's nameless strangers."""
    found, nameless = [], {path: [] for path in watched.recordings}
    for path, truth in watched.truth.items():
        times, rows = watched.recordings[path].times, []
        if watched.has_boxes:
            for frame, box, person, identity in zip(*vars(truth).values(), strict=True):
                if identity:
                    rows.append((identity, times[frame], end_of(times, frame), person, [(frame, list(box))]))
                else:
                    nameless[path].append((frame, box))
        else:
            rows = [(span.person, span.start, span.end, span.person, []) for span in truth if span.person]
        last = None
        for who, start, end, person, box in sorted(rows):
            if not last or last["who"] != who or start - last["end"] > 2:
                last = {"path": path, "who": who, "person": person, "start": start, "end": end, "boxes": []}
                found.append(last)
            last["end"], last["boxes"] = max(last["end"], end), last["boxes"] + box
    return sorted(found, key=lambda one: one["start"]), nameless


def literal_owner(watched, one, candidate, appearances, nameless):
    """Its appearance, "nameless" or None."""
    theirs, times = [a for a in appearances if a["path"] == one.path], watched.recordings[one.path].times
    first, last, ours = one.frames[0], one.frames[-1], filled(one.frames, one.rectangles)
    if not watched.has_boxes:
        shared = [(min(a["end"], end_of(times, last)) - max(a["start"], times[first]), a) for a in theirs]
        shared = [(seconds, a) for seconds, a in shared if seconds > 0 and a["person"] == candidate]
        return max(shared, key=lambda pair: pair[0], default=(0, None))[1]
    options = [(a, [iou(ours[f], box) for f, box in a["boxes"] if f in ours]) for a in theirs]
    options.append(("nameless", [iou(ours[f], box) for f, box in nameless[one.path] if f in ours]))
    if not any(value >= 0.3 for _, ious in options for value in ious):
        options = [
            (a, [iou(ours[f], filled([before, after], [one_box, other])[f]) for f in one.frames])
            for a in theirs
            for (before, one_box), (after, other) in pairwise(a["boxes"])
            if before < first and last < after
        ]
    options = [(a, [value for value in ious if value >= 0.3]) for a, ious in options]
    owner, ious = max(options, key=lambda pair: (len(pair[1]), sum(pair[1])), default=(None, []))
    return owner if ious else None


def literal(trials, watched):
    appearances, nameless = literal_appearances(watched)
    wanted = [a for a in appearances if a["person"] in watched.enrolled]
    seconds = sum(one.times[-1] for one in watched.recordings.values())
    searches, owners = [], []
    for one, row in zip(watched.tracks, trials.scores, strict=True):
        top = max((score for score in row if not math.isnan(score)), default=math.nan)
        named = [person for person, score in zip(trials.reference_people, row, strict=True) if score == top]
        owners.append(owner := literal_owner(watched, one, named and named[0], appearances, nameless))
        is_wanted = any(owner is a for a in wanted)
        searches.append(
            (one, top, owner, is_wanted and named == [owner["person"]], is_wanted and len(named) < 2)
        )

    def errors(threshold):
        raised = [(owner, true) for _, top, owner, true, _ in searches if top >= threshold]
        misses = sum(not any(true and owner is a for owner, true in raised) for a in wanted)
        return misses, sum(not true for _, true in raised), sum(owner is None for owner, _ in raised)

    found = {"appearances": len(wanted), "tracks": len(searches), "hours": seconds / 3600}
    points = [errors(threshold) for threshold in (math.inf, *(top for _, top, *_ in searches))]
    for rate in (1, 10, 100):
        if wanted and 3600 / seconds <= rate:
            fewest = min(misses for misses, false, _ in points if false * 3600 / seconds <= rate)
            found[f"fnir_at_false_alarms_per_hour_{rate}"] = fewest / len(wanted)
    if wanted:
        found["rank_1"] = 1 - errors(-math.inf)[0] / len(wanted)
    if counts := [count for a in appearances if (count := sum(owner is a for owner in owners))]:
        found["tracks_per_appearance"] = statistics.mean(counts)
    if watched.processor_seconds:
        found["real_time_factor"] = seconds / watched.processor_seconds
    if watched.threshold is not None:
        misses, false, unannotated = errors(watched.threshold)
        found |= {"false_alarms": false, "false_alarms_per_hour": false * 3600 / seconds}
        found |= {"misses": misses} if wanted else {}
        found |= {"false_alarms_on_unannotated_faces": unannotated} if watched.has_boxes else {}
    if watched.has_boxes:
        tracks = [(one.path, filled(one.frames, one.rectangles)) for one in watched.tracks]
        covered = [
            any(its == path and frame in ours and iou(ours[frame], box) >= 0.3 for its, ours in tracks)
            for path, truth in watched.truth.items()
            for frame, box in zip(truth.frames, truth.rectangles, strict=True)
        ]
        found |= {"detection_recall": statistics.mean(covered)} if covered else {}

    def delay(appearance, threshold):
        moments = [
            watched.recordings[one.path].times[guess.frame]
            for one, _, owner, _, counts in searches
            for guess in one.guesses
            if counts
            and owner is appearance
            and guess.candidate == owner["person"]
            and guess.score >= threshold
        ]
        return max(0, min(moments) - appearance["start"]) if moments else None

    people = [owner["person"] if isinstance(owner, dict) else "" for owner in owners]
    return found, people, errors, lambda threshold: [delay(a, threshold) for a in wanted]


@pytest.mark.parametrize("has_boxes", [True, False])
@pytest.mark.parametrize("seed", range(30))
def test_each_figure_agrees_with_a_literal_count(seed, has_boxes, monkeypatch):
    monkeypatch.setattr(trails, "_BLOCK", 37)
    trials, watched = random_case(seed, has_boxes)
    result, (expected, people, errors, delays) = finish(trials, watched), literal(trials, watched)
    threshold = -math.inf if result.folds[0].threshold is None else result.folds[0].threshold
    if times := [delay for delay in delays(threshold) if delay is not None]:
        expected["seconds_to_identify"] = statistics.median(times)
    found = {key: value for key, value in result.metrics.items() if key not in ("idf1", "failure_to_acquire")}
    assert found == pytest.approx(expected)
    assert list(result.scores[0].probe_people) == people
    assert result.main_metric == next((key for key in expected if key.startswith(("fnir", "rank"))), None)
    if watched.threshold is None and str(result.main_metric).startswith("fnir"):
        misses, false, _ = errors(threshold)
        assert misses / expected["appearances"] == pytest.approx(expected[result.main_metric])
        assert false / expected["hours"] <= int(result.main_metric.rpartition("_")[2])


@pytest.mark.slow
def test_idf1_agrees_with_motmetrics(monkeypatch):
    import motmetrics

    monkeypatch.setattr(trails, "_ASSIGNED_AT_ONCE", 3)
    for seed in range(15):
        trials, watched = random_case(seed)
        appearances, nameless = literal_appearances(watched)
        tracks = [filled(one.frames, one.rectangles) for one in watched.tracks]
        events = motmetrics.MOTAccumulator(auto_id=True)
        for path, truth in watched.truth.items():
            for frame in sorted(set(truth.frames)):
                ours = [(n, a) for n, a in enumerate(appearances) if a["path"] == path]
                objects = {n: box for n, a in ours for at, box in a["boxes"] if at == frame}
                ignored = [box for at, box in nameless[path] if at == frame]
                guesses = {
                    n: its[frame]
                    for n, its in enumerate(tracks)
                    if watched.tracks[n].path == path and frame in its
                    if any(iou(its[frame], box) >= 0.3 for box in objects.values())
                    or not any(iou(its[frame], box) >= 0.3 for box in ignored)
                }
                costs = np.array([[1 - iou(a, b) for b in guesses.values()] for a in objects.values()])
                events.update(list(objects), list(guesses), np.where(costs <= 0.7, costs, np.nan))
        expected = motmetrics.metrics.create().compute(events, metrics=["idf1"])["idf1"].item()
        assert finish(trials, watched).metrics["idf1"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_holds_every_operating_point(seed):
    trials, watched = random_case(seed)
    alarms, errors = finish(trials, watched).scores[0].alarms, literal(trials, watched)[2]
    points = [errors(threshold) for threshold in (math.inf, *alarms.scores)]
    for count, (rate, share) in enumerate(zip(*alarms.curve(), strict=True)):
        assert rate == pytest.approx(count / alarms.hours)
        assert share * len(alarms.wanted) == pytest.approx(min(m for m, false, _ in points if false <= count))


def test_annotations_change_no_candidate_or_score():
    trials, watched = random_case(3)
    others = [random_case(3, has_boxes=False)[1], replace(watched, truth=None)]
    first, *rest = (finish(trials, one).scores[0].alarms for one in (watched, *others))
    for other in rest:
        assert other.candidates == first.candidates
        np.testing.assert_array_equal(other.scores, first.scores)


def test_a_held_out_stretch_has_no_say_in_its_threshold():
    alarms = finish(*crowd(0)).scores[0].alarms
    parts, misses, false = (alarms.followed.starts // 180).astype(int), 0, 0
    for part in range(10):
        rejected = sorted(alarms.scores[alarms.is_false & (parts != part)])[-5]  # 10 an hour of 27 minutes
        raised = (parts == part) & (alarms.scores > rejected)
        false += (raised & alarms.is_false).sum()
        misses += ((parts == part) & (alarms.belonging >= 0) & ~(raised & alarms.is_true)).sum()
    assert held_out(alarms, 10)[:2] == (misses, false)
    assert alarms.threshold_at(2) is not None
    assert held_out(alarms, 2) is None


def one_video(tracks, truth, scores, **more):
    has_boxes = truth is not None and not any(isinstance(row, Span) for row in truth)
    annotated = None if truth is None else {"a.mp4": boxes(truth) if has_boxes else truth}
    watched = Watched({"a.mp4": recording()}, tracks, ["Ann", "Bo"], annotated, has_boxes, **more)
    return finish(trials_of(watched, scores), watched)


def test_annotated_frames_need_not_be_searched_ones():
    tracks = [track(0, range(0, 41, 4)), track(1, [44, 48])]
    result = one_video(tracks, seen("Ann", range(1, 60, 10)), [[0.9, 0], [0.8, 0]], threshold=0.5)
    assert (result.metrics["misses"], result.metrics["false_alarms"]) == (0, 0)
    assert any("interpolated there: 1" in note for note in result.notes)


def test_boxes_too_far_apart_to_be_one_appearance_are_pointed_out():
    result = one_video([track(0, [0, 100])], seen("Ann", [0, 50, 100]), [[0.9, 0]])
    assert result.metrics["rank_1"] == pytest.approx(1 / 3)
    assert "2 of 3 appearances count as missed only because" in result.notes[0]


@pytest.mark.parametrize(("next_frame", "count"), [(22, 1), (23, 2)])
def test_a_gap_of_over_two_seconds_starts_another_appearance(next_frame, count):
    assert one_video([], seen("Ann", [1, next_frame]), []).metrics["appearances"] == count


def test_boxes_that_miss_the_tracks_are_pointed_out():
    result = one_video([track(0, [0, 9])], seen("Ann", range(9), (0.1, 0.1, 0.2, 0.2)), [[0.9, 0]])
    assert "cover only 0 of 9" in result.notes[0]


def test_equal_scores_identify_nobody():
    tracks = [track(0, [0, 9], guesses=[Guess(9, "Ann", 1.0)])]
    metrics = one_video(tracks, seen("Ann", range(9)), [[1, 1]], threshold=0.5).metrics
    assert (metrics["rank_1"], metrics["false_alarms"]) == (0, 1)
    assert "seconds_to_identify" not in metrics


def test_with_no_track_everyone_is_missed():
    result = one_video([], seen("Ann", range(9)), [])
    assert (result.main_metric, result.metrics[result.main_metric]) == ("fnir_at_false_alarms_per_hour_10", 1)
    assert result.metrics["detection_recall"] == result.metrics["idf1"] == 0


def test_without_boxes_the_run_says_so():
    result = one_video([track(0, [0, 9])], [Span("Ann", 0.5, 3)], [[0.9, 0]])
    assert result.metrics["rank_1"] == 1
    assert "no boxes" in result.notes[0]


def test_without_annotations_there_is_no_rate():
    result = one_video([track(0, [0, 9])], None, [[0.9, 0]], threshold=0.5)
    assert (result.status, result.main_metric) == ("finished", None)
    assert set(result.metrics) == {"alarms", "tracks", "hours", "failure_to_acquire"}


def test_if_nobody_enrolled_appears_only_false_alarms_are_counted():
    result = one_video([track(0, [0, 9])], seen("Di", range(9)), [[0.9, 0]], threshold=0.5)
    assert (result.main_metric, result.metrics["false_alarms"]) == (None, 1)
    assert not {"misses", "rank_1"} & set(result.metrics)


def reasons(result, threshold):
    return [miss.reason for miss in reasons_for_misses(result.scores[0], threshold)]


def test_each_miss_has_its_reason():
    starts = range(0, 500, 100)
    truth = [box for start in starts for box in seen("Ann", range(start, start + 9))] + seen(
        "Di", range(409, 440)
    )
    tracks = [track(0, [0, 8]), track(1, [100, 108]), track(2, [200, 208]), track(3, [400, 439])]
    result = one_video(tracks, truth, [[0.9, 0], [0.3, 0], [0.1, 0.8], [0.9, 0]])
    shared = "its track belongs to another appearance"
    assert reasons(result, 0.5) == ["under the threshold", "the wrong person", "not detected", shared]
    result = one_video(tracks[:1], truth[:9], [[np.nan, 0.9]])
    assert reasons(result, 0.5) == ["no face in the enrolment photo"]


def test_without_boxes_a_track_that_names_someone_else_in_view_is_no_reason():
    truth = [Span("Ann", 0, 1), Span("Ann", 10, 11), Span("Bo", 10, 11), Span("Ann", 20, 21)]
    result = one_video([track(0, [0, 8]), track(1, [100, 108])], truth, [[0, 0.9], [0, 0.9]])
    assert reasons(result, 0.5) == ["the wrong person", "not detected", "not detected"]


@pytest.mark.slow
@pytest.mark.parametrize(("people", "seconds", "rate"), [(30, 360, 10), (60, 1800, 10)])
def test_intervals_hold_the_true_rate_and_tests_find_no_difference_between_equals(people, seconds, rate):
    rng, strangers, draws = np.random.default_rng(0), 60, 100
    rivals = np.sort(rng.normal(size=(40_000, people)), axis=1)[:, -1]
    mates, others = (
        3.5 + 1.49**0.5 * rng.normal(size=40_000),
        rng.normal(size=(40_000, people - 1)).max(axis=1),
    )
    thresholds = np.linspace(2, 5, 200)[:, None]
    false = strangers * (rivals > thresholds).mean(axis=1)
    false += 2 * people * ((others > mates) & (others > thresholds)).mean(axis=1)
    truth = np.mean(mates < np.maximum(others, thresholds[false <= rate * seconds / 3600].min()))
    held = rejected = 0
    for seed in range(draws):
        cases = (crowd(seed, people, strangers, seconds, noise=noise) for noise in (0, 1))
        first, second = (miss_estimate(Alarms.of(*case), rate) for case in cases)
        low, high = interval(first)
        held, rejected = held + (low <= truth <= high), rejected + (compare(first, second).p < 0.05)
    assert held >= 0.88 * draws
    assert rejected <= 0.08 * draws
