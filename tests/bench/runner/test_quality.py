"""`quality=` in a run: which frames it chooses, what an aggregator is told, and what is refused."""

import copy
from typing import ClassVar

import numpy as np
import pytest

from bench import (
    Aggregator,
    Clip,
    Crop,
    Degradation,
    EmbeddingMethod,
    Features,
    InputError,
    MediaDataset,
    Quality,
    Sample,
    check_method,
    evaluate,
)
from bench.aggregators.frame_pairs import Softmax
from bench.aggregators.means import Quality as ByNorm
from bench.aggregators.weighted import Weighted
from bench.cache import using_cache
from bench.cache.keys import digest
from bench.contracts.aggregator import joined, plain_mean
from bench.contracts.clip import start_of
from bench.datasets.folder import Folder
from bench.datasets.synthetic import Synthetic
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.errors import IdleSetting, Unavailable
from bench.faces.quality import qualities_of
from bench.methods.features import Features as FromFile
from bench.preprocessors.box import Box
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.surveillance import Surveillance
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist
from bench.qualities.measures import Confidence, Pose, Sharpness, Size
from bench.runner.calls import key_of
from bench.runner.clips import third_of
from bench.runner.degrading import degraded
from bench.runner.preparing import Source
from bench.runner.quality import FrameFacts

PROTOCOLS = {
    "verification": Verification(n_folds=2),
    "all_pairs": AllPairs(),
    "identification": Identification(draws=1),
    "unseen": IdentificationUnseen(draws=1),
    "watchlist": Watchlist(draws=1),
    "frames": FrameIdentification(draws=1),
}
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
FOOTAGE = {"people": 3, "strangers": 0, "videos": 1, "seconds": 4, "training_people": 0, "variation": 0.2}


class Marked(MediaDataset):
    """Noisy patterns. A frame's first pixel is its rank in its clip, from 0 for the worst."""

    synthetic, crop = True, Crop(1.0, 12, 12)

    def __init__(self, frame_policy="all", frames=6, each=4):
        super().__init__(frame_policy)
        rng, self.frames = np.random.default_rng(0), {}
        for person in range(12):
            face = rng.integers(150, size=(12, 12, 3))
            for n in range(each):
                pixels = (face + rng.integers(100, size=(frames, *face.shape))).astype(np.uint8)
                pixels[:, 0, 0, 0] = rng.permutation(frames)
                self.frames[Sample(f"p{person}/{n}", f"p{person}", str(n // 2))] = pixels

    def samples(self):
        return list(self.frames)

    def media(self, sample):
        return Clip.from_frames(self.frames[sample])


class Mark(Quality):
    def __init__(self, backwards=False):
        self.backwards = backwards

    def measure(self, faces):
        return 255 - faces.crops[:, 0, 0, 0] if self.backwards else faces.crops[:, 0, 0, 0]


class Pixels(EmbeddingMethod):
    mirror = False
    embedded: ClassVar = []

    def __init__(self):
        self.embedded.clear()

    def embed(self, frames):
        self.embedded.extend(frames)
        return frames.reshape(len(frames), -1) - 128.0


class Spy(Aggregator):
    seen: ClassVar = []

    def __init__(self, *needs):
        self.needs = needs
        self.seen.clear()

    def pool(self, features):
        self.seen.append(features)
        return plain_mean(features)


def scores(*arguments, **keys):
    return np.concatenate([fold.scores.ravel() for fold in evaluate(Pixels(), *arguments, **keys).scores])


@every_protocol
def test_only_the_best_frames_are_embedded(protocol):
    found = scores(Marked("best:2"), protocol, quality=Mark())
    assert {frame[0, 0, 0] for frame in Pixels.embedded} == {4, 5}
    literal, count = Marked(), len(Pixels.embedded)
    literal.frames = {sample: frames[frames[:, 0, 0, 0] >= 4] for sample, frames in literal.frames.items()}
    np.testing.assert_array_equal(found, scores(literal, protocol))
    assert count == len(Pixels.embedded)


@every_protocol
def test_a_quality_has_an_effect_or_is_refused(protocol):
    def differ(policy, **keys):
        ours, theirs = (scores(Marked(policy), protocol, quality=Mark(way), **keys) for way in (False, True))
        return not np.array_equal(ours, theirs, equal_nan=True)

    assert differ("best:2")
    if protocol.task == "frame_identification":
        with pytest.raises(Unavailable, match="each template is one frame"):
            differ("all", aggregate=Weighted())
    else:
        assert differ("all", aggregate=Weighted())
    for policy in ("all", "spread:2", "best:6"):
        with pytest.raises(
            Unavailable if policy == "best:6" else IdleSetting, match="quality=Mark has no effect here"
        ):
            differ(policy)


@pytest.mark.slow
def test_under_surveillance_each_track_gives_its_best_frames(tmp_path):
    def tracks(policy, quality=None):
        search = Box(tracker="overlap", detect_every=2)
        source = Source.of(
            data := SyntheticFootage(**FOOTAGE, frame_policy=policy), search, Pixels(), quality=quality
        )
        return source.tracks(data.uncut().footage[0])[1]

    def run(policy, **keys):
        with using_cache(None):
            return evaluate(
                Pixels(), SyntheticFootage(**FOOTAGE, frame_policy=policy), Surveillance(), **keys
            )

    with using_cache(tmp_path):
        every, best = tracks("all"), tracks("best:2", Sharpness())
        widest = tracks("best:1", Size())
    expected = []
    for whole, chosen, wide in zip(every, best, widest, strict=True):
        searched = whole.clip.select(np.searchsorted(whole.clip.numbers, whole.seen.numbers))
        sharpest = sorted(np.argsort(-qualities_of(Sharpness(), searched))[:2])
        assert chosen.clip.numbers == searched.select(sharpest).numbers == tuple(chosen.positions)
        assert wide.clip.numbers == (whole.seen.numbers[whole.seen.squares[:, 2].argmax()],)
        expected += [frame.tobytes() for frame in chosen.clip.frames()]
    assert max(len(track.seen) for track in every) > 2

    run("best:2", quality=Sharpness())
    assert len(Pixels.embedded) == len(expected) + FOOTAGE["people"]
    assert {frame.tobytes() for frame in Pixels.embedded} >= set(expected)
    run("auto", quality=Size(), aggregate=Spy("qualities", "times", "numbers"))
    longest = max(Spy.seen, key=lambda features: len(features.vectors))
    assert longest.times == pytest.approx(longest.numbers / 10)
    assert len(longest.qualities) == len(longest.times) > 1
    run("best:2", quality=Sharpness(), aggregate=Spy("times", "numbers"))
    told = [features for features in Spy.seen if len(features.vectors) == 2]
    starts = [track.seen.numbers[0] for track in every]
    offsets = {tuple(np.subtract(one.clip.numbers, start)) for one, start in zip(best, starts, strict=True)}
    assert {tuple(one.numbers) for one in told} == {one for one in offsets if len(one) == 2}
    assert all(one.times == pytest.approx(one.numbers / 10) for one in told)
    assert any(one.times[0] > 0 for one in told)
    with pytest.raises(IdleSetting, match="quality=size has no effect"):
        run("auto", quality=Size())


@pytest.mark.parametrize("share", [None, 0.5])
def test_the_quality_is_that_of_the_degraded_frames(share):
    data, probe = (
        Synthetic(people=3, clips=1, frames=6, size=32, frame_policy="best:3"),
        Degradation(blur=3, share=share),
    )
    source = Source.of(data, Box(), Pixels(), quality=Sharpness())
    every = Source.of(Synthetic(people=3, clips=1, frames=6, size=32), Box(), Pixels())
    for sample in data.samples():
        clean, poor = every.clip(sample), degraded(every, probe, 0).clip(sample)
        chosen = degraded(source, probe, 0).clip(sample)
        assert chosen.numbers == tuple(sorted(np.argsort(-qualities_of(Sharpness(), poor))[:3]))
        spared = [np.array_equal(a, b) for a, b in zip(clean.frames(), poor.frames(), strict=True)]
        assert list(np.flatnonzero(spared)) == (list(chosen.numbers) if share else [])


@pytest.mark.slow
def test_a_mixture_of_tracked_frames_has_the_size_of_each(layouts, tmp_path):
    for name in "ab":
        layouts.save_video(
            tmp_path / f"{name}/1.mp4", [layouts.picture(ord(name), 0, frame=i) for i in range(4)]
        )
    source = Source.of(Folder(tmp_path), Box(), Pixels())
    sample = source.faces.dataset.listed_samples()[0]
    widths = qualities_of(Size(), source.clip(sample))
    mixed = qualities_of(Size(), degraded(source, Degradation(resolution=30, share=0.5), 0).clip(sample))
    assert (sum(mixed == 30), sum(mixed == widths), widths.min() > 30) == (2, 2, True)


def test_the_best_frames_are_chosen_among_those_that_probe_frames_leaves():
    data = Marked("best:1")
    result = evaluate(
        Pixels(), data, FrameIdentification(draws=1), quality=Mark(), probe=Degradation(frames=3)
    )
    everything = evaluate(Pixels(), Marked(), FrameIdentification(draws=1), probe=Degradation(frames=3))
    ranks = {
        f"{s.id}#{n}": frame[0, 0, 0] for s, frames in data.frames.items() for n, frame in enumerate(frames)
    }
    left = np.reshape(everything.scores[0].probe_ids, (-1, 3))
    assert list(result.scores[0].probe_ids) == [max(window, key=ranks.get) for window in left]


@pytest.mark.parametrize("probe", [None, Degradation(noise=0.01)])
def test_a_third_of_a_clip_gives_its_own_best_frames(probe):
    data = Marked("best:1", 12, each=1)
    result = evaluate(Pixels(), data, FrameIdentification(), quality=Mark(), probe=probe)
    expected = [f"{sample.id}#{8 + frames[8:, 0, 0, 0].argmax()}" for sample, frames in data.frames.items()]
    assert list(result.scores[0].probe_ids) == expected
    assert len(Pixels.embedded) == 2 * len(expected)


def test_an_aggregator_gets_what_it_needs_and_no_more():
    evaluate(Pixels(), Marked(), PROTOCOLS["identification"], aggregate=Spy())
    assert {(one.qualities, one.times, one.numbers) for one in Spy.seen} == {(None, None, None)}
    evaluate(
        Pixels(),
        Marked("spread:3"),
        PROTOCOLS["unseen"],
        aggregate=Spy("qualities", "numbers"),
        quality=Mark(),
    )
    for features in Spy.seen:
        np.testing.assert_array_equal(features.qualities, features.vectors[:, 0, 0] + 128)
        assert (features.numbers.tolist(), features.times) == ([1, 3, 5] * (features.media.max() + 1), None)
    with pytest.raises(Unavailable, match="no time stamps"):
        evaluate(Pixels(), Marked(), AllPairs(), aggregate=Spy("times"))
    with pytest.raises(InputError, match=r"Spy\.needs=\('quality',\): expected"):
        evaluate(Pixels(), Marked(), AllPairs(), aggregate=Spy("quality"))


def told_numbers(data, protocol, **keys):
    evaluate(Pixels(), data, protocol, aggregate=Spy("numbers"), **keys)
    return {tuple(features.numbers.tolist()) for features in Spy.seen}


def test_numbers_count_from_the_start_of_the_clip():
    data = Marked("best:2")
    for frames in data.frames.values():
        frames[:, 0, 0, 0] = [0, 1, 9, 2, 3, 8]
    assert told_numbers(data, AllPairs(), quality=Mark()) == {(2, 5)}
    assert told_numbers(data, AllPairs(), quality=Mark(), probe=Degradation(noise=0.001)) == {(2, 5)}


def test_numbers_do_not_show_where_in_its_clip_a_probe_was_cut():
    assert told_numbers(Marked("spread:2", 12), AllPairs(), probe=Degradation(frames=4)) == {(3, 9), (1, 3)}
    assert told_numbers(Marked("best:1"), AllPairs(), quality=Mark(), probe=Degradation(frames=1)) == {(0,)}
    assert told_numbers(Marked("best:1", 12, each=1), FrameIdentification(), quality=Mark()) == {(0,)}
    clip = Clip.from_frames(np.zeros((9, 2, 2, 3), np.uint8))
    assert start_of(third_of(clip, "last_third").select([1, 2])) == 6


def test_the_same_frames_at_another_place_in_their_clip_are_another_template():
    frames = np.zeros((4, 2, 2, 3), np.uint8)
    clip = FrameFacts(None, ("numbers",)).attached(Clip.from_frames(frames))
    early, late = clip.select([0, 1]), clip.select([2, 3])
    assert early.key == late.key
    assert key_of((early,)) != key_of((late,))
    assert digest(early) != digest(late)


@pytest.mark.parametrize(("policy", "milliseconds"), [("all", 20), ("best:2", 60)])
def test_encoding_a_frame_includes_measuring_it_and_those_passed_over(policy, milliseconds, monkeypatch):
    clock = [0.0]

    class Slow(Mark):
        def measure(self, faces):
            clock[0] += 0.02 * len(faces)
            return super().measure(faces)

    monkeypatch.setattr("time.process_time", lambda: clock[0])
    result = evaluate(Pixels(), Marked(policy), AllPairs(), quality=Slow(), aggregate=Weighted())
    assert result.timings["encode_ms_per_frame"] == pytest.approx(milliseconds)


def test_a_setting_that_weighs_frames_is_refused_where_each_template_is_one():
    with pytest.raises(IdleSetting, match=r"aggregate\.beta=3 has no effect here: each template is one"):
        evaluate(Pixels(), Marked("spread:1"), AllPairs(), aggregate=Softmax(beta=3))
    with pytest.raises(IdleSetting, match=r"aggregate\.power=2 has no effect"):
        evaluate(Pixels(), Marked("best:1"), AllPairs(), aggregate=Weighted(power=2), quality=Mark())
    for policy, aggregator in (
        ("spread:2", Softmax(beta=3)),
        ("spread:1", Softmax()),
        ("spread:1", ByNorm()),
    ):
        assert evaluate(Pixels(), Marked(policy), AllPairs(), aggregate=aggregator).status == "finished"


def test_parts_of_features_keep_each_frames_facts():
    one = Features(np.ones((3, 1, 2)), np.ones(3), np.zeros(3, int), False, np.arange(3.0), np.arange(3) / 5)
    both = joined([one, one.beginning(2)])
    assert (both.qualities.tolist(), both.media.tolist(), both.numbers) == (
        [0, 1, 2, 0, 1],
        [0, 0, 0, 1, 1],
        None,
    )
    assert [(f.qualities.item(), f.times.item(), f.media.item()) for f in both.each_frame()][2:4] == [
        (2, 0, 0),
        (0, 0, 0),
    ]


@pytest.mark.slow
def test_an_aggregator_that_needs_everything_can_be_checked():
    class Recent(Weighted):
        needs = ("qualities", "times", "numbers")

        def pool(self, features):
            return super().pool(features) * (1 + features.times.max() + features.numbers.max())

    check_method(Recent())


@pytest.mark.parametrize(
    ("quality", "cause"),
    [
        (Pose(), "lists no landmarks"),
        (Confidence(), "list no confidences"),
        (Size(), "gives every face 12"),
        (None, "best:2 needs a measure of quality"),
    ],
)
def test_a_measure_that_the_data_cannot_give_is_refused(quality, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(Pixels(), Marked("best:2"), AllPairs(), quality=quality)
    assert not Pixels.embedded


def test_a_measure_that_cannot_tell_a_clips_frames_apart_is_refused():
    data = Marked("best:2")
    for number, frames in enumerate(data.frames.values()):
        frames[:, 0, 0, 0] = number
    with pytest.raises(Unavailable, match="all the frames of a clip one value"):
        evaluate(Pixels(), data, AllPairs(), quality=Mark())


def test_features_from_a_file_are_chosen_by_their_confidences(tmp_path):
    rng, paths = (
        np.random.default_rng(0),
        [f"p{p}/{c}/{n}.jpg" for p in range(4) for c in "ab" for n in range(3)],
    )
    vectors, confidences = rng.normal(size=(24, 16)), rng.random(24)
    best = confidences.reshape(-1, 3).argmax(axis=1) + np.arange(0, 24, 3)
    np.savez(tmp_path / "all.npz", paths=paths, features=vectors, confidences=confidences)
    np.savez(tmp_path / "best.npz", paths=np.array(paths)[best], features=vectors[best])

    def run(file, policy, **keys):
        return evaluate(
            FromFile(tmp_path / file), Folder(tmp_path / "absent", frame_policy=policy), AllPairs(), **keys
        )

    chosen = run("all.npz", "best:1", quality=Confidence())
    np.testing.assert_array_equal(chosen.scores[0].scores, run("best.npz", "auto").scores[0].scores)
    with pytest.raises(Unavailable, match="features from a file have no pictures"):
        run("all.npz", "best:1", quality=Sharpness())


@pytest.mark.parametrize(
    "keys", [{"frame_policy": "best:2"}, {"aggregate": Weighted()}], ids=["best", "weighted"]
)
@pytest.mark.parametrize("name", ["verification", "identification", "watchlist"])
def test_the_quality_of_test_frames_moves_nothing_fitted_and_no_trial(name, keys):
    fitted, protocol = [], copy.copy(PROTOCOLS[name])
    protocol.folds = [0]

    class Centred(Pixels):
        def fit(self, train):
            fitted.append(self.encode_many([[clip] for clip in train.clips]))

    def run(data):
        fitted.clear()
        result = evaluate(Centred(), data, protocol, quality=Mark(), aggregate=keys.get("aggregate"))
        return (list(fitted), result.folds[0].threshold), result

    data = Marked(keys.get("frame_policy", "all"))
    before, first = run(data)
    for entry in protocol.plan(data, 0).folds[0].probes:
        data.frames[entry.samples[0]][:, 0, 0, 0] = [0, 0, 0, 0, 200, 250]
    after, second = run(data)
    np.testing.assert_equal(after, before)
    assert not np.array_equal(first.scores[0].scores, second.scores[0].scores)
    assert first.conditions.trials == evaluate(Pixels(), Marked(), protocol).conditions.trials
