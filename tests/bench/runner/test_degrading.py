import numpy as np
import pytest

from bench import Degradation, Entry, InputError, evaluate
from bench.cache import using_cache
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.synthetic import Synthetic
from bench.protocols.all_pairs import AllPairs
from bench.protocols.frame_identification import FrameIdentification
from bench.protocols.identification import Identification
from bench.protocols.verification import Verification
from bench.runner.clips import Clips
from bench.runner.degrading import DegradedClips, degraded
from bench.runner.loading import load_clips
from bench.runner.planning import plan_folds
from bench.runner.preparing import Source, declared_preprocessor

SETTINGS = [{"blur": 1}, {"resolution": 2}, {"noise": 20}, {"jpeg": 5}, {"frames": 1}]


def source_of(data, method):
    return Source.of(data, declared_preprocessor(method), method)


def pixels(clips):
    return [np.array(list(clip.frames())).tobytes() for clip in clips]


@pytest.mark.slow
@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_only_the_probes_change(setting, toy, protocol):
    source = source_of(toy.People(frames=6), toy.Weighted())
    plan = plan_folds(protocol, source, None, 0)
    clean, worse = (
        load_clips(plan, source, None, toy.Weighted(), 0, p) for p in (Degradation(), Degradation(**setting))
    )
    assert pixels(worse.training_set(0).clips) == pixels(clean.training_set(0).clips)
    (probes, gallery), (degraded_probes, same_gallery) = (
        table.sides(plan.folds[0]) for table in (clean, worse)
    )
    assert list(map(pixels, same_gallery)) == list(map(pixels, gallery))
    assert all(pixels(a) != pixels(b) for a, b in zip(probes, degraded_probes, strict=True))


def test_the_trials_stay_and_the_seed_decides(toy, tmp_path):
    def run(seed=0, **settings):
        return evaluate(
            toy.Pixels(), toy.People(listed=4), Verification(), probe=Degradation(**settings), seed=seed
        )

    with using_cache(tmp_path):
        clean, none, noisy, other = run(), run(noise=0), run(noise=80), run(1, noise=80)
    scores = [result.scores[0].scores.tolist() for result in (clean, none, noisy, run(noise=80), other)]
    assert scores[0] == scores[1] != scores[2] == scores[3] != scores[4]
    assert (noisy.conditions.trials, noisy.folds[0].threshold) == (
        clean.conditions.trials,
        clean.folds[0].threshold,
    )
    assert "degraded probes" in noisy.conditions.marks


def test_all_pairs_compare_a_degraded_clip_with_a_clean_one(toy):
    data, method, probe = toy.People(4), toy.Pixels(), Degradation(blur=1)
    (fold,) = evaluate(method, data, AllPairs(), probe=probe).scores
    clips = {sample.id: list(clip.frames()) for sample, clip in data.clips.items()}
    for first, second, score in zip(fold.probe_ids, fold.reference_ids, fold.scores, strict=True):
        blurred = [probe.apply(0, 4, frame) for frame in clips[first]]
        assert score == pytest.approx(
            -np.square(np.mean(blurred, axis=0) - np.mean(clips[second], axis=0)).sum()
        )


def test_a_short_probe_stays_out_of_the_gallerys_third(toy):
    result = evaluate(toy.Pixels(), toy.People(frames=12), FrameIdentification(), probe=Degradation(frames=2))
    assert {int(name.partition("#")[2]) for name in result.scores[0].probe_ids} == {8, 9, 10, 11}
    assert len(result.scores[0].probe_ids) == 2 * 24


def test_resolution_leaves_so_many_pixels_across_the_face():
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 4), (64, 8))[..., None].repeat(3, axis=2)
    spreads = [Degradation(resolution=side).apply(0, 32, stripes).std() for side in (32, 8, 4)]
    assert spreads[0] == stripes.std() > spreads[1] > 50 > 1 > spreads[2]


def test_a_file_is_cut_as_before(tmp_path, layouts, toy):
    source = source_of(LFW(str(layouts.lfw(tmp_path, folds=2))), toy.Pixels())
    sample = source.dataset.samples()[0]
    assert pixels([degraded(source, Degradation(resolution=999), 0).clip(sample)]) == pixels(
        [source.clip(sample)]
    )


def test_faces_are_sought_after_degrading(tmp_path, layouts, toy):
    source = source_of(Folder(str(layouts.folder(tmp_path, people=1, scenes=1))), toy.Pixels())
    for sample in source.dataset.listed_samples():
        assert degraded(source, Degradation(jpeg=90), 0).clip(sample)
        assert degraded(source, Degradation(resolution=2), 0).clip(sample) is None


def test_frames_are_consecutive_under_a_spread_policy_too(toy):
    dataset = Synthetic(people=2, clips=1, frames=40, size=16, frame_policy="spread:4")
    source, entries = source_of(dataset, toy.Pixels()), list(map(Entry.of, dataset.samples()))
    for count, steps in ((3, [1, 1]), (8, [2, 2, 2])):
        probes = DegradedClips(source, entries, Clips(source, entries), Degradation(frames=count), 0)
        assert np.diff(probes.of(entries[0])[0].numbers).tolist() == steps


def test_frames_of_stills_are_refused(toy):
    with pytest.raises(InputError, match=r"probe\.frames=2 has no effect"):
        evaluate(toy.Pixels(), toy.People(frames=1), Identification(), probe=Degradation(frames=2))
