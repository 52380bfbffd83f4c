"""`probe.share`, `train.degrade` and `train.labels`."""

from random import Random

import numpy as np
import pytest

from bench import Clip, Degradation, InputError, TrainOptions, evaluate
from bench.cache import using_cache
from bench.contracts.clip import details
from bench.contracts.registration import name_of
from bench.datasets.folder import Folder
from bench.datasets.synthetic import Synthetic
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.errors import IdleSetting
from bench.media.mixing import frames_to_degrade
from bench.preprocessors.align import Align
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.surveillance import Surveillance
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist
from bench.registry.discovery import discover
from bench.runner.degrading import degraded
from bench.runner.preparing import Source, declared_preprocessor

DEGRADE, NAMES = TrainOptions(degrade=True), TrainOptions(labels="identities")


def frames_of(source, sample, seed=0, **settings):
    """By number, each frame's pixels and confidence."""
    clip = degraded(source, Degradation(**settings), seed).clip(sample)
    pixels = (frame.tobytes() for frame in clip.frames())
    return dict(zip(clip.numbers, zip(pixels, details(clip)[0], strict=True), strict=True))


def others(toy, listed=0):
    return toy.People([f"other{i}" for i in range(16)], seed=1, listed=listed)


@pytest.mark.parametrize("preprocessor", [None, Align(size=16)])
def test_each_frame_is_the_clean_one_or_the_degraded_one(toy, preprocessor):
    data, method = Synthetic(people=1, clips=1, frames=8), toy.Pixels()
    source, (sample,) = Source.of(data, preprocessor or declared_preprocessor(method), method), data.samples()
    clean, worse = frames_of(source, sample), frames_of(source, sample, noise=20)

    def changed(share):
        found = frames_of(source, sample, noise=20, share=share)
        assert all(found[number] in (clean[number], worse[number]) for number in clean)
        return {number for number in clean if found[number] != clean[number]}

    chosen = [changed(share) for share in (0, 0.25, 0.5, 1)]
    assert list(map(len, chosen)) == [0, 2, 4, 8]
    assert chosen[1] < chosen[2]
    assert frames_of(source, sample, 0, blur=2, share=0.5) != frames_of(source, sample, 1, blur=2, share=0.5)


@pytest.mark.slow
def test_a_degraded_frame_that_loses_its_face_is_counted_and_the_others_stay(tmp_path, layouts, toy):
    data = Folder(str(layouts.folder(tmp_path, people=1, scenes=1)))
    source = Source.of(data, declared_preprocessor(toy.Pixels()), toy.Pixels())
    sample = max(source.dataset.listed_samples(), key=lambda sample: len(source.clip(sample)))
    clean, half = source.clip(sample), degraded(source, Degradation(resolution=2, share=0.5), 0)
    kept, lost = half.clip(sample).numbers, half.faces.frames_without_face[sample.id]
    assert sorted([*kept, *lost]) == list(clean.numbers)
    assert abs(len(kept) - len(lost)) <= 1


def test_of_many_stills_that_share_is_degraded():
    assert np.mean([len(frames_to_degrade([0], 0.3, Random(i))) for i in range(1000)]) == pytest.approx(
        0.3, abs=0.04
    )


@pytest.mark.slow
def test_the_cache_tells_shares_apart(toy, tmp_path):
    def scores():
        probes = [
            Degradation(),
            Degradation(noise=60),
            *(Degradation(noise=60, share=s) for s in (0, 1, 0.5)),
        ]
        runs = (evaluate(toy.Network(), toy.People(6), Identification(draws=1), probe=p) for p in probes)
        return [run.scores[0].scores.tolist() for run in runs]

    with using_cache(tmp_path):
        clean, worse, none, every, half = cached = scores()
    assert clean == none != half != every == worse
    assert cached == scores()


@pytest.mark.slow
@pytest.mark.parametrize("cross", [False, True], ids=["own", "dataset@train"])
def test_training_is_degraded_as_the_probes_are_and_the_gallery_is_not(toy, protocol, cross):
    seen = []

    class Spy(toy.Pixels):
        def fit(self, train):
            seen.append([frame.tobytes() for clip in train.clips for frame in clip.frames()])

    probe, train = Degradation(blur=1), others(toy) if cross else None
    plain = evaluate(Spy(), toy.People(), protocol, train=train, probe=probe)
    clean = seen[0]
    seen.clear()
    result = evaluate(Spy(), toy.People(), protocol, train=train, probe=probe, train_options=DEGRADE)
    pictures = (np.frombuffer(frame, np.uint8).reshape(4, 4, 3) for frame in clean)
    assert seen[0] == [probe.apply(0, 4, picture).tobytes() for picture in pictures] != clean
    np.testing.assert_array_equal(result.scores[0].scores, plain.scores[0].scores)
    assert set(result.conditions.marks) - set(plain.conditions.marks) == {"degraded training"}
    assert result.provenance.config["train"]["degrade"] is True


@pytest.mark.slow
def test_identities_come_from_a_training_set_with_official_pairs(toy):
    def run(options=None):
        train = toy.People([f"p{i}" for i in range(20, 36)], seed=1, listed=2)
        return evaluate(
            toy.NeedsNames(), toy.People(), Verification(n_folds=2), train=train, train_options=options
        )

    assert "train.labels=identities" in run().reason
    result = run(NAMES)
    assert (result.conditions.supervision, result.metrics["train_people_removed"]) == ("identities", 4)


PROTOCOLS = {
    "verification": Verification(n_folds=2),
    "unrestricted": Verification(n_folds=2, restricted=False),
    "all_pairs": AllPairs(training_people=8),
    "identification": Identification(draws=1),
    "identification_unseen": IdentificationUnseen(draws=1),
    "watchlist": Watchlist(draws=1),
    "frame_identification": FrameIdentification(draws=1),
    "surveillance": Surveillance(),
}


def test_the_grid_has_every_protocol():
    assert {name_of(protocol) for protocol in PROTOCOLS.values()} == discover().plugins["protocol"].keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_setting_has_an_effect_or_is_refused(toy, name, tmp_path):
    class Centred(toy.Network):
        supervision = "pairs"

        def fit(self, train):
            self.centre = np.mean([next(clip.frames()) for clip in train.clips], axis=0).ravel()
            self.centre += train.identities is not None

        def encode(self, clips):
            return np.mean([f.ravel() - self.centre for clip in clips for f in clip.frames()], axis=0)

    data, other = toy.People(16), others(toy, listed=2)
    if name == "surveillance":
        data = SyntheticFootage(people=2, strangers=0, videos=1, seconds=3, training_people=2, size=16)
        other.crop = data.crop
        other.clips = {
            s: Clip.from_frames(f.repeat(4, 0).repeat(4, 1) for f in c.frames())
            for s, c in other.clips.items()
        }

    def outcome(train=None, options=None, share=None):
        probe = Degradation(blur=1, share=share)
        try:
            result = evaluate(
                Centred(), data, PROTOCOLS[name], train=train, probe=probe, train_options=options
            )
        except IdleSetting as refusal:
            return refusal.args[0]
        return result.scores[0].scores.tobytes()

    with using_cache(tmp_path if name == "surveillance" else None):
        own, cross = outcome(), outcome(other)
        changed = [outcome(share=0.5), outcome(None, DEGRADE), outcome(other, DEGRADE), outcome(other, NAMES)]
        assert outcome(None, NAMES) == "train.labels"
    assert len({own, cross, *changed}) == 6
    refused = [each for each in (own, cross, *changed) if isinstance(each, str)]
    assert refused == (["probe.share"] if name == "surveillance" else [])


def test_what_would_have_no_effect_is_refused(toy):
    def run(method=None, data=None, **options):
        evaluate(method or toy.Weighted(), data or toy.People(4), Identification(draws=1), **options)

    with pytest.raises(IdleSetting, match=r"probe\.share=0\.5 has no effect here: no probe\.blur"):
        Degradation(share=0.5, frames=2)
    with pytest.raises(IdleSetting, match=r"train\.degrade=true has no effect here: no probe"):
        run(train_options=DEGRADE)
    with pytest.raises(IdleSetting, match="the method learns nothing"):
        run(toy.Pixels(), probe=Degradation(blur=1), train_options=DEGRADE)
    with pytest.raises(IdleSetting, match="every training clip has one frame"):
        run(train=toy.People("abcd", frames=1, seed=1), probe=Degradation(frames=1), train_options=DEGRADE)
    with pytest.raises(IdleSetting, match="it is for dataset@train"):
        run(train_options=NAMES)
    with pytest.raises(IdleSetting, match="gives its names anyway"):
        run(train=others(toy), train_options=NAMES)
    nameless = others(toy, listed=2)
    nameless.conditions = lambda: {"people": "unnamed"}
    with pytest.raises(InputError, match="the training data name no people"):
        run(train=nameless, train_options=NAMES)
