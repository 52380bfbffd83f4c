"""Drawn uncut footage."""

import pickle
from collections import Counter

import numpy as np
import pytest

from bench import InputError, evaluate
from bench.contracts.surveillance import Recording
from bench.datasets.drawn_street import Street
from bench.datasets.folder import Folder
from bench.datasets.synthetic_footage import SyntheticFootage
from bench.media.video import read_timeline
from bench.registry.discovery import with_defaults


def truth_of(dataset, frames):
    uncut = dataset.uncut()
    recordings = {s.id: Recording(s.id, np.arange(frames + 1) / 10, 256, 224) for s in uncut.footage}
    return uncut.annotations.fitted_to(recordings)[0]


def test_it_has_crowds_strangers_returns_swaps_and_empty_stretches():
    dataset = SyntheticFootage()
    uncut, truth = dataset.uncut(), truth_of(dataset, 360)
    enrolled, seen = {s.person for s in uncut.gallery}, {p for boxes in truth.values() for p in boxes.people}
    assert (len(seen & enrolled), len(seen - enrolled)) == (12, 4)
    assert not seen & {s.person for s in uncut.train}
    for boxes in truth.values():
        assert max(Counter(boxes.frames.tolist()).values()) == 3
        assert boxes.frames.max() < 300
        people = np.array(boxes.people)
        assert max(np.diff(boxes.frames[people == person]).max() for person in set(people)) > 20
        before, after = (boxes.frames.tolist().index(frame) for frame in (167, 168))
        assert people[before] != people[after]
        assert abs(boxes.rectangles[before] - boxes.rectangles[after]).max() < 10


@pytest.mark.parametrize("people", [1, 2, 3, 5])
def test_nobody_of_a_small_cast_is_in_two_places(people):
    for boxes in truth_of(SyntheticFootage(people, strangers=0, seconds=30), 300).values():
        assert len(set(zip(boxes.frames.tolist(), boxes.people, strict=True))) == len(boxes.people)


def test_a_segment_is_drawn_alone_and_only_when_asked_for(monkeypatch):
    dataset = SyntheticFootage(videos=1, seconds=3600)
    footage = pickle.loads(pickle.dumps(dataset.media(dataset.uncut().footage[0])))
    segments = footage.segments()
    assert len(segments) > 50
    assert sum(segment.length for segment in segments) == 36_000
    frame = next(footage.lazy_frames(segments[7].start))
    short = SyntheticFootage(videos=1, seconds=360)
    same = short.media(short.uncut().footage[0]).film.picture(segments[7].start.number)
    assert np.array_equal(frame.picture(), same)
    monkeypatch.setattr(Street, "picture", lambda *_: pytest.fail("a skipped frame was drawn"))
    assert sum(1 for _ in footage.lazy_frames(segments[-1].start)) == segments[-1].length


def test_each_setting_gives_other_footage_and_annotations():
    changes = [{}, {"seed": 1}, {"people": 9}, {"strangers": 9}, {"seconds": 5}, {"variation": 1}]
    datasets = [SyntheticFootage(**change) for change in changes]
    assert len({d.uncut().annotations.digest for d in datasets}) == len(changes)
    assert len({d.media(d.uncut().footage[0]).content() for d in datasets}) == len(changes)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["viola_jones", "yunet"])
def test_detectors_find_the_faces_in_their_boxes(name, request):
    if name == "yunet":
        request.getfixturevalue("real_data")
    dataset, detector = SyntheticFootage(), with_defaults("detector", name)
    for sample in dataset.uncut().footage:
        street = dataset.media(sample).film
        for number in (62, 110, 140, 180, 205):
            found = [face.box for face in detector.detect([street.picture(number)])[0]]
            for _, (x, y, side, _) in street.faces(number):
                assert any(np.hypot(f.x - x - side / 2, f.y - y - side / 2) < side / 5 for f in found)


@pytest.mark.slow
def test_its_files_say_the_same(tmp_path):
    drawn = SyntheticFootage(people=3, strangers=1, seconds=4, training_people=1)
    drawn.write(tmp_path)
    saved = Folder(manifest=tmp_path / "manifest.csv", annotations=tmp_path / "faces.csv")
    assert saved.given_roles == drawn.given_roles
    assert set(saved.samples()) == set(drawn.samples())
    for path, boxes in truth_of(saved, 40).items():
        exact = truth_of(drawn, 40)[path]
        rows = [sorted(zip(b.frames, b.people, b.rectangles.tolist(), strict=True)) for b in (boxes, exact)]
        assert rows[0] == rows[1] != []
        assert read_timeline(tmp_path / path).times == pytest.approx(np.arange(41) / 10)
    sample = drawn.uncut().footage[1]
    pictures = [np.array(list(dataset.media(sample).frames()), float) for dataset in (saved, drawn)]
    assert abs(pictures[0] - pictures[1]).mean() < 3
    with pytest.raises(InputError, match="in use already"):
        drawn.write(tmp_path)


@pytest.mark.parametrize("protocol", ["verification", "identification", "frame_identification", "all_pairs"])
def test_other_protocols_skip_it(protocol):
    result = evaluate(with_defaults("method", "vdp"), SyntheticFootage(), with_defaults("protocol", protocol))
    assert result.status == "skipped"
    assert "only protocol=surveillance" in result.reason
