"""Copies of a picture, and frames of one recording."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Clip, InputError, Sample, evaluate
from bench.cascades import largest_face
from bench.datasets.drawing import Take
from bench.datasets.folder import Folder
from bench.datasets.lfw import LFW
from bench.datasets.ytf import YTF
from bench.faces import searching
from bench.faces.duplicates import copies_between, copies_within
from bench.faces.guessed_scenes import people_to_guess, with_given_scenes
from bench.methods.vdp import Vdp
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification


def photo(person, scene=0, frame=0):
    return Take(0, person, scene, 0, 1.0).frame(frame, 128, 128, 2)


def as_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR)


COPIES = {
    "compressed": as_jpeg,
    "scaled": lambda image: cv2.resize(image, (90, 90), interpolation=cv2.INTER_AREA),
    "mirrored": lambda image: image[:, ::-1],
    "grey": lambda image: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "darker": lambda image: image // 2,
}


@pytest.mark.parametrize("change", COPIES)
def test_a_copy_is_found_and_no_other_picture(change):
    clips = {f"{p}/{scene}": Clip.from_frames([photo(p, scene)]) for p in range(20) for scene in range(3)}
    copy = {"copy": Clip.from_frames([COPIES[change](photo(7, 1))])}
    assert copies_within(clips | copy) == [("7/1", "copy")]
    assert copies_between(copy, clips) == [("copy", "7/1")]


def test_a_still_is_found_in_a_video():
    video = Clip.from_frames([photo(0, scene) for scene in range(9)]).select([0])
    assert copies_between({"still": Clip.from_frames([photo(0, 5)])}, {"video": video}) == [
        ("still", "video")
    ]


@pytest.mark.parametrize("owner", ["Ann", "Bob"])
def test_a_picture_saved_again_is_refused(layouts, tmp_path, owner):
    layouts.save_image(tmp_path / "Ann/a.png", photo(0))
    layouts.save_image(tmp_path / owner / "b.bmp", photo(0) if owner == "Ann" else as_jpeg(photo(0)))
    with pytest.raises(InputError, match=r"b\.bmp: is a copy of .*a\.png"):
        Folder(tmp_path).samples()


@pytest.mark.slow
@pytest.mark.parametrize("detect", [True, False])
def test_frames_saved_as_stills_are_one_scene(layouts, tmp_path, detect):
    for person, scene, frame in np.ndindex(3, 2, 4):
        layouts.save_image(tmp_path / f"p{person}/{'ab'[scene]}_{frame}.jpg", photo(person, scene, frame))
    dataset = Folder(tmp_path, detect=detect, size=32)
    scenes = [sample.scene for sample in dataset.samples()]
    assert [scenes.index(scene) for scene in scenes] == [i // 4 * 4 for i in range(24)]
    assert "look like one recording" in evaluate(Vdp(), dataset, Identification(draws=1)).notes[0]

    for path in tmp_path.glob("*/b_*"):
        path.unlink()
    with pytest.raises(InputError, match="from one recording"):
        evaluate(Vdp(), Folder(tmp_path, detect=detect, size=32), Identification(draws=1))


@pytest.mark.parametrize(("scenes", "sought"), [(["", "", ""], 2), (["a", "b", ""], 0), (["", "b", ""], 2)])
def test_only_photos_whose_scene_is_guessed_are_prepared_for_it(
    layouts, tmp_path, monkeypatch, scenes, sought
):
    rows, calls = ["path,person,scene"], []
    for (person, take), scene in zip([(0, 0), (0, 1), (1, 0)], scenes, strict=True):
        layouts.save_image(tmp_path / f"{person}{take}.png", photo(person, take))
        rows.append(f"{person}{take}.png,p{person},{scene}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    monkeypatch.setattr(searching, "largest_face", lambda grey: calls.append(grey) or largest_face(grey))
    samples = Folder(manifest=tmp_path / "list.csv", detect=True).samples()
    assert (len({sample.scene for sample in samples}), len(calls)) == (3, sought)


def test_a_clip_with_no_scene_joins_the_given_one_that_it_looks_like(layouts, tmp_path):
    rows, photos = ["path,person,scene"], [(0, 0, ""), (0, 3, "party"), (1, 0, ""), (2, 0, "work")]
    for name, (take, frame, scene) in zip("abcd", photos, strict=True):
        layouts.save_image(tmp_path / f"{name}.png", photo(0, take, frame))
        rows.append(f"{name}.png,Ann,{scene}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    dataset = Folder(manifest=tmp_path / "list.csv", detect=True)
    listed = [sample.scene for sample in dataset.listed_samples()]
    assert [sample.scene for sample in dataset.samples()] == [listed[1], *listed[1:]]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_every_guess_is_followed_unless_a_chain_of_them_links_two_given_scenes(links):
    clips = [Sample(str(i), "Ann", "xy"[i] if i < 2 else str(i)) for i in range(6)]
    (person,) = people_to_guess(clips, with_given_scenes(clips))
    for first, second in links:
        person.join(clips[first], clips[second])
    guesses, reached = [set(link) for link in links if set(link) != {0, 1}], {0}
    for _ in clips:
        reached = reached.union(*(guess for guess in guesses if guess & reached))
    if 1 in reached:
        with pytest.raises(InputError, match="both 0 and 1, whose scenes differ"):
            person.recordings()
    else:
        sets = [{int(clip.id) for clip in recording} for recording in person.recordings()]
        assert not any({0, 1} <= each for each in sets)
        assert all(any(guess <= each for each in sets) for guess in guesses if len(guess) == 2)


@pytest.mark.slow
def test_a_backdrop_that_everyone_shares_makes_no_scene(layouts, tmp_path):
    for person, scene in np.ndindex(3, 3):
        studio = cv2.resize(photo(50), (384, 256))
        studio[64:192, 128:256] = photo(person, scene)
        layouts.save_image(tmp_path / f"p{person}/{scene}.png", studio)
    assert len({sample.scene for sample in Folder(tmp_path).samples()}) == 9


@pytest.mark.slow
def test_people_in_the_training_set_under_other_names_are_taken_out(layouts, tmp_path):
    train = layouts.lfw(tmp_path / "lfw", folds=4)
    for number, person in enumerate(sorted(train.glob("lfw_funneled/*"))[:2]):
        for i, path in enumerate(sorted(person.iterdir())):
            layouts.save_image(
                tmp_path / f"own/p{number}/day{i}/clip/a.png", cv2.imread(str(path))[..., ::-1]
            )
    result = evaluate(Vdp(), Folder(tmp_path / "own"), Identification(draws=1), train=LFW(train))
    assert result.metrics["train_people_removed"] == 2


@pytest.mark.slow
def test_other_pictures_under_the_same_names_are_another_source(layouts, tmp_path):
    def conditions(root, first, **settings):
        for person, scene in np.ndindex(2, 2):
            layouts.save_image(tmp_path / f"{root}/p{person}/{scene}.png", photo(first + person, scene))
        return evaluate(Vdp(), Folder(tmp_path / root, **settings), Identification(draws=1)).conditions

    one, moved, other = conditions("a", 0), conditions("b", 0, detect=False, size=32), conditions("c", 5)
    assert one.trials == moved.trials == other.trials
    assert one.source == moved.source != other.source


@pytest.mark.slow
def test_real_data_raise_no_false_alarm(real_data):
    ytf, lfw = YTF(real_data / "ytf-sample", source="frames"), LFW(real_data / "lfw")
    assert copies_within({sample.id: ytf.clip(sample) for sample in ytf.samples()}) == []
    samples = {s.id: s for s in lfw.samples() if s.person == "George_W_Bush"}
    copies = copies_within({name: lfw.clip(sample) for name, sample in samples.items()})
    assert len(copies) == 4
    assert all(samples[a].scene == samples[b].scene for a, b in copies)


def test_too_many_photos_are_refused_before_any_is_searched(layouts, tmp_path, monkeypatch):
    for person, take in np.ndindex(3, 2):
        layouts.save_image(tmp_path / f"p{person}/{take}.png", photo(person, take))
    monkeypatch.setattr("bench.protocols.all_pairs._MOST_CLIPS", 5)
    dataset = Folder(tmp_path, detect=False)
    with monkeypatch.context() as patch:
        patch.setattr("bench.faces.survey.searched", lambda search: pytest.fail("it was searched"))
        with pytest.raises(InputError, match="6 clips are too many"):
            evaluate(Vdp(), dataset, AllPairs())
    assert evaluate(Vdp(), dataset, AllPairs(people=2)).scores[0].scores.size == 6
