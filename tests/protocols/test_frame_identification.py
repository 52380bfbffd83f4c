import pytest

from bench import InputError, Skip
from bench.protocols.frame_identification import FrameIdentification


def test_two_clips_of_a_scene_or_else_the_outer_thirds_of_one(labels):
    (fold,) = FrameIdentification().plan(labels([[2, 3], [1, 1]]), 0).folds
    (clip, first), (other, last) = fold.references, fold.probes
    assert (clip.part, other.part, first.part, last.part) == ("whole", "whole", "first_third", "last_third")
    assert clip.samples != other.samples
    assert clip.samples[0].scene == other.samples[0].scene
    assert first.samples == last.samples
    assert fold.training.entries == fold.references


def test_clips_too_short_for_thirds_are_distractors(labels):
    plan = FrameIdentification().plan(labels([[1, 2], [1]], frames=2), 0)
    assert ([e.person for e in plan.folds[0].probes], len(plan.folds[0].references)) == (["p0"], 2)
    assert "too few frames: 1" in plan.notes[0]


def test_stills_can_never_work_but_one_person_is_bad_input(labels):
    with pytest.raises(Skip, match="needs video"):
        FrameIdentification().plan(labels([[1, 1]] * 5, frames=1), 0)
    with pytest.raises(InputError, match="too few people"):
        FrameIdentification().plan(labels([[2]]), 0)


def test_all_ytc_names(ytc_labels):
    for fold in FrameIdentification(draws=10).plan(ytc_labels, 0).folds:
        assert len(fold.probes) == len({entry.person for entry in fold.references}) == 47
        for probe, gallery in zip(fold.probes, fold.references, strict=True):
            assert (probe.part, probe.samples[0].scene) == ("whole", gallery.samples[0].scene)
            assert probe.id != gallery.id
